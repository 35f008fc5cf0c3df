//! The 4D data model and its versioned store.

pub(crate) mod archive;
mod draft;
mod manifest;
mod object;
mod perceived;
mod stored;
mod window;
mod window_file;

pub(crate) use draft::Draft;
pub(crate) use manifest::{FORMAT, Manifest, Sources, Tally, WindowEntry};
pub use object::{Kind, Object, ObjectId};
pub(crate) use perceived::{Geometry, Label, Masks, Tracks};
pub use stored::{Scene, Trust};
pub use window::Window;
pub(crate) use window::{Cloud, Maps};
