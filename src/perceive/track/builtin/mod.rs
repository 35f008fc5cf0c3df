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

use std::collections::BTreeMap;

use indicatif::ProgressBar;
use rayon::prelude::*;

use self::neighbours::Origin;
use self::point::Point;
use self::view::{View, Viewer};
use crate::Result;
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

pub(crate) struct Builtin;

impl Tracker for Builtin {
    fn describe(&self) -> String {
        "builtin".to_owned()
    }

    fn track(&mut self, clip: &Clip, masks: Option<&Masks>, queries: &[Query]) -> Result<Tracks> {
        let viewer = Viewer::new(clip, masks);
        let mut query_frames: Vec<usize> = queries.iter().map(|query| query.frame).collect();
        query_frames.sort_unstable();
        query_frames.dedup();
        let (Some(&first), Some(&last)) = (query_frames.first(), query_frames.last()) else {
            return Ok(Tracks::default());
        };
        let views = query_frames.into_par_iter().map(|frame| (frame, viewer.view(frame))).collect();
        let job = Job {
            origins: neighbours::origins(&viewer, &views, queries),
            bar: progress("Tracking", clip.frames() - 1 - first + last),
            wanted: queries.len(),
            viewer,
            views,
        };
        let orders: [Vec<usize>; 2] =
            [(first..clip.frames()).collect(), (0..=last).rev().collect()];
        let (forward, backward) = rayon::join(|| job.sweep(&orders[0]), || job.sweep(&orders[1]));

        // Each sweep fills the frames on its side of a point's query; the query's own stays as it is.
        let positions = (0..clip.frames()).flat_map(|_| queries.iter().map(|query| query.pixel));
        let mut tracks = Tracks {
            points: queries.len(),
            positions: positions.collect(),
            visible: vec![true; clip.frames() * queries.len()],
        };
        for (frame, observations) in forward?.into_iter().chain(backward?) {
            for (index, observation) in observations.into_iter().enumerate() {
                if let Some((pixel, visible)) = observation {
                    tracks.positions[frame * queries.len() + index] = pixel;
                    tracks.visible[frame * queries.len() + index] = visible;
                }
            }
        }
        Ok(tracks)
    }
}

/// Where each query is and whether it is visible; `None` until the sweep has passed its frame.
type Observations = Vec<Option<([f32; 2], bool)>>;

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
    fn sweep(&self, frames: &[usize]) -> Result<Vec<(usize, Observations)>> {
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
                observed.push((frame, self.observe(&points)));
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

    fn observe(&self, points: &[Option<Point>]) -> Observations {
        let observe = |point: &Point| {
            let pixel = self.viewer.reduction.enlarge(point.at);
            let in_field = self.viewer.clip.field.nearest(pixel) == Some(true);
            (pixel, in_field && point.is_visible())
        };
        points[..self.wanted].iter().map(|point| point.as_ref().map(observe)).collect()
    }
}
