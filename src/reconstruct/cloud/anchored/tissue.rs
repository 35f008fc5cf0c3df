//! The tissue that one timestep shows, as seeds on a lattice.

use super::edge_depth::extrapolate;
use super::outlines::LabelSet;
use super::{Patch, Workspace};
use crate::Result;
use crate::compute::Seed;
use crate::geometry::{Grid, Size};
use crate::reconstruct::cloud::tuning::tissue::*;

/// The pixels that become points: one in each cell.
#[derive(Clone, Copy)]
pub(super) struct Lattice {
    pub size: Size,
    first: [usize; 2],
    spacing: usize,
}

impl Lattice {
    /// `shift` moves it, so that a timestep that is taken twice gives new points.
    pub(super) fn new(job: &Workspace, shift: usize) -> Self {
        let (Size { width, height }, spacing) = (job.inputs.clip.size(), job.spacing);
        let first = [width, height].map(|side| (spacing / 2 + shift).min(side - 1));
        let [columns, rows] = [width - first[0], height - first[1]].map(|n| n.div_ceil(spacing));
        Self { size: Size::new(columns, rows), first, spacing }
    }

    #[inline]
    pub(super) fn pixel(self, (x, y): (usize, usize)) -> (usize, usize) {
        (self.first[0] + x * self.spacing, self.first[1] + y * self.spacing)
    }

    /// Where a position in the picture lies, counted in cells.
    #[inline]
    pub(super) fn in_cells(self, position: [f32; 2]) -> [f32; 2] {
        [0, 1].map(|axis| (position[axis] - self.first[axis] as f32) / self.spacing as f32)
    }
}

pub(super) struct View {
    key: usize,
    pixels: Grid<[f32; 2]>,
    labels: Grid<u8>,
    /// 0 where the cell gives no point.
    depth: Grid<f32>,
}

impl View {
    pub(super) fn new(job: &Workspace, rigid: &LabelSet, key: usize, shift: usize) -> Result<Self> {
        let (frame, cells, clip) = (job.frames[key], Lattice::new(job, shift), job.inputs.clip);
        let (lattice, pixel) = (cells.size, |cell| cells.pixel(cell));
        let pixels =
            Grid::from_fn(lattice, |x, y| <[_; 2]>::from(pixel((x, y))).map(|at| at as f32));
        let map = &job.inputs.geometry.depth[frame];
        let filtered = job.filtered(map, pixels.values())?;
        let filtered = Grid::new(lattice, filtered);
        let mask = &job.inputs.masks.frames[frame];
        let labels = Grid::from_fn(lattice, |x, y| mask[pixel((x, y))]);
        let mut margin = Grid::filled(clip.size(), false);
        if job.inputs.options.gradient_filter {
            job.outlines.paint_margin(frame, rigid, &mut margin);
        }

        let mut pending = Vec::new();
        let mut depth = Grid::from_fn(lattice, |x, y| {
            if rigid.has(labels[(x, y)]) || !clip.field[pixel((x, y))] {
                return 0.0;
            }
            // The foot of a smeared step is no longer steep, but still wrong.
            let (right, below) = ((x + 1).min(lattice.width - 1), (y + 1).min(lattice.height - 1));
            let around = [
                (x, y),
                (x.saturating_sub(1), y),
                (right, y),
                (x, y.saturating_sub(1)),
                (x, below),
            ];
            if margin[pixel((x, y))] || around.into_iter().any(|cell| filtered[cell] == 0.0) {
                pending.push((x, y));
                return 0.0;
            }
            filtered[(x, y)]
        });
        let pending = extrapolate(&mut depth, pending, RINGS, |a, b| labels[a] == labels[b]);
        let (spoilt, steep): (Vec<_>, Vec<_>) =
            pending.into_iter().partition(|&cell| margin[pixel(cell)]);
        for cell in steep {
            depth[cell] = map[pixel(cell)];
        }
        // Tissue between two instruments has no clean depth nearby, so its least spoilt must do.
        let (level, steep): (Vec<_>, Vec<_>) = extrapolate(&mut depth, spoilt, RINGS, |_, _| true)
            .into_iter()
            .partition(|&cell| filtered[cell] > 0.0);
        for cell in level {
            depth[cell] = filtered[cell];
        }
        for cell in extrapolate(&mut depth, steep, RINGS, |_, _| true) {
            depth[cell] = map[pixel(cell)];
        }
        Ok(Self { key, pixels, labels, depth })
    }

    fn seed(&self, cell: (usize, usize)) -> Option<Seed> {
        let depth = self.depth[cell];
        (depth > 0.0 && depth.is_finite()).then(|| Seed {
            pixel: self.pixels[cell],
            depth,
            part: 0,
        })
    }

    /// The seeds of one object in the accepted cells.
    pub(super) fn seeds(&self, label: u8, accept: impl Fn((usize, usize)) -> bool) -> Vec<Seed> {
        let cells = self.labels.pixels().filter(|&(x, y, own)| own == label && accept((x, y)));
        cells.filter_map(|(x, y, _)| self.seed((x, y))).collect()
    }

    /// The accepted cells, as one patch for each label.
    pub(super) fn patches(&self, accept: impl Fn((usize, usize)) -> bool) -> Vec<Patch> {
        let mut patches: Vec<Patch> =
            (0..=u8::MAX).map(|label| Patch { label, key: self.key, seeds: Vec::new() }).collect();
        for (x, y, label) in self.labels.pixels().filter(|&(x, y, _)| accept((x, y))) {
            patches[usize::from(label)].seeds.extend(self.seed((x, y)));
        }
        patches.retain(|patch| !patch.seeds.is_empty());
        patches
    }
}
