//! How much the depth flickers, which sets how hard it is smoothed. Exact depth is left alone.

use crate::compute::Steady;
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

/// The standard deviation of depth from frame to frame, as a share of the depth.
#[derive(Debug, Clone, Copy)]
pub(super) struct Flicker(f32);

impl Flicker {
    /// From second differences over time, in which steady motion cancels.
    pub(super) fn measure(geometry: &Geometry, stride: usize) -> Self {
        let lag = stride.div_ceil(2);
        let differences = geometry.depth.windows(2 * lag + 1).flat_map(|maps| {
            let [before, now, after] = [0, lag, 2 * lag].map(|frame| maps[frame].values());
            // An odd step, so that the samples do not line up in columns.
            let pixels = (0..now.len()).step_by((now.len() / SAMPLES) | 1);
            let known = pixels.filter(|&at| before[at] > 0.0 && now[at] > 0.0 && after[at] > 0.0);
            known.map(|at| ((before[at] + after[at]) / now[at] - 2.0).abs())
        });
        // The median of |x| is 0.675 deviations, and a second difference has six variances.
        Self(median(differences).unwrap_or(0.0) / (0.675 * 6f32.sqrt()))
    }

    /// A limit on a relative change in depth, widened so that flicker alone stays within it.
    pub(super) fn allowing(self, limit: f32) -> f32 {
        limit + 3.0 * self.0
    }

    pub(super) fn steady(self, stride: usize) -> Steady {
        let window = match self.0 > NEGLIGIBLE {
            true => (TYPICAL_WINDOW * (self.0 / TYPICAL).powf(0.3)).min(LONGEST_WINDOW),
            false => 0.0,
        };
        Steady { across_ray: TRACK_WINDOW * stride as f32, along_ray: window * stride as f32 }
    }
}
