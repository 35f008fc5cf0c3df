//! A whole window from the key frames of any model.

use rayon::prelude::*;

use super::carry::{Carrier, Key};
use super::inputs::{DepthInputs, Estimate};
use super::layers::Layers;
use super::motion::Motion;
use super::poses::PoseInputs;
use super::settings::Settings;
use super::tuning::steady::*;
use crate::geometry::{Camera, Grid};
use crate::media::overlay;

/// `cameras` are the model's own, in the unit of the first key.
pub(super) fn estimate(
    job: &DepthInputs,
    layers: &Layers,
    keys: Vec<Key>,
    cameras: Option<Vec<Camera>>,
    settings: &Settings,
) -> Estimate {
    let DepthInputs { clip, masks, .. } = *job;
    let motion = &Motion::new(clip, masks, job.tracks, settings.cylinders);
    let own_levels: Vec<_> = keys.iter().map(|key| (key.frame, level(&key.log_depth))).collect();
    let log_depth = surfaces(job, layers, motion, keys, settings);
    let offsets: Vec<f32> =
        own_levels.iter().map(|&(frame, own)| own - level(&log_depth[frame])).collect();
    let to_own_unit = (offsets.iter().sum::<f32>() / offsets.len() as f32).exp();

    let (lenses, poses) = if let Some(cameras) = cameras {
        let factor = (-offsets[0]).exp();
        cameras.iter().map(|it| (it.intrinsics, it.camera_from_world.scaled(factor))).unzip()
    } else {
        let lenses = vec![job.lens; clip.frames()];
        let depth = &|frame: usize, pixel| layers.sample(&log_depth[frame], pixel).exp();
        let shows_tools = !settings.cylinders && !job.instruments.is_empty();
        let tissue_motion = shows_tools.then(|| Motion::new(clip, masks, job.tracks, true));
        let motion = tissue_motion.as_ref().unwrap_or(motion);
        let poses =
            PoseInputs { overlay: overlay::find(job.clip), job, motion, lenses: &lenses, depth }
                .poses();
        (lenses, poses)
    };
    let draw =
        |frame: usize| layers.enlarge(frame, &log_depth[frame], &masks.frames[frame], &clip.field);
    Estimate {
        depth: (0..clip.frames()).into_par_iter().map(draw).collect(),
        lenses,
        poses,
        to_own_unit,
    }
}

fn level(log_depth: &Grid<f32>) -> f32 {
    log_depth.values().iter().sum::<f32>() / log_depth.size().area() as f32
}

/// Log depth per cell and frame, at the scale of the earlier windows.
fn surfaces(
    job: &DepthInputs,
    layers: &Layers,
    motion: &Motion,
    keys: Vec<Key>,
    settings: &Settings,
) -> Vec<Grid<f32>> {
    let unmasked = settings.cylinders && !job.has_masks();
    let memory_s = settings.memory_s * if unmasked { MEMORY_WITHOUT_MASKS } else { 1.0 };
    let carrier = Carrier::new(layers, motion, memory_s * job.fps);
    let mut maps = carrier.average(keys, settings.freedom());
    let seen = |x, y| if layers.seen[0][(x, y)] { maps[0][(x, y)].exp() } else { 0.0 };
    let offset = job.gauge(&Grid::from_fn(layers.size(), seen)).ln();
    maps.iter_mut().flat_map(Grid::values_mut).for_each(|value| *value += offset);
    if let Some(start) = job.start() {
        carrier.continue_from(&start.depth, &mut maps);
    }
    maps
}
