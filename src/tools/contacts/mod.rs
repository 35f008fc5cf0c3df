//! `contacts`: when two objects touch.
//!
//! [`evidence`] measures what each timestep shows, and [`verdict`] finds the steadiest history of
//! touch that explains it.

mod evidence;
mod verdict;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::verdict::Verdict;
use super::registry::{Arguments, Range};
use super::scope::column;
use super::{ObjectRef, Output, Scope, Toolbox};
use crate::Result;
use crate::geometry::Span;
use crate::scene::Kind;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    a: ObjectRef,
    b: ObjectRef,
    #[serde(default)]
    range: Range,
}

impl Arguments for Request {
    const NAME: &'static str = "contacts";
    const DESCRIPTION: &'static str = "When objects a and b touch or one grips the other: ranges \
        of timesteps, already decided from the gap at the tip and whether they move together. \
        unknown lists when either is out of view.";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.contacts(self.a, self.b, self.range.0)?)
    }
}

/// The result of [`Toolbox::contacts`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Contacts {
    /// What the series cover.
    #[serde(flatten)]
    pub scope: Scope,
    /// When they touch.
    pub ranges: Vec<Span>,
    /// When the tip or the other object is out of view, or has neither depth nor motion to judge
    /// by. This is not the same as apart.
    pub unknown: Vec<Span>,
    /// The length between the instrument's tip, or the nearest part of a tissue, and the other.
    pub gaps: Vec<Option<f32>>,
    /// From 1, if the two move as one up to the next timestep, to -1, if one slides past the
    /// other; 0 while both rest.
    pub moving_together: Vec<Option<f32>>,
}

impl Toolbox {
    /// When two objects touch. An instrument touches with its tip, so a shaft that crosses in
    /// front of an organ does not.
    pub fn contacts(
        &self,
        a: impl Into<ObjectRef>,
        b: impl Into<ObjectRef>,
        range: Option<Span>,
    ) -> Result<Contacts> {
        let ([a, b], scope) = (self.find_pair(a.into(), b.into())?, self.scope(range)?);
        let wide = self.widened(scope.range);
        let mut sides = Vec::new();
        for (tool, other) in
            [(a, b), (b, a)].into_iter().filter(|(a, _)| a.kind == Kind::Instrument)
        {
            sides.push(self.joined(wide, |part| self.evidence_at_tip(part, tool.id, other.id))?);
        }
        if sides.is_empty() {
            sides.push(self.joined(wide, |part| self.evidence_between(part, [a.id, b.id]))?);
        }

        let segments: Vec<Span> =
            self.segments().iter().filter_map(|s| s.shared_with(wide)).collect();
        let mut rows: Vec<Option<Verdict>> = vec![None; wide.count()];
        for side in sides {
            for segment in &segments {
                let part = segment.first.0 - wide.first.0..=segment.last.0 - wide.first.0;
                let verdicts = verdict::judge(&side[part.clone()], self.depth_error());
                // Of two instruments either tip may do the touching.
                for (row, verdict) in rows[part].iter_mut().zip(verdicts) {
                    *row = verdict.filter(|verdict| verdict.touching).or(*row).or(verdict);
                }
            }
        }
        let rows = scope.cut(wide, &rows);
        let touches = scope.runs(&rows, |row| row.is_some_and(|verdict| verdict.touching));
        let within_segments =
            |touch: Span| segments.iter().filter_map(move |s| s.shared_with(touch));
        Ok(Contacts {
            ranges: touches.into_iter().flat_map(within_segments).collect(),
            unknown: scope.runs(&rows, Option::is_none),
            gaps: column(&rows, |verdict| verdict.gap),
            moving_together: column(&rows, |verdict| verdict.together),
            scope,
        })
    }
}
