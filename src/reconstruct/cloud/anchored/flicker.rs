//! How much the depth flickers, which sets how hard it is smoothed. Exact depth is left alone.

use crate::compute::{Quadratic, Steady};
use crate::geometry::Grid;
use crate::geometry::stats::median;
use crate::scene::Geometry;

/// Pixels sampled in each frame.
const SAMPLES: usize = 97;
/// Smooth motion alone measures below this.
const NEGLIGIBLE: f32 = 3e-4;
/// The window, in timesteps, that suits `TYPICAL` flicker, and the longest window used.
const TYPICAL: f32 = 0.003;
const TYPICAL_WINDOW: f32 = 0.9;
const LONGEST_WINDOW: f32 = 1.75;
/// Tracks are a fraction of a pixel off at any quality of depth, and tools move fast.
const TRACK_WINDOW: f32 = 0.4;

/// Standard deviations of depth from frame to frame, as shares of the depth.
pub(super) struct Flicker {
    total: f32,
    /// What is left once each frame is divided by its gain.
    local: f32,
    /// Per frame, the factor by which all of its depth is off.
    gains: Vec<f32>,
}

impl Flicker {
    pub(super) fn measure(geometry: &Geometry, stride: usize) -> Self {
        let sample = |map: &Grid<f32>| -> Vec<f32> {
            // An odd step, so that the samples do not line up in columns.
            let depths = map.values().iter().step_by((map.values().len() / SAMPLES) | 1);
            depths.map(|&depth| if depth > 0.0 { depth.ln() } else { f32::NAN }).collect()
        };
        let mut samples: Vec<Vec<f32>> = geometry.depth.iter().map(sample).collect();
        let total = deviation(&samples, stride);

        let mut levels = vec![0.0f32];
        for (frame, pair) in samples.windows(2).enumerate() {
            let step = median(pair[0].iter().zip(&pair[1]).map(|(before, now)| now - before));
            levels.push(levels[frame] + step.unwrap_or(0.0));
        }
        let mut gains = Vec::new();
        for (frame, depths) in samples.iter_mut().enumerate() {
            let mut trend = Quadratic::default();
            for (other, time, weight) in
                Quadratic::window(frame, levels.len(), window(total, stride))
            {
                trend.add(time, weight, [levels[frame] - levels[other]; 3]);
            }
            let excess = trend.at_centre()[0];
            depths.iter_mut().for_each(|depth| *depth -= excess);
            gains.push(excess.exp());
        }
        Self { total, local: deviation(&samples, stride), gains }
    }

    pub(super) fn gain(&self, frame: usize) -> f32 {
        self.gains[frame]
    }

    /// A limit on a relative change in depth, widened so that flicker alone stays within it.
    pub(super) fn allowing(&self, limit: f32) -> f32 {
        limit + 3.0 * self.total
    }

    pub(super) fn steady(&self, stride: usize) -> Steady {
        Steady { across_ray: TRACK_WINDOW * stride as f32, along_ray: window(self.total, stride) }
    }

    /// The shorter window that will do for depth that was divided by its gain, in frames.
    pub(super) fn window_after_gain(&self, stride: usize) -> f32 {
        window(self.local, stride)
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
