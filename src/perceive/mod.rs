//! Masks, tracks and depth from frames, in that order, and the networks behind them.

pub(crate) mod custom;
pub(crate) mod depth;
pub(crate) mod flow;
pub(crate) mod imported;
pub(crate) mod networks;
pub(crate) mod segment;
mod stages;
pub(crate) mod track;

pub use stages::Query;
pub(crate) use stages::{
    CarriedState, Context, Handover, Masking, Resources, Segmented, Segmenter, Tracker,
};
