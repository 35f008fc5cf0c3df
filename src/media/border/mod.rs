//! The black border around a scope's picture.
//!
//! A border is black, still, and ends in a sharp edge that is straight or round. Dark tissue
//! fails at least one of these. Text burnt into the border is too thin to pass for picture.

mod ellipse;
#[cfg(test)]
mod tests;

use image::RgbImage;

use self::ellipse::Ellipse;
use crate::geometry::{Grid, Rect, Size};

/// The brightest that a border gets: video black (16) read at the wrong range, with noise.
const BRIGHTEST_BLACK: u8 = 32;
/// Levels above the border's black at which a pixel counts as lit.
const LIT: u8 = 12;
/// The least rise in level across a border's edge.
const SHARP_STEP: u8 = 16;
/// The share of lines on which a straight edge must be seen; less will do beside a round one.
const STRAIGHT_SUPPORT: f32 = 0.35;
const STRAIGHT_SUPPORT_BESIDE_ROUND: f32 = 0.1;
/// The share of the border that text and logos may cover.
const MOST_LIT: f32 = 0.2;
/// Pixels next to an edge mix picture and border, and are left out of the field.
const STRAIGHT_MARGIN: usize = 1;
const ROUND_MARGIN: f32 = 2.0;

/// Where the picture is: inside a rectangle and, for a round scope, inside an ellipse too.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Border {
    size: Size,
    bars: Rect,
    round: Option<Ellipse>,
}

impl Border {
    pub(super) fn none(size: Size) -> Self {
        Self { size, bars: Rect::whole(size), round: None }
    }

