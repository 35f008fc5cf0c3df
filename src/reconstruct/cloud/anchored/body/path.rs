//! An instrument's tip and axis at every timestep.

use nalgebra::{Rotation3, Vector3};

use super::super::Workspace;
use crate::geometry::stats::median;
use crate::geometry::{Camera, Pixel};
use crate::instrument::{Video, fit_loose};
use crate::reconstruct::cloud::tuning::path::*;
use crate::scene::{Instrument, Shaft};

/// A shaft's axis as one camera sees it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Line {
    pub shaft: Shaft,
    /// At the shaft's end.
    pub depth: f32,
}

impl Line {
    pub(super) fn depth_at(&self, pixel: Pixel) -> f32 {
        self.depth / self.shaft.nearness(pixel)
    }

    /// The point of the cylinder's surface that `pixel` shows.
    pub(super) fn point_at(&self, camera: &Camera, pixel: Pixel) -> Vector3<f32> {
        camera
            .unproject(pixel.into(), self.depth * self.shaft.surface(pixel, camera.intrinsics.fx))
            .into()
    }
}

pub(super) struct Path {
    /// Per timestep, as are the other lists. While absent, the shaft waits nearby.
    pub lines: Vec<Line>,
    pub tips: Vec<Vector3<f32>>,
    pub axes: Vec<Vector3<f32>>,
    /// Its apparent length, in any unit. A shaft is rigid, but depth that tilts it wrongly is not.
    pub stretches: Vec<f32>,
    pub present: Vec<bool>,
    /// The timestep that shows the most of it.
    pub best_key: usize,
}

impl Path {
    /// `None` if it never has a place.
    pub(super) fn of(job: &Workspace, label: u8) -> Option<Self> {
        let (inputs, keys) = (job.inputs, job.frames.len());
        let known = inputs.instruments.iter().find(|it| it.object == usize::from(label));
        let Instrument { states, .. } = known.cloned().or_else(|| {
            let fps = TIMESTEPS_PER_S * inputs.clip.stride as f32;
            let video = Video { masks: inputs.masks, images: &[], field: &inputs.clip.field, fps };
            fit_loose(video, label, inputs.geometry)
        })?;
        let placed = |frame: usize| Some((frame, states[frame]?.shaft, states[frame]?.place?));
        let present: Vec<bool> = job.frames.iter().map(|&frame| placed(frame).is_some()).collect();
        let (best_key, stretches) = (best_key(job, label, &present)?, vec![1.0; keys]);
        let mut path = Self {
            lines: Vec::new(),
            tips: Vec::new(),
            axes: Vec::new(),
            stretches,
            present,
            best_key,
        };
        for &frame in &job.frames {
            let all = (0..states.len()).filter_map(placed);
            let (nearest, shaft, place) = all.min_by_key(|it| it.0.abs_diff(frame))?;
            let line = Line { shaft, depth: place.depth };
            path.lines.push(line);
            path.tips.push(line.point_at(&inputs.geometry.cameras[nearest], shaft.end));
            path.axes.push(place.axis);
        }
        Some(path)
    }

    /// The shaft's width at `best_key`, in pixels.
    pub(super) fn width(&self) -> f32 {
        self.lines[self.best_key].shaft.width
    }

    /// Takes a point on the shaft from where it is at one timestep to where it is at another.
    pub(super) fn motion(
        &self,
        from: usize,
        to: usize,
    ) -> impl Fn(&Vector3<f32>) -> Vector3<f32> + use<> {
        let turn = Rotation3::rotation_between(&self.axes[from], &self.axes[to]);
        let turn =
            turn.filter(|turn| turn.matrix().sum().is_finite()).unwrap_or_else(Rotation3::identity);
        let (start, end) = (self.tips[from], self.tips[to]);
        let (axis, growth) = (self.axes[from], self.stretches[to] / self.stretches[from] - 1.0);
        move |point| end + turn * (point - start + growth * (point - start).dot(&axis) * axis)
    }
}

fn best_key(job: &Workspace, label: u8, present: &[bool]) -> Option<usize> {
    let area = |frame: &usize| Some(job.outlines.area(*frame, label) as f32).filter(|&it| it > 0.0);
    let score = |key: usize| {
        let own = area(&job.frames[key]).filter(|_| present[key])?;
        let around = job.frames.iter().take(key + AROUND + 1).skip(key.saturating_sub(AROUND));
        let usual = median(around.filter_map(area))?;
        Some((if own > LEAK * usual { usual / LEAK } else { own }, key))
    };
    (0..present.len()).filter_map(score).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}
