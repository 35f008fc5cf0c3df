//! The built-in tracker.
//!
//! Dense flow predicts each step. A point is then matched against its query frame, which stops
//! drift, or failing that against the last frame. A point that something covers moves with the
//! visible neighbours on its own surface until its patch from the query frame is found again.
//!
//! This is the CPU's version. `kernels/track` and `shaders/track` do the same on a GPU.

mod neighbours;
mod point;
mod template;
#[cfg(test)]
mod tests;
mod texture;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indicatif::ProgressBar;
use rayon::prelude::*;

use self::neighbours::Origin;
use self::point::Point;
use self::view::{View, ViewMaker};
use crate::Result;
use crate::compute::{Device, Observation, Start, Tracking};
use crate::media::Clip;
use crate::monitor::{check_interrupt, progress};
use crate::perceive::flow::simd::vectorised;
use crate::perceive::flow::{self, Flow};
use crate::perceive::{Query, Tracker};
use crate::scene::{Masks, Tracks};

/// Frames whose flow is computed at once, in parallel.
const BATCH: usize = 8;
/// Points per parallel task.
const TASK: usize = 128;
/// A point's warp is checked every this many frames; it changes slowly.
const REWARP_EVERY: usize = 4;
/// Points are worked on in bands of this many pixels, so that their patches stay in the cache.
const BAND: f32 = 32.0;

pub(crate) struct Builtin {
    device: Arc<Device>,
}

impl Builtin {
    pub(crate) fn new(device: Arc<Device>) -> Self {
        Self { device }
    }
}

impl Tracker for Builtin {
    fn describe(&self) -> String {
        "builtin".to_owned()
    }

    fn track(&mut self, clip: &Clip, masks: Option<&Masks>, queries: &[Query]) -> Result<Tracks> {
        let mut columns: Vec<usize> = (0..queries.len()).collect();
        columns.sort_by_key(|&column| {
            let [x, y] = queries[column].pixel;
            ((y / BAND) as u32, x as u32)
        });
        let sorted: Vec<Query> = columns.iter().map(|&column| queries[column]).collect();
        let view_maker = ViewMaker::new(clip, masks);
        let query_frames: BTreeSet<usize> = queries.iter().map(|query| query.frame).collect();
        let (Some(&first), Some(&last)) = (query_frames.first(), query_frames.last()) else {
            return Ok(Tracks::default());
        };
        let views =
            query_frames.into_par_iter().map(|frame| (frame, view_maker.view(frame))).collect();
        let job = WindowTracker {
            origins: neighbours::origins(&view_maker, &views, &sorted),
            bar: progress("Tracking", clip.frames() - 1 - first + last),
            view_maker,
            views,
        };
        let sweeps: [Vec<usize>; 2] =
            [(first..clip.frames()).collect(), (0..=last).rev().collect()];
        let found = job.run(&self.device, &sweeps)?;

        // Each sweep fills the frames on its side of a point's query; the query's own stays as it is.
        let positions = (0..clip.frames()).flat_map(|_| queries.iter().map(|query| query.pixel));
        let mut tracks = Tracks {
            points: queries.len(),
            positions: positions.collect(),
            visible: vec![true; clip.frames() * queries.len()],
        };
        for (frames, found) in sweeps.iter().zip(found) {
            for (step, row) in frames.windows(2).zip(found.chunks(job.origins.len())) {
                for (&column, observation) in columns.iter().zip(row) {
                    let (from, frame) = (queries[column].frame, step[1]);
                    if frame.cmp(&from) == frame.cmp(&step[0]) {
                        let pixel = job.view_maker.reduction.enlarge(observation.at);
                        let cell = frame * queries.len() + column;
                        tracks.positions[cell] = pixel;
                        tracks.visible[cell] =
                            observation.visible != 0 && clip.field.nearest(pixel) == Some(true);
                    }
                }
            }
        }
        Ok(tracks)
    }
}

