//! Corrects a shaft's motion by the tracks that are attached to it.
//!
//! A mask cannot tell a tip that sinks into tissue from one that stops, and it does not show jaws
//! opening or the shaft rolling. Tracks can, but on a shiny shaft many stay behind; those are left out.

use nalgebra::{Vector2, Vector3};

use super::super::{Workspace, evenly};
use crate::reconstruct::cloud::tuning::attached::*;

use super::path::Path;
use crate::geometry::stats::{median, robust_line};

/// How the surface departs from rigid motion.
pub(super) struct Corrections {
    /// `[timestep]`: where each track is at the best timestep, and how far it is off the shaft now.
    offsets: Vec<Vec<(Vector3<f32>, Vector3<f32>)>>,
    reach: f32,
}

impl Corrections {
    /// The correction at timestep `key` for the point that is at `spot` at the best timestep.
    pub(super) fn at(&self, spot: &Vector3<f32>, key: usize) -> Vector3<f32> {
        let (mut sum, mut total) = (Vector3::zeros(), RIGID_WEIGHT);
        for (place, offset) in &self.offsets[key] {
            let weight = (1.0 + ((place - spot) / self.reach).norm_squared()).powi(-2);
            (sum, total) = (sum + weight * offset, total + weight);
        }
        sum / total
    }
}

struct AttachedTrack {
    /// Per timestep, where it is on the instrument's mask.
    pixels: Vec<Option<Vector2<f32>>>,
    /// The timestep nearest the best one at which it is seen, and its place in the world then.
    home: usize,
    place: Vector3<f32>,
}

/// Slides `path` along its axes to where the tracks say, and returns what is left over.
pub(super) fn correct(
    job: &Workspace,
    label: u8,
    tracks: &[usize],
    path: &mut Path,
) -> Corrections {
    let keys = job.frames.len();
    let camera = |key: usize| &job.inputs.geometry.cameras[job.frames[key]];
    let pixel =
        |key: usize, point: Vector3<f32>| camera(key).project(point.into()).map(Vector2::from);
    let mut attached: Vec<AttachedTrack> = evenly(tracks, MOST_ATTACHED)
        .filter_map(|track| AttachedTrack::new(job, label, track, path))
        .collect();
    attached.retain(|attachment| {
        let (mut stray, mut travel, mut seen) = (0.0, 0.0, 0.0);
        for (key, at, carried) in attachment.visibilities(path) {
            let from = |point| {
                pixel(key, point).map_or(f32::INFINITY, |pixel| (pixel - at).norm_squared())
            };
            (stray, travel, seen) =
                (stray + from(carried), travel + from(attachment.place), seen + 1.0);
        }
        stray
            < (STRAY_PER_TRAVEL.powi(2) * travel)
                .max((STRAY_IN_WIDTHS * path.width()).powi(2) * seen)
    });

    let best = path.lines[path.best_key];
    let width = path.width() * best.depth / camera(path.best_key).intrinsics.fx.abs();
    // Later rounds reconcile tracks whose homes differ.
    for _ in 0..3 {
        let mut slides = vec![Vec::new(); keys];
        for (key, at, carried) in
            attached.iter().flat_map(|attachment| attachment.visibilities(path))
        {
            let ends = pixel(key, carried).zip(pixel(key, carried + 0.1 * width * path.axes[key]));
            slides[key].extend(ends.map(|(here, ahead)| {
                let slide = 0.1 * (at - here).dot(&(ahead - here)) / (ahead - here).norm_squared();
                ((carried - path.tips[key]).dot(&path.axes[key]) / width, slide)
            }));
        }
        let slides: Vec<_> = slides.into_iter().map(agreed).collect();
        for key in 0..keys {
            let known = (0..keys).filter_map(|other| Some((other.abs_diff(key), slides[other]?)));
            let (_, (at_tip, growth)) = known.min_by_key(|known| known.0).unwrap_or_default();
            path.tips[key] += at_tip * width * path.axes[key];
            let stretch = path.stretches[key] * (1.0 + growth);
            path.stretches[key] = stretch.clamp(1.0 / MOST_STRETCH, MOST_STRETCH);
        }
    }

    let mut offsets = vec![Vec::new(); keys];
    for attachment in &attached {
        let place = path.motion(attachment.home, path.best_key)(&attachment.place);
        for (key, at, carried) in attachment.visibilities(path) {
            let depth = camera(key).camera_from_world.apply(carried.into())[2];
            let offset = Vector3::from(camera(key).unproject(at.into(), depth)) - carried;
            if offset.norm() < MOST_OFFSET_IN_WIDTHS * width {
                offsets[key].push((place, offset));
            }
        }
    }
    Corrections { offsets, reach: REACH_IN_WIDTHS * width }
}

/// From each track's place along the shaft and its slide, both in widths: the slide at the tip,
/// and its growth along the shaft if the tracks clearly agree on one.
fn agreed(mut slides: Vec<(f32, f32)>) -> Option<(f32, f32)> {
    let usual = median(slides.iter().map(|slide| slide.1)).filter(|_| slides.len() >= LEAST)?;
    let rigid = median(slides.iter().map(|slide| (slide.1 - usual).abs()))?;
    slides.sort_by(|a, b| a.0.total_cmp(&b.0));
    let samples: Vec<_> = evenly(&slides, STRETCH_TRACKS).collect();
    let stretching = robust_line(&samples).filter(|&(at_tip, growth)| {
        let left = samples.iter().map(|(place, slide)| (slide - at_tip - growth * place).abs());
        samples.len() >= STRETCH_TRACKS / 2
            && growth.abs() < MOST_STRETCH - 1.0
            && median(left).is_some_and(|left| left < (0.5 * rigid).min(AGREEMENT_IN_WIDTHS))
    });
    Some(stretching.unwrap_or((usual, 0.0)))
}

impl AttachedTrack {
    fn new(job: &Workspace, label: u8, track: usize, path: &Path) -> Option<Self> {
        let (tracks, masks) = (job.inputs.tracks, job.inputs.masks);
        let on_mask = |&frame: &usize| {
            let at = tracks.positions_at(frame)[track];
            (tracks.visible_at(frame)[track] && masks.frames[frame].nearest(at) == Some(label))
                .then(|| at.into())
        };
        let pixels: Vec<Option<Vector2<f32>>> = job.frames.iter().map(on_mask).collect();
        let seen = (0..pixels.len()).filter(|&key| pixels[key].is_some());
        let home = seen.clone().min_by_key(|key| key.abs_diff(path.best_key))?;
        let place = path.lines[home]
            .point_at(&job.inputs.geometry.cameras[job.frames[home]], pixels[home]?);
        (seen.count() >= LEAST).then_some(Self { pixels, home, place })
    }

    /// Each timestep at which it is seen, its pixel, and where the shaft alone would carry it.
    fn visibilities<'a>(
        &'a self,
        path: &'a Path,
    ) -> impl Iterator<Item = (usize, Vector2<f32>, Vector3<f32>)> + 'a {
        let seen = self.pixels.iter().enumerate().filter_map(|(key, pixel)| Some((key, (*pixel)?)));
        seen.map(|(key, pixel)| (key, pixel, path.motion(self.home, key)(&self.place)))
    }
}
