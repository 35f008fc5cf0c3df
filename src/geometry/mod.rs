//! Cameras, grids, and the types for frames, timesteps and ranges.
//!
//! In a picture x goes right, y goes down, and (0, 0) is the centre of the top left pixel.
//! A camera's z goes away from it.

mod camera;
mod components;
mod distance;
mod grid;
mod scaling;
pub(crate) mod stats;
mod time;

pub use camera::{Camera, Units};
pub(crate) use camera::{Intrinsics, Pose};
pub(crate) use components::Component;
pub(crate) use distance::nearest_seeds;
pub(crate) use grid::Rect;
pub use grid::{Grid, Size};
pub(crate) use scaling::Scaling;
pub(crate) use time::stride_for;
pub use time::{SourceFrame, Span, Timestep};

/// A place or a step in a picture.
pub(crate) type Pixel = nalgebra::Vector2<f32>;
/// A place or a step in space.
pub(crate) type Point = nalgebra::Vector3<f32>;

/// Eight pixels around `centre`.
pub(crate) fn ring(centre: Pixel, radius: f32) -> [Pixel; 8] {
    const SLANT: f32 = std::f32::consts::FRAC_1_SQRT_2;
    let ways = [[1.0, 0.0], [SLANT, SLANT], [0.0, 1.0], [-SLANT, SLANT]].map(Pixel::from);
    std::array::from_fn(|n| centre + ways[n % 4] * if n < 4 { radius } else { -radius })
}

/// A step turned by a right angle, from x toward y.
pub(crate) fn across(step: Pixel) -> Pixel {
    Pixel::new(-step.y, step.x)
}
