//! Time and memory traffic per operation, for `lap4d bench`.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use super::backend::Backend;
use crate::Result;

/// All runs of one operation.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Step {
    pub name: &'static str,
    pub seconds: f64,
    /// The least that it must read and write.
    pub bytes: usize,
}

/// How often the host turned to a GPU. An upload or download fills or reads one buffer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, serde::Serialize)]
pub(crate) struct Traffic {
    pub launches: usize,
    pub uploads: usize,
    pub downloads: usize,
    /// Up and down together.
    pub bytes: usize,
}

impl Traffic {
    pub(crate) fn since(self, earlier: Self) -> Self {
        Self {
            launches: self.launches - earlier.launches,
            uploads: self.uploads - earlier.uploads,
            downloads: self.downloads - earlier.downloads,
            bytes: self.bytes - earlier.bytes,
        }
    }
}

/// The shortest of a few runs. The first one also pays for fresh memory.
pub(super) fn fastest(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    (0..6).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        work().map(|()| best.min(start.elapsed().as_secs_f64()))
    })
}

/// Records steps once started. Recording waits for the device after each, so it is off by default.
#[derive(Debug, Default)]
pub(super) struct Profile(Mutex<Option<Vec<Step>>>);

impl Profile {
    /// Starts or stops recording, and returns what was recorded before.
    pub(super) fn record(&self, on: bool) -> Vec<Step> {
        let mut steps = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut *steps, on.then(Vec::new)).unwrap_or_default()
    }

    pub(super) fn step<T>(
        &self,
        on: &impl Backend,
        name: &'static str,
        bytes: usize,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let steps = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if steps().is_none() {
            return work();
        }
        on.finish()?;
        let start = Instant::now();
        let result = work()?;
        on.finish()?;
        let seconds = start.elapsed().as_secs_f64();
        if let Some(steps) = steps().as_mut() {
            match steps.iter_mut().find(|step| step.name == name) {
                Some(step) => {
                    (step.seconds, step.bytes) = (step.seconds + seconds, step.bytes + bytes)
                }
                None => steps.push(Step { name, seconds, bytes }),
            }
        }
        Ok(result)
    }
}
