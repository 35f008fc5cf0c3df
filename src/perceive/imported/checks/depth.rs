//! Depth against the picture and the masks.

use super::{
    MIRRORED, Placement, better_placement, coarse_size, colours, edges, fitted, sampled_frames,
};
use crate::geometry::stats::{correlation, median};
use crate::geometry::{Grid, Size};
use crate::media::Clip;
use crate::scene::{Masks, Tracks};

/// A step in log depth from this on is an edge, and counts up to the second.
const STEPS: [f32; 2] = [0.03, 0.15];
/// Depth is inverse if instruments lie behind the tissue beside them at this share of their edges.
const BEHIND: f32 = 0.75;
/// Or, with no instrument, if brightness correlates with it by this. The light is at the camera.
const BRIGHTER_WHEN_FAR: f64 = 0.6;

/// No camera comes nearer by this share in one frame, and goes back in the next.
const MOST_JITTER: f32 = 0.1;

fn log_depth(clip: &Clip, map: &Grid<f32>) -> Grid<Option<f32>> {
    map.resized_nearest(coarse_size(clip)).map(|&depth| (depth > 0.0).then(|| depth.ln()))
}

pub(crate) fn inverted(clip: &Clip, masks: &Masks, depth: &[Grid<f32>]) -> Option<String> {
    let (mut steps, mut pairs) = (Vec::new(), Vec::new());
    for frame in sampled_frames(clip) {
        let (logs, labels) = (
            log_depth(clip, &depth[frame]),
            masks.frames[frame].resized_nearest(coarse_size(clip)),
        );
        for (x, y, colour) in colours(clip, frame).pixels() {
            let Some((own, colour)) = logs[(x, y)].zip(colour) else { continue };
            if !masks.is_instrument(labels[(x, y)]) {
                pairs.push([own, (colour.iter().sum::<f32>() + 30.0).ln()].map(f64::from));
                continue;
            }
            let around = [[-3.0, 0.0], [3.0, 0.0], [0.0, -3.0], [0.0, 3.0]]
                .map(|[dx, dy]| [x as f32 + dx, y as f32 + dy]);
            let beside = around
                .into_iter()
                .filter(|&at| labels.nearest(at).is_some_and(|it| !masks.is_instrument(it)));
            steps.extend(
                beside
                    .filter_map(|at| Some(own - logs.nearest(at)??))
                    .filter(|step| step.abs() > STEPS[0]),
            );
        }
    }
    let behind = steps.iter().filter(|&&step| step > 0.0).count() as f32 / steps.len() as f32;
    let brighter = correlation(&pairs);
    log::debug!(
        "{behind:.2} of {} instrument edges lie behind tissue; depth and brightness: \
         {brighter:.2?}",
        steps.len()
    );
    let sign = match steps.len() {
        100.. => (behind > BEHIND).then_some("instruments lie behind the tissue that they hide"),
        _ => (brighter > Some(BRIGHTER_WHEN_FAR))
            .then_some("the brightest parts lie farthest from the light"),
    };
    sign.map(|sign| {
        format!(
            "in the imported depth {sign}; --read-as disparity is for inverse depth, and only \
             for that"
        )
    })
}

pub(crate) fn unsteady(tracks: &Tracks, depth: &[Grid<f32>]) -> Option<String> {
    let at = |frame: usize, point: usize| {
        let found = depth[frame].nearest(tracks.positions_at(frame)[point]);
        found.filter(|&it| it > 0.0 && tracks.visible_at(frame)[point]).map(f32::ln)
    };
    let jolt =
        |frame: usize| {
            let points = (0..tracks.points).step_by(tracks.points.div_ceil(100).max(1));
            median(points.filter_map(|it| {
                Some(at(frame - 2, it)? - 2.0 * at(frame - 1, it)? + at(frame, it)?)
            }))
        };
    let jitter = median((2..depth.len()).filter_map(jolt).map(f32::abs))?;
    log::debug!("the depth's scale jitters by {jitter:.3}");
    (depth.len() > 6 && jitter > 2.0 * MOST_JITTER).then(|| {
        "each frame of the imported depth has its own scale, which reads as motion; save it \
         without normalising each frame, or run the model with --depth"
            .into()
    })
}

/// `stored` is the size at which the maps were saved.
pub(crate) fn misplaced(clip: &Clip, depth: &[Grid<f32>], stored: Size) -> Option<String> {
    let (mut readings, logs) = (MIRRORED.to_vec(), log_depth(clip, &depth[0]));
    for (name, is_centred) in [("padded-depth", true), ("padded-depth-at-end", false)] {
        let part = fitted(clip.scaling.input, stored, is_centred);
        if 20 * part.size().area() > 19 * stored.area() {
            continue;
        }
        let axis = |start: usize, length: usize, side: usize| {
            [side as f32 / length as f32, -(start as f32) / length as f32]
        };
        let placement =
            [axis(part.x, part.width, stored.width), axis(part.y, part.height, stored.height)];
        if has_flat_bars(clip, &logs, placement) {
            return Some(padded(name));
        }
        readings.push((name, placement));
    }
    let steps = |frame: usize| {
        let all = edges(&log_depth(clip, &depth[frame]), |a, b| (a - b).abs());
        let slope = 2.0 * median(all.values().iter().flatten().copied()).unwrap_or(0.0);
        all.map(|step| step.map(|it| (it - slope - STEPS[0]).min(STEPS[1])))
    };
    better_placement(clip, steps, &readings).map(|name| match name.starts_with("padded") {
        true => padded(name),
        false => format!(
            "the edges of the imported depth fit the picture's only if it is {name}; save it as \
             a player shows the video"
        ),
    })
}

fn padded(flag: &str) -> String {
    format!(
        "the imported depth seems to be padded around the picture, but is stretched over it; add \
         --read-as {flag}"
    )
}

/// Whether all that a placement puts outside the picture is unknown or of one value, unlike the rest.
fn has_flat_bars(clip: &Clip, logs: &Grid<Option<f32>>, placement: Placement) -> bool {
    let (Size { width, height }, field) = (logs.size(), clip.field.resized_nearest(logs.size()));
    let place = |at: usize, side: usize, [factor, offset]: [f32; 2]| {
        (at as f32 + 0.5) / side as f32 * factor + offset
    };
    let is_bar = |x, y| {
        [place(x, width, placement[0]), place(y, height, placement[1])]
            .iter()
            .any(|it| !(-0.03..1.03).contains(it))
    };
    let values = |bar: bool| {
        logs.pixels()
            .filter(|&(x, y, _)| field[(x, y)] && is_bar(x, y) == bar)
            .map(|it| it.2)
            .collect::<Vec<_>>()
    };
    let is_flat = |values: &[Option<f32>]| values.iter().all(|it| *it == values[0]);
    let bars = values(true);
    !bars.is_empty() && is_flat(&bars) && !is_flat(&values(false))
}
