//! Cameras, grids, and the types for frames, timesteps and ranges.
//!
//! In a picture x goes right, y goes down, and (0, 0) is the centre of the top left pixel.
//! A camera's z goes away from it.

mod camera;
mod components;
mod grid;
mod scaling;
pub(crate) mod stats;
mod time;

pub use camera::{Camera, Units};
pub(crate) use camera::{Intrinsics, Pose};
pub(crate) use components::Component;
pub use grid::Size;
pub(crate) use grid::{Grid, Rect};
pub(crate) use scaling::Scaling;
pub(crate) use time::stride_for;
pub use time::{SourceFrame, Span, Timestep};
