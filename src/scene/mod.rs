//! The 4D data model and its versioned store.

pub(crate) mod archive;
mod draft;
mod instrument;
mod manifest;
mod object;
mod perceived;
mod stored;
mod window;
mod window_file;

pub(crate) use draft::Draft;
pub use instrument::InstrumentPose;
pub(crate) use instrument::{Instrument, InstrumentState, Neighbour, Place, Shaft, Touch};
pub(crate) use manifest::{FORMAT, Manifest, Sources, Tally, WindowEntry};
pub(crate) use object::Shape;
pub use object::{Kind, Object, ObjectId};
pub(crate) use perceived::{DepthQuality, Geometry, Label, Masks, Tracks};
pub use stored::{Scene, Trust};
pub use window::Window;
pub(crate) use window::{Cloud, Maps};
