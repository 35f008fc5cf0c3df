//! Launches the built-in tracker: views and flow for many frames at once, then two kernels per
//! frame for the points. Only packed pixels go up, and only the tracks come back.

use rayon::prelude::*;

use super::{Buffer, Driver, Gpu, Kernel};
use crate::Result;
use crate::compute::backend::Backend;
use crate::compute::tracking::{Neighbour, Observation, Start, Tracking};
use crate::geometry::{Grid, Size};
use crate::monitor::check_interrupt;

// These follow the kernels.
const MARGIN: usize = 12;
const STEP: usize = 4;
const REACHES: [u32; 3] = [0, 2, 1];
const SWEEPS: u32 = 4;
/// The points whose templates the shaders interleave.
const WEAVE: usize = 32;
type Texel = [f32; 4];
type Found = [f32; 8];
type Point = [f32; 20];
type Report = [f32; 8];
/// Three templates, and the weights of a search, which CUDA keeps elsewhere.
type Templates = [f32; 3 * 583 + 256];

/// Each sweep's observations, as `[step][point]`.
pub(super) fn run<D: Driver>(gpu: &Gpu<D>, job: &Tracking) -> Result<[Vec<Observation>; 2]> {
    let mut run = Run::new(gpu, job)?;
    for (index, frames) in job.query_frames.chunks(run.batch).enumerate() {
        run.make_views(frames, index * run.batch)?;
    }
    Ok([run.sweep(&job.sweeps[0])?, run.sweep(&job.sweeps[1])?])
}

fn padded_area(size: Size) -> usize {
    (size.width + 2 * MARGIN) * (size.height + 2 * MARGIN)
}

/// One level of the pyramid, for every frame of a batch.
struct Level<D: Driver> {
    size: Size,
    patches: usize,
    clear: Buffer<D, f32>,
    greys: Buffer<D, f32>,
    textures: Buffer<D, f32>,
    found: Buffer<D, Found>,
    /// The search alternates between these, and ends in the first.
    shifts: [Buffer<D, [f32; 2]>; 2],
}

impl<D: Driver> Level<D> {
    fn new(gpu: &Gpu<D>, clear: &Grid<f32>, frames: usize) -> Result<Self> {
        let size = clear.size();
        let patches = size.width.div_ceil(STEP) * size.height.div_ceil(STEP);
        Ok(Self {
            size,
            patches,
            clear: gpu.upload(clear.values())?,
            greys: gpu.allocate(frames * padded_area(size))?,
            textures: gpu.allocate(frames * padded_area(size))?,
            found: gpu.allocate(frames * patches)?,
            shifts: [gpu.allocate(frames * patches)?, gpu.allocate(frames * patches)?],
        })
    }

    /// Every kernel's parameters begin with the level's size.
    fn parameters(&self, others: &[u32]) -> Vec<u32> {
        [&[self.size.width as u32, self.size.height as u32], others].concat()
    }
}

struct Run<'a, D: Driver> {
    gpu: &'a Gpu<D>,
    job: &'a Tracking<'a>,
    /// Frames on the device at a time, besides the query frames.
    batch: usize,
    levels: Vec<Level<D>>,
    pixels: Buffer<D, u32>,
    guides: Buffer<D, Texel>,
    /// The query frames, then the batch.
    views: Buffer<D, Texel>,
    flows: Buffer<D, [f32; 2]>,
    starts: Buffer<D, Start>,
    neighbours: Buffer<D, Neighbour>,
    points: Buffer<D, Point>,
    reports: Buffer<D, Report>,
    templates: Buffer<D, Templates>,
}

impl<'a, D: Driver> Run<'a, D> {
    fn new(gpu: &'a Gpu<D>, job: &'a Tracking<'a>) -> Result<Self> {
        let (size, points, kept) = (job.clear[0].size(), job.starts.len(), job.query_frames.len());
        let view_bytes = padded_area(size) * size_of::<Texel>();
        let room = (gpu.facts().largest_buffer / view_bytes).saturating_sub(kept);
        let longest = job.sweeps[0].len().max(job.sweeps[1].len());
        let batch = (gpu.piece_bytes / 2 / view_bytes).min(room).min(longest).max(2);
        let level = |clear| Level::new(gpu, clear, batch);
        Ok(Self {
            gpu,
            job,
            batch,
            levels: job.clear.iter().map(level).collect::<Result<_>>()?,
            pixels: gpu.allocate(batch * size.area())?,
            guides: gpu.allocate(batch * padded_area(size))?,
            views: gpu.allocate((kept + batch) * padded_area(size))?,
            flows: gpu.allocate(batch * size.area())?,
            starts: gpu.upload(job.starts)?,
            neighbours: gpu.upload(job.neighbours)?,
            points: gpu.allocate(points)?,
            reports: gpu.allocate(points)?,
            templates: gpu.allocate(points.next_multiple_of(WEAVE))?,
        })
    }

