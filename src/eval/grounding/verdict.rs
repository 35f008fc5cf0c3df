//! How far off an answer is, and what kind of error that was.

use std::collections::BTreeSet;

use super::queries::{Label, Query};
use super::rows::{Attempt, Status};
use super::score::{Metric, score};
use crate::scene::{Object, Scene};

/// A grasper's jaws are about this long, and labels are moved by as much to fit a crop.
const RIGHT_PX: f64 = 30.0;
const RIGHT_TIMESTEPS: f64 = 1.0;
const RIGHT_IOU: f64 = 0.75;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Right,
    WrongPlace,
    WrongTime,
    WrongDirection,
    WrongObject,
    NotUnderstood,
    RequestFailed,
}

impl Verdict {
    pub(super) const ALL: [Self; 7] = [
        Self::Right,
        Self::WrongPlace,
        Self::WrongTime,
        Self::WrongDirection,
        Self::WrongObject,
        Self::NotUnderstood,
        Self::RequestFailed,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Right => "right",
            Self::WrongPlace => "wrong place",
            Self::WrongTime => "wrong time",
            Self::WrongDirection => "wrong direction",
            Self::WrongObject => "wrong object",
            Self::NotUnderstood => "not understood",
            Self::RequestFailed => "request failed",
        }
    }
}

pub(super) struct Judgement {
    pub metric: Metric,
    /// For a direction, the mean over its labelled axes; `None` if it has none.
    pub score: Option<f64>,
    /// From 0 to 1 for an answer and 2 for none, so that all kinds of query sort together.
    pub badness: f64,
    pub verdict: Verdict,
}

pub(super) fn judge(query: &Query, attempt: &Attempt, scene: Option<&Scene>) -> Judgement {
    let (metric, values) = score(query, attempt.prediction.as_ref()).swap_remove(0);
    let score = (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64);
    let value = score.unwrap_or(0.0);
    let (is_right, badness, fault) = match query.label {
        Label::Point { .. } => (value <= RIGHT_PX, value / (4.0 * RIGHT_PX), Verdict::WrongPlace),
        Label::Moment(_) => {
            (value <= RIGHT_TIMESTEPS, value / (6.0 * RIGHT_TIMESTEPS), Verdict::WrongTime)
        }
        Label::Ranges(_) => (value >= RIGHT_IOU, 1.0 - value, Verdict::WrongTime),
        Label::Never => {
            (value == 0.0, if value > 0.0 { 0.5 + value } else { 0.0 }, Verdict::WrongTime)
        }
        Label::Direction { .. } => (value == 0.0, value, Verdict::WrongDirection),
    };
    let (verdict, badness) = match attempt.status {
        Status::RequestFailed => (Verdict::RequestFailed, 2.0),
        Status::Unusable => (Verdict::NotUnderstood, 2.0),
        Status::Answered if is_right => (Verdict::Right, badness),
        Status::Answered if scene.is_some_and(|scene| missed_an_object(query, attempt, scene)) => {
            (Verdict::WrongObject, badness.min(1.0))
        }
        Status::Answered => (fault, badness.min(1.0)),
    };
    Judgement { metric, score, badness, verdict }
}

fn words(text: &str) -> BTreeSet<String> {
    let words = text.split(|letter: char| !letter.is_alphabetic()).filter(|word| word.len() > 3);
    words.map(|word| word.to_lowercase().trim_end_matches('s').to_owned()).collect()
}

/// Labels name no object, so this is a clue only: the calls name an object whose class the
/// question does not mention, and leave out one whose class it does.
fn missed_an_object(query: &Query, attempt: &Attempt, scene: &Scene) -> bool {
    let arguments = attempt
        .calls
        .iter()
        .flat_map(|call| ["a", "b", "object", "near"].map(|key| &call["arguments"][key]));
    let is_named_by = |object: &Object, name: &serde_json::Value| match name.as_str() {
        Some(name) => [&object.name, &object.class, &object.id.to_string()]
            .iter()
            .any(|own| own.eq_ignore_ascii_case(name)),
        None => name.as_u64() == Some(object.id as u64),
    };
    let asked = words(&query.text);
    let (mut used, mut mentioned) = (BTreeSet::new(), BTreeSet::new());
    for object in scene.objects() {
        if arguments.clone().any(|name| is_named_by(object, name)) {
            used.insert(&object.class);
        }
        if !words(&object.class).is_disjoint(&asked) {
            mentioned.insert(&object.class);
        }
    }
    !used.is_subset(&mentioned) && !mentioned.is_subset(&used)
}
