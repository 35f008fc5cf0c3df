//! The built-in tracker.
//!
//! Dense flow predicts each step. A point is then matched against its query frame, which stops
//! drift, or failing that against the last frame. A point that something covers moves with the
//! visible neighbours on its own surface until its patch from the query frame is found again.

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
use self::view::{View, Viewer};
use crate::Result;
use crate::compute::Device;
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
        let viewer = Viewer::new(clip, masks);
        let query_frames: BTreeSet<usize> = queries.iter().map(|query| query.frame).collect();
        let (Some(&first), Some(&last)) = (query_frames.first(), query_frames.last()) else {
            return Ok(Tracks::default());
        };
        let views = query_frames.into_par_iter().map(|frame| (frame, viewer.view(frame))).collect();
        let job = Job {
            origins: neighbours::origins(&viewer, &views, &sorted),
            bar: progress("Tracking", clip.frames() - 1 - first + last),
            wanted: queries.len(),
            viewer,
            views,
        };
        let sweeps: [Vec<usize>; 2] =
            [(first..clip.frames()).collect(), (0..=last).rev().collect()];
        log::debug!("tracking on {:?}", self.device);
        let (forward, backward) = rayon::join(|| job.sweep(&sweeps[0]), || job.sweep(&sweeps[1]));
        let found = [forward?, backward?];

        // Each sweep fills the frames on its side of a point's query; the query's own stays as it is.
        let positions = (0..clip.frames()).flat_map(|_| queries.iter().map(|query| query.pixel));
        let mut tracks = Tracks {
            points: queries.len(),
            positions: positions.collect(),
            visible: vec![true; clip.frames() * queries.len()],
        };
        for (frames, found) in sweeps.iter().zip(found) {
            for (step, row) in frames.windows(2).zip(found.chunks(queries.len())) {
                for (&column, observation) in columns.iter().zip(row) {
                    let (from, frame) = (queries[column].frame, step[1]);
                    if frame.cmp(&from) == frame.cmp(&step[0]) {
                        let pixel = job.viewer.reduction.enlarge(observation.at);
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

#[derive(Debug, Clone, Copy, Default)]
struct Observation {
    at: [f32; 2],
    visible: u32,
}

struct Job<'a> {
    viewer: Viewer<'a>,
    /// The query frames.
    views: BTreeMap<usize, View>,
    origins: Vec<Origin>,
    /// How many of `origins` are queries; the rest only help.
    wanted: usize,
    bar: ProgressBar,
}

impl Job<'_> {
    /// Follows the points through `frames`, each from its own query frame on.
    fn sweep(&self, frames: &[usize]) -> Result<Vec<Observation>> {
        let mut points: Vec<Option<Point>> = self.origins.iter().map(|_| None).collect();
        let mut views = vec![self.viewer.view(frames[0])];
        let mut last_frame = frames[0];
        let mut observed = Vec::new();
        for batch in frames[1..].chunks(BATCH) {
            check_interrupt()?;
            views.drain(..views.len() - 1);
            views.par_extend(batch.par_iter().map(|&frame| self.viewer.view(frame)));
            let flows: Vec<Flow> = views
                .par_windows(2)
                .map(|pair| flow::between(&pair[0].pyramid, &pair[1].pyramid))
                .collect();
            for ((&frame, pair), flow) in batch.iter().zip(views.windows(2)).zip(&flows) {
                self.step(&mut points, last_frame, [&pair[0], &pair[1]], flow);
                let observe = |point: &Option<Point>| {
                    point.as_ref().map_or_else(Observation::default, |point| Observation {
                        at: point.at,
                        visible: point.is_visible().into(),
                    })
                };
                observed.extend(points[..self.wanted].iter().map(observe));
                last_frame = frame;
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
    ) {
        let mut reports = vec![None; points.len()];
        let tasks = points.par_chunks_mut(TASK).zip(reports.par_chunks_mut(TASK));
        tasks.zip(self.origins.par_chunks(TASK)).for_each(|((points, reports), origins)| {
            vectorised!(simd => for ((point, report), origin) in points.iter_mut().zip(reports).zip(origins) {
                if origin.frame == from {
                    *point = Some(Point::new(simd, origin, &self.views[&from]));
                }
                if let Some(point) = point {
                    *report = point.advance(simd, views, flow);
                }
            });
        });
        points.par_chunks_mut(TASK).for_each(|points| {
            vectorised!(simd => for (index, point) in points.iter_mut().flatten().enumerate() {
                point.consult(simd, views[1], flow, &reports, (index + from).is_multiple_of(REWARP_EVERY));
            });
        });
    }
}
