//! A shaft's tip and axis at every timestep, from its silhouettes in every frame.

use nalgebra::{Rotation3, Vector2, Vector3};
use rayon::prelude::*;

use super::super::Job;
use super::line::Line;
use super::silhouette::Silhouette;
use crate::compute::Quadratic;
use crate::geometry::stats::median;

/// A silhouette shows its own axis if it is this many times as long as wide...
const ELONGATED: f32 = 2.5;
/// ...and this share of the longest one. Otherwise it borrows the axis from other frames.
const LONG_ENOUGH: f32 = 0.25;
/// Open jaws are that long too, so below this share of the longest it must be this slender.
const NEARLY_WHOLE: f32 = 0.7;
const SLENDER: f32 = 6.0;
/// As shares of scene depth: a tip that sweeps less tells nothing of its port, which is no nearer.
const LEAST_SWEEP: f32 = 0.01;
const NEAREST_PORT: f32 = 0.4;
/// Timesteps to either side that vote on which end is the tip.
const VOTERS: usize = 2;
/// A mask that vanishes mid-picture for no more timesteps than this has dropped out, not left.
const DROPOUT: usize = 2;
/// A mask this much larger than those around it has leaked into the tissue.
const LEAK: f32 = 1.3;

pub(super) struct Path {
    /// Per timestep, as are the other lists. While absent, the shaft waits nearby.
    pub lines: Vec<Line>,
    pub tips: Vec<Vector3<f32>>,
    pub axes: Vec<Vector3<f32>>,
    /// Its apparent length, in any unit. A shaft is rigid, but depth that tilts it wrongly is not.
    pub stretches: Vec<f32>,
    pub present: Vec<bool>,
    /// The timestep that shows the most of it.
    pub best_key: usize,
    /// The shaft's width at `best_key`, in pixels.
    pub width: f32,
}

/// A measurement in the world, and its weight.
type Sample = Option<(Vector3<f32>, f32)>;

impl Path {
    pub(super) fn fit(job: &Job, label: u8) -> Option<Self> {
        let (clip, cameras) = (job.inputs.clip, &job.inputs.geometry.cameras);
        let frames = || (0..clip.frames()).into_par_iter();
        let shapes: Vec<_> = frames().map(|frame| Silhouette::new(job, frame, label)).collect();
        let steady = job.flicker.steady(clip.stride);
        let windows = [steady.across_ray, steady.along_ray.max(steady.across_ray)];
        let (mut axes, loose) = axes(job, &shapes)?;

        // Direction in the picture is measured well and changes fast; tilt is the opposite.
        let line_at = |axes: &[Sample], frame: usize, tip: Vector2<f32>, depth: f32| {
            let line = |window| {
                Some(Line::through(&cameras[frame], tip, depth, smooth(axes, frame, window)?))
            };
            Some(Line { tilt: line(windows[1])?.tilt, ..line(windows[0])? })
        };
        let measure = |axes: &[Sample], frame: usize| {
            let shape = shapes[frame].as_ref()?;
            let direction = line_at(axes, frame, shape.centre, 1.0)?.direction;
            let sections = shape.sections(direction);
            let tip = if loose { shape.centre } else { shape.tip(direction, &sections)? };
            let line = line_at(axes, frame, tip, 1.0)?;
            let depth = median(
                sections.iter().map(|section| section.depth * line.nearness(section.middle)),
            )?;
            let depth = depth / job.flicker.gain(frame);
            let width = median(sections.iter().map(|section| section.width))?;
            Some((Vector3::from(cameras[frame].unproject(tip.into(), depth)), width))
        };
        // Depth is the more trustworthy the wider the piece that it was read from.
        let mut tips: Vec<Sample> = frames().map(|frame| measure(&axes, frame)).collect();
        for (frame, axis) in pivoted(job, &axes, &tips, windows[1]).unwrap_or_default() {
            axes[frame] = axis;
            tips[frame] = measure(&axes, frame);
        }
        let best_key = best_key(job, &shapes, &tips)?;

        let mut path = Self {
            lines: Vec::new(),
            tips: Vec::new(),
            axes: Vec::new(),
            stretches: vec![1.0; job.frames.len()],
            present: presence(job, &shapes),
            best_key,
            width: tips[job.frames[best_key]]?.1,
        };
        for &frame in &job.frames {
            let camera = &cameras[frame];
            let steadied = job.flicker.window_after_gain(clip.stride).max(windows[0]);
            let [ray, far] = [windows[0], steadied].map(|window| smooth(&tips, frame, window));
            let depth = camera.camera_from_world.apply(far?.into())[2];
            let pixel = camera.project(ray?.into()).filter(|_| depth > 0.0);
            // A tip that waits outside the picture may end up behind the camera.
            let line = match pixel {
                Some(pixel) => line_at(&axes, frame, pixel.into(), depth)?,
                None => line_at(&axes, frame, Vector2::zeros(), depth.abs())?,
            };
            path.lines.push(line);
            path.tips.push(line.point_at(camera, line.tip));
            path.axes.push(line.axis(camera));
        }
        Some(path)
    }

