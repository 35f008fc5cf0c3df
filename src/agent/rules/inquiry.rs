//! One question on its way to an answer: its time, its notes, and the record of its tool calls.

use serde::Serialize;
use serde_json::{Value, json};

use crate::Error;
use crate::agent::{Answer, AnswerValue, Call, Question};
use crate::geometry::{Span, Timestep, Units};
use crate::scene::Scene;
use crate::tools::{
    Contacts, Displacement, Moving, Near, Scope, Tips, Toolbox, Trajectory, to_json,
};

/// Why there is no answer.
pub(super) enum Stop {
    Declined(String),
    /// Declined because what it is about cannot be seen then.
    Unseen(String),

    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) type Found<T> = Result<T, Stop>;

pub(super) fn decline<T>(reason: impl Into<String>) -> Found<T> {
    Err(Stop::Declined(reason.into()))
}

pub(super) fn unseen<T>(reason: impl Into<String>) -> Found<T> {
    Err(Stop::Unseen(reason.into()))
}

/// `None` if it was declined.
pub(super) fn optional<T>(found: Found<T>) -> Found<Option<T>> {
    match found {
        Err(Stop::Declined(_) | Stop::Unseen(_)) => Ok(None),
        found => found.map(Some),
    }
}

/// Which way unsure evidence is counted. An answer that changes with it is in doubt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Leaning {
    Strict,
    Likely,
    Lenient,
}

pub(super) struct Inquiry<'a> {
    pub toolbox: &'a Toolbox,
    pub scene: &'a Scene,
    pub question: &'a Question,
    pub leaning: Leaning,
    /// Whether another leaning could change anything.
    pub has_leant: bool,
    /// The timesteps that count, in order. There is at least one.
    pub times: Vec<Span>,
    pub answer: Answer,
}

impl<'a> Inquiry<'a> {
    pub(super) fn new(toolbox: &'a Toolbox, question: &'a Question, leaning: Leaning) -> Self {
        let (scene, answer) =
            (toolbox.scene(), Answer::new(AnswerValue::Text(String::new()), "rules"));
        let times = vec![Span::new(0, scene.timesteps().saturating_sub(1))];
        Self { toolbox, scene, question, leaning, has_leant: false, times, answer }
    }

    /// The same inquiry, for a look that is no part of the evidence.
    pub(super) fn aside(&self) -> Self {
        Self { times: self.times.clone(), ..Self::new(self.toolbox, self.question, self.leaning) }
    }

    pub(super) fn note(&mut self, note: impl AsRef<str>) {
        self.answer.remark(note.as_ref());
    }

    pub(super) fn doubt(&mut self, why: impl AsRef<str>) {
        self.answer.doubtful = true;
        self.note(why);
    }

    /// The strict, the likely or the lenient one of three.
    pub(super) fn lean<T: Copy>(&mut self, choices: [T; 3]) -> T {
        self.has_leant = true;
        choices[self.leaning as usize]
    }

    pub(super) fn whole(&self) -> Span {
        Span::new(0, self.scene.timesteps().saturating_sub(1))
    }

    /// From the first timestep that counts to the last.
    pub(super) fn span(&self) -> Span {
        Span { first: self.times[0].first, last: self.times[self.times.len() - 1].last }
    }

    /// The `range` argument of a call.
    pub(super) fn range(&self) -> Option<Span> {
        Some(self.span()).filter(|&span| span != self.whole())
    }

    pub(super) fn counts(&self, timestep: Timestep) -> bool {
        self.times.iter().any(|span| span.contains(timestep))
    }

    /// `span` with a timestep more at each end, where the scene has one.
    pub(super) fn around(&self, span: Span) -> Span {
        Span::new(span.first.0.saturating_sub(1), self.whole().last.0.min(span.last.0 + 1))
    }

    pub(super) fn comparable(&self, scope: &Scope) -> Found<()> {
        if scope.segments.is_empty() || scope.units != Units::Relative {
            return Ok(());
        }
        decline("lengths cannot be compared across a cut; choose a --range without one")
    }

    /// Keeps a call as evidence, in the form that `lap4d tool` takes.
    pub(super) fn record<T: Serialize>(
        &mut self,
        tool: &str,
        mut arguments: Value,
        result: crate::Result<T>,
    ) -> Found<T> {
        let result = result?;
        if let Value::Object(keys) = &mut arguments {
            keys.retain(|_, value| !value.is_null());
        }
        let call = Call { tool: tool.into(), arguments, result: to_json(&result)? };
        if !self.answer.calls.contains(&call) {
            self.answer.calls.push(call);
        }
        Ok(result)
    }

    /// Owns up to the timesteps at which the touch is unsure.
    pub(super) fn contacts(&mut self, a: &str, b: &str) -> Found<Contacts> {
        let range = self.range();
        let found = self.record(
            "contacts",
            json!({"a": a, "b": b, "range": range}),
            self.toolbox.contacts(a, b, range),
        )?;
        if let [first, ..] = found.unsure[..] {
            let plural = if found.unsure.len() > 1 || first.count() > 1 { "s" } else { "" };
            self.note(format!(
                "Unsure whether {a} touches {b} at timestep{plural} {}.",
                in_words(&found.unsure)
            ));
        }
        Ok(found)
    }

    pub(super) fn moving(&mut self, object: &str, direction: [i8; 3]) -> Found<Moving> {
        let (range, way) = (self.range(), Some(direction).filter(|it| *it != [0; 3]));
        let arguments = json!({"object": object, "range": range, "direction": way});
        self.record("moving", arguments, self.toolbox.moving_along(object.into(), direction, range))
    }

    pub(super) fn tip(&mut self, object: &str) -> Found<Tips> {
        self.record(
            "tip",
            json!({"object": object, "range": self.range()}),
            self.toolbox.tip(object, self.range()),
        )
    }

    pub(super) fn trajectory(&mut self, object: &str) -> Found<Trajectory> {
        let arguments = json!({"object": object, "range": self.range()});
        self.record("trajectory", arguments, self.toolbox.trajectory(object, self.range()))
    }

    pub(super) fn displacement(
        &mut self,
        object: &str,
        span: Span,
        near: Option<&str>,
    ) -> Found<Displacement> {
        let arguments =
            json!({"object": object, "start": span.first, "end": span.last, "near": near});
        let near = near.map(|near| Near::Object(near.into()));
        self.record(
            "displacement",
            arguments,
            self.toolbox.displacement(object, span.first, span.last, near),
        )
    }
}

/// The timesteps that are in both.
pub(super) fn shared(a: &[Span], b: &[Span]) -> Vec<Span> {
    a.iter().flat_map(|a| b.iter().filter_map(|b| a.shared_with(*b))).collect()
}

pub(super) fn count(spans: &[Span]) -> usize {
    spans.iter().map(|span| span.count()).sum()
}

pub(super) fn only(timestep: Timestep) -> Span {
    Span { first: timestep, last: timestep }
}

/// The longest of some ranges; of equals, the first.
pub(super) fn longest(ranges: &[Span]) -> Option<Span> {
    ranges.iter().rev().copied().max_by_key(|range| range.count())
}

/// `3 to 5, 9`.
pub(super) fn in_words(ranges: &[Span]) -> String {
    const MOST_SHOWN: usize = 8;
    let one = |range: &Span| match range.count() {
        1 => range.first.to_string(),
        _ => format!("{} to {}", range.first, range.last),
    };
    let shown: Vec<String> = ranges.iter().take(MOST_SHOWN).map(one).collect();
    shown.join(", ") + if ranges.len() > MOST_SHOWN { " and more" } else { "" }
}
