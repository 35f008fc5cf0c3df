//! An image of floats with a margin, so that patches near its edge need no special case.

use super::simd::{Lanes, Simd};
use crate::geometry::Size;

/// Wide enough for the largest patch to hang over the edge by more than half.
const MARGIN: usize = 12;

#[derive(Debug, Clone)]
pub(crate) struct Plane {
    size: Size,
    stride: usize,
    values: Vec<f32>,
}

impl Plane {
    /// `value` everywhere, the margin included.
    pub(crate) fn filled(size: Size, value: f32) -> Self {
        let stride = size.width + 2 * MARGIN;
        Self { size, stride, values: vec![value; stride * (size.height + 2 * MARGIN)] }
    }

    pub(crate) fn size(&self) -> Size {
        self.size
    }

    #[inline(always)]
    pub(crate) fn row(&self, y: usize) -> &[f32] {
        &self.values[(y + MARGIN) * self.stride + MARGIN..][..self.size.width]
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, y: usize) -> &mut [f32] {
        &mut self.values[(y + MARGIN) * self.stride + MARGIN..][..self.size.width]
    }

    /// `length` values of one row from `start` on. Both ends may lie a few pixels into the margin.
    #[inline(always)]
    pub(crate) fn run(&self, start: [isize; 2], length: usize) -> &[f32] {
        let [x, y] = start.map(|at| MARGIN.wrapping_add_signed(at));
        &self.values[y * self.stride + x..][..length]
    }

    /// The square of `SIDE` pixels from `corner` on, moved if need be to stay within the margin.
    #[inline(always)]
    pub(crate) fn square<const SIDE: usize>(&self, corner: [i32; 2]) -> Square<'_, SIDE> {
        let start = self.offset(corner, SIDE);
        Square { values: &self.values[start..], stride: self.stride }
    }

    #[inline(always)]
    pub(crate) fn square_row_mut<const SIDE: usize>(
        &mut self,
        corner: [i32; 2],
        y: usize,
    ) -> &mut [f32] {
        let start = self.offset(corner, SIDE) + y * self.stride;
        &mut self.values[start..start + SIDE]
    }

    #[inline(always)]
    fn offset(&self, [x, y]: [i32; 2], side: usize) -> usize {
        let inside = |at: i32, length: usize| {
            (at.saturating_add(MARGIN as i32).max(0) as usize).min(length + 2 * MARGIN - side)
        };
        inside(y, self.size.height) * self.stride + inside(x, self.size.width)
    }

    #[inline(always)]
    pub(crate) fn nearest(&self, [x, y]: [f32; 2]) -> f32 {
        self.values[self.offset(split([x + 0.5, y + 0.5]).0, 1)]
    }

    #[inline(always)]
    pub(crate) fn bilinear(&self, at: [f32; 2]) -> f32 {
        let (corner, [across, down]) = split(at);
        let square = self.square::<2>(corner);
        let along = |[left, right]: [f32; 2]| left + (right - left) * across;
        let (top, bottom) = (along(*square.row(0)), along(*square.row(1)));
        top + (bottom - top) * down
    }

    /// A separable filter with these taps; the edge's values continue outward. The result keeps
    /// every `STEP`th pixel.
    #[inline(always)]
    pub(crate) fn filtered<const TAPS: usize, const STEP: usize>(&self, taps: [f32; TAPS]) -> Self {
        let Size { width, height } = self.size;
        let before = (TAPS - 1) / 2;
        let mut result = Self::filled(Size::new(width.div_ceil(STEP), height.div_ceil(STEP)), 0.0);
        let mut line = vec![0.0; width + TAPS + STEP];
        for y in 0..result.size.height {
            line.fill(0.0);
            for (tap, weight) in taps.iter().enumerate() {
                let source = self.row((y * STEP + tap).saturating_sub(before).min(height - 1));
                for (sum, value) in line[before..].iter_mut().zip(source) {
                    *sum += weight * value;
                }
            }
            let (first, last) = (line[before], line[before + width - 1]);
            line[..before].fill(first);
            line[before + width..].fill(last);
            for (x, sum) in result.row_mut(y).iter_mut().enumerate() {
                let around = &line[x * STEP..][..TAPS];
                for tap in 0..TAPS {
                    *sum += taps[tap] * around[tap];
                }
            }
        }
        result
    }
}

/// The whole parts, rounded down, and the rests.
#[inline(always)]
pub(crate) fn split([x, y]: [f32; 2]) -> ([i32; 2], [f32; 2]) {
    let (left, top) = (x.floor(), y.floor());
    ([left as i32, top as i32], [x - left, y - top])
}

#[derive(Clone, Copy)]
pub(crate) struct Square<'a, const SIDE: usize> {
    values: &'a [f32],
    stride: usize,
}

impl<'a, const SIDE: usize> Square<'a, SIDE> {
    #[inline(always)]
    pub(crate) fn row(self, y: usize) -> &'a [f32; SIDE] {
        self.values[y * self.stride..].first_chunk().expect("the square lies within the margin")
    }

    /// Row `y` from column `x` on, moved `across` of the way toward the next column.
    #[inline(always)]
    pub(crate) fn shifted<S: Simd>(
        self,
        simd: S,
        x: usize,
        y: usize,
        across: Lanes<S>,
    ) -> Lanes<S> {
        let row = self.row(y);
        Lanes::load(simd, row, x).mix(Lanes::load(simd, row, x + 1), across)
    }
}
