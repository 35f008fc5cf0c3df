//! A whole window from the key frames of a one-picture model: tissue, camera, then instruments.

use rayon::prelude::*;

use super::carry::{Carrier, Key};
use super::cylinders::Site;
use super::grips::grip;
use super::job::{Estimate, Job};
use super::layers::Layers;
use super::motion::Motion;
use super::poses::Scenery;
use super::settings::Settings;
use super::smooth::bell;
use crate::geometry::stats::median;
use crate::geometry::{Camera, Grid};

/// Cells for a surface that is smooth by design, and for one whose details a model has drawn.
pub(super) const SMOOTH_CELLS: usize = 12_000;
pub(super) const DETAILED_CELLS: usize = 60_000;
/// With no masks, instruments are carried like tissue, and a long memory would leave a trail.
const MEMORY_WITHOUT_MASKS: f32 = 0.4;
/// An instrument of a few pixels has no shape to place, and is put this far toward the camera.
const GLIMPSE: f32 = 0.85;
/// An instrument moves from where the last window left it to its new place in about this time.
const HANDOVER_S: f32 = 0.3;

pub(super) fn estimate(
    job: &Job,
    layers: &Layers,
    keys: Vec<Key>,
    settings: &Settings,
) -> Estimate {
    let Job { clip, masks, fps, .. } = *job;
    let motion = &Motion::new(clip, masks, job.tracks, settings.cylinders);
    let own_levels: Vec<_> = keys.iter().map(|key| (key.frame, level(&key.log_depth))).collect();
    let mut log_depth = surfaces(job, layers, motion, keys, settings);
    let offsets = own_levels.iter().map(|&(frame, own)| own - level(&log_depth[frame]));
    let to_own_unit = (offsets.sum::<f32>() / own_levels.len() as f32).exp();

    let lenses = vec![job.lens(); clip.frames()];
    let tools = &job.tools(lenses[0]);
    let depth = &|frame: usize, pixel| layers.sample(&log_depth[frame], pixel).exp();
    let tissue_motion = (!settings.cylinders && !tools.is_empty())
        .then(|| Motion::new(clip, masks, job.tracks, true));
    let motion = tissue_motion.as_ref().unwrap_or(motion);
    let (size, has_masks) = (clip.size(), job.has_masks());
    let scenery = Scenery { size, motion, tools, has_masks, lenses: &lenses, depth, fps };
    let poses = scenery.poses();

    let (mut cylinders, mut diameters) = (vec![Vec::new(); clip.frames()], None);
    if settings.cylinders {
        let camera = |(&intrinsics, &camera_from_world)| Camera { intrinsics, camera_from_world };
        let cameras: Vec<_> = lenses.iter().zip(&poses).map(camera).collect();
        let mut grips: Vec<_> = tools.iter().map(|tool| grip(tool, &scenery, &cameras)).collect();
        let mut site = Site { layers, log_depth: &mut log_depth, fps };
        site.dismiss_coincidences(tools, &mut grips);
        tools.iter().zip(&grips).for_each(|(tool, grip)| site.pull(tool, grip));
        let measured = site.measure(tools, &grips);
        let known = job.diameters.iter().chain(&measured).map(|(&label, &size)| (label, size));
        cylinders = site.place(tools, &grips, &known.collect());
        diameters = Some(measured);
    }

    let draw = |frame: usize| {
        let labels = &masks.frames[frame];
        let mut depth = layers.enlarge(frame, &log_depth[frame], labels, &clip.field);
        let mut unplaced: [bool; 256] =
            std::array::from_fn(|label| settings.cylinders && masks.is_instrument(label as u8));
        for cylinder in &cylinders[frame] {
            cylinder.draw(labels, &mut depth);
            unplaced[usize::from(cylinder.label)] = false;
        }
        if unplaced.contains(&true) {
            scale_labels(
                &mut depth,
                labels,
                &unplaced.map(|glimpse| if glimpse { GLIMPSE } else { 1.0 }),
            );
        }
        depth
    };
    let mut depth: Vec<_> = (0..clip.frames()).into_par_iter().map(draw).collect();
    if settings.cylinders {
        hand_over_tools(job, &mut depth);
    }
    Estimate { depth, lenses, poses, diameters, to_own_unit }
}

fn level(log_depth: &Grid<f32>) -> f32 {
    log_depth.values().iter().sum::<f32>() / log_depth.size().area() as f32
}

/// Log depth per cell and frame, at the scale of the earlier windows.
fn surfaces(
    job: &Job,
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

fn scale_labels(depth: &mut Grid<f32>, labels: &Grid<u8>, factors: &[f32; 256]) {
    for (depth, &label) in depth.values_mut().iter_mut().zip(labels.values()) {
        *depth *= factors[usize::from(label)];
    }
}

/// Starts each instrument where the previous window left it.
fn hand_over_tools(job: &Job, depth: &mut [Grid<f32>]) {
    let Some(start) = job.start() else { return };
    let ratios: [f32; 256] = std::array::from_fn(|label| {
        if !job.masks.is_instrument(label as u8) {
            return 1.0;
        }
        let pixels = job.masks.frames[0].pixels().filter(|pixel| usize::from(pixel.2) == label);
        let ratios = pixels.map(|(x, y, _)| start.depth[(x, y)] / depth[0][(x, y)]);
        median(ratios.filter(|&ratio| ratio > 0.0)).unwrap_or(1.0)
    });
    for (frame, (depth, labels)) in depth.iter_mut().zip(&job.masks.frames).enumerate() {
        let share = bell(frame as f32, HANDOVER_S * job.fps / 2.0);
        if share > 0.01 {
            scale_labels(depth, labels, &ratios.map(|ratio| ratio.powf(share)));
        }
    }
}
