//! Whether something holds at each timestep.

use super::inquiry::shared;
use crate::geometry::{Span, Timestep};

#[derive(Debug, Clone)]
pub(super) struct State {
    pub range: Span,
    /// `None` is unknown.
    pub holds: Vec<Option<bool>>,
    /// How strongly. It is empty where that is no matter of degree.
    pub degree: Vec<Option<f32>>,
}

impl State {
    pub(super) fn of(range: Span, ranges: &[Span], unknown: &[Span]) -> Self {
        let mut holds = vec![Some(false); range.count()];
        for (spans, value) in [(unknown, None), (ranges, Some(true))] {
            shared(spans, &[range])
                .iter()
                .flat_map(|it| it.timesteps())
                .for_each(|it| holds[it.0 - range.first.0] = value);
        }
        Self { range, holds, degree: Vec::new() }
    }

    pub(super) fn by_degree(range: Span, degree: Vec<Option<f32>>, least: f32) -> Self {
        Self { range, holds: degree.iter().map(|it| it.map(|it| it >= least)).collect(), degree }
    }

    pub(super) fn and(mut self, other: &Self) -> Self {
        for (own, &other) in self.holds.iter_mut().zip(&other.holds) {
            *own = if *own == Some(false) || other == Some(false) {
                Some(false)
            } else {
                own.and(other)
            };
        }
        self
    }

    /// What is out of view does not make the rest unknown.
    pub(super) fn or(mut self, other: &Self) -> Self {
        self.holds.iter_mut().zip(&other.holds).for_each(|(own, &other)| *own = other.max(*own));
        let greater =
            |own: Option<f32>, other: Option<f32>| own.into_iter().chain(other).reduce(f32::max);
        self.degree
            .iter_mut()
            .zip(&other.degree)
            .for_each(|(own, &other)| *own = greater(*own, other));
        self
    }

    pub(super) fn negated(self) -> Self {
        Self {
            holds: self.holds.iter().map(|it| it.map(|holds| !holds)).collect(),
            degree: Vec::new(),
            ..self
        }
    }

    pub(super) fn runs(&self, accept: impl Fn(Option<bool>) -> bool) -> Vec<Span> {
        Span::runs(
            self.range.timesteps().zip(&self.holds).filter(|it| accept(*it.1)).map(|it| it.0),
        )
    }

    pub(super) fn ranges(&self) -> Vec<Span> {
        self.runs(|holds| holds == Some(true))
    }

    /// The ranges, joined where only unknown timesteps lie between them: going out of view is no change.
    pub(super) fn spells(&self) -> Vec<Span> {
        let ranges = self.ranges();
        let spell = |open: Span| {
            let own = shared(&ranges, &[open]);
            Some(Span { first: own.first()?.first, last: own.last()?.last })
        };
        self.runs(|holds| holds != Some(false)).into_iter().filter_map(spell).collect()
    }

    pub(super) fn degrees(&self, times: &[Span]) -> Vec<(Timestep, f32)> {
        let known = self
            .range
            .timesteps()
            .zip(&self.degree)
            .filter_map(|(timestep, it)| Some((timestep, (*it)?)));
        known.filter(|it| times.iter().any(|span| span.contains(it.0))).collect()
    }
}
