//! How much the depth flickers, which sets how hard it is smoothed. Exact depth is left alone.

use crate::compute::Steady;
use crate::geometry::Grid;
use crate::geometry::stats::median;
use crate::reconstruct::cloud::tuning::flicker::*;
use crate::scene::Geometry;

/// The standard deviation of depth from frame to frame, as a share of the depth.
pub(super) struct Flicker {
    total: f32,
}

impl Flicker {
    pub(super) fn measure(geometry: &Geometry, stride: usize) -> Self {
        let sample = |map: &Grid<f32>| -> Vec<f32> {
            // An odd step, so that the samples do not line up in columns.
            let depths = map.values().iter().step_by((map.values().len() / SAMPLES) | 1);
            depths.map(|&depth| if depth > 0.0 { depth.ln() } else { f32::NAN }).collect()
        };
        let samples: Vec<Vec<f32>> = geometry.depth.iter().map(sample).collect();
        Self { total: deviation(&samples, stride) }
    }

    /// A limit on a relative change in depth, widened so that flicker alone stays within it.
    pub(super) fn allowing(&self, limit: f32) -> f32 {
        limit + 3.0 * self.total
    }

    pub(super) fn steady(&self, stride: usize) -> Steady {
        Steady { across_ray: TRACK_WINDOW * stride as f32, along_ray: window(self.total, stride) }
    }
}

/// From second differences over time, in which steady motion cancels.
fn deviation(logarithms: &[Vec<f32>], stride: usize) -> f32 {
    let lag = stride.div_ceil(2);
    let differences = logarithms.windows(2 * lag + 1).flat_map(|frames| {
        let [before, now, after] = [0, lag, 2 * lag].map(|frame| &frames[frame]);
        (0..now.len()).map(move |at| (before[at] + after[at] - 2.0 * now[at]).abs())
    });
    // The median of |x| is 0.675 deviations, and a second difference has six variances.
    median(differences).unwrap_or(0.0) / (0.675 * 6f32.sqrt())
}

/// In frames.
fn window(flicker: f32, stride: usize) -> f32 {
    let timesteps = (TYPICAL_WINDOW * (flicker / TYPICAL).powf(0.3)).min(LONGEST_WINDOW);
    if flicker > NEGLIGIBLE { timesteps * stride as f32 } else { 0.0 }
}
