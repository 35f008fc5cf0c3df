//! Dense optical flow in a few milliseconds, by inverse search from coarse to fine.
//!
//! It follows Kroeger et al., "Fast Optical Flow using Dense Inverse Search" (2016), but matches
//! saturated local contrast, since the light moves with the camera, and smooths on the grid of
//! patches rather than of pixels. One call uses one thread; run frames in parallel.

mod blend;
pub(super) mod plane;
mod pyramid;
mod search;
pub(super) mod simd;
#[cfg(test)]
mod tests;
mod tuning;

use self::plane::Plane;
pub(crate) use self::pyramid::Pyramid;
pub(super) use self::pyramid::{Reduction, Rim, calmed, saturated};
use self::simd::{Simd, vectorised};
use crate::geometry::Size;

pub(super) type Shift = [f32; 2];

/// How each pixel of one frame moves to reach another frame.
#[derive(Debug, Clone)]
pub(crate) struct Flow {
    reduction: Reduction,
    /// Along x and y, in reduced pixels.
    shifts: [Plane; 2],
}

impl Flow {
    /// The motion `[dx, dy]` of what `pixel` shows; the edge's motion continues outward.
    pub(crate) fn at(&self, pixel: [f32; 2]) -> [f32; 2] {
        let shift = self.at_reduced(self.reduction.reduce(pixel));
        shift.map(|shift| shift * self.reduction.factor as f32)
    }

    #[inline(always)]
    pub(super) fn at_reduced(&self, [x, y]: [f32; 2]) -> Shift {
        let Size { width, height } = self.shifts[0].size();
        let at = [x.clamp(0.0, (width - 1) as f32), y.clamp(0.0, (height - 1) as f32)];
        [self.shifts[0].bilinear(at), self.shifts[1].bilinear(at)]
    }
}

/// The flow from one frame to another of the same size.
pub(crate) fn between(from: &Pyramid, to: &Pyramid) -> Flow {
    assert_eq!(from.reduction, to.reduction, "frames of one clip have one size");
    vectorised!(simd => between_with(simd, from, to))
}

#[inline(always)]
fn between_with<S: Simd>(simd: S, from: &Pyramid, to: &Pyramid) -> Flow {
    let mut coarser = None;
    for level in (1..from.levels.len()).rev() {
        let planes = [&from.levels[level], &to.levels[level]];
        coarser = Some(blend::smoothed(&search::search(simd, planes, coarser.as_ref(), true)));
    }
    let planes = [from.finest(), to.finest()];
    let shifts = blend::smoothed(&search::search(simd, planes, coarser.as_ref(), false));
    Flow { reduction: from.reduction, shifts: blend::per_pixel(simd, planes, &shifts) }
}

#[inline(always)]
pub(super) fn gap_squared(a: [f32; 2], b: [f32; 2]) -> f32 {
    (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])
}

/// How firmly texture fixes a shift in each direction: the symmetric matrix `[xx, xy, yy]`.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Information(pub [f32; 3]);

impl Information {
    #[inline(always)]
    pub(super) fn times(self, factor: f32) -> Self {
        let [xx, xy, yy] = self.0;
        Self([xx * factor, xy * factor, yy * factor])
    }

    /// With `firmness` more in every direction.
    #[inline(always)]
    pub(super) fn plus(self, firmness: f32) -> Self {
        let [xx, xy, yy] = self.0;
        Self([xx + firmness, xy, yy + firmness])
    }

    /// About the firmness in the direction that has least.
    #[inline(always)]
    pub(super) fn weakest(self) -> f32 {
        let [xx, xy, yy] = self.0;
        (xx * yy - xy * xy) / (xx + yy + 1e-6)
    }

    #[inline(always)]
    pub(super) fn inverse(self) -> Self {
        let [xx, xy, yy] = self.0;
        Self([yy, -xy, xx]).times(1.0 / (xx * yy - xy * xy).max(1e-12))
    }

    #[inline(always)]
    pub(super) fn apply(self, [x, y]: Shift) -> Shift {
        let [xx, xy, yy] = self.0;
        [xx * x + xy * y, xy * x + yy * y]
    }
}
