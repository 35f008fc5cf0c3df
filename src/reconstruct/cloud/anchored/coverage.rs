//! Adds points until all that each timestep shows has some: what a tool uncovers, what the camera
//! brings into view, what stretches, and the jaw that was hidden before.

use rayon::prelude::*;

use super::body::Body;
use super::layers::Layer;
use super::outlines::LabelSet;
use super::project::{BLOCK, nearest, projected};
use super::tissue::{Lattice, View};
use super::{Patch, Workspace, evenly};
use crate::Result;
use crate::geometry::Grid;
use crate::reconstruct::cloud::tuning::coverage::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cover {
    Bare,
    /// By another object's point, as where masks waver.
    Foreign,
    /// By its own object's point, or it needs none.
    Done,
}

pub(super) struct Coverage<'a> {
    job: &'a Workspace<'a>,
    rigid: &'a LabelSet,
    bodies: &'a [Body],
    lattice: Lattice,
    /// Per timestep, each cell's label and cover.
    cells: Vec<Grid<(u8, Cover)>>,
}

impl<'a> Coverage<'a> {
    /// Places the `first` patches, and then those that the timesteps still lack.
    pub(super) fn fill(
        job: &'a Workspace<'a>,
        rigid: &'a LabelSet,
        bodies: &'a [Body],
        first: Vec<Patch>,
        mut place: impl FnMut(Vec<Patch>) -> Result<Layer>,
    ) -> Result<Vec<Layer>> {
        let mut coverage = Self::new(job, rigid, bodies);
        let (mut layers, mut taken) = (vec![place(first)?], Vec::new());
        loop {
            coverage.add(&layers[layers.len() - 1]);
            let Some(key) = coverage.barest(&taken).filter(|_| layers.len() <= MOST_ROUNDS) else {
                break;
            };
            layers.push(place(coverage.lacking(key)?)?);
            taken.push(key);
        }
        layers.push(place(coverage.top_up(&layers)?)?);
        Ok(layers)
    }

    fn new(job: &'a Workspace<'a>, rigid: &'a LabelSet, bodies: &'a [Body]) -> Self {
        let lattice = Lattice::new(job, 0);
        let wanting = |&frame: &usize| {
            let (mask, depth) =
                (&job.inputs.masks.frames[frame], &job.inputs.geometry.depth[frame]);
            Grid::from_fn(lattice.size, |x, y| {
                let pixel = lattice.pixel((x, y));
                let wanted = rigid.has(mask[pixel]) || depth[pixel] > 0.0;
                (mask[pixel], if wanted { Cover::Bare } else { Cover::Done })
            })
        };
        Self { job, rigid, bodies, lattice, cells: job.frames.par_iter().map(wanting).collect() }
    }

    fn add(&mut self, layer: &Layer) {
        let Self { job, rigid, lattice, .. } = *self;
        self.cells.par_iter_mut().enumerate().for_each(|(key, cells)| {
            let camera = job.inputs.geometry.cameras[job.frames[key]];
            let (columns, cells) = (lattice.size.width, cells.values_mut());
            let last = [lattice.size.width, lattice.size.height].map(|side| side as i32 - 1);
            // The first of up to four cells, and the steps to the others.
            let corners = |pixel, _| {
                let [x, y] = lattice.in_cells(pixel);
                let [(left, right), (top, bottom)] =
                    [(x, last[0]), (y, last[1])].map(|(at, last)| {
                        (nearest(at + 0.5 - REACH).max(0), nearest(at - 0.5 + REACH).min(last))
                    });
                let is_near = (x.abs() < 1e6) & (y.abs() < 1e6) & (left <= right) & (top <= bottom);
                let first = if is_near { (top * columns as i32 + left) as u32 } else { u32::MAX };
                [first, u32::from(right > left) | u32::from(bottom > top) << 1]
            };
            for (patch, positions) in layer.at(key) {
                let gives: [Cover; 256] = std::array::from_fn(|label| match label as u8 {
                    label if label == patch.label => Cover::Done,
                    label if rigid.has(label) || rigid.has(patch.label) => Cover::Bare,
                    _ => Cover::Foreign,
                });
                for block in positions.chunks(BLOCK) {
                    let spots = projected(&camera, block, corners);
                    for &[first, steps] in
                        spots[..block.len()].iter().filter(|it| it[0] != u32::MAX)
                    {
                        let (right, down) = (steps as usize & 1, (steps as usize >> 1) * columns);
                        for step in [0, right, down, right + down] {
                            let (label, cover) = &mut cells[first as usize + step];
                            *cover = gives[usize::from(*label)].max(*cover);
                        }
                    }
                }
            }
        });
    }

