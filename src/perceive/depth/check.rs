//! Runs a depth model on the phantom, where a wrong export or normalisation shows.

use super::inputs::DepthInputs;
use super::network::DepthNetwork;
use crate::Result;
use crate::geometry::stats::median;
use crate::geometry::{Grid, Scaling, Size, SourceFrame};
use crate::media::Clip;
use crate::perceive::Context;
use crate::perceive::networks::{Check, Model};
use crate::phantom::{Phantom, PhantomOptions};
use crate::scene::{Masks, Tracks};

/// Two scenes, each late in its story, when both instruments show.
const SEEDS: [u64; 2] = [0, 1];
const FRAMES: [usize; 2] = [62, 64];
/// Noise scores worse than a plane, and a constant the same; a sound model does clearly better.
const SHARE_OF_A_PLANE: f64 = 0.95;

/// The model's AbsRel on the phantom after median scaling, against that of a flat plane.
pub(crate) fn check(model: &Model, context: &Context) -> Result<Check> {
    check_network(&mut DepthNetwork::open(model, context)?)
}

pub(super) fn check_network(network: &mut DepthNetwork) -> Result<Check> {
    let (mut error, mut plane) = (0.0, 0.0);
    for seed in SEEDS {
        let size = Size::new(364, 322);
        let phantom = Phantom::new(&PhantomOptions { seed, size, ..PhantomOptions::default() });
        let clip = &Clip {
            first_frame: SourceFrame(0),
            images: FRAMES.map(|frame| phantom.image(frame)).into(),
            stride: 1,
            field: Grid::filled(size, true),
            scaling: Scaling { input: size, working: size },
            continues: false,
        };
        // With no masks, all that is scored is the model's own.
        let masks =
            &Masks { frames: vec![Grid::filled(size, 0); FRAMES.len()], legend: Vec::new() };
        let estimate = network.estimate(&DepthInputs {
            clip,
            masks,
            tracks: &Tracks::default(),
            previous: None,
            instruments: &[],
            lens: super::DepthOptions::default().lens(clip.content()),
            fps: Phantom::FPS as f32,
        })?;
        let truth = phantom.maps(FRAMES[0]).0;
        error += abs_rel(&estimate.depth[0], &truth) / SEEDS.len() as f64;
        plane += abs_rel(&Grid::filled(size, 1.0), &truth) / SEEDS.len() as f64;
    }
    let frames = SEEDS.len() * FRAMES.len();
    Ok(Check { metric: "AbsRel", error, limit: SHARE_OF_A_PLANE * plane, frames })
}

pub(super) fn abs_rel(depth: &Grid<f32>, truth: &Grid<f32>) -> f64 {
    let level = |map: &Grid<f32>| median(map.values().iter().copied()).unwrap_or(0.0);
    let scale = level(truth) / level(depth).max(f32::MIN_POSITIVE);
    let pairs = depth.values().iter().zip(truth.values());
    let errors = pairs.map(|(depth, truth)| f64::from((depth * scale - truth).abs() / truth));
    errors.sum::<f64>() / truth.size().area() as f64
}
