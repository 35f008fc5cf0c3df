//! What a GPU needs to run the built-in tracker, whose CPU twin is `perceive::track`.
//!
//! Positions are in the finest level's pixels. The `repr(C)` records have twins in `kernels/track`
//! and `shaders/track`.

use bytemuck::{Pod, Zeroable};
use indicatif::ProgressBar;

use crate::Result;
use crate::geometry::Grid;

pub(crate) struct Tracking<'a> {
    /// For each level of the pyramid, from the finest: 0 near the scope's border and 1 elsewhere.
    pub clear: &'a [Grid<f32>],
    /// One frame at the finest level, as `unpack` reads it.
    pub pixels: &'a (dyn Fn(usize) -> Vec<u32> + Sync),
    pub has_masks: bool,
    pub query_frames: &'a [usize],
    pub starts: &'a [Start],
    pub neighbours: &'a [Neighbour],
    /// The frames to pass through, forward and backward.
    pub sweeps: &'a [Vec<usize>; 2],
    /// Counts steps from frame to frame.
    pub bar: &'a ProgressBar,
    /// The twin, for one of `sweeps`. It shares its flow with the masks, which are no kernels.
    pub sweep_on_cpu: &'a (dyn Fn(&[usize]) -> Result<Vec<Observation>> + Sync),
}

/// A point in its query frame.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Start {
    /// Redness, shade and layer.
    pub appearance: [f32; 3],
    /// An index into [`Tracking::query_frames`].
    pub query_frame: u32,
    pub at: [f32; 2],
    /// Where its part of [`Tracking::neighbours`] begins and ends.
    pub neighbours: [u32; 2],
}

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Neighbour {
    pub offset: [f32; 2],
    pub weight: f32,
    pub index: u32,
}

/// A point after one step. It means nothing until the sweep has passed the point's query frame.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Observation {
    pub at: [f32; 2],
    pub visible: u32,
}
