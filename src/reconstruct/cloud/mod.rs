//! From one window's masks, tracks and depth to a dense cloud that moves.
//!
//! Tracks become *controls* in 3D, and each dense point follows its three nearest controls.
//! `paper` does that exactly as Surg4D does; `anchored` is the default preset.

mod anchored;
mod merge;
mod paper;
#[cfg(test)]
mod tests;
mod tuning;

use rayon::prelude::*;
use serde::Serialize;

use super::Perceived;
use crate::Result;
use crate::compute::{Device, Moved, Seed};
use crate::media::Clip;
use crate::monitor::Monitor;
use crate::scene::{Cloud, Geometry, Instrument, Masks, Tracks};

/// How tracks, depth and masks become a cloud.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// Points start at their own pixel and follow their own object, in any unit of depth
    #[default]
    Default,
    /// Surg4D's method exactly, for a scene about 0.5 deep
    Paper,
}

/// Settings of the geometry stage.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CloudOptions {
    /// Which method to use.
    pub preset: Preset,
    /// Distrust depth where it changes steeply, as it does on smeared edges.
    pub gradient_filter: bool,
    /// Distrust tracks whose depth jumps from one frame to the next.
    pub jump_filter: bool,
    /// Keep a hidden point behind what hides it. Without this it takes the depth of its pixel.
    pub depth_maintenance: bool,
    /// The most points in a window. The paper's preset has no such limit.
    pub max_points: usize,
}

impl Default for CloudOptions {
    fn default() -> Self {
        Self {
            preset: Preset::Default,
            gradient_filter: true,
            jump_filter: true,
            depth_maintenance: true,
            max_points: 150_000,
        }
    }
}

/// What a cloud is built from.
#[derive(Clone, Copy)]
struct Inputs<'a> {
    device: &'a Device,
    clip: &'a Clip,
    masks: &'a Masks,
    tracks: &'a Tracks,
    geometry: &'a Geometry,
    instruments: &'a [Instrument],
    options: &'a CloudOptions,
    monitor: &'a Monitor,
}

/// Builds a window's cloud. Its `instance` indexes the second result, which holds each instance's
/// value in `masks`; its `source_frame` is an index into the clip.
pub(crate) fn build(
    device: &Device,
    clip: &Clip,
    Perceived { masks, tracks, geometry, instruments }: &Perceived,
    options: &CloudOptions,
    monitor: &Monitor,
) -> Result<(Cloud, Vec<u8>)> {
    let inputs = Inputs { device, clip, masks, tracks, geometry, instruments, options, monitor };
    match options.preset {
        Preset::Default => anchored::build(&inputs),
        Preset::Paper => paper::build(&inputs),
    }
}

/// Adds to the moving points where each came from and what colour it has.
fn assemble(
    clip: &Clip,
    seeds: &[Seed],
    source_frame: Vec<u32>,
    moved: Moved,
    instance: Vec<i32>,
) -> Cloud {
    let (source_pixel, colour) = (seeds.par_iter().zip(&source_frame).with_min_len(4096))
        .map(|(seed, &frame)| {
            let [x, y] = seed.pixel;
            let colour = clip.images[frame as usize].get_pixel(x as u32, y as u32).0;
            (clip.scaling.to_input(seed.pixel), colour)
        })
        .unzip();
    let Moved { positions, observed } = moved;
    Cloud { positions, observed, source_frame, source_pixel, instance, colour }
}
