//! What the shaft's width and a source of depth each say about how far away a tip is.

use super::Video;
use super::smoother::{Estimate, Series};
use super::tuning::depth::*;
use crate::geometry::stats::{median, robust_line};
use crate::geometry::{Grid, Intrinsics, Pixel};
use crate::scene::{Geometry, Instrument, Shaft};

/// What one frame says of a tip's depth. Depths are logarithms.
#[derive(Debug, Clone, Copy)]
pub(super) struct DepthSample {
    /// The tip's depth in diameters, from the shaft's width.
    pub by_width: f32,
    /// The tip's depth and the shaft's taper, from the source's depth on the instrument.
    pub by_source: Option<(f32, f32)>,
    /// The tissue's depth at the tip.
    pub tissue: Option<f32>,
}

impl DepthSample {
    pub(super) fn of_width(shaft: &Shaft, lens: Intrinsics) -> Self {
        Self { by_width: (focal(lens, shaft) / shaft.width).ln(), by_source: None, tissue: None }
    }

    pub(super) fn shift(&mut self, by: f32) {
        self.by_source.iter_mut().for_each(|it| it.0 += by);
        self.tissue.iter_mut().for_each(|it| *it += by);
    }
}

/// The focal length across a shaft: a wide lens stretches things away from its centre.
pub(super) fn focal(lens: Intrinsics, shaft: &Shaft) -> f32 {
    lens.fx.hypot((shaft.end - Pixel::new(lens.cx, lens.cy)).perp(&shaft.heading))
}

/// All but the tissue's depth.
pub(super) fn read(
    video: &Video,
    geometry: &Geometry,
    instrument: &Instrument,
) -> Vec<Option<DepthSample>> {
    let lens = |frame: usize| geometry.cameras[frame].intrinsics;
    let frames = || instrument.states.iter().enumerate();
    let line = |frame: usize, shaft: &Shaft| {
        let is_own = |at: Pixel| usize::from(video.frame(frame).label_at(at)) == instrument.object;
        along_axis(shaft, &geometry.depth[frame], focal(lens(frame), shaft), is_own)
    };
    let lines: Vec<_> = frames().map(|(n, state)| line(n, &state.as_ref()?.shaft)).collect();
    let smooth = |part: usize, agility: f32| {
        let values: Vec<_> = lines.iter().map(|line| Some((*line)?[part])).collect();
        Series { values: &values, changes: &[], start: None, agility, fps: video.fps }.smooth()
    };
    let by_source = smooth(0, AGILITY[0]).zip(smooth(1, AGILITY[1]));
    let reading = |(n, state): (usize, &Option<crate::scene::InstrumentState>)| {
        let shaft = &state.as_ref()?.shaft;
        Some(DepthSample {
            by_source: by_source.as_ref().map(|(depths, slopes)| {
                (depths[n].value.x, slopes[n].value.x / video.field.size().side())
            }),
            ..DepthSample::of_width(shaft, lens(n))
        })
    };
    frames().map(reading).collect()
}

/// The tip's log depth, and the taper per side of the picture that its slope amounts to. Along the
/// picture of a straight line, inverse depth changes evenly.
fn along_axis(
    shaft: &Shaft,
    depth: &Grid<f32>,
    focal: f32,
    is_own: impl Fn(Pixel) -> bool,
) -> Option<[Estimate<1>; 2]> {
    let at = |behind: f32| shaft.end - shaft.heading * behind;
    let steps = (0..depth.size().side() as usize).map(|step| 2.0 * step as f32);
    let on_mask: Vec<f32> = steps.filter(|&behind| is_own(at(behind))).collect();
    let length = *on_mask.last()?;
    let first = (Shaft::WORKING_END * shaft.width).min(0.6 * length);
    let bare = &on_mask[on_mask.partition_point(|&behind| behind < first)..];
    let line = |shaft: Shaft| {
        let sample = |&behind: &f32| {
            let surface = depth.nearest(at(behind).into()).filter(|&depth| depth > 0.0)?;
            Some((behind, surface * (1.0 + shaft.radius(at(behind), focal))))
        };
        let samples: Vec<_> =
            bare.iter().step_by(bare.len().div_ceil(STATIONS)).filter_map(sample).collect();
        let usual = median(samples.iter().map(|sample| sample.1))?;
        let nearness: Vec<_> =
            samples.iter().map(|&(behind, depth)| (behind, usual / depth)).collect();
        let (at_tip, slope) =
            robust_line(&nearness).filter(|line| line.0 * Shaft::DEPTH_RANGE > 1.0)?;
        Some((usual / at_tip, slope / at_tip))
    };
    // How deep the axis lies under the surface depends on the slant, which the first line gives.
    let (tip, taper) = line(Shaft { taper: line(*shaft)?.1, ..*shaft })?;
    let shortness = (Shaft::WORKING_END * shaft.width / (length - first + 1.0)).max(1.0);
    let sigma = FLICKER * shortness;
    let side = depth.size().side();
    Some([
        Estimate::scalar(tip.ln(), sigma),
        Estimate::scalar(taper * side, sigma * shortness * side / shaft.width),
    ])
}
