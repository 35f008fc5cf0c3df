//! Where the black ends on each row and column of a frame.

use image::RgbImage;

use crate::geometry::{Grid, Size};

/// The brightest that a border gets: video black (16) read at the wrong range, with noise.
pub(super) const BRIGHTEST_BLACK: u8 = 32;
/// Levels above the border's black at which a pixel counts as lit.
const LIT: u8 = 12;
/// The least rise in level across a border's edge.
const SHARP_STEP: u8 = 16;
/// The share of the border that text and logos may cover.
const MOST_LIT: f32 = 0.2;

#[derive(Debug, Clone, Copy)]
pub(super) enum Side {
    Left,
    Right,
    Top,
    Bottom,
}

impl Side {
    pub(super) const ALL: [Self; 4] = [Self::Left, Self::Right, Self::Top, Self::Bottom];

    /// The pixel `depth` steps in from this side, on the given row or column.
    pub(super) fn pixel(self, size: Size, line: usize, depth: usize) -> (usize, usize) {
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
pub(super) struct Edge {
    pub line: usize,
    pub depth: usize,
    /// Whether it rises from black within a few pixels.
    pub sharp: bool,
}

/// The thickness of a straight bar on which enough of one side's edges agree, or 0.
pub(super) fn bar(edges: &[Edge], support: f32) -> usize {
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
pub(super) struct Levels {
    pub grid: Grid<u8>,
    /// The level of the darkest parts along the frame's rim.
    pub black: u8,
}

impl Levels {
    pub(super) fn of(samples: &[&RgbImage]) -> Self {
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
    pub(super) fn is_black(&self, accept: impl Fn(usize, usize) -> bool) -> bool {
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
    /// It is sharp if it rises within `reach` pixels.
    pub(super) fn edges_from(&self, side: Side, reach: usize) -> Vec<Edge> {
        let size = self.grid.size();
        let (lines, length) = match side {
            Side::Left | Side::Right => (size.height, size.width),
            Side::Top | Side::Bottom => (size.width, size.height),
        };
        let shorter = size.width.min(size.height);
        let (shortest_run, reach) = ((shorter / 10).max(2), reach.max(2));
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