    fn sweep(&mut self, frames: &[usize]) -> Result<Vec<Observation>> {
        let Self { gpu, job, batch, .. } = *self;
        let (steps, points, kept) = (frames.len() - 1, job.starts.len(), job.query_frames.len());
        let observations = gpu.allocate(steps * points)?;
        for first in (0..steps).step_by(batch - 1) {
            check_interrupt()?;
            let frames = &frames[first..frames.len().min(first + batch)];
            self.make_views(frames, kept)?;
            self.make_flows(frames.len())?;
            let buffers = [
                &self.views.memory,
                &self.flows.memory,
                &self.starts.memory,
                &self.points.memory,
                &self.reports.memory,
                &self.templates.memory,
                &self.neighbours.memory,
                &observations.memory,
            ];
            for (pair, from) in frames[..frames.len() - 1].iter().enumerate() {
                let starting = job.query_frames.iter().position(|frame| frame == from);
                let masks = job.has_masks.into();
                let others =
                    [kept + pair + 1, pair, starting.unwrap_or(kept), first + pair, points, masks];
                let parameters = self.levels[0].parameters(&others.map(|value| value as u32));
                let threads = [points * gpu.facts().threads_per_point, 1];
                gpu.launch(Kernel::Advance, &parameters, &buffers[..6], threads)?;
                gpu.launch(Kernel::Consult, &parameters, &buffers, threads)?;
                job.bar.inc(1);
            }
        }
        gpu.download(observations)
    }

    /// Also leaves the finest level's grey.
    fn make_views(&mut self, frames: &[usize], first_view: usize) -> Result<()> {
        let packed: Vec<Vec<u32>> = frames.par_iter().copied().map(self.job.pixels).collect();
        let pieces: Vec<&[u8]> = packed.iter().map(|frame| bytemuck::cast_slice(frame)).collect();
        self.gpu.write(&mut self.pixels, &pieces)?;
        let level = &self.levels[0];
        let parameters = level.parameters(&[first_view as u32]);
        let threads = [padded_area(level.size), frames.len()];
        let buffers = [&self.pixels.memory, &level.greys.memory, &self.guides.memory];
        self.gpu.launch(Kernel::Unpack, &parameters, &buffers, threads)?;
        let buffers = [&self.guides.memory, &self.views.memory];
        self.gpu.launch(Kernel::Outline, &parameters, &buffers, threads)
    }

    /// The flow from each of the batch's first `frames` frames to the next.
    fn make_flows(&self, frames: usize) -> Result<()> {
        for (index, level) in self.levels.iter().enumerate() {
            let (parameters, greys) = (level.parameters(&[]), &level.greys.memory);
            let buffers = [greys, &level.clear.memory, &level.textures.memory];
            let threads = [padded_area(level.size), frames];
            self.gpu.launch(Kernel::Contrast, &parameters, &buffers, threads)?;
            if let Some(coarser) = self.levels.get(index + 1) {
                let (buffers, threads) =
                    ([greys, &coarser.greys.memory], padded_area(coarser.size));
                self.gpu.launch(Kernel::Halve, &parameters, &buffers, [threads, frames])?;
            }
        }
        for index in (0..self.levels.len()).rev() {
            self.search(index, frames - 1)?;
        }
        let level = &self.levels[0];
        let buffers = [&level.textures.memory, &level.shifts[0].memory, &self.flows.memory];
        let threads = [level.size.area(), frames - 1];
        self.gpu.launch(Kernel::Spread, &level.parameters(&[]), &buffers, threads)
    }

    fn search(&self, index: usize, pairs: usize) -> Result<()> {
        let (level, coarser) = (&self.levels[index], self.levels.get(index + 1));
        let (found, threads) = (&level.found.memory, [level.patches, pairs]);
        // With no coarser level, the first round is given shifts that it does not read.
        let mut others = &coarser.map_or(&level.shifts[1], |coarser| &coarser.shifts[0]).memory;
        for (reach, shifts) in REACHES.into_iter().zip(level.shifts.iter().cycle()) {
            let parameters =
                level.parameters(&[reach, coarser.is_some().into(), (index > 0).into()]);
            let buffers = [&level.textures.memory, others, found, &shifts.memory];
            self.gpu.launch(Kernel::Search, &parameters, &buffers, threads)?;
            others = &shifts.memory;
        }
        (0..2 * SWEEPS).try_for_each(|half| {
            let parameters = level.parameters(&[half % 2]);
            self.gpu.launch(Kernel::Cohere, &parameters, &[found, others], threads)
        })
    }
}
