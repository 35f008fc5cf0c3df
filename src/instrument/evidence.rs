//! What lies at a tip, and how it moves. Nothing here rests on whether the tip touches.

use std::collections::BTreeMap;

use super::Video;
use super::frame::Frame;
use super::tuning::evidence::*;
use crate::geometry::stats::{bell, median};
use crate::geometry::{Grid, Pixel, ring};
use crate::scene::{Geometry, InstrumentState, Tracks};

/// One tissue at a tip.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tissue {
    pub label: u8,
    /// How much of the tip's surroundings it makes up; the shares of a frame add up to 1.
    pub share: f32,
    /// Where it comes closest in the picture.
    pub pixel: Pixel,
    pub log_depth: Option<f32>,
}

/// How some tracks move, less the camera's motion.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Flow {
    pub shift: Pixel,
    /// How far a track's own shift usually is from that.
    pub scatter: f32,
}

/// The motion from one frame to a later one, as shares of the picture's side.
#[derive(Debug, Clone)]
pub(super) struct Motion {
    pub tip: Pixel,
    /// The standard deviation of `tip`.
    pub sigma_tip: f32,
    /// The rest of the picture.
    pub rest: Flow,
    /// By label: the tissue at the tip, and the same tissue farther off.
    pub tissues: BTreeMap<u8, [Flow; 2]>,
}

fn reach(frame: &Frame, state: &InstrumentState) -> f32 {
    let width = state.shaft.width.clamp(REACH[0] * frame.side(), REACH[1] * frame.side());
    // A tip that is hidden may be anywhere behind what hides it.
    width + if state.hidden { state.sigma_px.min(width) } else { 0.0 }
}

/// The tissues around a tip; none if it is outside the picture or amid other instruments.
pub(super) fn tissues(frame: &Frame, depth: &Grid<f32>, state: &InstrumentState) -> Vec<Tissue> {
    let reach = reach(frame, state);
    let mut found: BTreeMap<u8, Vec<(Pixel, f32)>> = BTreeMap::new();
    for step in 0..25 * 25 {
        let offset = Pixel::new((step % 25 - 12) as f32, (step / 25 - 12) as f32) / 8.0;
        let pixel = state.tip + offset * reach;
        if frame.shows_tissue(pixel) {
            found.entry(frame.label_at(pixel)).or_default().push((pixel, offset.norm()));
        }
    }
    let tissue = |(label, mut samples): (u8, Vec<(Pixel, f32)>)| {
        samples.sort_by(|a, b| a.1.total_cmp(&b.1));
        // The third nearest, so that a stray pixel or two of a mask is no neighbour.
        let (pixel, gap) = *samples.get(2)?;
        let weight: f32 = samples.iter().map(|sample| bell(sample.1, TOUCHING)).sum();
        let nearest = samples.iter().take_while(|sample| sample.1 <= gap + TOUCHING / 2.0);
        let depths = nearest.filter_map(|sample| depth.nearest(sample.0.into()));
        let log_depth = median(depths.map(f32::ln));
        Some(Tissue {
            label,
            share: weight * if label == 0 { UNLABELLED } else { 1.0 },
            pixel,
            log_depth,
        })
    };
    let mut tissues: Vec<Tissue> = found.into_iter().filter_map(tissue).collect();
    let total: f32 = tissues.iter().map(|tissue| tissue.share).sum();
    tissues.iter_mut().for_each(|tissue| tissue.share /= total);
    tissues
}

/// The motion between two frames of a tip and of the tracks around it. `depth` is the tissue's
/// at the tip.
pub(super) fn motion(
    video: &Video,
    (tracks, geometry): (&Tracks, &Geometry),
    frames: [usize; 2],
    [before, after]: [&InstrumentState; 2],
    depth: f32,
) -> Option<Motion> {
    let pictures = frames.map(|frame| video.frame(frame));
    let (side, reach) = (pictures[0].side(), reach(&pictures[0], before));
    let moved = |from: Pixel, to: Pixel, depth: f32| {
        let point = geometry.cameras[frames[0]].unproject(from.into(), depth);
        Some((to - Pixel::from(geometry.cameras[frames[1]].project(point)?)) / side)
    };
    let mut around = Vec::new();
    for track in 0..tracks.points {
        let ends = frames.map(|frame| Pixel::from(tracks.positions_at(frame)[track]));
        let distance = (ends[0] - before.tip).norm().max((ends[1] - after.tip).norm()) / reach;
        // An instrument's edge drags the tracks beside it.
        let is_clear = |end: usize| {
            let margin = ring(ends[end], 2.0 * pictures[end].grain());
            tracks.visible_at(frames[end])[track]
                && margin.iter().all(|&at| pictures[end].shows_tissue(at))
        };
        if (distance < FAR[1] || track % SPARSE == 0) && is_clear(0) && is_clear(1) {
            let own = geometry.depth[frames[0]].nearest(ends[0].into()).filter(|&own| own > 0.0);
            let shift = moved(ends[0], ends[1], own.unwrap_or(depth));
            around.extend(shift.map(|shift| (distance, pictures[0].label_at(ends[0]), shift)));
        }
    }
    around.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (around, rest) = around.split_at(around.partition_point(|track| track.0 < FAR[1]));
    let nearest = around.get(TRACKS[1] - 1).map_or(0.0, |track| track.0.min(FAR[0] - NEAR));
    let near = || around.iter().take_while(|track| track.0 < NEAR + nearest);
    let far = || around.iter().filter(|track| track.0 > FAR[0]);
    let flows = |label: u8| {
        let own = |track: &&(f32, u8, Pixel)| track.1 == label;
        let at_tip = flow(near().filter(own).take(TRACKS[0]).map(|track| track.2))?;
        let beyond = flow(far().filter(own).map(|track| track.2))
            .or_else(|| flow(far().map(|track| track.2)))?;
        Some((label, [at_tip, beyond]))
    };
    let labels: std::collections::BTreeSet<u8> = near().map(|track| track.1).collect();
    Some(Motion {
        tip: moved(before.tip, after.tip, depth)?,
        sigma_tip: before.sigma_px.max(after.sigma_px) / side,
        rest: flow(rest.iter().map(|track| track.2)).unwrap_or_default(),
        tissues: labels.into_iter().filter_map(flows).collect(),
    })
}

fn flow(shifts: impl Iterator<Item = Pixel>) -> Option<Flow> {
    let shifts: Vec<Pixel> = shifts.collect();
    let along = |axis: usize| median(shifts.iter().map(|shift| shift[axis]));
    let shift = Pixel::new(along(0)?, along(1)?);
    let scatter = median(shifts.iter().map(|own| (own - shift).norm()))?;
    (shifts.len() >= TRACKS[1]).then_some(Flow { shift, scatter })
}
