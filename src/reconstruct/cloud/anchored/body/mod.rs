//! An instrument as a rigid shaft with a tip, which moves as its model says.
//!
//! Tracks fail on a shiny shaft, and imported ones may hold no point on a late instrument, so they
//! only correct this motion (`attached`). The result is a patch of seeds and controls to move it.

mod attached;
mod path;

mod surface;

use nalgebra::{Vector2, Vector3};

use self::path::Path;

use super::{Patch, Workspace, evenly};
use crate::Result;
use crate::compute::{Control, Seed};
use crate::geometry::stats::{median, quantile};
use crate::reconstruct::cloud::tuning::body::*;
use crate::reconstruct::cloud::tuning::outlines::MARGIN;
use crate::scene::Shaft;

pub(super) struct Body {
    patch: Patch,
    path: Path,
    /// How far from the axis a hidden point may be, in pixels times depth.
    girth: f32,
    /// `[timestep][control]`.
    controls: Vec<Vec<Control>>,
}

impl Body {
    /// `attached` are the tracks on it. `None` if it never has a depth.
    pub(super) fn follow(job: &Workspace, label: u8, attached: Vec<usize>) -> Result<Option<Self>> {
        let Some(mut path) = Path::of(job, label) else { return Ok(None) };
        let (key, frame) = (path.best_key, job.frames[path.best_key]);
        let seeds = surface::seeds(job, label, &path, key)?;
        let corrections = attached::correct(job, label, &attached, &mut path);

        let camera = job.inputs.geometry.cameras[frame];
        let in_world = |seed: Seed| camera.unproject(seed.pixel, seed.depth).into();
        let spots: Vec<Vector3<f32>> = evenly(&seeds, CONTROLS).map(in_world).collect();
        let line = path.lines[key];
        let aside = |seed: &Seed| {
            line.shaft.heading.perp(&(Vector2::from(seed.pixel) - line.shaft.end)).abs()
                * seed.depth
        };
        let girth = GIRTH * quantile(seeds.iter().map(aside), 0.75).unwrap_or(0.0);
        let row = |at: usize| {
            let motion = path.motion(key, at);
            let control = |spot: &Vector3<f32>| {
                let position = motion(spot) + corrections.at(spot, at);
                Control { position: position.into(), state: Control::OBSERVED }
            };
            spots.iter().map(control).collect()
        };
        let controls = (0..job.frames.len()).map(row).collect();
        Ok(Some(Self { patch: Patch { label, key, seeds }, path, girth, controls }))
    }

    pub(super) fn label(&self) -> u8 {
        self.patch.label
    }

    pub(super) fn patch(&self) -> &Patch {
        &self.patch
    }

    /// What another timestep shows of it.
    pub(super) fn patch_at(&self, job: &Workspace, key: usize) -> Result<Patch> {
        let label = self.label();
        Ok(Patch { label, key, seeds: surface::seeds(job, label, &self.path, key)? })
    }

    /// Draws in the points that cannot be where rigid motion puts them, such as those of a jaw that
    /// has closed: onto the mask if they would be in plain view, and else toward the axis.
    pub(super) fn keep_on_mask(&self, job: &Workspace, key: usize, positions: &mut [[f32; 3]]) {
        let (frame, label) = (job.frames[key], self.label());
        if !job.outlines.shows(frame, label) {
            return;
        }
        let runs: Vec<_> =
            job.outlines.pieces(frame, label).flat_map(|piece| &piece.runs).collect();
        let nearest = |to: Vector2<f32>| {
            let pixels = runs.iter().map(|run| {
                Vector2::new(to.x.clamp(run.start as f32, (run.end - 1) as f32), run.y as f32)
            });
            let gaps = pixels.map(|pixel| ((pixel - to).norm_squared(), pixel));
            gaps.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(to, |gap| gap.1)
        };
        let (mask, depth) = (&job.inputs.masks.frames[frame], &job.inputs.geometry.depth[frame]);
        let (camera, line) = (job.inputs.geometry.cameras[frame], self.path.lines[key]);
        let across = crate::geometry::across(line.shaft.heading);
        let axis = self.path.axes[key];
        let deepening = (camera.camera_from_world.rotation() * axis).z;
        for position in positions {
            // Depth that overstates its tilt would push the shaft through the camera.
            let too_near =
                line.depth / Shaft::DEPTH_RANGE - camera.camera_from_world.apply(*position)[2];
            if too_near > 0.0 && deepening > LEAST_DEEPENING {
                *position = (Vector3::from(*position) + too_near / deepening * axis).into();
            }
            let in_camera = camera.camera_from_world.apply(*position);
            let Some(at) = camera.intrinsics.project(in_camera) else { continue };
            let (pixel, at) = (mask.size().pixel_at(at), Vector2::from(at));
            let (toward, leeway) = match pixel {
                Some(pixel) if mask[pixel] == label => continue,
                Some(pixel) if depth[pixel] > (1.0 + STANDS_OUT) * in_camera[2] => {
                    (nearest(at) - at, LEEWAY)
                }
                _ => (across * across.dot(&(line.shaft.end - at)), self.girth / in_camera[2]),
            };
            if toward.norm() > leeway {
                let moved = at + toward * (1.0 - leeway / toward.norm());
                let depth = in_camera[2] * line.depth_at(moved) / line.depth_at(at);
                *position = camera.unproject(moved.into(), depth);
            }
        }
    }

    pub(super) fn is_present(&self, key: usize) -> bool {
        self.path.present[key]
    }

    pub(super) fn controls_at(&self, key: usize) -> &[Control] {
        &self.controls[key]
    }
}

/// Whether an object floats in front of the tissue, as a tool under an unfamiliar name does.
pub(super) fn stands_out(job: &Workspace, label: u8) -> bool {
    let area = |frame: &&usize| job.outlines.area(**frame, label);
    let Some(frame) = job.frames.iter().max_by_key(area) else { return false };
    let depth = &job.inputs.geometry.depth[*frame];
    let runs = job.outlines.of(*frame, label).flat_map(|component| &component.runs);
    let ratios = runs.flat_map(|run| {
        let inward = MARGIN.min((run.end - run.start - 1) / 2);
        let (left, right) = (run.start as f32 - MARGIN as f32, (run.end + MARGIN - 1) as f32);
        [(run.start + inward, left), (run.end - 1 - inward, right)].map(|(inside, outside)| {
            let behind = depth.nearest([outside, run.y as f32])?;
            (behind > 0.0).then(|| behind / depth[(inside, run.y)])
        })
    });
    area(&frame) as f32 <= LARGEST_SHARE * depth.size().area() as f32
        && median(ratios.flatten()).is_some_and(|ratio| ratio > 1.0 + STANDS_OUT)
}
