//! The measures of one recording.

use std::collections::HashMap;
use std::f32::consts::PI;

use nalgebra::Matrix3;
use serde::{Deserialize, Serialize};

use super::path::{Step, smoothed};
use super::smoothness::{log_dimensionless_jerk, spectral_arc_length};
use super::tuning::measures::*;
use super::{Flag, Path, RATE, Recording, Tip, Tool, side};
use crate::geometry::stats::{correlation, median, quantile};
use crate::geometry::{Point, Units};

/// A Gaussian has 95 % of its mass within this squared distance, in three dimensions.
const CHI_SQUARED: f32 = 7.815;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Motion {
    pub seconds: f64,
    pub units: Units,
    pub instruments: Vec<Measures>,
    pub pairs: Vec<Pair>,
    pub camera: CameraMeasures,
    pub flags: Vec<Flag>,
}

/// One instrument's. What has no value is `None`, which is not 0.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Measures {
    pub object: String,
    pub side: String,
    pub seconds_in_view: f32,
    pub path_length: Option<f32>,
    pub path_length_picture: Option<f32>,
    pub mean_speed: Option<f32>,
    pub peak_speed: Option<f32>,
    pub idle_share: Option<f32>,
    pub movements: Option<usize>,
    pub spectral_arc_length: Option<f32>,
    pub log_dimensionless_jerk: Option<f32>,
    pub working_volume: Option<f32>,
    pub jaw_closings: Option<usize>,
    pub seen_share: f32,
    pub estimated_share: f32,
    pub unusable_share: f32,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Pair {
    pub a: String,
    pub b: String,
    pub seconds_together: f32,
    pub mean_distance: Option<f32>,
    pub speed_correlation: Option<f32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct CameraMeasures {
    pub camera_path_length: Option<f32>,
    pub camera_path_length_picture: Option<f32>,
    pub camera_moving_share: Option<f32>,
}

impl Recording {
    pub(crate) fn path_of(&self, tool: &Tool) -> Path {
        self.path(|n| Some(tool.tips[n].filter(Tip::is_usable)?.state.place?.position))
    }

    pub(crate) fn measure(&self) -> Motion {
        let faults = self.faults();
        let tools = self.tools.iter().map(|tool| (tool, self.path_of(tool)));
        let tools: Vec<_> = tools.filter(|it| it.0.tips.iter().any(Option::is_some)).collect();
        let pairs = tools
            .iter()
            .enumerate()
            .flat_map(|(n, a)| tools[n + 1..].iter().map(move |b| pair(a, b)));
        let gaze = self.path(|n| Some(self.moments[n].gaze));
        Motion {
            seconds: self.seconds[1] - self.seconds[0],
            units: self.units,
            instruments: tools
                .iter()
                .map(|(tool, path)| self.of_tool(tool, path, &faults))
                .collect(),
            pairs: pairs.filter(|pair| pair.seconds_together > 0.0).collect(),
            camera: CameraMeasures {
                camera_path_length: gaze.total(|it| it.speed),
                camera_path_length_picture: gaze.total(|it| it.picture_speed),
                camera_moving_share: gaze.mean(|it| f32::from(it.picture_speed > CAMERA_MOVING)),
            },
            flags: self.flags(&faults),
        }
    }

    fn of_tool(&self, tool: &Tool, path: &Path, faults: &[Option<&str>]) -> Measures {
        let tips = || tool.tips.iter().flatten();
        let diameter = median(tips().filter_map(|tip| tip.diameter)).unwrap_or(f32::MAX);
        let [idle, brisk] = SPEEDS.map(|speed| speed * diameter);
        let speeds: Vec<Vec<f32>> =
            path.0.iter().map(|it| it.iter().map(|it| it.speed).collect()).collect();
        let stirs = speeds.iter().flat_map(|stretch| stretch.split(|&speed| speed < idle));
        let movements: Vec<&[f32]> =
            stirs.filter(|it| it.iter().any(|&speed| speed > brisk)).collect();
        let smoothness = |measure: fn(&[f32]) -> Option<f32>| {
            let pieces =
                movements.iter().flat_map(|it| it.chunks((LONGEST_MOVEMENT_S * RATE) as usize));
            let pieces = pieces.filter(|it| it.len() as f32 >= SHORTEST_MOVEMENT_S * RATE);
            let weighed =
                pieces.filter_map(|it| Some((measure(it)? * it.len() as f32, it.len() as f32)));
            weighed.reduce(|a, b| (a.0 + b.0, a.1 + b.1)).map(|(sum, total)| sum / total)
        };

        let time = |holds: &dyn Fn(&Tip, usize) -> bool| {
            self.time(|n| tool.tips[n].as_ref().is_some_and(|tip| holds(tip, n)))
        };
        let (in_view, usable) = (time(&|_, _| true), time(&|tip, _| tip.is_usable()));
        let (seen, whole) = (
            time(&|tip, n| tip.is_sure() && faults[n].is_none()),
            self.seconds[1] - self.seconds[0],
        );
        let share = |seconds: f64| ((seconds / whole * 1e6).round().max(0.0) / 1e6) as f32;
        let path_length = path.total(|it| it.speed);
        Measures {
            object: tool.name.clone(),
            side: side(tips()).into(),
            seconds_in_view: in_view as f32,
            path_length,
            path_length_picture: path.total(|it| it.picture_speed),
            mean_speed: path.mean(|it| it.speed),
            peak_speed: quantile(path.steps().map(|it| it.speed), PEAK),
            idle_share: path.mean(|it| f32::from(it.speed < idle)),
            movements: path_length.map(|_| movements.len()),
            spectral_arc_length: smoothness(spectral_arc_length),
            log_dimensionless_jerk: smoothness(log_dimensionless_jerk),
            working_volume: working_volume(path),
            jaw_closings: self.jaw_closings(tool),
            seen_share: share(seen),
            estimated_share: share(usable - seen),
            unusable_share: share(in_view - usable + whole - self.time(|_| true)),
        }
    }

    fn jaw_closings(&self, tool: &Tool) -> Option<usize> {
        let opening = |n: usize| tool.tips[n]?.state.jaw_opening;
        let closings = |stay: std::ops::Range<usize>| {
            let timed = stay.clone().zip(self.times(stay));
            let (times, openings): (Vec<f32>, Vec<f32>) =
                timed.filter_map(|(n, time)| Some((time, opening(n)?))).unzip();
            let smooth =
                times.iter().map(|&time| smoothed(&times, &openings, time, JAW_SMOOTHING_S));
            let clear = smooth.filter(|it| !(OPENINGS[0]..OPENINGS[1]).contains(it));
            let is_open: Vec<bool> = clear.map(|it| it >= OPENINGS[1]).collect();
            is_open.array_windows().filter(|it| **it == [true, false]).count()
        };
        let stays = self.stretches(|n| tool.tips[n].is_some());
        (0..tool.tips.len())
            .any(|n| opening(n).is_some())
            .then(|| stays.into_iter().map(closings).sum())
    }
}

/// Each shot has its own world, so positions are taken about their shot's mean.
fn working_volume(path: &Path) -> Option<f32> {
    let steps: Vec<&Step> = path.steps().collect();
    let scatter = |shot: &[&Step]| -> Matrix3<f32> {
        let mean = shot.iter().map(|it| it.position).sum::<Point>() / shot.len() as f32;
        shot.iter().map(|it| (it.position - mean) * (it.position - mean).transpose()).sum()
    };
    let covariance = steps.chunk_by(|a, b| a.shot == b.shot).map(scatter).reduce(|a, b| a + b)?
        / steps.len() as f32;
    Some(4.0 / 3.0 * PI * CHI_SQUARED.powf(1.5) * covariance.determinant().max(0.0).sqrt())
}

fn pair((a, of_a): &(&Tool, Path), (b, of_b): &(&Tool, Path)) -> Pair {
    let others: HashMap<_, _> = of_b.steps().map(|step| ((step.shot, step.tick), step)).collect();
    let both: Vec<_> =
        of_a.steps().filter_map(|it| Some((it, *others.get(&(it.shot, it.tick))?))).collect();
    let distances = both.iter().map(|(a, b)| (a.position - b.position).norm());
    let speeds: Vec<_> = both.iter().map(|(a, b)| [a.speed, b.speed].map(f64::from)).collect();
    Pair {
        a: a.name.clone(),
        b: b.name.clone(),
        seconds_together: both.len() as f32 / RATE,
        mean_distance: distances.reduce(|a, b| a + b).map(|sum| sum / both.len() as f32),
        speed_correlation: correlation(&speeds).map(|it| it as f32),
    }
}
