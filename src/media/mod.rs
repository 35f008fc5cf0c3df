//! Video, image folders, masks, arrays and tables, in and out, as streams.

pub(crate) mod atomic;
mod border;
mod clip;
mod clips;
pub(crate) mod content;
mod conventions;
mod folder;
pub(crate) mod images;
mod input;
pub(crate) mod json;
pub(crate) mod limits;
pub(crate) mod npz;
mod options;
pub(crate) mod outputs;
pub(crate) mod overlay;
#[cfg(test)]
pub(crate) mod samples;
mod scaler;
pub(crate) mod series;
mod spelling;
mod stereo;
mod stills;
mod stream;
pub(crate) mod table;
#[cfg(test)]
mod tests;
pub(crate) mod text;
mod thumbnail;
mod video;

pub use clip::Clip;
pub(crate) use clips::{Clips, Coverage, black_out};
pub(crate) use conventions::Convention;
pub(crate) use input::Input;
pub use options::ReadOptions;
pub(crate) use spelling::{is_same_name, list, suggest};
pub(crate) use stereo::Eye;
pub(crate) use stills::Still;
pub(crate) use video::VideoWriter;
