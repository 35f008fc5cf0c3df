//! A point's way, smoothed and sampled at one rate, so that no measure depends on the video's.

use std::ops::{Add, Mul, Range, Sub};

use super::tuning::path::*;
use super::{Moment, Recording};
use crate::geometry::Point;
use crate::geometry::stats::bell;

/// Samples a second.
pub(crate) const RATE: f32 = 25.0;

/// One sample, and the step from it to the next.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Step {
    /// Its time, times [`RATE`].
    pub tick: i64,
    pub shot: usize,
    pub position: Point,
    /// In units a second.
    pub speed: f32,
    /// Across the line of sight, in widths of the picture a second.
    pub picture_speed: f32,
}

/// Stretches with no cut or gap in them.
pub(crate) struct Path(pub Vec<Vec<Step>>);

/// The value at time `at` of a line through the samples around it. Unlike a mean, a line does not
/// shorten a path at its ends.
pub(super) fn smoothed<T>(times: &[f32], values: &[T], at: f32, sigma: f32) -> T
where
    T: Copy + Add<Output = T> + Sub<Output = T> + Mul<f32, Output = T>,
{
    let first = times.partition_point(|&time| time < at - 5.0 * sigma).min(times.len() - 1);
    let near = first..times.partition_point(|&time| time <= at + 5.0 * sigma).max(first + 1);
    let weighed = || near.clone().map(|n| (n, times[n] - at, bell(times[n] - at, sigma) + 1e-9));
    let total: f32 = weighed().map(|it| it.2).sum();
    let centre = weighed().map(|(_, lag, weight)| lag * weight).sum::<f32>() / total;
    let spread = weighed().map(|(_, lag, weight)| (lag - centre).powi(2) * weight).sum::<f32>();
    weighed().fold(values[first], |sum, (n, lag, weight)| {
        let share = weight / total - centre * (lag - centre) * weight / (spread + 1e-6);
        sum + (values[n] - values[first]) * share
    })
}

impl Recording {
    /// The runs of moments, with no cut or gap, in which `holds` does.
    pub(crate) fn stretches(&self, holds: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
        let follows = |a: &Moment, b: &Moment| {
            a.shot == b.shot && b.seconds - a.seconds < LONGEST_STEP_S.max(1.5 / self.fps)
        };
        let mut runs: Vec<Range<usize>> = Vec::new();
        for n in (0..self.moments.len()).filter(|&n| holds(n)) {
            match runs.last_mut() {
                Some(run) if run.end == n && follows(&self.moments[n - 1], &self.moments[n]) => {
                    run.end += 1
                }
                _ => runs.push(n..n + 1),
            }
        }
        runs
    }

    /// How long the moments last in which `holds` does. The frame rate may vary.
    pub(super) fn time(&self, holds: impl Fn(usize) -> bool) -> f64 {
        let lasts = |n: usize| {
            let step = self.moments.get(n + 1).map(|next| next.seconds - self.moments[n].seconds);
            step.filter(|&it| it < LONGEST_STEP_S.max(1.5 / self.fps)).unwrap_or(1.0 / self.fps)
        };
        (0..self.moments.len()).filter(|&n| holds(n)).map(lasts).fold(0.0, |sum, it| sum + it)
    }

    /// The times of these moments, from the first.
    pub(super) fn times(&self, run: Range<usize>) -> Vec<f32> {
        let start = self.moments[run.start].seconds;
        self.moments[run].iter().map(|it| (it.seconds - start) as f32).collect()
    }

    /// `position` is asked for each moment.
    pub(super) fn path(&self, position: impl Fn(usize) -> Option<Point>) -> Path {
        // Between frames that lie far apart, a narrower bell would make stairs.
        let sigma = SMOOTHING_S.max(0.6 / self.fps as f32);
        let stretch = |run: Range<usize>| {
            let (moments, times) = (&self.moments[run.clone()], self.times(run.clone()));
            let rays: Vec<Point> =
                run.filter_map(|n| Some(position(n)? - self.moments[n].eye)).collect();
            let ranges: Vec<f32> =
                rays.iter().map(|ray| ray.norm().max(f32::MIN_POSITIVE).ln()).collect();
            let steadied = |n: usize| {
                rays[n] * (smoothed(&times, &ranges, times[n], RANGE_SMOOTHING_S) - ranges[n]).exp()
            };
            let rays: Vec<Point> = (0..rays.len()).map(steadied).collect();
            let places: Vec<Point> =
                rays.iter().zip(moments).map(|(ray, it)| it.eye + ray).collect();
            let [start, end] =
                [moments[0], moments[moments.len() - 1]].map(|it| it.seconds * f64::from(RATE));
            let sample = |tick: i64| {
                let at = (tick as f64 - start) as f32 / RATE;
                (tick, smoothed(&times, &places, at, sigma), smoothed(&times, &rays, at, sigma))
            };
            let samples: Vec<_> = (start.round() as i64..=end.round() as i64).map(sample).collect();
            let step = |&[(tick, position, ray), (_, next, _)]: &[(i64, Point, Point); 2]| {
                let velocity = (next - position) * RATE;
                let turning =
                    velocity.cross(&ray).norm() / ray.norm_squared().max(f32::MIN_POSITIVE);
                Step {
                    tick,
                    shot: moments[0].shot,
                    position,
                    speed: velocity.norm(),
                    picture_speed: turning * self.focal,
                }
            };
            samples.array_windows().map(step).collect()
        };
        Path(self.stretches(|n| position(n).is_some()).into_iter().map(stretch).collect())
    }
}

impl Path {
    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> + Clone {
        self.0.iter().flatten()
    }

    /// The integral of `value` over time, if there is any time.
    pub(super) fn total(&self, value: impl Fn(&Step) -> f32) -> Option<f32> {
        let sum = self.steps().map(|step| f64::from(value(step))).reduce(|a, b| a + b)?;
        Some(sum as f32 / RATE)
    }

    pub(super) fn mean(&self, value: impl Fn(&Step) -> f32) -> Option<f32> {
        Some(self.total(value)? / self.total(|_| 1.0)?)
    }
}
