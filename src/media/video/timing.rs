//! Frame times and the frame rate, from timestamps.

use crate::monitor::Monitor;

const ASSUMED_FPS: f64 = 25.0;
/// A step this many times the usual one is a pause, which says nothing about the frame rate.
const PAUSE: f64 = 5.0;

fn steps(stamps: &[Option<i64>]) -> impl Iterator<Item = Option<i64>> + '_ {
    stamps.array_windows().map(|&[last, next]| next?.checked_sub(last?).filter(|&step| step > 0))
}

/// The usual step from one timestamp to the next later one.
pub(super) fn median_step(stamps: &[Option<i64>]) -> Option<i64> {
    let mut sorted = stamps.to_vec();
    sorted.sort_unstable();
    let mut steps: Vec<i64> = steps(&sorted).flatten().collect();
    let middle = steps.len().checked_sub(1)? / 2;
    Some(*steps.select_nth_unstable(middle).1)
}

/// The frame rate, and times that start at 0 and rise strictly.
pub(super) fn of(
    stamps: &[Option<i64>],
    tick_s: f64,
    declared_rates: [f64; 2],
    monitor: &Monitor,
) -> (f64, Vec<f64>) {
    let evenly = |fps: f64| (fps, (0..stamps.len()).map(|frame| frame as f64 / fps).collect());
    let mut declared = declared_rates.into_iter().filter(|rate| rate.is_finite() && *rate > 0.0);
    let mut known: Vec<i64> = steps(stamps).flatten().collect();
    if known.is_empty() {
        let fps = declared.next_back().unwrap_or(ASSUMED_FPS);
        if stamps.len() > 1 {
            monitor.warn(format!("the video has no timestamps; {fps} fps is assumed (see --fps)"));
        }
        return evenly(fps);
    }
    known.sort_unstable();
    let usual_s = known[known.len() / 2] as f64 * tick_s;
    // Where a timestamp is missing or the clock restarts, the usual step stands in.
    let steps_s: Vec<f64> =
        steps(stamps).map(|step| step.map_or(usual_s, |step| step as f64 * tick_s)).collect();
    let mut times_s = vec![0.0];
    for step_s in &steps_s {
        times_s.push(times_s[times_s.len() - 1] + step_s);
    }
    let running = steps_s.iter().filter(|&&step_s| step_s < PAUSE * usual_s);
    let mean_fps = running.clone().count() as f64 / running.sum::<f64>();
    let strays_s = |fps: f64| {
        let off = times_s.iter().enumerate().map(|(frame, time)| (time - frame as f64 / fps).abs());
        off.fold(0.0, f64::max)
    };
    // Containers round timestamps, Matroska to a millisecond.
    let rounding_s = (1.01 * tick_s).min(usual_s / 4.0);
    if let Some(fps) = declared.chain([mean_fps]).find(|&fps| strays_s(fps) <= rounding_s) {
        return evenly(fps);
    }
    if strays_s(mean_fps) > usual_s / 2.0 {
        monitor.warn(format!(
            "the frame rate varies, around {mean_fps:.1} fps; times and speeds follow the \
             timestamps"
        ));
    }
    (mean_fps, times_s)
}
