//! The part of the frame that SAM 2 sees, and its grid of mask cells.

use crate::geometry::{Grid, Rect, Size};

/// How sure SAM 2 is that each cell shows an object: above 0 it does. Within ±[`CERTAIN`].
pub(super) type Scores = Grid<f32>;

/// Scores are squashed to this, so that blending two frames does not favour the more emphatic.
pub(super) const CERTAIN: f32 = 8.0;

/// The scope's picture without its border, stretched to the network's square.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct View {
    /// In working pixels.
    pub crop: Rect,
    /// The side of the network's input.
    pub side: usize,
}

impl View {
    pub(super) fn new(field: &Grid<bool>, side: usize) -> Self {
        Self { crop: field.bounds(|inside| inside).unwrap_or(Rect::whole(field.size())), side }
    }

    /// Masks have one cell for every 4x4 of the network's pixels.
    pub(super) fn cells(self) -> Size {
        Size::new(self.side / 4, self.side / 4)
    }

    fn to_square(self, [x, y]: [f32; 2], side: usize) -> [f32; 2] {
        let along = |at: f32, start: usize, length: usize| {
            (at - start as f32 + 0.5) * side as f32 / length as f32 - 0.5
        };
        [along(x, self.crop.x, self.crop.width), along(y, self.crop.y, self.crop.height)]
    }

    pub(super) fn to_network(self, pixel: [f32; 2]) -> [f32; 2] {
        self.to_square(pixel, self.side)
    }

    pub(super) fn to_cell(self, pixel: [f32; 2]) -> [f32; 2] {
        self.to_square(pixel, self.cells().width)
    }

    pub(super) fn to_pixel(self, [x, y]: [f32; 2]) -> [f32; 2] {
        let along = |at: f32, start: usize, length: usize| {
            (at + 0.5) * length as f32 / self.cells().width as f32 - 0.5 + start as f32
        };
        [along(x, self.crop.x, self.crop.width), along(y, self.crop.y, self.crop.height)]
    }

    /// Whether the mask covers this pixel.
    pub(super) fn covers(self, scores: &Scores, pixel: [f32; 2]) -> bool {
        scores.bilinear(self.to_cell(pixel)) > 0.0
    }

    /// The mean of `value` over each cell, from four pixels of a picture of this `size`.
    pub(super) fn average(self, size: Size, value: impl Fn(usize, usize) -> f32) -> Grid<f32> {
        Grid::from_fn(self.cells(), |x, y| {
            let sample = |[right, down]: [f32; 2]| {
                let [x, y] = self.to_pixel([x as f32 + right, y as f32 + down]);
                let nearest = |at: f32, length: usize| (at.round() as usize).min(length - 1);
                value(nearest(x, size.width), nearest(y, size.height))
            };
            let corners = [[-0.25, -0.25], [0.25, -0.25], [-0.25, 0.25], [0.25, 0.25]];
            corners.map(sample).iter().sum::<f32>() / 4.0
        })
    }

    /// The scores of a mask that is known for certain.
    pub(super) fn scores_of<T: Copy + PartialEq>(self, labels: &Grid<T>, label: T) -> Scores {
        let sign = |x, y| if labels[(x, y)] == label { CERTAIN } else { -CERTAIN };
        self.average(labels.size(), sign)
    }

    pub(super) fn nothing(self) -> Scores {
        Grid::filled(self.cells(), -CERTAIN)
    }
}

/// How many cells a mask covers.
pub(super) fn area(scores: &Scores) -> usize {
    scores.values().iter().filter(|&&score| score > 0.0).count()
}

/// How many cells two masks share.
pub(super) fn shared(a: &Scores, b: &Scores) -> usize {
    a.values().iter().zip(b.values()).filter(|&(&a, &b)| a > 0.0 && b > 0.0).count()
}

/// Intersection over union; 0 if both are empty.
pub(super) fn likeness(a: &Scores, b: &Scores) -> f32 {
    let both = shared(a, b);
    both as f32 / (area(a) + area(b) - both).max(1) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_border_is_cropped_away_and_corners_meet_corners() {
        let field = Grid::from_fn(Size::new(100, 40), |x, _| (20..84).contains(&x));
        let view = View::new(&field, 512);
        assert_eq!(view.to_network([19.5, 39.5]), [-0.5, 511.5]);
        assert_eq!(view.to_cell([83.5, -0.5]), [127.5, -0.5]);
        assert_eq!(view.to_pixel([127.5, -0.5]), [83.5, -0.5]);
    }
}
