//! The benchmark's metrics, for one query at a time.

use serde_json::{Value, json};

use super::queries::{Label, Query};

const UNANSWERED_PX: f64 = 500.0;
/// The most that an axis can be off: 1 for -1.
const UNANSWERED_AXIS: f64 = 2.0;
/// A whole scene depth.
const UNANSWERED_PERCENT: f64 = 100.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Metric {
    SpatialPx,
    Pit,
    IntervalIou,
    Direction,
    /// `Direction` with the axes labelled 0 counted too, so that never answering 0 has a cost.
    DirectionAllAxes,
    /// The error along the line of sight, in per cent of the scene's depth.
    DepthPercent,
    /// The share of timesteps that were called a touch, where there was none at all.
    FalseContact,
}

impl Metric {
    pub(crate) const ALL: [Self; 7] = [
        Self::SpatialPx,
        Self::Pit,
        Self::IntervalIou,
        Self::Direction,
        Self::DirectionAllAxes,
        Self::DepthPercent,
        Self::FalseContact,
    ];

    /// Its key in `metrics.json`.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::SpatialPx => "spatial_px",
            Self::Pit => "pit",
            Self::IntervalIou => "interval_iou",
            Self::Direction => "direction",
            Self::DirectionAllAxes => "direction_all_axes",
            Self::DepthPercent => "depth_percent",
            Self::FalseContact => "false_contact",
        }
    }

    pub(crate) fn heading(self) -> &'static str {
        match self {
            Self::SpatialPx => "place (px) ↓",
            Self::Pit => "moment (timesteps) ↓",
            Self::IntervalIou => "interval IoU ↑",
            Self::Direction => "direction ↓",
            Self::DirectionAllAxes => "all 3 axes ↓",
            Self::DepthPercent => "depth (%) ↓",
            Self::FalseContact => "false contact ↓",
        }
    }
}

/// A usable answer. Files may hold any numbers, so none is assumed whole or inside the clip.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Prediction {
    /// In the labels' pixels; the depth is in scene depths.
    Point {
        pixel: [f64; 2],
        depth: Option<f64>,
    },
    Moment(f64),
    Ranges(Vec<[f64; 2]>),
    Direction([f64; 3]),
}

impl Prediction {
    /// Reads `predicted` as the paper's code writes it. `None` if it does not fit the label.
    pub(crate) fn read(label: &Label, predicted: &Value) -> Option<Self> {
        // Far beyond any picture or clip, and small enough that squares stay finite.
        let number = |value: &Value| {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            number.filter(|number: &f64| number.abs() < 1e12)
        };
        let pair = |value: &Value| match value.as_array()?.as_slice() {
            [first, second] => Some([number(first)?, number(second)?]),
            _ => None,
        };
        Some(match label {
            Label::Point { .. } => Self::Point { pixel: pair(predicted)?, depth: None },
            Label::Moment(_) => Self::Moment(number(predicted)?),
            Label::Ranges(_) | Label::Never => {
                Self::Ranges(predicted.as_array()?.iter().map(pair).collect::<Option<_>>()?)
            }
            Label::Direction { .. } => {
                let axis = |name: &str| {
                    let mut axes = predicted.as_object()?.iter();
                    number(axes.find(|(key, _)| key.eq_ignore_ascii_case(name))?.1)
                };
                Self::Direction([axis("x")?, axis("y")?, axis("z")?])
            }
        })
    }

    /// The inverse of [`Prediction::read`].
    pub(crate) fn written(&self) -> Value {
        let plain = |x: f64| if x.fract() == 0.0 { json!(x as i64) } else { json!(x) };
        match self {
            Self::Point { pixel, .. } => json!(pixel.map(plain)),
            Self::Moment(timestep) => plain(*timestep),
            Self::Ranges(ranges) => ranges.iter().map(|range| json!(range.map(plain))).collect(),
            Self::Direction([x, y, z]) => json!({"x": plain(*x), "y": plain(*y), "z": plain(*z)}),
        }
    }
}

/// What one query adds to each of its metrics; directions add one value per axis. The first
/// metric is the query's own.
pub(crate) fn score(query: &Query, prediction: Option<&Prediction>) -> Vec<(Metric, Vec<f64>)> {
    let timesteps = query.timesteps;
    let predicted_set = || match prediction {
        Some(Prediction::Ranges(ranges)) => Some(timestep_set(ranges, timesteps)),
        _ => None,
    };
    match &query.label {
        Label::Point { pixel: [x, y], depth, .. } => {
            let (error, predicted_depth) = match prediction {
                Some(Prediction::Point { pixel, depth }) => {
                    ((pixel[0] - x).hypot(pixel[1] - y), *depth)
                }
                _ => (UNANSWERED_PX, None),
            };
            let mut scores = vec![(Metric::SpatialPx, vec![error])];
            // A method that gives only pixels has no depth to be wrong about.
            let depth_error = match (depth, predicted_depth) {
                (Some(depth), Some(predicted)) => Some(100.0 * (predicted - depth).abs()),
                (Some(_), None) if prediction.is_none() => Some(UNANSWERED_PERCENT),
                _ => None,
            };
            scores.extend(depth_error.map(|error| (Metric::DepthPercent, vec![error])));
            scores
        }
        Label::Moment(truth) => {
            let error = match prediction {
                Some(Prediction::Moment(timestep)) => (timestep - truth.0 as f64).abs(),
                _ => timesteps as f64,
            };
            vec![(Metric::Pit, vec![error])]
        }
        Label::Ranges(spans) => {
            let ranges: Vec<_> =
                spans.iter().map(|s| [s.first.0 as f64, s.last.0 as f64]).collect();
            let truth = timestep_set(&ranges, timesteps);
            vec![(Metric::IntervalIou, vec![predicted_set().map_or(0.0, |set| iou(&set, &truth))])]
        }
        Label::Never => {
            let share =
                |set: Vec<bool>| set.iter().filter(|on| **on).count() as f64 / set.len() as f64;
            vec![(Metric::FalseContact, vec![predicted_set().map_or(1.0, share)])]
        }
        Label::Direction { axes, .. } => {
            let error = |axis: usize| match prediction {
                Some(Prediction::Direction(predicted)) => {
                    (predicted[axis].clamp(-1.0, 1.0) - f64::from(axes[axis])).abs()
                }
                _ => UNANSWERED_AXIS,
            };
            let labelled = (0..3).filter(|&axis| axes[axis] != 0);
            vec![
                (Metric::Direction, labelled.map(error).collect()),
                (Metric::DirectionAllAxes, (0..3).map(error).collect()),
            ]
        }
    }
}

/// Whether each timestep of the clip lies in any of the ranges.
pub(super) fn timestep_set(ranges: &[[f64; 2]], timesteps: usize) -> Vec<bool> {
    let holds = |at: f64| ranges.iter().any(|[first, last]| (*first..=*last).contains(&at));
    (0..timesteps).map(|timestep| holds(timestep as f64)).collect()
}

fn iou(a: &[bool], b: &[bool]) -> f64 {
    let count =
        |both: fn(bool, bool) -> bool| a.iter().zip(b).filter(|(a, b)| both(**a, **b)).count();
    match count(|a, b| a || b) {
        0 => 1.0,
        union => count(|a, b| a && b) as f64 / union as f64,
    }
}
