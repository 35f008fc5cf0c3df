//! Runs a model that takes several views at once and gives their cameras, as Depth Anything 3 does.
//!
//! It sees the timesteps, in overlapping batches that fit memory. Each batch is brought to the scale
//! and the world of the one before by the views that they share.

use image::imageops::crop_imm;
use nalgebra::{Matrix3, Rotation3, UnitQuaternion, Vector3};
use rayon::prelude::*;

use super::carry::Key;
use super::frames::{log_depth, run};
use super::inputs::DepthInputs;
use super::layers::Layers;

use super::resize::resized;
use super::settings::{Loaded, Reference};
use super::smooth::spread;

use crate::Result;
use crate::geometry::stats::median;
use crate::geometry::{Camera, Grid, Intrinsics, Pose, Rect, Size};
use crate::monitor::progress;
use crate::perceive::Context;
use crate::perceive::networks::{Normalisation, Tensor};

#[derive(Clone)]
struct View {
    frame: usize,
    /// Over the scope's picture, at the model's size.
    log_depth: Grid<f32>,
    /// In working pixels.
    lens: Intrinsics,
    pose: Pose,
    /// The log of the factor by which it has been scaled.
    offset: f32,
}

impl View {
    fn scale(&mut self, factor: f32) {
        let offset = factor.ln();
        self.log_depth.values_mut().iter_mut().for_each(|value| *value += offset);
        self.pose = self.pose.scaled(factor);
        self.offset += offset;
    }
}

/// The names of the outputs with depth, extrinsics and intrinsics.
pub(super) fn outputs(model: &Loaded) -> Result<[String; 3]> {
    let tensors = &model.settings.tensors;
    let extrinsics = tensors.extrinsics.as_deref().unwrap_or("extrinsics");
    let intrinsics = tensors.intrinsics.as_deref().unwrap_or("intrinsics");
    let exists = |name: &&str| model.network.outputs().iter().any(|port| port.name == *name);
    if let Some(name) = [extrinsics, intrinsics].iter().find(|name| !exists(name)) {
        return Err(model.network.unsuitable(format!("it has no output {name:?}")));
    }
    if model.input.shape[1] == Some(1) {
        return Err(model.network.unsuitable("one view at a time cannot give the camera's motion"));
    }
    Ok([model.depth.clone(), extrinsics.into(), intrinsics.into()])
}

/// The keys of a window in the model's own unit, and each frame's camera in that of the first key.
pub(super) fn keys(
    model: &mut Loaded,
    job: &DepthInputs,
    layers: &Layers,
    context: &Context,
) -> Result<(Vec<Key>, Vec<Camera>)> {
    let mut frames: Vec<usize> =
        job.clip.timestep_frames().chain([job.clip.frames() - 1]).collect();
    frames.dedup();
    let at_once = model.input.shape[1].unwrap_or(model.settings.views);
    let overlap = model.settings.overlap.min(at_once - 1);
    let bar = progress("depth", frames.len());
    let mut views: Vec<View> = Vec::new();
    while views.len() < frames.len() {
        // The last batch reaches further back, so that it is as full as the others.
        let first = views.len().saturating_sub(overlap).min(frames.len().saturating_sub(at_once));
        let batch =
            predict(model, job, &frames[first..frames.len().min(first + at_once)], context)?;
        let new = joined(batch, &views[first..]);
        views.extend(new);
        bar.set_position(views.len() as u64);
    }
    let world = views[0].pose.inverse();
    views.iter_mut().for_each(|view| view.pose = view.pose.after(&world));
    views[0].pose = Pose::IDENTITY;
    let key = |view: &View| {
        let values = job.over_frame(&view.log_depth, layers.size()).map(|it| it - view.offset);
        let trust = layers.trust(view.frame, job.masks, &values);
        Key { frame: view.frame, log_depth: spread(&values, &trust), trust }
    };
    let cameras = (0..job.clip.frames()).map(|frame| camera_at(&views, frame));
    let camera = |(intrinsics, camera_from_world)| Camera { intrinsics, camera_from_world };
    Ok((views.par_iter().map(key).collect(), cameras.map(camera).collect()))
}

