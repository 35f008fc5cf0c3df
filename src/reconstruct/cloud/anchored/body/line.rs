//! A shaft's axis as one camera sees it.

use nalgebra::{Vector2, Vector3};

use crate::geometry::Camera;
use crate::geometry::stats::median;

/// No part of a shaft in view is further than this from its tip's depth, as a factor.
const DEPTH_RANGE: f32 = 4.0;

/// Along the picture of a straight line, inverse depth changes at a constant rate.
#[derive(Debug, Clone, Copy)]
pub(super) struct Line {
    pub tip: Vector2<f32>,
    /// A unit vector along the shaft, toward the tip.
    pub direction: Vector2<f32>,
    pub tip_depth: f32,
    /// The change in inverse depth per pixel toward the tip, as a share of that at the tip.
    pub tilt: f32,
}

impl Line {
    /// The line through a pixel whose direction in the world is `axis`.
    pub(super) fn through(
        camera: &Camera,
        tip: Vector2<f32>,
        tip_depth: f32,
        axis: Vector3<f32>,
    ) -> Self {
        let (lens, axis) = (camera.intrinsics, camera.camera_from_world.rotation() * axis);
        let [x, y, _] = lens.unproject(tip.into(), 1.0);
        let in_picture =
            Vector2::new(lens.fx * (axis.x - x * axis.z), lens.fy * (axis.y - y * axis.z));
        let pixels = in_picture.norm().max(1.0);
        let direction = in_picture.try_normalize(1e-6).unwrap_or_else(Vector2::x);
        Self { tip, direction, tip_depth, tilt: -axis.z / pixels }
    }

    /// The tip's depth over the line's depth beside `pixel`.
    pub(super) fn nearness(&self, pixel: Vector2<f32>) -> f32 {
        let along = (pixel - self.tip).dot(&self.direction);
        (1.0 + self.tilt * along).clamp(1.0 / DEPTH_RANGE, DEPTH_RANGE)
    }

    pub(super) fn nearest_depth(&self) -> f32 {
        self.tip_depth / DEPTH_RANGE
    }

    pub(super) fn depth_at(&self, pixel: Vector2<f32>) -> f32 {
        self.tip_depth / self.nearness(pixel)
    }

    pub(super) fn point_at(&self, camera: &Camera, pixel: Vector2<f32>) -> Vector3<f32> {
        camera.unproject(pixel.into(), self.depth_at(pixel)).into()
    }

    /// A unit vector in the world, toward the tip.
    pub(super) fn axis(&self, camera: &Camera) -> Vector3<f32> {
        let pixels = (0.25 / self.tilt.abs()).min(64.0);
        let in_camera = |pixel: Vector2<f32>| -> Vector3<f32> {
            camera.intrinsics.unproject(pixel.into(), 1.0 / self.nearness(pixel)).into()
        };
        let axis = in_camera(self.tip) - in_camera(self.tip - pixels * self.direction);
        camera.camera_from_world.rotation().transpose() * axis.normalize()
    }
}

/// The intercept and slope of a line through most of the `(x, y)` samples, which ascend in x:
/// Theil and Sen's median slope, polished by least squares on the samples that agree with it.
pub(super) fn fit(samples: &[(f32, f32)]) -> Option<(f32, f32)> {
    let slopes = samples.iter().enumerate().flat_map(|(index, a)| {
        samples.iter().skip(index + 1).map(move |b| (b.1 - a.1) / (b.0 - a.0))
    });
    let slope = median(slopes)?;
    let intercept = median(samples.iter().map(|(x, y)| y - slope * x))?;
    let error = |&(x, y): &(f32, f32)| y - intercept - slope * x;
    let limit = 3.0 * median(samples.iter().map(|sample| error(sample).abs()))?;
    let agreeing: Vec<_> = samples.iter().filter(|sample| error(sample).abs() <= limit).collect();
    let count = agreeing.len() as f32;
    let mean_x = agreeing.iter().map(|sample| sample.0).sum::<f32>() / count;
    let mean_error = agreeing.iter().map(|sample| error(sample)).sum::<f32>() / count;
    let spread: f32 = agreeing.iter().map(|sample| (sample.0 - mean_x).powi(2)).sum();
    let trend: f32 = agreeing.iter().map(|sample| (sample.0 - mean_x) * error(sample)).sum();
    let turn = if spread > 0.0 { trend / spread } else { 0.0 };
    Some((intercept + mean_error - turn * mean_x, slope + turn))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::{Intrinsics, Pose};

    #[test]
    fn a_line_gives_back_its_axis_and_the_depths_along_it() {
        let intrinsics = Intrinsics { fx: 400.0, fy: 420.0, cx: 250.0, cy: 200.0 };
        let camera = Camera { intrinsics, camera_from_world: Pose::IDENTITY };
        let (tip, axis) = (Vector3::new(0.1, -0.05, 2.0), Vector3::new(-0.6, 0.3, 0.7).normalize());
        let pixel = |point: Vector3<f32>| Vector2::from(camera.project(point.into()).unwrap());
        let line = Line::through(&camera, pixel(tip), tip.z, axis);
        assert!((line.axis(&camera) - axis).norm() < 1e-4);
        let behind = tip - 0.8 * axis;
        assert!((line.point_at(&camera, pixel(behind)) - behind).norm() < 1e-4);
    }

    #[test]
    fn a_fit_ignores_the_jaws() {
        let sample = |x: i32| (x as f32, if x < 16 { 3.0 + 0.5 * x as f32 } else { 40.0 });
        let (intercept, slope) = fit(&(0..20).map(sample).collect::<Vec<_>>()).unwrap();
        assert!((intercept - 3.0).abs() < 1e-3 && (slope - 0.5).abs() < 1e-4);
    }
}
