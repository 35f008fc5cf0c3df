//! What a running job reports besides its result: warnings, progress and time per stage.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::{Error, Result};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Asks running work to stop at its next check. Returns whether it had been asked before.
pub(crate) fn interrupt() -> bool {
    INTERRUPTED.swap(true, Ordering::Relaxed)
}

/// Long loops call this so that Ctrl-C ends them between two steps.
pub(crate) fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
}

/// A bar on stderr that clears itself when dropped; hidden unless stderr is a terminal.
pub(crate) fn progress(label: &str, steps: usize) -> ProgressBar {
    bar(label, steps as u64, "{msg:24} {wide_bar} {pos}/{len} {eta}")
}

/// [`progress`] for a transfer, counted in bytes.
pub(crate) fn progress_in_bytes(label: &str, bytes: u64) -> ProgressBar {
    bar(label, bytes, "{msg:24} {wide_bar} {bytes}/{total_bytes} {eta}")
}

fn bar(label: &str, length: u64, template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(length).with_style(style).with_message(label.to_owned());
    BARS.add(bar.with_finish(ProgressFinish::AndClear))
}

/// Runs `print` with the bars out of its way.
pub(crate) fn between_bars(print: impl FnOnce()) {
    BARS.suspend(print);
}

/// Collects one job's warnings and timings. Clones share one record.
#[derive(Debug, Clone, Default)]
pub(crate) struct Monitor(Arc<Mutex<Record>>);

#[derive(Debug, Default)]
struct Record {
    warnings: Vec<String>,
    seconds: BTreeMap<&'static str, f64>,
    waited: BTreeMap<&'static str, f64>,
    network_runs: usize,
    is_cancelled: bool,
}

impl Monitor {
    fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Logs a warning, once however often it recurs, and keeps it for the scene.
    /// Scenes get shared, so the text names no path.
    pub(crate) fn warn(&self, warning: impl Into<String>) {
        let warning = warning.into();
        let mut record = self.record();
        if !record.warnings.contains(&warning) {
            log::warn!("{warning}");
            record.warnings.push(warning);
        }
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.record().warnings.clone()
    }

    /// Runs `work` and adds its wall time to `stage`.
    pub(crate) fn time<T>(&self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        *self.record().seconds.entry(stage).or_default() += start.elapsed().as_secs_f64();
        result
    }

    /// Runs `wait`, in which `stage` waits for another, and adds up its wall time.
    pub(crate) fn wait<T>(&self, stage: &'static str, wait: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = wait();
        *self.record().waited.entry(stage).or_default() += start.elapsed().as_secs_f64();
        result
    }

    pub(crate) fn waited(&self) -> BTreeMap<&'static str, f64> {
        self.record().waited.clone()
    }

    /// Counts a network's run, unless the job has been stopped.
    pub(crate) fn start_network_run(&self) -> Result<()> {
        let mut record = self.record();
        record.network_runs += 1;
        if record.is_cancelled { Err(Error::Interrupted) } else { check_interrupt() }
    }

    pub(crate) fn network_runs(&self) -> usize {
        self.record().network_runs
    }

    /// Stops this job's networks, so that one stage's failure does not wait for the others.
    pub(crate) fn cancel(&self) {
        self.record().is_cancelled = true;
    }

    pub(crate) fn seconds(&self) -> BTreeMap<&'static str, f64> {
        self.record().seconds.clone()
    }
}
