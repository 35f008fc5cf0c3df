//! The coarse grid on which depth is carried through time, and the way back to sharp pixels.

use rayon::prelude::*;

use super::smooth::spread;
use super::tuning::layers::*;
use crate::geometry::stats::ramp;
use crate::geometry::{Grid, Scaling, Size, nearest_seeds};
use crate::scene::Masks;

/// Which surface each cell of each frame belongs to.
pub(super) struct Layers {
    /// From working pixels (`input`) to cells (`working`).
    pub cells: Scaling,
    /// A hidden cell has the label of the nearest seen one.
    pub labels: Vec<Grid<u8>>,
    /// False on the border, in gaps between masks, and under instruments that are lifted off.
    pub seen: Vec<Grid<bool>>,
    /// The labels that are not carried here, because they are drawn on top later.
    lifted: [bool; 256],
}

impl Layers {
    pub(super) fn new(masks: &Masks, field: &Grid<bool>, cells: usize, lift_tools: bool) -> Self {
        let cells = Scaling::within(field.size(), cells);
        let size = cells.working;
        let field = field.resized_nearest(size);
        let lifted: [bool; 256] =
            std::array::from_fn(|v| lift_tools && masks.is_instrument(v as u8));
        let layer = |labels: &Grid<u8>| {
            let labels = labels.resized_nearest(size);
            let to_label = nearest_seeds(size, |x, y| (labels[(x, y)] != 0).then_some(0));
            let to_open =
                nearest_seeds(size, |x, y| (to_label[(x, y)].0 > SLIVER_CELLS).then_some(0));
            let seen = Grid::from_fn(size, |x, y| {
                let label = labels[(x, y)];
                let sliver = label == 0 && to_open[(x, y)].0 > SLIVER_CELLS;
                field[(x, y)] && !sliver && !lifted[usize::from(label)]
            });
            let filled = nearest_seeds(size, |x, y| seen[(x, y)].then(|| labels[(x, y)]));
            (filled.map(|cell| cell.1), seen)
        };
        let (labels, seen) = masks.frames.par_iter().map(layer).unzip();
        Self { cells, labels, seen, lifted }
    }

    pub(super) fn size(&self) -> Size {
        self.cells.working
    }

    /// A map's value at a working pixel.
    pub(super) fn sample(&self, map: &Grid<f32>, pixel: [f32; 2]) -> f32 {
        map.bilinear(self.cells.to_working(pixel))
    }

    /// 1 where a network's value describes the surface of this layer, 0 where it does not.
    pub(super) fn trust(&self, frame: usize, masks: &Masks, values: &Grid<f32>) -> Grid<f32> {
        let labels = masks.frames[frame].resized_nearest(self.size());
        let is_lifted = |x, y| self.lifted[usize::from(labels[(x, y)])].then_some(0);
        let to_tool = nearest_seeds(self.size(), is_lifted);
        Grid::from_fn(self.size(), |x, y| {
            let usable = self.seen[frame][(x, y)] && values[(x, y)].is_finite();
            // Never quite 0, for a picture that is nearly all instrument.
            f32::from(usable)
                * ramp(to_tool[(x, y)].0.into(), HALO_CELLS[0], HALO_CELLS[1]).max(1e-4)
        })
    }

    /// Smooths each surface on its own, which flattens lumps and moves steps onto mask edges.
    pub(super) fn smooth_within(
        &self,
        frame: usize,
        values: &Grid<f32>,
        trust: &Grid<f32>,
    ) -> Grid<f32> {
        let (labels, size) = (&self.labels[frame], self.size());
        let to_edge = nearest_seeds(size, |x, y| {
            let next = [((x + 1).min(size.width - 1), y), (x, (y + 1).min(size.height - 1))];
            next.iter().any(|&next| labels[next] != labels[(x, y)]).then_some(0)
        });
        let whole = spread(values, trust);
        let mut result = whole.clone();
        let mut present = [false; 256];
        labels.values().iter().for_each(|&label| present[usize::from(label)] = true);
        for label in (0..=u8::MAX).filter(|&label| present[usize::from(label)]) {
            let weights = Grid::from_fn(size, |x, y| {
                let inside = ramp(to_edge[(x, y)].0.into(), 0.0, EDGE_CELLS);
                let kept = KEPT_AT_EDGE + (KEPT_INSIDE - KEPT_AT_EDGE) * inside;
                f32::from(labels[(x, y)] == label) * kept * trust[(x, y)].max(0.01)
            });
            for (x, y, value) in spread(&whole, &weights).pixels() {
                if labels[(x, y)] == label {
                    result[(x, y)] = value;
                }
            }
        }
        result
    }

    /// Depth per pixel from log depth per cell. A pixel mixes only the cells of its own label, so
    /// no depth lies between two surfaces. Under a lifted instrument it is the hidden tissue's.
    pub(super) fn enlarge(
        &self,
        frame: usize,
        log_depth: &Grid<f32>,
        labels: &Grid<u8>,
        field: &Grid<bool>,
    ) -> Grid<f32> {
        let (pixels, cells) = (self.cells.input, self.size());
        let depth = log_depth.map(|value| value.exp());
        let between = |at: f32, count: usize| {
            let at = at.clamp(0.0, (count - 1) as f32);
            (at as usize, (at as usize + 1).min(count - 1), at.fract())
        };
        let columns: Vec<_> = (0..pixels.width)
            .map(|x| between(self.cells.to_working([x as f32, 0.0])[0], cells.width))
            .collect();
        let mut values = Vec::with_capacity(pixels.area());
        for y in 0..pixels.height {
            let (top, bottom, down) =
                between(self.cells.to_working([0.0, y as f32])[1], cells.height);
            let (upper, lower) = (depth.row(top), depth.row(bottom));
            let (above, below) = (self.labels[frame].row(top), self.labels[frame].row(bottom));
            let row = columns.iter().zip(labels.row(y)).zip(field.row(y));
            values.extend(row.map(|((&(left, right, across), &label), &inside)| {
                if !inside {
                    return 0.0;
                }
                let corners = [upper[left], upper[right], lower[left], lower[right]];
                let owners = [above[left], above[right], below[left], below[right]];
                let (back, up) = (1.0 - across, 1.0 - down);
                let mut shares = [back * up, across * up, back * down, across * down];
                if owners != [owners[0]; 4] {
                    let nearest = owners[usize::from(across > 0.5) + 2 * usize::from(down > 0.5)];
                    let own = if owners.contains(&label) { label } else { nearest };
                    shares = [0, 1, 2, 3].map(|n| f32::from(owners[n] == own) * (shares[n] + 1e-4));
                    let total: f32 = shares.iter().sum();
                    shares = shares.map(|share| share / total);
                }
                (0..4).map(|n| shares[n] * corners[n]).sum()
            }));
        }
        Grid::new(pixels, values)
    }
}