    /// Finds the border that `samples`, at least one and all of one size, have in common.
    pub(super) fn find(samples: &[&RgbImage]) -> Self {
        let levels = Levels::of(samples);
        let size = levels.grid.size();
        if levels.black > BRIGHTEST_BLACK {
            return Self::none(size);
        }
        let sides = Side::ALL.map(|side| levels.edges_from(side));
        let bars_with = |support: f32| {
            let [left, right, top, bottom] = sides.each_ref().map(|edges| bar(edges, support));
            let width = size.width.checked_sub(left + right).filter(|&width| width > 4)?;
            let height = size.height.checked_sub(top + bottom).filter(|&height| height > 4)?;
            let bars = Rect::from([left, top, width, height]);
            let border = Self { size, bars, round: None };
            levels.is_black(|x, y| !border.holds(x, y, 0, 0.0)).then_some(border)
        };
        let straight = bars_with(STRAIGHT_SUPPORT).unwrap_or(Self::none(size));
        let mut points = Vec::new();
        for (side, edges) in Side::ALL.into_iter().zip(&sides) {
            let sharp = edges.iter().filter(|edge| edge.sharp);
            let pixels = sharp.map(|edge| side.pixel(size, edge.line, edge.depth));
            let off_the_bars = pixels.filter(|&(x, y)| straight.holds(x, y, 2, 0.0));
            points.extend(off_the_bars.map(|(x, y)| [x as f32, y as f32]));
        }
        let framed = bars_with(STRAIGHT_SUPPORT_BESIDE_ROUND).unwrap_or(straight);
        let round = Ellipse::fit(&points, framed.bars).filter(|round| {
            levels.is_black(|x, y| framed.holds(x, y, 0, 0.0) && !round.holds(x, y, -ROUND_MARGIN))
        });
        round.map_or(straight, |round| Self { round: Some(round), ..framed })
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
        Grid::from_fn(self.size, |x, y| self.holds(x, y, STRAIGHT_MARGIN, ROUND_MARGIN))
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

#[derive(Debug, Clone, Copy)]
enum Side {
    Left,
    Right,
    Top,
    Bottom,
}

impl Side {
    const ALL: [Self; 4] = [Self::Left, Self::Right, Self::Top, Self::Bottom];

    /// The pixel `depth` steps in from this side, on the given row or column.
    fn pixel(self, size: Size, line: usize, depth: usize) -> (usize, usize) {
        match self {
            Self::Left => (depth, line),
            Self::Right => (size.width - 1 - depth, line),
            Self::Top => (line, depth),
            Self::Bottom => (line, size.height - 1 - depth),
        }
    }
}

/// Where the picture begins on one row or column.
#[derive(Debug, Clone, Copy)]
struct Edge {
    line: usize,
    depth: usize,
    /// Whether it rises from black within a few pixels.
    sharp: bool,
}

/// The thickness of a straight bar on which enough of one side's edges agree, or 0.
fn bar(edges: &[Edge], support: f32) -> usize {
    let mut votes = vec![0; edges.iter().map(|edge| edge.depth + 2).max().unwrap_or(0)];
    for edge in edges.iter().filter(|edge| edge.sharp) {
        votes[edge.depth] += 1;
    }
    let Some(depth) = (1..votes.len().saturating_sub(1)).max_by_key(|&depth| votes[depth]) else {
        return 0;
    };
    let share = |count: usize| count as f32 / edges.len() as f32;
    let agreeing = share(votes[depth - 1..=depth + 1].iter().sum());
    let beyond = share(edges.iter().filter(|edge| edge.depth + 2 < depth).count());
    if agreeing >= support && beyond <= MOST_LIT.min(agreeing / 2.0) { depth } else { 0 }
}

/// How bright each pixel gets over the samples.
struct Levels {
    grid: Grid<u8>,
    /// The level of the darkest parts along the frame's rim.
    black: u8,
}

impl Levels {
    fn of(samples: &[&RgbImage]) -> Self {
        let size = Size::of(samples[0]);
        let (mut highest, mut second) = (vec![0; size.area()], vec![0; size.area()]);
        for sample in samples {
            let pixels = sample.as_raw().as_chunks().0.iter();
            for ((&[r, g, b], highest), second) in pixels.zip(&mut highest).zip(&mut second) {
                let level = r.max(g).max(b);
                *second = level.min(*highest).max(*second);
                *highest = level.max(*highest);
            }
        }
        // With enough samples, one title card or menu among them does not light the border.
        let grid = Grid::new(size, if samples.len() >= 5 { second } else { highest });
        let ends = (0..size.height).flat_map(|y| [grid[(0, y)], grid[(size.width - 1, y)]]);
        let rows = grid.row(0).iter().chain(grid.row(size.height - 1)).copied();
        let mut rim: Vec<u8> = ends.chain(rows).collect();
        let low = rim.len() / 20;
        let black = *rim.select_nth_unstable(low).1;
        Self { grid, black }
    }

    /// Whether the accepted pixels are black but for some text.
    fn is_black(&self, accept: impl Fn(usize, usize) -> bool) -> bool {
        let (mut all, mut lit) = (0, 0);
        let Size { width, height } = self.grid.size();
        let threshold = self.black.min(BRIGHTEST_BLACK) + LIT;
        for y in (0..height).step_by(3) {
            for x in (0..width).step_by(3).filter(|&x| accept(x, y)) {
                all += 1;
                lit += usize::from(self.grid[(x, y)] > threshold);
            }
        }
        lit as f32 <= MOST_LIT * all as f32
    }

    /// On each line in from `side`, the start of the first lit stretch that is too long for text.
    fn edges_from(&self, side: Side) -> Vec<Edge> {
        let size = self.grid.size();
        let (lines, length) = match side {
            Side::Left | Side::Right => (size.height, size.width),
            Side::Top | Side::Bottom => (size.width, size.height),
        };
        let shorter = size.width.min(size.height);
        let (shortest_run, reach) = ((shorter / 10).max(2), (shorter / 100).max(2));
        let edge = |line: usize| {
            let level = |depth: usize| self.grid[side.pixel(size, line, depth.min(length - 1))];
            let mut run = 0;
            let end = (0..length).find(|&depth| {
                run = if level(depth) > self.black + LIT { run + 1 } else { 0 };
                run == shortest_run
            })?;
            let start = end + 1 - shortest_run;
            let outside = level(start.saturating_sub(reach));
            let rise = |depth: usize| level(start + depth).saturating_sub(outside);
            // Shading rises on and on; an edge has done most of its rising at once.
            let sharp = outside <= self.black + LIT / 2
                && rise(reach) >= SHARP_STEP.max(rise(4 * reach) / 2);
            let halfway = (0..reach).find(|&depth| rise(depth) >= rise(reach) / 2).unwrap_or(reach);
            Some(Edge {
                line,
                depth: (start + if sharp { halfway } else { 0 }).min(length - 1),
                sharp,
            })
        };
        (0..lines).filter_map(edge).collect()
    }
}
