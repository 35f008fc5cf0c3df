//! Frames, timesteps and ranges of them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A frame of the whole input, counted from 0 in presentation order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SourceFrame(pub usize);

/// A moment at which a scene has geometry: timestep k is the scene's frame k times its stride.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Timestep(pub usize);

impl fmt::Display for Timestep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Timesteps from `first` to `last`, both included. In JSON it is `[first, last]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[usize; 2]", into = "[usize; 2]")]
pub struct Span {
    /// The first timestep.
    pub first: Timestep,
    /// The last timestep, included.
    pub last: Timestep,
}

impl Span {
    /// The timesteps from `first` to `last`, both included.
    pub const fn new(first: usize, last: usize) -> Self {
        Self { first: Timestep(first), last: Timestep(last) }
    }

    /// Whether `timestep` lies in this span.
    pub fn contains(self, timestep: Timestep) -> bool {
        (self.first..=self.last).contains(&timestep)
    }

    /// Its timesteps in order.
    pub fn timesteps(self) -> impl DoubleEndedIterator<Item = Timestep> + Clone {
        (self.first.0..=self.last.0).map(Timestep)
    }

    pub(crate) fn count(self) -> usize {
        self.last.0.saturating_add(1).saturating_sub(self.first.0)
    }

    /// Joins ascending timesteps into runs of consecutive ones.
    pub(crate) fn runs(ascending: impl IntoIterator<Item = Timestep>) -> Vec<Self> {
        let mut runs: Vec<Self> = Vec::new();
        for timestep in ascending {
            match runs.last_mut() {
                Some(run) if timestep.0 <= run.last.0.saturating_add(1) => run.last = timestep,
                _ => runs.push(Self { first: timestep, last: timestep }),
            }
        }
        runs
    }
}

impl From<[usize; 2]> for Span {
    fn from([first, last]: [usize; 2]) -> Self {
        Self::new(first, last)
    }
}

impl From<Span> for [usize; 2] {
    fn from(span: Span) -> Self {
        [span.first.0, span.last.0]
    }
}

/// Frames per timestep: whatever comes nearest to 0.16 s, which is 4 at 25 fps.
pub(crate) fn stride_for(fps: f64) -> usize {
    ((fps * 0.16).round() as usize).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strides_follow_the_frame_rate() {
        assert_eq!([1.0, 25.0, 29.97, 50.0, 60.0].map(stride_for), [1, 4, 5, 8, 10]);
    }

    #[test]
    fn runs_join_neighbours_and_repeats() {
        let runs = Span::runs([0, 1, 1, 2, 5, 7, 8].map(Timestep));
        assert_eq!(serde_json::to_string(&runs).unwrap(), "[[0,2],[5,5],[7,8]]");
    }
}
