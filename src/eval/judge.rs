//! Asks a second model to grade replies, as a phase of its own, so that it can be added later.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::report::Turn;
use super::run::{Item, Outcome, Phase, Run, digest};
use super::texts::Texts;
use super::yes_no::Whether;
use crate::Result;
use crate::llm::{Client, Part};

/// A prompt's digest is its id: runs that gave the same reply share a verdict, and a corrected
/// reference is judged anew.
struct Prompt<'a>(&'a str);

impl Item for Prompt<'_> {
    fn id(&self) -> String {
        digest(self.0)
    }

    fn asked(&self) -> Value {
        Value::Null
    }
}

/// A judge's replies, by prompt.
pub(super) struct Rulings {
    phase: &'static str,
    replies: HashMap<String, Outcome<String>>,
}

impl Rulings {
    /// `None` if the run has no such judge.
    pub(super) fn obtain<'a>(
        run: &mut Run,
        name: &'static str,
        judge: Option<&Client>,
        texts: &Texts,
        prompts: impl IntoIterator<Item = &'a String>,
    ) -> Result<Option<Self>> {
        let settings = json!({"texts": texts.digest(true)});
        let phase = Phase { name, settings, model: judge, repeated: false };
        if !run.includes(&phase) {
            return Ok(None);
        }
        let mut seen = std::collections::HashSet::new();
        let prompts = prompts.into_iter().filter(|prompt| seen.insert(*prompt));
        let prompts: Vec<Prompt> = prompts.map(|prompt| Prompt(prompt)).collect();
        let outcomes = run.answer(&phase, &prompts, |prompt, calls| {
            Ok(calls.ask(vec![Part::Text(prompt.0.to_owned())])?.text)
        })?;
        let replies = prompts.iter().map(Item::id).zip(outcomes.into_iter().flatten()).collect();
        Ok(Some(Self { phase: name, replies }))
    }

    /// `None` if the request failed.
    pub(super) fn on(&self, prompt: &str) -> Option<&str> {
        self.replies.get(&digest(prompt))?.as_deref().ok()
    }

    /// Whether the judge found the reply right; `None` if it failed or cannot be understood.
    pub(super) fn is_right(&self, prompt: &str) -> Option<bool> {
        Whether::Right.said_in(self.on(prompt)?)
    }

    pub(super) fn transcript(&self, run: &Run, prompt: &str) -> Result<Vec<Turn>> {
        let turns = run.transcript(self.phase, &digest(prompt), 0)?.into_iter();
        Ok(turns
            .map(|turn| Turn { role: format!("{}: {}", self.phase, turn.role), ..turn })
            .collect())
    }
}
