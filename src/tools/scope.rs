//! Which timesteps a result covers, and the walk over the windows that hold them.

use std::sync::Arc;

use serde::Serialize;

use super::Toolbox;
use crate::geometry::{Span, Timestep, Units};
use crate::scene::Window;
use crate::{Error, Result};

/// What a result's series cover, and what its lengths mean.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scope {
    /// Each series has one entry per timestep of this range.
    pub range: Span,
    /// The unit of length.
    pub units: Units,
    /// The stretches between cuts, if there are several. Each has a world and a scale of its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub segments: Vec<Span>,
}

impl Scope {
    /// Pairs a series' known entries with their timesteps.
    pub(crate) fn known<'a, T: Copy>(
        &self,
        series: &'a [Option<T>],
    ) -> impl DoubleEndedIterator<Item = (Timestep, T)> + Clone + use<'a, T> {
        let first = self.range.first.0;
        series
            .iter()
            .enumerate()
            .filter_map(move |(k, entry)| Some((Timestep(first + k), (*entry)?)))
    }

    pub(crate) fn at<T: Copy>(&self, series: &[Option<T>], timestep: Timestep) -> Option<T> {
        *series.get(timestep.0.checked_sub(self.range.first.0)?)?
    }

    /// The runs of timesteps whose entry is accepted.
    pub(crate) fn runs<T>(&self, series: &[T], accept: impl Fn(&T) -> bool) -> Vec<Span> {
        let entries = self.range.timesteps().zip(series);
        Span::runs(entries.filter(|(_, entry)| accept(entry)).map(|(timestep, _)| timestep))
    }

    /// This scope's part of a series that covers the `wider` range.
    pub(super) fn cut<T: Clone>(&self, wider: Span, series: &[T]) -> Vec<T> {
        series[self.range.first.0 - wider.first.0..][..self.range.count()].to_vec()
    }
}

/// The part of a range that one window holds.
pub(super) struct Part {
    pub index: usize,
    pub window: Arc<Window>,
    pub span: Span,
}

impl Span {
    /// The timesteps in both spans.
    pub(crate) fn shared_with(self, other: Span) -> Option<Span> {
        let (first, last) = (self.first.max(other.first), self.last.min(other.last));
        (first <= last).then_some(Span { first, last })
    }
}

impl Toolbox {
    pub(crate) fn checked(&self, argument: &str, timestep: Timestep) -> Result<Timestep> {
        let last = self.scene.timesteps().saturating_sub(1);
        if timestep.0 <= last {
            return Ok(timestep);
        }
        let (cause, remedy) =
            (format!("the scene has no timestep {timestep}"), format!("Use 0 to {last}"));
        Err(Error::bad_input(argument, cause, remedy))
    }

    /// The seconds from a timestep to the next, which vary if the frame rate does.
    pub(crate) fn duration(&self, timestep: Timestep) -> f64 {
        let measured = self.scene.time_s(Timestep(timestep.0 + 1)) - self.scene.time_s(timestep);
        if measured > 0.0 { measured } else { self.scene.stride() as f64 / self.scene.fps() }
    }

    /// Checks a range; without one, the scope is the whole scene.
    pub(crate) fn scope(&self, range: Option<Span>) -> Result<Scope> {
        let range = range.unwrap_or(Span::new(0, self.scene.timesteps().saturating_sub(1)));
        self.checked("range", range.first.max(range.last))?;
        if range.first > range.last {
            let cause = format!("timestep {} comes after {}", range.first, range.last);
            return Err(Error::bad_input("range", cause, "Give the earlier one first"));
        }
        let mut segments: Vec<Span> =
            self.segments().into_iter().filter_map(|span| span.shared_with(range)).collect();
        if segments.len() < 2 {
            segments.clear();
        }
        Ok(Scope { range, units: self.scene.units(), segments })
    }

    /// The stretches of windows that continue one another.
    pub(super) fn segments(&self) -> Vec<Span> {
        let mut segments: Vec<Span> = Vec::new();
        for span in self.scene.spans() {
            match segments.last_mut() {
                Some(segment) if span.first <= segment.last => segment.last = span.last,
                _ => segments.push(span),
            }
        }
        segments
    }

    /// `range` grown to whole windows. Noise is measured over these, so that a short range gets
    /// the same verdicts as a long one.
    pub(super) fn widened(&self, range: Span) -> Span {
        let touched = self.scene.spans().into_iter().filter(|s| s.shared_with(range).is_some());
        touched.fold(range, |wide, span| Span {
            first: wide.first.min(span.first),
            last: wide.last.max(span.last),
        })
    }

    /// The windows that hold any of `range`, each loaded when its turn comes.
    pub(super) fn parts(&self, range: Span) -> impl DoubleEndedIterator<Item = Result<Part>> {
        self.scene.spans().into_iter().enumerate().filter_map(move |(index, span)| {
            let span = span.shared_with(range)?;
            Some(self.scene.window(index).map(|window| Part { index, window, span }))
        })
    }

    /// Joins what `measure` gives for each part, one entry per timestep. Where two windows share
    /// a timestep, the first that knows it wins.
    pub(super) fn joined<T: Clone>(
        &self,
        range: Span,
        mut measure: impl FnMut(&Part) -> Result<Vec<Option<T>>>,
    ) -> Result<Vec<Option<T>>> {
        let mut series = vec![None; range.count()];
        for part in self.parts(range) {
            let part = part?;
            let slots = &mut series[part.span.first.0 - range.first.0..];
            for (slot, entry) in slots.iter_mut().zip(measure(&part)?) {
                *slot = slot.take().or(entry);
            }
        }
        Ok(series)
    }
}

/// One field of each entry.
pub(super) fn column<T, U>(rows: &[Option<T>], field: impl Fn(&T) -> Option<U>) -> Vec<Option<U>> {
    rows.iter().map(|row| row.as_ref().and_then(&field)).collect()
}
