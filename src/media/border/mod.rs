//! The black border around a scope's picture.
//!
//! A border is black, still, and ends in a sharp edge that is straight or round. Dark tissue
//! fails at least one of these. Text burnt into the border is too thin to pass for picture.

mod edges;
mod ellipse;
#[cfg(test)]
mod tests;

use image::RgbImage;

use self::edges::{BRIGHTEST_BLACK, Edge, Levels, Side, bar};
use self::ellipse::Ellipse;
use crate::geometry::{Grid, Rect, Size};

/// How many times an edge's width fits into the frame's shorter side. A round edge may be out of
/// focus, since its shape tells it from shading.
const SHARP_EDGES_PER_SIDE: usize = 100;
const SOFT_EDGES_PER_SIDE: usize = 30;
/// The share of lines on which a straight edge must be seen; less will do beside a round one.
const STRAIGHT_SUPPORT: f32 = 0.35;
const STRAIGHT_SUPPORT_BESIDE_ROUND: f32 = 0.1;
/// Pixels next to an edge mix picture and border, and are left out of the field.
const STRAIGHT_MARGIN: usize = 1;
const ROUND_MARGIN: f32 = 2.0;

/// Where the picture is: inside a rectangle and, for a round scope, inside an ellipse too.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Border {
    size: Size,
    bars: Rect,
    round: Option<Ellipse>,
    /// How many pixels to either side of the ellipse its edge is spread over.
    blur: f32,
}

impl Border {
    pub(super) fn none(size: Size) -> Self {
        Self { size, bars: Rect::whole(size), round: None, blur: 0.0 }
    }

    /// Finds the border that `samples`, at least one and all of one size, have in common.
    pub(super) fn find(samples: &[&RgbImage]) -> Self {
        let levels = Levels::of(samples);
        let size = levels.grid.size();
        if levels.black > BRIGHTEST_BLACK {
            return Self::none(size);
        }
        let shorter = size.width.min(size.height);
        let sides = Side::ALL.map(|side| levels.edges_from(side, shorter / SHARP_EDGES_PER_SIDE));
        let bars_with = |support: f32| {
            let [left, right, top, bottom] = sides.each_ref().map(|edges| bar(edges, support));
            let width = size.width.checked_sub(left + right).filter(|&width| width > 4)?;
            let height = size.height.checked_sub(top + bottom).filter(|&height| height > 4)?;
            let bars = Rect::from([left, top, width, height]);
            let border = Self { bars, ..Self::none(size) };
            levels.is_black(|x, y| !border.holds(x, y, 0, 0.0)).then_some(border)
        };
        let straight = bars_with(STRAIGHT_SUPPORT).unwrap_or(Self::none(size));
        let framed = bars_with(STRAIGHT_SUPPORT_BESIDE_ROUND).unwrap_or(straight);
        let round_with = |sides: &[Vec<Edge>; 4], blur: f32| {
            let mut points = Vec::new();
            for (side, edges) in Side::ALL.into_iter().zip(sides) {
                let sharp = edges.iter().filter(|edge| edge.sharp);
                let pixels = sharp.map(|edge| side.pixel(size, edge.line, edge.depth));
                let off_the_bars = pixels.filter(|&(x, y)| straight.holds(x, y, 2, 0.0));
                points.extend(off_the_bars.map(|(x, y)| [x as f32, y as f32]));
            }
            let round = Ellipse::fit(&points, framed.bars, blur)?;
            let is_outside = |x, y| !round.holds(x, y, -ROUND_MARGIN - blur);
            let is_black = levels.is_black(|x, y| framed.holds(x, y, 0, 0.0) && is_outside(x, y));
            is_black.then_some(Self { round: Some(round), blur, ..framed })
        };
        let out_of_focus = || {
            let reach = shorter / SOFT_EDGES_PER_SIDE;
            round_with(&Side::ALL.map(|side| levels.edges_from(side, reach)), reach as f32 / 2.0)
        };
        round_with(&sides, 0.0).or_else(out_of_focus).unwrap_or(straight)
    }

    /// The border of a later window: this one, unless the scope was zoomed, moved or changed.
    pub(super) fn follow(self, samples: &[&RgbImage]) -> Self {
        /// The share of the frame by which two fits of one border may differ.
        const SAME: f32 = 0.015;
        let found = Self::find(samples);
        if found == self {
            return self;
        }
        let (old, new) = (self.field(), found.field());
        let changed = old.values().iter().zip(new.values()).filter(|(old, new)| old != new).count();
        // In a dark window an edge may go unseen, though what it hid is as black as before.
        let gained = |x, y| new[(x, y)] && !old[(x, y)];
        let only_grew = old.values().iter().zip(new.values()).all(|(old, new)| !old || *new);
        let unseen = only_grew && Levels::of(samples).is_black(gained);
        if unseen || (changed as f32) < SAME * self.size.area() as f32 { self } else { found }
    }

    fn holds(&self, x: usize, y: usize, straight_margin: usize, round_margin: f32) -> bool {
        let within = |at: usize, start: usize, length: usize, whole: usize| {
            let margin = |is_edge: bool| if is_edge { straight_margin } else { 0 };
            at >= start + margin(start > 0) && at + margin(start + length < whole) < start + length
        };
        within(x, self.bars.x, self.bars.width, self.size.width)
            && within(y, self.bars.y, self.bars.height, self.size.height)
            && self.round.is_none_or(|round| round.holds(x, y, round_margin))
    }

    /// True for the pixels that show nothing but picture.
    pub(super) fn field(&self) -> Grid<bool> {
        if *self == Self::none(self.size) {
            return Grid::filled(self.size, true);
        }
        Grid::from_fn(self.size, |x, y| self.holds(x, y, STRAIGHT_MARGIN, ROUND_MARGIN + self.blur))
    }

    /// The rectangle around the picture, in a frame of `size`.
    pub(super) fn content(&self, size: Size) -> Rect {
        let around =
            |_| Grid::from_fn(self.size, |x, y| self.holds(x, y, 0, 0.0)).bounds(|set| set);
        let Rect { x, y, width, height } = self.round.and_then(around).unwrap_or(self.bars);
        let across = |at: usize| (at * size.width + self.size.width / 2) / self.size.width;
        let down = |at: usize| (at * size.height + self.size.height / 2) / self.size.height;
        [across(x), down(y), across(x + width) - across(x), down(y + height) - down(y)].into()
    }
}
