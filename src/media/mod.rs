//! Video, image folders, masks, arrays and tables, in and out, as streams.

pub(crate) mod atomic;
mod clip;

pub(crate) use clip::Clip;