    /// Takes a point on the shaft from where it is at one timestep to where it is at another.
    pub(super) fn motion(
        &self,
        from: usize,
        to: usize,
    ) -> impl Fn(&Vector3<f32>) -> Vector3<f32> + use<> {
        let turn = Rotation3::rotation_between(&self.axes[from], &self.axes[to]);
        let turn =
            turn.filter(|turn| turn.matrix().sum().is_finite()).unwrap_or_else(Rotation3::identity);
        let (start, end) = (self.tips[from], self.tips[to]);
        let (axis, growth) = (self.axes[from], self.stretches[to] / self.stretches[from] - 1.0);
        move |point| end + turn * (point - start + growth * (point - start).dot(&axis) * axis)
    }
}

/// The axis in each frame that shows one, and whether the object is a loose blob with no tip.
fn axes(job: &Job, shapes: &[Option<Silhouette>]) -> Option<(Vec<Sample>, bool)> {
    let cameras = &job.inputs.geometry.cameras;
    let length = |shape: &Silhouette| shape.length(shape.long_way);
    let longest = shapes.iter().flatten().map(length).fold(0.0, f32::max);
    let is_long = |shape: &&Silhouette| {
        let least = if length(shape) >= NEARLY_WHOLE * longest { ELONGATED } else { SLENDER };
        length(shape) >= LONG_ENOUGH * longest && length(shape).powi(2) >= least * shape.area
    };
    let long: Vec<Option<&Silhouette>> =
        shapes.iter().map(|shape| shape.as_ref().filter(is_long)).collect();
    let votes: Vec<Vector2<f32>> = long
        .iter()
        .map(|shape| shape.map_or(Vector2::zeros(), Silhouette::away_from_edge))
        .collect();
    // Where tissue hides the shaft, the whole window says which end is the tip.
    let mut overall: Vector2<f32> = votes.iter().sum();
    if overall == Vector2::zeros() {
        overall = long.iter().flatten().map(|shape| shape.toward_far_end()).sum();
    }
    let voters = VOTERS * job.inputs.clip.stride;
    let measure = |(frame, shape): (usize, &Option<&Silhouette>)| {
        let shape = (*shape)?;
        let vote: Vector2<f32> =
            votes.iter().take(frame + voters + 1).skip(frame.saturating_sub(voters)).sum();
        let vote = if vote == Vector2::zeros() { overall } else { vote };
        let line = shape.axis(shape.long_way * vote.dot(&shape.long_way).signum())?;
        Some((line.axis(&cameras[frame]), length(shape).powi(2)))
    };
    let mut axes: Vec<Sample> = long.par_iter().enumerate().map(measure).collect();
    if axes.iter().any(Option::is_some) {
        return Some((axes, false));
    }

    // A stub never turns: it points away from where it enters.
    let guess = |(frame, shape): (usize, &Option<Silhouette>)| {
        let shape = shape.as_ref()?;
        let inward = shape.entry().and_then(|entry| (shape.centre - entry).try_normalize(0.5));
        let direction = inward.unwrap_or(shape.long_way);
        let line = shape.tilted(direction, &shape.sections(direction))?;
        Some((shape.area, frame, line, inward.is_none()))
    };
    let (_, frame, line, loose) =
        shapes.iter().enumerate().filter_map(guess).max_by(|a, b| a.0.total_cmp(&b.0))?;
    axes[frame] = Some((line.axis(&cameras[frame]), 1.0));
    Some((axes, loose))
}

