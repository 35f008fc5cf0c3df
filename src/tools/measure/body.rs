//! One object's points in one window.

use nalgebra::{Matrix3, Vector3};

use super::Vec3;
use crate::geometry::{Camera, Timestep};
use crate::scene::{ObjectId, Window};

/// Some points of a window, usually all of one object's.
pub(crate) struct Body<'a> {
    pub window: &'a Window,
    pub points: Vec<usize>,
}

impl<'a> Body<'a> {
    pub(crate) fn of(window: &'a Window, object: ObjectId) -> Self {
        Self { window, points: window.points_of(object).collect() }
    }

    /// Keeps about `most` points, evenly: a mean needs no more.
    pub(crate) fn thinned(self, most: usize) -> Self {
        let every = self.points.len().div_ceil(most).max(1);
        Self { points: self.points.into_iter().step_by(every).collect(), ..self }
    }

    /// The points that have a position, with it.
    pub(crate) fn placed(&self, timestep: Timestep) -> impl Iterator<Item = (usize, [f32; 3])> {
        let positions = self.window.positions(timestep);
        let placed = self.points.iter().filter_map(|&point| Some((point, *positions.get(point)?)));
        placed.filter(|(_, position)| position.iter().all(|value| value.is_finite()))
    }

    /// The points that the camera sees, with their position.
    pub(crate) fn seen(&self, timestep: Timestep) -> impl Iterator<Item = (usize, [f32; 3])> {
        let observed = self.window.observed(timestep);
        self.placed(timestep).filter(|&(point, _)| observed[point])
    }

    pub(crate) fn is_seen(&self, timestep: Timestep) -> bool {
        self.seen(timestep).next().is_some()
    }

    pub(crate) fn positions(&self, timestep: Timestep) -> Vec<[f32; 3]> {
        self.placed(timestep).map(|(_, position)| position).collect()
    }

    pub(crate) fn observed_share(&self, timestep: Timestep) -> f32 {
        self.seen(timestep).count() as f32 / self.points.len().max(1) as f32
    }

    /// The mean position, hidden points included; `None` while absent.
    pub(crate) fn centroid(&self, timestep: Timestep) -> Option<Vec3> {
        let add = |(sum, count): (Vector3<f64>, f64), (_, position)| {
            (sum + Vec3::from(position).cast(), count + 1.0)
        };
        let (sum, count) = self.placed(timestep).fold((Vector3::zeros(), 0.0), add);
        (count > 0.0).then(|| (sum / count).cast())
    }

    /// The mean and covariance of the positions.
    pub(crate) fn gaussian(&self, timestep: Timestep) -> Option<(Vector3<f64>, Matrix3<f64>)> {
        let mean: Vector3<f64> = self.centroid(timestep)?.cast();
        let offsets = self.placed(timestep).map(|(_, position)| Vec3::from(position).cast() - mean);
        let add = |(sum, count): (Matrix3<f64>, f64), offset: Vector3<f64>| {
            (sum + offset * offset.transpose(), count + 1.0)
        };
        let (sum, count) = offsets.fold((Matrix3::zeros(), 0.0), add);
        Some((mean, sum / count))
    }

    pub(crate) fn pixel(&self, timestep: Timestep, position: Vec3) -> Option<[f32; 2]> {
        self.window.camera(timestep)?.project(position.into())
    }
}

pub(crate) fn depth_of(camera: &Camera, position: [f32; 3]) -> f32 {
    camera.camera_from_world.apply(position)[2]
}

pub(crate) fn in_camera_axes(camera: &Camera, vector_in_world: Vec3) -> Vec3 {
    camera.camera_from_world.rotation() * vector_in_world
}
