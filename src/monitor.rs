//! What a running job reports besides its result: warnings, progress and time per stage.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle, WeakProgressBar};

use crate::{Error, Result};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// The bars that may still be running, oldest first.
static STARTED: Mutex<Vec<WeakProgressBar>> = Mutex::new(Vec::new());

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
    let bar = BARS.add(bar.with_finish(ProgressFinish::AndClear));
    let mut started = lock(&STARTED);
    started.retain(|it| it.upgrade().is_some());
    started.push(bar.downgrade());
    bar
}

/// The label of the newest bar that is running, and the share of it that is done.
pub(crate) fn activity() -> Option<(String, f64)> {
    let bar = lock(&STARTED).iter().rev().find_map(WeakProgressBar::upgrade)?;
    Some((bar.message(), bar.position() as f64 / bar.length()?.max(1) as f64))
}

/// Locks a value that stays sound if a thread panics while it holds it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
    last_frame: Option<usize>,
}

impl Monitor {
    fn record(&self) -> MutexGuard<'_, Record> {
        lock(&self.0)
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
        self.record().network_runs += 1;
        self.check()
    }

    /// Fails if the job has been cancelled or interrupted.
    pub(crate) fn check(&self) -> Result<()> {
        if self.record().is_cancelled { Err(Error::Interrupted) } else { check_interrupt() }
    }

    /// Notes that the input is done up to this frame.
    pub(crate) fn reach(&self, frame: usize) {
        self.record().last_frame = Some(frame);
    }

    pub(crate) fn reached(&self) -> Option<usize> {
        self.record().last_frame
    }

    pub(crate) fn network_runs(&self) -> usize {
        self.record().network_runs
    }

    /// Stops this job at its next network run or stage.
    pub(crate) fn cancel(&self) {
        self.record().is_cancelled = true;
    }

    pub(crate) fn seconds(&self) -> BTreeMap<&'static str, f64> {
        self.record().seconds.clone()
    }
}