struct WindowTracker<'a> {
    view_maker: ViewMaker<'a>,
    /// The query frames.
    views: BTreeMap<usize, View>,
    /// The queries, then points that only help.
    origins: Vec<Origin>,
    bar: ProgressBar,
}

impl WindowTracker<'_> {
    /// Both sweeps. There is a query frame.
    fn run(&self, device: &Device, sweeps: &[Vec<usize>; 2]) -> Result<[Vec<Observation>; 2]> {
        let view = &self.views[&sweeps[0][0]];
        let query_frames: Vec<usize> = self.views.keys().copied().collect();
        let mut neighbours = Vec::new();
        let start = |origin: &Origin| {
            let first = neighbours.len() as u32;
            neighbours.extend_from_slice(&origin.neighbours);
            Start {
                appearance: [
                    origin.appearance.redness,
                    origin.appearance.shade,
                    origin.appearance.layer,
                ],
                query_frame: query_frames.partition_point(|&frame| frame < origin.frame) as u32,
                at: origin.at,
                neighbours: [first, neighbours.len() as u32],
            }
        };
        let starts: Vec<Start> = self.origins.iter().map(start).collect();
        device.track(&Tracking {
            clear: &self.view_maker.rim.grids(&view.pyramid),
            pixels: &|frame| self.view_maker.packed(frame),
            has_masks: view.has_masks,
            query_frames: &query_frames,
            starts: &starts,
            neighbours: &neighbours,
            sweeps,
            bar: &self.bar,
            sweep_on_cpu: &|frames| self.sweep(frames),
        })
    }

    /// Follows the points through `frames`, each from its own query frame on: `[step][point]`.
    fn sweep(&self, frames: &[usize]) -> Result<Vec<Observation>> {
        let mut points: Vec<Option<Point>> = self.origins.iter().map(|_| None).collect();
        let mut views = vec![self.view_maker.view(frames[0])];
        let mut steps = frames.iter().copied().enumerate();
        let mut observed = Vec::with_capacity((frames.len() - 1) * points.len());
        for batch in frames[1..].chunks(BATCH) {
            check_interrupt()?;
            views.drain(..views.len() - 1);
            views.par_extend(batch.par_iter().map(|&frame| self.view_maker.view(frame)));
            let flows: Vec<Flow> = views
                .par_windows(2)
                .map(|pair| flow::between(&pair[0].pyramid, &pair[1].pyramid))
                .collect();
            for ((pair, flow), (step, from)) in views.windows(2).zip(&flows).zip(&mut steps) {
                let rewarp = (step + 1).is_multiple_of(REWARP_EVERY);
                self.step(&mut points, from, [&pair[0], &pair[1]], flow, rewarp);
                let observe = |point: &Option<Point>| point.as_ref().map(Point::observation);
                observed.extend(points.iter().map(|point| observe(point).unwrap_or_default()));
                self.bar.inc(1);
            }
        }
        Ok(observed)
    }

    fn step<'a>(
        &'a self,
        points: &mut [Option<Point<'a>>],
        from: usize,
        views: [&View; 2],
        flow: &Flow,
        rewarp: bool,
    ) {
        let mut reports = vec![None; points.len()];
        let tasks = points.par_chunks_mut(TASK).zip(reports.par_chunks_mut(TASK));
        tasks.zip(self.origins.par_chunks(TASK)).for_each(|((points, reports), origins)| {
            vectorised!(simd => for ((point, report), origin) in points.iter_mut().zip(reports).zip(origins) {
                if origin.frame == from {
                    *point = Some(Point::new(simd, origin, &self.views[&from], flow));
                }
                if let Some(point) = point {
                    *report = point.advance(simd, views, flow);
                }
            });
        });
        points.par_chunks_mut(TASK).for_each(|points| {
            vectorised!(simd => for point in points.iter_mut().flatten() {
                point.consult(simd, views[1], flow, &reports, rewarp);
            });
        });
    }
}
