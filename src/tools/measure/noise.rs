//! A scene's own noise, told from real motion by its roughness: hands and tissue move smoothly
//! from one timestep to the next, and errors do not.

use super::Step;
use crate::geometry::stats::median;
use crate::tools::Toolbox;

/// Of a source's error, about this share changes within a second, too smoothly to show as jitter.
const CHANGING_SHARE: f32 = 1.0 / 3.0;

/// The standard deviation of white noise on a quantity, from its successive `changes`.
fn jitter(changes: &[Option<f32>]) -> f32 {
    // Half of a normal variable lies within 0.6745 deviations. A third difference of white noise
    // has 20 times its variance, and is blind to steady acceleration.
    let jerks = changes.windows(3).filter_map(|c| Some((c[2]? - 2.0 * c[1]? + c[0]?).abs()));
    median(jerks).map_or(0.0, |typical| typical / 0.6745 / 20f32.sqrt())
}

/// The standard deviation of a patch's displacement between two timesteps, as a share of its depth.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Noise {
    /// Across the line of sight, where tracks are good to a fraction of a pixel.
    pub across: f32,
    /// Along it, where everything rests on the depth estimate.
    pub along: f32,
}

impl Noise {
    /// A quarter of a pixel at the usual focal length: no tracker does better.
    const LEAST: f32 = 0.0005;
    /// Three pixels: no tracker does worse, so the rest is a hand that jerks.
    const MOST_ACROSS: f32 = 0.007;

    pub(crate) fn of(steps: &[Option<Step>]) -> Self {
        let of = |part: fn(&Step) -> f32| {
            let changes: Vec<_> = steps.iter().map(|step| step.as_ref().map(part)).collect();
            (jitter(&changes) * 2f32.sqrt()).max(Self::LEAST)
        };
        let across = (of(|step| step.slide.x) + of(|step| step.slide.y)) / 2.0;
        Self { across: across.min(Self::MOST_ACROSS), along: of(|step| step.recede) }
    }
}

impl Toolbox {
    /// The share by which this scene's depth may be off beyond what its jitter shows.
    pub(in crate::tools) fn depth_error(&self) -> f32 {
        CHANGING_SHARE * self.scene.depth_quality().error
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_distr::{Distribution, Normal};

    use super::*;

    #[test]
    fn jitter_sees_noise_and_not_the_motion_under_it() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let normal = Normal::new(0.0, 0.1).unwrap();
        let path: Vec<f32> = (0..2000).map(|k| k as f32 + normal.sample(&mut random)).collect();
        let changes: Vec<_> = path.windows(2).map(|pair| Some(pair[1] - pair[0])).collect();
        assert!((jitter(&changes) - 0.1).abs() < 0.015, "{}", jitter(&changes));
        assert_eq!(jitter(&[Some(1.0), None, Some(5.0)]), 0.0);
    }
}
