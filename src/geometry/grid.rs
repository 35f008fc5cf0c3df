//! Sizes, rectangles and row-major grids of values.

use std::fmt;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use super::Scaling;

/// A picture's size in pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Size {
    /// Columns.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

impl Size {
    /// A size of `width` columns and `height` rows.
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    pub(crate) fn of(image: &image::RgbImage) -> Self {
        Self::new(image.width() as usize, image.height() as usize)
    }

    pub(crate) const fn area(self) -> usize {
        self.width * self.height
    }

    /// The side of a square of the same area. Lengths that are shares of it hold at any size.
    pub(crate) fn side(self) -> f32 {
        (self.area() as f32).sqrt()
    }

    /// The pixel whose square holds `at`, or `None` outside the picture and for NaN.
    pub(crate) fn pixel_at(self, [x, y]: [f32; 2]) -> Option<(usize, usize)> {
        let (x, y) = (x + 0.5, y + 0.5);
        let inside = x >= 0.0 && y >= 0.0 && x < self.width as f32 && y < self.height as f32;
        inside.then_some((x as usize, y as usize))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// Whole pixels from (`x`, `y`) on. In JSON it is `[x, y, width, height]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[usize; 4]", into = "[usize; 4]")]
pub(crate) struct Rect {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
}

impl Rect {
    pub(crate) fn whole(size: Size) -> Self {
        [0, 0, size.width, size.height].into()
    }

    pub(crate) fn size(self) -> Size {
        Size::new(self.width, self.height)
    }
}

impl From<[usize; 4]> for Rect {
    fn from([x, y, width, height]: [usize; 4]) -> Self {
        Self { x, y, width, height }
    }
}

impl From<Rect> for [usize; 4] {
    fn from(rect: Rect) -> Self {
        [rect.x, rect.y, rect.width, rect.height]
    }
}

/// One value per pixel, row by row, indexed by `(x, y)`.
#[derive(Debug, Clone, PartialEq)]
pub struct Grid<T> {
    size: Size,
    values: Vec<T>,
}

impl<T> Grid<T> {
    /// `values` must hold one value per pixel; readers check that before they call this.
    pub(crate) fn new(size: Size, values: Vec<T>) -> Self {
        assert_eq!(values.len(), size.area(), "a {size} grid");
        Self { size, values }
    }

    /// The grid that has `value(x, y)` at each pixel.
    pub fn from_fn(size: Size, mut value: impl FnMut(usize, usize) -> T) -> Self {
        let mut values = Vec::with_capacity(size.area());
        for y in 0..size.height {
            values.extend((0..size.width).map(|x| value(x, y)));
        }
        Self { size, values }
    }

    /// Its columns and rows.
    pub fn size(&self) -> Size {
        self.size
    }

    /// All values, row by row.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub(crate) fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    pub(crate) fn row(&self, y: usize) -> &[T] {
        &self.values[y * self.size.width..][..self.size.width]
    }

    pub(crate) fn map<U>(&self, convert: impl FnMut(&T) -> U) -> Grid<U> {
        Grid { size: self.size, values: self.values.iter().map(convert).collect() }
    }
}

impl<T: Copy> Grid<T> {
    pub(crate) fn filled(size: Size, value: T) -> Self {
        Self { size, values: vec![value; size.area()] }
    }

    /// The value of the pixel that holds `at`, or `None` outside the grid.
    pub fn nearest(&self, at: [f32; 2]) -> Option<T> {
        self.size.pixel_at(at).map(|pixel| self[pixel])
    }

