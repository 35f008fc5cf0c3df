//! Pinhole cameras and the unit of length.

use std::fmt;

use nalgebra::{Matrix3, Vector3};
use serde::{Deserialize, Serialize};

use super::Size;
use super::scaling::rescale;

/// What one unit of length in a scene means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Units {
    /// One camera leaves the scale open: only ratios of lengths mean something.
    #[default]
    #[serde(rename = "relative")]
    Relative,
    /// Millimetres, from metric depth or from a scale that the user gave.
    #[serde(rename = "mm")]
    Millimetres,
    /// Millimetres estimated from the apparent width of a shaft whose diameter the user gave.
    #[serde(rename = "mm (estimated)")]
    EstimatedMillimetres,
}

impl fmt::Display for Units {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Relative => "relative",
            Self::Millimetres => "mm",
            Self::EstimatedMillimetres => "mm (estimated)",
        })
    }
}

/// Focal lengths and principal point, in pixels.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Intrinsics {
    pub fx: f32,
    pub fy: f32,
    pub cx: f32,
    pub cy: f32,
}

impl Intrinsics {
    /// The same lens for the same picture at another size.
    pub(crate) fn resized(self, from: Size, to: Size) -> Self {
        let [cx, cy] = rescale([self.cx, self.cy], from, to);
        Self {
            fx: self.fx * (to.width as f32 / from.width as f32),
            fy: self.fy * (to.height as f32 / from.height as f32),
            cx,
            cy,
        }
    }

    pub(crate) fn matrix(self) -> [[f32; 3]; 3] {
        [[self.fx, 0.0, self.cx], [0.0, self.fy, self.cy], [0.0, 0.0, 1.0]]
    }

    /// The point in camera axes that `pixel` shows at `depth` along the optical axis.
    #[inline]
    pub(crate) fn unproject(self, [x, y]: [f32; 2], depth: f32) -> [f32; 3] {
        [(x - self.cx) / self.fx * depth, (y - self.cy) / self.fy * depth, depth]
    }

    #[inline]
    pub(crate) fn project(self, [x, y, z]: [f32; 3]) -> Option<[f32; 2]> {
        let pixel = [x / z * self.fx + self.cx, y / z * self.fy + self.cy];
        (z > 0.0 && pixel[0].is_finite() && pixel[1].is_finite()).then_some(pixel)
    }
}

/// A rigid motion as the rows of `[rotation | translation]`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pose(pub [[f32; 4]; 3]);

impl Pose {
    pub(crate) const IDENTITY: Self =
        Self([[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]]);

    pub(crate) fn new(rotation: Matrix3<f32>, translation: Vector3<f32>) -> Self {
        Self([0, 1, 2].map(|row| {
            [rotation[(row, 0)], rotation[(row, 1)], rotation[(row, 2)], translation[row]]
        }))
    }

    pub(crate) fn rotation(&self) -> Matrix3<f32> {
        Matrix3::from_fn(|row, column| self.0[row][column])
    }

    pub(crate) fn translation(&self) -> Vector3<f32> {
        self.0.map(|row| row[3]).into()
    }

    pub(crate) fn inverse(&self) -> Self {
        let back = self.rotation().transpose();
        Self::new(back, -back * self.translation())
    }

    /// The motion that applies `first` and then this one.
    pub(crate) fn after(&self, first: &Self) -> Self {
        let rotation = self.rotation();
        Self::new(rotation * first.rotation(), rotation * first.translation() + self.translation())
    }

    /// The same motion in a world whose lengths are `factor` times as long.
    pub(crate) fn scaled(&self, factor: f32) -> Self {
        Self(self.0.map(|[x, y, z, shift]| [x, y, z, shift * factor]))
    }

    #[inline]
    pub(crate) fn apply(&self, [x, y, z]: [f32; 3]) -> [f32; 3] {
        self.0.map(|row| row[0] * x + row[1] * y + row[2] * z + row[3])
    }

    #[inline]
    pub(crate) fn moved(&self, point: super::Point) -> super::Point {
        self.apply(point.into()).into()
    }

    #[inline]
    pub(crate) fn apply_inverse(&self, point: [f32; 3]) -> [f32; 3] {
        let [a, b, c] = &self.0;
        let [x, y, z] = [point[0] - a[3], point[1] - b[3], point[2] - c[3]];
        [0, 1, 2].map(|axis| x * a[axis] + y * b[axis] + z * c[axis])
    }
}

/// A pinhole camera at one moment.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Camera {
    pub(crate) intrinsics: Intrinsics,
    pub(crate) camera_from_world: Pose,
}

impl Camera {
    /// The 3x3 intrinsic matrix, by rows.
    pub fn intrinsics(&self) -> [[f32; 3]; 3] {
        self.intrinsics.matrix()
    }

    /// The 3x4 world-to-camera matrix, by rows.
    pub fn extrinsics(&self) -> [[f32; 4]; 3] {
        self.camera_from_world.0
    }

    /// The pixel that shows a world point, or `None` if the point is behind the camera or absent.
    #[inline]
    pub fn project(&self, point_in_world: [f32; 3]) -> Option<[f32; 2]> {
        self.intrinsics.project(self.camera_from_world.apply(point_in_world))
    }

    /// The world point that `pixel` shows at `depth` along the optical axis.
    #[inline]
    pub fn unproject(&self, pixel: [f32; 2], depth: f32) -> [f32; 3] {
        self.camera_from_world.apply_inverse(self.intrinsics.unproject(pixel, depth))
    }

    pub(crate) fn resized(self, from: Size, to: Size) -> Self {
        Self { intrinsics: self.intrinsics.resized(from, to), ..self }
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::Rotation3;

    use super::*;

    fn turned() -> Pose {
        Pose::new(*Rotation3::from_euler_angles(0.1, -0.2, 0.3).matrix(), [0.1, 0.2, -0.1].into())
    }

    #[test]
    fn projection_undoes_unprojection_at_any_size() {
        let intrinsics = Intrinsics { fx: 400.0, fy: 410.0, cx: 319.5, cy: 239.5 };
        let camera = Camera { intrinsics, camera_from_world: turned() };
        let point = camera.unproject([100.5, 50.5], 2.0);
        let [x, y] =
            camera.resized(Size::new(640, 480), Size::new(320, 240)).project(point).unwrap();
        assert!((x - 50.0).abs() < 1e-3 && (y - 25.0).abs() < 1e-3, "{x} {y}");
        assert_eq!(camera.project(camera.unproject([0.0, 0.0], -1.0)), None);
        assert_eq!(camera.project([f32::NAN; 3]), None);
    }

    #[test]
    fn a_pose_after_its_inverse_moves_nothing() {
        let moved = turned().after(&turned().inverse()).apply([1.0, 2.0, 3.0]);
        assert!((Vector3::from(moved) - Vector3::new(1.0, 2.0, 3.0)).norm() < 1e-5);
    }
}
