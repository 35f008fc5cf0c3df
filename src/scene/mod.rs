//! The 4D data model and its versioned store.

mod object;
mod perceived;
mod window;

pub use object::{Kind, Object, ObjectId};
pub(crate) use perceived::{Geometry, Label, Masks, Tracks};
pub use window::Window;
pub(crate) use window::{Cloud, Maps};