    /// Each value with the number of pixels in a row, or several rows, that have it.
    pub(crate) fn runs(&self) -> Vec<(T, u32)>
    where
        T: PartialEq,
    {
        self.values.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u32)).collect()
    }

    /// Pixels that the runs do not reach get the default value.
    pub(crate) fn from_runs(size: Size, runs: impl IntoIterator<Item = (T, u32)>) -> Self
    where
        T: Default,
    {
        let mut values = Vec::with_capacity(size.area());
        for (value, length) in runs {
            values.resize(size.area().min(values.len() + length as usize), value);
        }
        values.resize(size.area(), T::default());
        Self::new(size, values)
    }

    /// Every pixel as `(x, y, value)`.
    pub(crate) fn pixels(&self) -> impl Iterator<Item = (usize, usize, T)> + '_ {
        (0..self.size.height)
            .flat_map(move |y| self.row(y).iter().enumerate().map(move |(x, &value)| (x, y, value)))
    }

    /// The smallest rectangle that holds every accepted pixel.
    pub(crate) fn bounds(&self, accept: impl Fn(T) -> bool) -> Option<Rect> {
        let (mut left, mut right, mut rows) = (usize::MAX, 0, None);
        for y in 0..self.size.height {
            let row = self.row(y);
            let Some(first) = row.iter().position(|&value| accept(value)) else { continue };
            left = left.min(first);
            right = right.max(row.iter().rposition(|&value| accept(value)).unwrap_or(first));
            rows = Some((rows.map_or(y, |(top, _)| top), y));
        }
        rows.map(|(top, bottom)| [left, top, right - left + 1, bottom - top + 1].into())
    }

    /// Resamples without mixing values, as labels and depth edges need.
    pub(crate) fn resized_nearest(&self, size: Size) -> Self {
        let source = |at: usize, to: usize, from: usize| (2 * at + 1) * from / (2 * to);
        let columns: Vec<usize> =
            (0..size.width).map(|x| source(x, size.width, self.size.width)).collect();
        let mut values = Vec::with_capacity(size.area());
        for y in 0..size.height {
            let row = self.row(source(y, size.height, self.size.height));
            values.extend(columns.iter().map(|&x| row[x]));
        }
        Self { size, values }
    }
}

impl Grid<f32> {
    /// Bilinear interpolation; the edge's values continue outward.
    pub(crate) fn bilinear(&self, [x, y]: [f32; 2]) -> f32 {
        let (last_x, last_y) = (self.size.width - 1, self.size.height - 1);
        let (x, y) = (x.clamp(0.0, last_x as f32), y.clamp(0.0, last_y as f32));
        let (left, top) = (x as usize, y as usize);
        let (right, bottom) = ((left + 1).min(last_x), (top + 1).min(last_y));
        let (across, down) = (x - left as f32, y - top as f32);
        let along = |y| self[(left, y)] * (1.0 - across) + self[(right, y)] * across;
        along(top) * (1.0 - down) + along(bottom) * down
    }

    pub(crate) fn resized_bilinear(&self, size: Size) -> Self {
        let scaling = Scaling { input: self.size, working: size };
        Self::from_fn(size, |x, y| self.bilinear(scaling.to_input([x as f32, y as f32])))
    }
}

/// By `(x, y)`. An `x` past the width is not checked, and reads from a later row.
impl<T> Index<(usize, usize)> for Grid<T> {
    type Output = T;

    #[inline]
    fn index(&self, (x, y): (usize, usize)) -> &T {
        &self.values[y * self.size.width + x]
    }
}

impl<T> IndexMut<(usize, usize)> for Grid<T> {
    #[inline]
    fn index_mut(&mut self, (x, y): (usize, usize)) -> &mut T {
        &mut self.values[y * self.size.width + x]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pixel_reaches_half_a_step_from_its_centre() {
        let size = Size::new(4, 2);
        assert_eq!(size.pixel_at([-0.5, 1.49]), Some((0, 1)));
        assert_eq!(size.pixel_at([3.5, 0.0]), None);
        assert_eq!(size.pixel_at([f32::NAN, 0.0]), None);
    }

    #[test]
    fn bounds_hold_every_accepted_pixel() {
        let grid = Grid::from_fn(Size::new(9, 7), |x, y| [(2, 5), (6, 1)].contains(&(x, y)));
        assert_eq!(grid.bounds(|set| set), Some([2, 1, 5, 5].into()));
        assert_eq!(grid.bounds(|_| false), None);
    }

    #[test]
    fn resizing_keeps_pixel_centres_aligned() {
        let ramp = Grid::from_fn(Size::new(6, 1), |x, _| x as f32);
        assert_eq!(ramp.resized_nearest(Size::new(2, 1)).values(), [1.0, 4.0]);
        assert_eq!(ramp.resized_bilinear(Size::new(3, 1)).values(), [0.5, 2.5, 4.5]);
    }
}
