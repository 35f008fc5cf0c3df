//! The map between the input's pixels, which users see, and the pixels that stages work on.

use serde::{Deserialize, Serialize};

use super::Size;

/// Two sizes of one whole picture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Scaling {
    pub input: Size,
    pub working: Size,
}

impl Scaling {
    /// Shrinks `input` to about `most_pixels`, keeping its shape. It never enlarges.
    pub(crate) fn within(input: Size, most_pixels: usize) -> Self {
        let factor = (most_pixels as f64 / input.area() as f64).sqrt().min(1.0);
        let side = |length: usize| ((length as f64 * factor).round() as usize).max(1);
        Self { input, working: Size::new(side(input.width), side(input.height)) }
    }

    /// Input pixels per working pixel.
    pub(crate) fn magnification(self) -> f32 {
        self.input.width as f32 / self.working.width as f32
    }

    pub(crate) fn to_input(self, at: [f32; 2]) -> [f32; 2] {
        rescale(at, self.working, self.input)
    }

    pub(crate) fn to_working(self, at: [f32; 2]) -> [f32; 2] {
        rescale(at, self.input, self.working)
    }
}

pub(super) fn rescale([x, y]: [f32; 2], from: Size, to: Size) -> [f32; 2] {
    if from == to {
        // Adding and removing the half pixel would round.
        return [x, y];
    }
    [
        (x + 0.5) * to.width as f32 / from.width as f32 - 0.5,
        (y + 0.5) * to.height as f32 / from.height as f32 - 0.5,
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_large_pictures_shrink_and_their_corners_stay_put() {
        assert_eq!(Scaling::within(Size::new(854, 480), 960 * 540).working, Size::new(854, 480));
        let scaling = Scaling::within(Size::new(1920, 1080), 960 * 540);
        assert_eq!(scaling.working, Size::new(960, 540));
        assert_eq!(scaling.to_input([-0.5, 539.5]), [-0.5, 1079.5]);
        assert_eq!(scaling.to_working([1919.5, 0.5]), [959.5, 0.0]);
    }
}
