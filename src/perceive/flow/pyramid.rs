//! A frame's texture at every scale, freed of lighting.

use image::RgbImage;

use super::plane::Plane;
use super::simd::vectorised;
use super::tuning::pyramid::*;
use crate::geometry::{Grid, Size};

const SURROUND: [f32; 7] = [0.1, 0.15, 1.0 / 6.0, 1.0 / 6.0, 1.0 / 6.0, 0.15, 0.1];
const HALVING: [f32; 4] = [0.125, 0.375, 0.375, 0.125];

/// The map between a picture's pixels and those of its pyramid's finest level.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Reduction {
    pub factor: usize,
    picture: Size,
}

impl Reduction {
    pub(crate) fn of(picture: Size) -> Self {
        Self { factor: if picture.area() > MOST_PIXELS_AT_FULL_SIZE { 2 } else { 1 }, picture }
    }

    pub(crate) fn size(self) -> Size {
        Size::new(
            self.picture.width.div_ceil(self.factor),
            self.picture.height.div_ceil(self.factor),
        )
    }

    pub(crate) fn reduce(self, pixel: [f32; 2]) -> [f32; 2] {
        pixel.map(|at| (at + 0.5) / self.factor as f32 - 0.5)
    }

    pub(crate) fn enlarge(self, reduced: [f32; 2]) -> [f32; 2] {
        reduced.map(|at| (at + 0.5) * self.factor as f32 - 0.5)
    }

    /// One value of `grid` per reduced pixel.
    pub(crate) fn sample<T: Copy>(
        self,
        grid: &Grid<T>,
        margin: f32,
        value: impl Fn(T) -> f32,
    ) -> Plane {
        let mut plane = Plane::filled(self.size(), margin);
        for y in 0..self.size().height {
            let source = grid.row(y * self.factor).iter().step_by(self.factor);
            plane.row_mut(y).iter_mut().zip(source).for_each(|(to, &from)| *to = value(from));
        }
        plane
    }

    /// The reduced picture's brightness, and its red channel, from 0 to 255.
    pub(crate) fn grey_and_red(self, image: &RgbImage) -> (Plane, Plane) {
        let Size { width, height } = self.picture;
        let (mut grey, mut red) =
            (Plane::filled(self.size(), 0.0), Plane::filled(self.size(), 0.0));
        let row = |y: usize| &image.as_raw()[y.min(height - 1) * width * 3..][..width * 3];
        let mut sums = vec![0u16; (width + 1) * 3];
        vectorised!(_simd => for y in 0..self.size().height {
            let (upper, lower) = (row(y * self.factor), row((y + 1) * self.factor - 1));
            for ((sum, &upper), &lower) in sums.iter_mut().zip(upper).zip(lower) {
                *sum = u16::from(upper) + u16::from(lower);
            }
            sums.copy_within((width - 1) * 3..width * 3, width * 3);
            let pixels = grey.row_mut(y).iter_mut().zip(red.row_mut(y));
            if self.factor == 1 {
                for (pixel, [r, g, b]) in pixels.zip(sums.as_chunks().0) {
                    (*pixel.0, *pixel.1) = mean_of_four([2 * r, 2 * g, 2 * b]);
                }
            } else {
                for (pixel, [r, g, b, next_r, next_g, next_b]) in pixels.zip(sums.as_chunks().0) {
                    (*pixel.0, *pixel.1) = mean_of_four([r + next_r, g + next_g, b + next_b]);
                }
            }
        });
        (grey, red)
    }
}

/// With less sensor noise.
pub(crate) fn calmed(grey: &Plane) -> Plane {
    vectorised!(_simd => grey.filtered::<3, 1>([SMOOTH, 1.0 - 2.0 * SMOOTH, SMOOTH]))
}

/// Grey and red from the sums of four pixels.
#[inline(always)]
fn mean_of_four([red, green, blue]: [u16; 3]) -> (f32, f32) {
    (f32::from(5 * red + 9 * green + 2 * blue) / 64.0, f32::from(red) / 4.0)
}

/// What [`between`](super::between) needs of one frame.
#[derive(Debug, Clone)]
pub(crate) struct Pyramid {
    pub(super) reduction: Reduction,
    /// From fine to coarse: each pixel's contrast to its surround, between -1 and 1.
    pub(super) levels: Vec<Plane>,
}

impl Pyramid {
    pub(crate) fn new(image: &RgbImage) -> Self {
        let reduction = Reduction::of(Size::of(image));
        Self::from_grey(reduction, &calmed(&reduction.grey_and_red(image).0))
    }

    pub(crate) fn from_grey(reduction: Reduction, grey: &Plane) -> Self {
        let levels = vectorised!(_simd => {
            let mut levels = vec![texture(grey)];
            let mut coarser = grey.filtered::<4, 2>(HALVING);
            while coarser.size().width.min(coarser.size().height) >= LEAST_SIDE {
                levels.push(texture(&coarser));
                coarser = coarser.filtered::<4, 2>(HALVING);
            }
            levels
        });
        Self { reduction, levels }
    }

    pub(super) fn finest(&self) -> &Plane {
        &self.levels[0]
    }

    /// Removes the texture of the scope's rim, which stays put whatever moves behind it.
    pub(crate) fn without(mut self, rim: &Rim) -> Self {
        for (level, clear) in self.levels.iter_mut().zip(&rim.0) {
            for y in 0..level.size().height {
                level
                    .row_mut(y)
                    .iter_mut()
                    .zip(clear.row(y))
                    .for_each(|(value, clear)| *value *= clear);
            }
        }
        self
    }
}

#[inline(always)]
fn texture(grey: &Plane) -> Plane {
    saturated(grey, grey.filtered::<7, 1>(SURROUND))
}

/// Each pixel's contrast to its surround, between -1 and 1.
#[inline(always)]
pub(crate) fn saturated(grey: &Plane, mut surrounds: Plane) -> Plane {
    let (contrast, dark) = (CONTRAST, DARK);
    for y in 0..grey.size().height {
        for (surround, value) in surrounds.row_mut(y).iter_mut().zip(grey.row(y)) {
            let difference = value - *surround;
            *surround = difference / (difference.abs() + contrast * (*surround + dark));
        }
    }
    surrounds
}

/// Per level, 1 where the scope's black border has no part in the texture and 0 where it has.
pub(crate) struct Rim(Vec<Plane>);

impl Rim {
    pub(crate) fn new(field: &Grid<bool>) -> Self {
        let mut levels = Vec::new();
        if field.values().contains(&false) {
            let mut inside = Reduction::of(field.size()).sample(field, 0.0, f32::from);
            while inside.size().width.min(inside.size().height) >= LEAST_SIDE {
                let mut clear = inside.filtered::<7, 1>(SURROUND);
                for y in 0..clear.size().height {
                    clear.row_mut(y).iter_mut().for_each(|share| *share = f32::from(*share > 0.97));
                }
                levels.push(clear);
                inside = inside.filtered::<4, 2>(HALVING);
            }
        }
        Self(levels)
    }

    /// One grid for each of `pyramid`'s levels.
    pub(crate) fn grids(&self, pyramid: &Pyramid) -> Vec<Grid<f32>> {
        let grid = |(index, level): (usize, &Plane)| {
            Grid::from_fn(level.size(), |x, y| {
                self.0.get(index).map_or(1.0, |clear| clear.row(y)[x])
            })
        };
        pyramid.levels.iter().enumerate().map(grid).collect()
    }
}