/// Axes for the frames that show a tip but too little of the shaft. A shaft passes through its
/// port, so it turns as its tip moves sideways, at a rate that the other frames tell.
fn pivoted(
    job: &Job,
    axes: &[Sample],
    tips: &[Sample],
    window: f32,
) -> Option<Vec<(usize, Sample)>> {
    let both =
        |frame: usize| axes[frame].zip(tips[frame]).map(|((axis, w), (tip, _))| (axis, tip, w));
    let known = || (0..axes.len()).filter_map(both);
    let total: f32 = known().map(|(_, _, weight)| weight).sum();
    let usual =
        known().map(|(axis, _, weight)| axis * weight).sum::<Vector3<f32>>().try_normalize(0.0)?;
    let centre = known().map(|(_, tip, weight)| tip * (weight / total)).sum::<Vector3<f32>>();
    let sideways = |tip: Vector3<f32>| {
        let offset = (tip - centre) / job.scene_depth;
        offset - usual * offset.dot(&usual)
    };
    let turn: f32 = known().map(|(axis, tip, weight)| weight * axis.dot(&sideways(tip))).sum();
    let spread: f32 = known().map(|(_, tip, weight)| weight * sideways(tip).norm_squared()).sum();
    let rate = (turn / (spread + total * LEAST_SWEEP.powi(2))).clamp(0.0, 1.0 / NEAREST_PORT);

    let rest = |frame| both(frame).map(|(axis, tip, weight)| (axis - rate * sideways(tip), weight));
    let rest: Vec<Sample> = (0..axes.len()).map(rest).collect();
    let least = known().map(|(_, _, weight)| weight).fold(f32::MAX, f32::min);
    let missing = (0..axes.len()).filter(|&frame| axes[frame].is_none());
    let fill = |frame: usize| {
        let axis = smooth(&rest, frame, window)? + rate * sideways(tips[frame]?.0);
        Some((frame, Some((axis.try_normalize(0.0)?, least))))
    };
    Some(missing.filter_map(fill).collect())
}

/// The series at `frame`: smoothed within a stretch of samples, and bridged or held outside one.
fn smooth(series: &[Sample], frame: usize, window: f32) -> Option<Vector3<f32>> {
    let Some((centre, own_weight)) = series[frame] else {
        let before = (0..frame).rev().find(|&other| series[other].is_some());
        let after = (frame..series.len()).find(|&other| series[other].is_some());
        let (before, after) = (before.or(after)?, after.or(before)?);
        let share = frame.saturating_sub(before) as f32 / (after - before).max(1) as f32;
        return Some(
            smooth(series, before, window)?.lerp(&smooth(series, after, window)?, share.min(1.0)),
        );
    };
    let mut fit = Quadratic::default();
    for (other, time, weight) in Quadratic::window(frame, series.len(), window) {
        let unbroken = series[other.min(frame)..=other.max(frame)].iter().all(Option::is_some);
        if let Some((value, trust)) = series[other].filter(|_| unbroken) {
            fit.add(time, weight * trust / own_weight, (value - centre).into());
        }
    }
    Some(centre + Vector3::from(fit.at_centre()))
}

fn best_key(job: &Job, shapes: &[Option<Silhouette>], tips: &[Sample]) -> Option<usize> {
    let area = |frame: usize| shapes.get(frame)?.as_ref().map(|shape| shape.area);
    let reach = VOTERS * job.inputs.clip.stride;
    let score = |(key, &frame): (usize, &usize)| {
        let (own, _) = area(frame).zip(tips[frame])?;
        let usual = median((frame.saturating_sub(reach)..=frame + reach).filter_map(area))?;
        Some((if own > LEAK * usual { usual / LEAK } else { own }, key))
    };
    job.frames
        .iter()
        .enumerate()
        .filter_map(score)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|best| best.1)
}

fn presence(job: &Job, shapes: &[Option<Silhouette>]) -> Vec<bool> {
    let largest = shapes.iter().flatten().map(|shape| shape.area).fold(0.0, f32::max);
    // An instrument that leaves dwindles first.
    let well_in_view = |frame: Option<usize>| {
        frame
            .and_then(|frame| shapes[frame].as_ref())
            .is_some_and(|shape| shape.area >= 0.5 * largest)
    };
    let present = |&frame: &usize| {
        let before = (0..=frame).rev().find(|&other| shapes[other].is_some());
        let after = (frame..shapes.len()).find(|&other| shapes[other].is_some());
        let brief =
            before.zip(after).is_some_and(|(a, b)| b - a <= DROPOUT * job.inputs.clip.stride);
        shapes[frame].is_some() || (brief && well_in_view(before) && well_in_view(after))
    };
    job.frames.iter().map(present).collect()
}