    /// How many bare cells of each label a timestep should fill.
    fn bare(&self, key: usize) -> [usize; 256] {
        let mut counts = [0; 256];
        for (label, _) in self.cells[key].values().iter().filter(|cell| cell.1 == Cover::Bare) {
            counts[usize::from(*label)] += 1;
        }
        for (label, count) in
            (0..=u8::MAX).zip(&mut counts).filter(|(label, _)| self.rigid.has(*label))
        {
            let cells =
                self.job.outlines.area(self.job.frames[key], label) / self.job.spacing.pow(2);
            let followed =
                self.bodies.iter().any(|body| body.label() == label && body.is_present(key));
            let lacks = followed && *count as f32 > BARE_INSTRUMENT * cells as f32;
            *count *= if lacks { INSTRUMENT_WEIGHT } else { 0 };
        }
        counts
    }

    fn barest(&self, taken: &[usize]) -> Option<usize> {
        let keys = (0..self.cells.len()).into_par_iter().filter(|key| !taken.contains(key));
        let (count, key) = keys.map(|key| (self.bare(key).iter().sum::<usize>(), key)).max()?;
        (count as f32 > NEGLIGIBLE * self.lattice.size.area() as f32).then_some(key)
    }

    fn lacking(&self, key: usize) -> Result<Vec<Patch>> {
        let (cells, bare) = (&self.cells[key], self.bare(key));
        let view = View::new(self.job, self.rigid, key, 0)?;
        let mut patches = view.patches(|cell| cells[cell].1 == Cover::Bare);
        for body in self.bodies.iter().filter(|body| bare[usize::from(body.label())] > 0) {
            let mut patch = body.patch_at(self.job, key)?;
            let wanted = Some((patch.label, Cover::Bare));
            patch.seeds.retain(|seed| cells.nearest(self.lattice.in_cells(seed.pixel)) == wanted);
            patches.push(patch);
        }
        Ok(patches)
    }

    /// More points for objects that have too few for the timestep at which they are largest.
    fn top_up(&self, layers: &[Layer]) -> Result<Vec<Patch>> {
        let (job, mut patches) = (self.job, Vec::new());
        for label in job.labels().filter(|&label| !self.rigid.has(label)) {
            let area = |key: &usize| job.outlines.area(job.frames[*key], label);
            let key = (0..job.frames.len()).max_by_key(area).unwrap_or(0);
            let wanted = (SURPLUS * area(&key) as f32 / job.spacing.pow(2) as f32).ceil() as usize;
            let all = layers.iter().flat_map(|layer| &layer.patches);
            let had: usize =
                all.filter(|patch| patch.label == label).map(|patch| patch.seeds.len()).sum();
            if had >= wanted {
                continue;
            }
            let view = View::new(job, self.rigid, key, 1)?;
            let is_done = |cell| self.cells[key][cell].1 == Cover::Done;
            let mut seeds = view.seeds(label, |cell| !is_done(cell));
            let lacking = (wanted - had).saturating_sub(seeds.len());
            seeds.extend(evenly(&view.seeds(label, is_done), lacking));
            patches.push(Patch { label, key, seeds });
        }
        Ok(patches)
    }
}
