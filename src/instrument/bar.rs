//! The rectangle that has a region's centre and spread.

use nalgebra::{Matrix2, Vector2};
use serde::{Deserialize, Serialize};

use crate::geometry::Pixel;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bar {
    pub centre: Pixel,
    /// A unit vector along it; its sign means nothing.
    pub direction: Pixel,
    pub length: f32,
    pub width: f32,
}

impl Bar {
    /// `None` without pixels.
    pub(crate) fn fit(pixels: impl IntoIterator<Item = Pixel>) -> Option<Self> {
        let (mut count, mut sum, mut squares) = (0.0, Vector2::<f64>::zeros(), Matrix2::zeros());
        for pixel in pixels.into_iter().map(Pixel::cast::<f64>) {
            (count, sum, squares) = (count + 1.0, sum + pixel, squares + pixel * pixel.transpose());
        }
        let centre = (count > 0.0).then(|| sum / count)?;
        let moments = (squares / count - centre * centre.transpose()).cast::<f32>();
        let (difference, mixed) = (moments.m11 - moments.m22, 2.0 * moments.m12);
        let (sin, cos) = (mixed.atan2(difference) / 2.0).sin_cos();
        // A run of n pixels has a variance of (n * n - 1) / 12.
        let side = |sign: f32| {
            (6.0 * (moments.trace() + sign * difference.hypot(mixed)).max(0.0) + 1.0).sqrt()
        };
        let (centre, direction) = (centre.cast(), Pixel::new(cos, sin));
        Some(Self { centre, direction, length: side(1.0), width: side(-1.0) })
    }

    /// How far a pixel is from the centre, along the bar and across it.
    pub(crate) fn offsets(&self, pixel: Pixel) -> [f32; 2] {
        let offset = pixel - self.centre;
        [offset.dot(&self.direction).abs(), offset.perp(&self.direction).abs()]
    }

    /// The distance from the bar's surface; negative inside it.
    pub(crate) fn distance(&self, pixel: Pixel) -> f32 {
        let [along, across] = self.offsets(pixel);
        (along - self.length / 2.0).max(0.0).hypot(across) - self.width / 2.0
    }

    /// Whether it is too short to have a direction.
    pub(crate) fn is_stubby(&self) -> bool {
        self.length < 2.0 * self.width
    }

    /// Whether `other` lies on this bar's line, as a stretch beyond an occluder does.
    pub(crate) fn is_in_line_with(&self, other: &Self) -> bool {
        /// 12 degrees.
        const PARALLEL_COSINE: f32 = 0.978;
        (other.is_stubby() || self.direction.dot(&other.direction).abs() > PARALLEL_COSINE)
            && 2.0 * self.offsets(other.centre)[1] < self.width + other.width
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slanted_bar_gives_back_its_sides() {
        let every = (0..128 * 128).map(|at| Pixel::new((at % 128) as f32, (at / 128) as f32));
        let inside = |p: &Pixel| {
            (0.6 * p.x - 0.8 * p.y).abs() < 5.0 && (20.0..100.0).contains(&(0.8 * p.x + 0.6 * p.y))
        };
        let Bar { length, width, direction, .. } = Bar::fit(every.filter(inside)).unwrap();
        assert!((length - 80.0).abs() < 1.0 && (width - 10.0).abs() < 0.5, "{length} x {width}");
        assert!(direction.dot(&Pixel::new(0.8, 0.6)).abs() > 0.9999);
        assert_eq!(Bar::fit([]), None);
    }
}
