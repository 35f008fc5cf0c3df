//! One question on its way to an answer: its form, its time, and the record of its tool calls.

use serde::Serialize;
use serde_json::{Value, json};

use super::clauses;
use super::sentence::{self, Sentence, Time};
use super::tokens::{Noun, tokens};
use super::vocabulary::Glue;
use crate::Error;
use crate::agent::{Answer, AnswerKind, Call, Question};
use crate::geometry::{Span, Timestep};
use crate::scene::{Object, Scene};
use crate::tools::{Contacts, Displacement, Moving, Near, Tips, Toolbox, to_json};

/// A question with more unknown words than this is about something else.
const MOST_UNKNOWN_WORDS: usize = 2;

/// Why there is no answer.
pub(super) enum Stop {
    Declined(String),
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

pub(super) struct Inquiry<'a> {
    pub toolbox: &'a Toolbox,
    pub sentence: Sentence,
    pub timestep: Option<Timestep>,
    pub range: Option<Span>,
    /// The only times that count, if a clause says "while".
    pub during: Option<Vec<Span>>,
    pub expects: Option<AnswerKind>,
    pub answer: &'a mut Answer,
}

fn timestep_of(scene: &Scene, unit: Glue, value: f64) -> Found<Timestep> {
    let (last, stride) = (scene.timesteps().saturating_sub(1), scene.stride() as f64);
    let off = |k: usize| (scene.time_s(Timestep(k)) - value).abs();
    let found = match unit {
        Glue::Timestep => Some(value as usize).filter(|&k| k <= last && value.fract() == 0.0),
        Glue::Frame => {
            (value < scene.frames() as f64).then(|| last.min((value / stride).round() as usize))
        }
        _ => (0..=last)
            .min_by(|&a, &b| off(a).total_cmp(&off(b)))
            .filter(|&k| off(k) <= stride / scene.fps()),
    };
    let outside =
        || decline(format!("that time is outside the scene, whose timesteps are 0 to {last}"));
    found.map_or_else(outside, |k| Ok(Timestep(k)))
}

impl<'a> Inquiry<'a> {
    pub(super) fn open(
        toolbox: &'a Toolbox,
        question: &Question,
        answer: &'a mut Answer,
    ) -> Found<Self> {
        let objects = toolbox.scene().objects();
        let general = |noun: &Noun| {
            let fellows = objects.iter().filter(|object| object.kind == noun.kind);
            Noun { objects: fellows.map(|object| object.id).collect(), named: None, ..noun.clone() }
        };
        let mut words = tokens(&question.text, objects);
        words.truncate(words.iter().position(|word| word.is(Glue::Purpose)).unwrap_or(usize::MAX));
        let clause = clauses::take(&mut words);
        let sentence = sentence::read(words, general).map_err(Stop::Declined)?;
        let Question { timestep, range, expects, .. } = *question;
        let mut inquiry = Self {
            toolbox,
            sentence: sentence.clone(),
            timestep,
            range,
            during: None,
            expects,
            answer,
        };
        inquiry.heed(&sentence)?;
        if let Some((link, words)) = clause {
            let clause = sentence::read(words, general).map_err(Stop::Declined)?;
            inquiry.heed(&clause)?;
            inquiry.narrow(link, clause)?;
        }
        Ok(inquiry)
    }

    /// Takes up the time that a sentence gives, and owns up to the words that were skipped.
    fn heed(&mut self, sentence: &Sentence) -> Found<()> {
        if let Some(Time { unit, first, last }) = sentence.time {
            let ends = [first, last.unwrap_or(first)];
            let [from, to] = ends.map(|time| timestep_of(self.toolbox.scene(), unit, time));
            let (from, to) = (from?, to?);
            let said = Span { first: from.min(to), last: from.max(to) };
            if (self.timestep.is_some() || self.range.is_some()) && said != self.span() {
                return decline("the words give one time, and --timestep or --range another");
            }
            (self.timestep, self.range) = (last.is_none().then_some(from), last.map(|_| said));
        }
        let unknown = format!("\"{}\"", sentence.unknown.join("\", \""));
        let skipped = sentence.unknown.len();
        // With no known verb, an unknown word is probably the verb.
        if skipped > MOST_UNKNOWN_WORDS || (skipped > 0 && sentence.actions.is_empty()) {
            return decline(format!("the rules do not know {unknown}"));
        }
        if skipped > 0 {
            self.note(format!("Not understood, and left out: {unknown}."));
        }
        Ok(())
    }

    pub(super) fn note(&mut self, note: impl Into<String>) {
        let notes = self.answer.note.take().into_iter().chain([note.into()]);
        self.answer.note = Some(notes.collect::<Vec<_>>().join(" "));
    }

    /// The stretch that the question is about: its range, its moment, or the whole scene.
    pub(super) fn span(&self) -> Span {
        let moment = self.timestep.map(|timestep| Span { first: timestep, last: timestep });
        let whole = Span::new(0, self.toolbox.scene().timesteps().saturating_sub(1));
        self.range.or(moment).unwrap_or(whole)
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

    pub(super) fn contacts(&mut self, a: &Object, b: &Object) -> Found<Contacts> {
        self.contacts_with(a, &b.name)
    }

    /// Owns up to the timesteps at which the touch is unsure.
    pub(super) fn contacts_with(&mut self, a: &Object, b: &str) -> Found<Contacts> {
        let (arguments, known) =
            (json!({"a": a.name, "b": b, "range": self.range}), self.answer.calls.len());
        let found =
            self.record("contacts", arguments, self.toolbox.contacts(a.id, b, self.range))?;
        let unsure: Vec<Span> =
            found.unsure.iter().filter_map(|it| it.shared_with(self.span())).collect();
        if !unsure.is_empty() && self.answer.calls.len() > known {
            let plural = if unsure.len() > 1 || unsure[0].count() > 1 { "s" } else { "" };
            self.note(format!(
                "Unsure whether {} touches {b} at timestep{plural} {}.",
                a.name,
                in_words(&unsure)
            ));
        }
        Ok(found)
    }

    pub(super) fn moving(&mut self, object: &Object) -> Found<Moving> {
        let arguments = json!({"object": object.name, "range": self.range});
        self.record("moving", arguments, self.toolbox.moving(object.id, self.range))
    }

    pub(super) fn tip(&mut self, object: &Object) -> Found<Tips> {
        let arguments = json!({"object": object.name, "range": self.range});
        self.record("tip", arguments, self.toolbox.tip(object.id, self.range))
    }

    pub(super) fn displacement(
        &mut self,
        object: &Object,
        span: Span,
        near: Option<&Object>,
    ) -> Found<Displacement> {
        let name = near.map(|near| &near.name);
        let arguments =
            json!({"object": object.name, "start": span.first, "end": span.last, "near": name});
        let near = near.map(|near| Near::Object(near.id.into()));
        self.record(
            "displacement",
            arguments,
            self.toolbox.displacement(object.id, span.first, span.last, near),
        )
    }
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