fn predict(
    model: &mut Loaded,
    job: &DepthInputs,
    frames: &[usize],
    context: &Context,
) -> Result<Vec<View>> {
    let mut frames = frames.to_vec();
    // Depth Anything 3 keeps the first of two views as its reference.
    if model.settings.reference == Reference::Middle && frames.len() > 2 {
        let middle = frames.len() / 2;
        frames[..=middle].rotate_right(1);
    }
    let content = job.clip.content();
    let sizes @ [_, size] = model.sizes(content.size());
    // A graph with a fixed number of views is filled up with the last one.
    let count = model.input.shape[1].unwrap_or(frames.len());
    let normalisation = model.settings.normalisation;
    let picture =
        |view: usize| pixels(job, frames[view.min(frames.len() - 1)], sizes, &normalisation);
    let values = (0..count).into_par_iter().flat_map_iter(picture).collect();
    let input = Tensor::new([1, count, 3, size.height, size.width], values);
    let names = outputs(model)?;
    let tensors = run(model, &input, &names.each_ref().map(String::as_str), context)?;
    let (depth, extrinsics, intrinsics) = (&tensors[0], &tensors[1].values, &tensors[2].values);
    let map = model.map_size(&depth.shape, count)?;
    if ![12 * count, 16 * count].contains(&extrinsics.len()) || intrinsics.len() != 9 * count {
        return Err(model.network.unsuitable("each view needs 3x4 extrinsics and 3x3 intrinsics"));
    }
    let view = |(index, &frame): (usize, &usize)| {
        let k = &intrinsics[9 * index..];
        let lens = Intrinsics { fx: k[0], fy: k[4], cx: k[2], cy: k[5] };
        let values = depth.values[index * map.area()..][..map.area()].to_vec();
        let log_depth = log_depth(model, map, values, lens);
        if !log_depth.values().iter().any(|value| value.is_finite()) {
            return Err(model.no_depth());
        }
        let rows = &extrinsics[index * extrinsics.len() / count..];
        let pose = Pose([0, 4, 8].map(|row| std::array::from_fn(|column| rows[row + column])));
        let lens = lens.resized(size, content.size());
        let lens =
            Intrinsics { cx: lens.cx + content.x as f32, cy: lens.cy + content.y as f32, ..lens };
        if !is_camera(lens, &pose) {
            return Err(model
                .network
                .unsuitable("its extrinsics and intrinsics describe no camera"));
        }
        Ok(View { frame, log_depth, lens, pose, offset: 0.0 })
    };
    let mut views: Vec<View> = frames.iter().enumerate().map(view).collect::<Result<_>>()?;
    views.sort_by_key(|view| view.frame);
    Ok(views)
}

fn is_camera(Intrinsics { fx, fy, cx, cy }: Intrinsics, pose: &Pose) -> bool {
    let rotation = pose.rotation();
    let rigid = (rotation * rotation.transpose() - Matrix3::identity()).norm() < 0.05;
    let finite = (fx + fy + cx + cy + pose.translation().sum()).is_finite();
    rigid && rotation.determinant() > 0.0 && finite && fx > 0.0 && fy > 0.0
}

fn pixels(job: &DepthInputs, frame: usize, sizes: [Size; 2], scale: &Normalisation) -> Vec<f32> {
    let Rect { x, y, width, height } = job.clip.content();
    let [x, y, width, height] = [x, y, width, height].map(|length| length as u32);
    let content = crop_imm(&job.clip.images[frame], x, y, width, height).to_image();
    let image = sizes.into_iter().fold(content, resized);
    let plane = |channel: usize| {
        let values = image.as_raw().iter().skip(channel).step_by(3);
        values.map(move |&value| {
            (f32::from(value) / 255.0 - scale.mean[channel]) / scale.std[channel]
        })
    };
    (0..3).flat_map(plane).collect()
}

/// The views of `batch` that are new, in the scale and world of `shared`, which it starts with.
fn joined(mut batch: Vec<View>, shared: &[View]) -> Vec<View> {
    if shared.is_empty() {
        return batch;
    }
    let pairs = shared.iter().zip(&batch);
    let values =
        pairs.flat_map(|(old, new)| old.log_depth.values().iter().zip(new.log_depth.values()));
    let offset = median(values.map(|(old, new)| old - new)).unwrap_or(0.0);
    batch.iter_mut().for_each(|view| view.scale(offset.exp()));
    let links = shared.iter().zip(&batch).map(|(old, new)| new.pose.inverse().after(&old.pose));
    let mean = links.enumerate().fold(Pose::IDENTITY, |mean, (earlier, link)| {
        between(&mean, &link, 1.0 / (earlier + 1) as f32)
    });
    let new = batch.into_iter().skip(shared.len());
    new.map(|view| View { pose: view.pose.after(&mean), ..view }).collect()
}

fn between(from: &Pose, to: &Pose, share: f32) -> Pose {
    let turn =
        |pose: &Pose| UnitQuaternion::from(Rotation3::from_matrix_unchecked(pose.rotation()));
    let turned = turn(from).try_slerp(&turn(to), share, 1e-6).unwrap_or(turn(to));
    let shift: Vector3<f32> = from.translation().lerp(&to.translation(), share);
    Pose::new(*UnitQuaternion::new_normalize(*turned).to_rotation_matrix().matrix(), shift)
}

fn camera_at(views: &[View], frame: usize) -> (Intrinsics, Pose) {
    let next = views.partition_point(|view| view.frame < frame);
    if views[next].frame == frame {
        return (views[next].lens, views[next].pose);
    }
    let (before, after) = (&views[next - 1], &views[next]);
    let share = (frame - before.frame) as f32 / (after.frame - before.frame) as f32;
    let mix =
        |of: fn(Intrinsics) -> f32| of(before.lens) + (of(after.lens) - of(before.lens)) * share;
    let lens =
        Intrinsics { fx: mix(|l| l.fx), fy: mix(|l| l.fy), cx: mix(|l| l.cx), cy: mix(|l| l.cy) };
    (lens, between(&before.pose, &after.pose, share))
}
