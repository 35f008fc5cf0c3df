//! How a set of points moves from one timestep to the next, with the camera's motion removed.

use super::{Body, Noise, Vec2, Vec3};
use crate::geometry::stats::quantile;
use crate::geometry::{Camera, Span, Timestep};

/// Fewer seen points than this say less than the estimates for the hidden ones.
const FEWEST_SEEN: usize = 3;
/// The share of points at either extreme that counts as lost tracks.
const OUTLIERS: f32 = 0.05;

/// The mean motion of some points from one timestep to the next.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Step {
    /// In world axes.
    pub vector: Vec3,
    /// Across the picture, in focal lengths. It does not rest on the depth estimate.
    pub slide: Vec2,
    /// The growth of depth, as a share of it.
    pub recede: f32,
    /// The mean depth before the step.
    pub depth: f32,
    /// The share of the points that was seen at both ends.
    pub observed: f32,
    /// The camera before the step.
    pub camera: Camera,
}

impl Body<'_> {
    /// The step from `timestep` to the next; `None` if the points are absent at either.
    pub(crate) fn step(&self, timestep: Timestep) -> Option<Step> {
        let (window, next) = (self.window, Timestep(timestep.0 + 1));
        let camera = *window.camera(timestep)?;
        let (mut seen, mut hidden) = (Vec::new(), Vec::new());
        let (after, observed) =
            (window.positions(next), [timestep, next].map(|t| window.observed(t)));
        for (point, before) in self.placed(timestep) {
            let after = *after.get(point)?;
            let [from, to] =
                [before, after].map(|position| camera.camera_from_world.apply(position));
            if !(from[2] > 0.0 && to[2] > 0.0) {
                continue;
            }
            let [x, y, z] = [0, 1, 2].map(|axis| after[axis] - before[axis]);
            let [right, down] = [0, 1].map(|axis| to[axis] / to[2] - from[axis] / from[2]);
            let row = [x, y, z, right, down, (to[2] / from[2]).ln(), from[2]];
            if observed[0][point] && observed[1][point] { seen.push(row) } else { hidden.push(row) }
        }
        let observed = seen.len() as f32 / self.points.len().max(1) as f32;
        if seen.len() < FEWEST_SEEN {
            seen.append(&mut hidden);
        }
        let mean = |column: usize| clipped_mean(seen.iter().map(|row| row[column]));
        Some(Step {
            vector: Vec3::new(mean(0)?, mean(1)?, mean(2)?),
            slide: Vec2::new(mean(3)?, mean(4)?),
            recede: mean(5)?,
            depth: mean(6)?,
            observed,
            camera,
        })
    }
}

/// A mean with its extremes pulled in. A median would miss the part of an organ that is pulled
/// while most of it rests.
fn clipped_mean(values: impl ExactSizeIterator<Item = f32> + Clone) -> Option<f32> {
    let low = quantile(values.clone(), OUTLIERS)?;
    let high = quantile(values.clone(), 1.0 - OUTLIERS)?;
    let count = values.len() as f32;
    Some(values.map(|value| value.clamp(low, high)).sum::<f32>() / count)
}

/// A patch's steps over a range, chained across windows.
pub(crate) struct Motion {
    pub range: Span,
    /// Entry k leads from the range's timestep k to the next.
    pub steps: Vec<Option<Step>>,
}

impl Motion {
    /// The steps from the first timestep of `span`, a part of the range, to its last.
    pub(crate) fn within(&self, span: Span) -> &[Option<Step>] {
        &self.steps[span.first.0 - self.range.first.0..][..span.count() - 1]
    }

    pub(crate) fn noise(&self) -> Noise {
        Noise::of(&self.steps)
    }
}
