//! Runs a model that takes one picture at a time, as the built-in one does, on key frames.

use super::carry::Key;
use super::inputs::DepthInputs;
use super::layers::Layers;
use super::settings::{Loaded, Output};
use crate::Result;
use crate::geometry::{Grid, Intrinsics, Size};
use crate::monitor::progress;
use crate::perceive::Context;
use crate::perceive::networks::{Tensor, cache, planes};

/// The keys of a window, evenly spread from its first frame to its last.
pub(super) fn keys(
    model: &mut Loaded,
    job: &DepthInputs,
    layers: &Layers,
    context: &Context,
) -> Result<Vec<Key>> {
    let last = job.clip.frames() - 1;
    let intervals =
        ((last as f32 / (model.settings.key_interval_s * job.fps)).ceil() as usize).min(last);
    let bar = progress("depth", intervals + 1);
    let mut keys = Vec::new();
    for index in bar.wrap_iter(0..=intervals) {
        let frame = (index * last).checked_div(intervals).unwrap_or(0);
        let mirror = model.settings.mirror;
        let mut map = predict(model, job, frame, mirror && index % 2 == 1, context)?;
        if mirror && last == 0 {
            let other = predict(model, job, frame, true, context)?;
            map = Grid::from_fn(map.size(), |x, y| (map[(x, y)] + other[(x, y)]) / 2.0);
        }
        if !map.values().iter().any(|value| value.is_finite()) {
            return Err(model.no_depth());
        }
        keys.push((frame, job.over_frame(&map, layers.size())));
    }
    let key = |(frame, values): (usize, Grid<f32>)| {
        let trust = layers.trust(frame, job.masks, &values);
        Key { frame, log_depth: layers.smooth_within(frame, &values, &trust), trust }
    };
    Ok(keys.into_iter().map(key).collect())
}

/// One frame's log depth over the scope's picture.
fn predict(
    model: &mut Loaded,
    job: &DepthInputs,
    frame: usize,
    mirrored: bool,
    context: &Context,
) -> Result<Grid<f32>> {
    let content = job.clip.content();
    let [_, size] = model.sizes(content.size());
    let lens = job.lens.resized(content.size(), size);
    let mut pixels = planes(&job.clip.images[frame], content, size, &model.settings.normalisation);
    if mirrored {
        pixels.chunks_exact_mut(size.width).for_each(<[f32]>::reverse);
    }
    let input = Tensor::new([1, 3, size.height, size.width], pixels);
    let name = model.depth.clone();
    let output = run(model, &input, &[&name], context)?.remove(0);
    let (size, mut values) = (model.map_size(&output.shape, 1)?, output.values);
    if mirrored {
        values.chunks_exact_mut(size.width).for_each(<[f32]>::reverse);
    }
    Ok(log_depth(model, size, values, lens))
}

/// `lens` is in the model's pixels.
pub(super) fn log_depth(
    model: &Loaded,
    size: Size,
    values: Vec<f32>,
    lens: Intrinsics,
) -> Grid<f32> {
    // Beyond this, depth overflows or vanishes once it is scaled.
    const LARGEST: f32 = 30.0;
    let map = model.settings.output.unwrap_or(Output::Depth).log_depth(&Grid::new(size, values));
    let zoom =
        model.settings.canonical_focal.map_or(0.0, |it| (lens.fx.midpoint(lens.fy) / it).ln());
    map.map(|&value| if value.abs() < LARGEST { value + zoom } else { f32::NAN })
}

/// Runs the network, or takes its outputs for this very input from the cache.
pub(super) fn run(
    model: &mut Loaded,
    input: &Tensor,
    outputs: &[&str],
    context: &Context,
) -> Result<Vec<Tensor>> {
    let key = cache::Key::new("depth").text(&model.fingerprint).json(&(&input.shape, outputs));
    let key = key.bytes(bytemuck::cast_slice(&input.values));
    let cached = cache::get_floats(context, &key).and_then(|floats| unpack(&floats));
    if let Some(tensors) = cached.filter(|tensors| tensors.len() == outputs.len()) {
        return Ok(tensors);
    }
    let tensors = model.network.run(&[(&model.input.name, input)], outputs)?;
    let pack = |tensor: &Tensor| {
        let header = [tensor.shape.len()].into_iter().chain(tensor.shape.iter().copied());
        header.map(|length| length as f32).chain(tensor.values.iter().copied()).collect::<Vec<_>>()
    };
    cache::put_floats(context, &key, &tensors.iter().flat_map(pack).collect::<Vec<_>>());
    Ok(tensors)
}

/// Tensors from their ranks, shapes and values, one after another.
fn unpack(mut floats: &[f32]) -> Option<Vec<Tensor>> {
    let mut tensors = Vec::new();
    while let Some((&rank, rest)) = floats.split_first() {
        let (shape, rest) = rest.split_at_checked(rank as usize)?;
        let shape: Vec<usize> = shape.iter().map(|&length| length as usize).collect();
        let count = shape.iter().try_fold(1usize, |count, &length| count.checked_mul(length))?;
        let (values, rest) = rest.split_at_checked(count)?;
        tensors.push(Tensor::new(shape, values.to_vec()));
        floats = rest;
    }
    Some(tensors)
}
