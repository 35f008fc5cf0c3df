//! The one job that runs at a time, and how each video's last job ended.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::monitor::{Monitor, activity, lock};
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Task {
    Find,
    Follow,
    Reconstruct,
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Status {
    /// `activity` is the current stage with the share of it that is done.
    Running {
        reached: Option<usize>,
        activity: Option<(String, f64)>,
        is_stopping: bool,
    },
    Done {
        network_runs: usize,
    },
    Cancelled,
    Failed {
        error: String,
    },
}

#[derive(Debug, Clone, Serialize)]
pub(super) struct Job {
    clip: String,
    task: Task,
    stretch: [usize; 2],
    #[serde(flatten)]
    status: Status,
    #[serde(skip)]
    monitor: Monitor,
}

impl Job {
    fn is_running(&self) -> bool {
        matches!(self.status, Status::Running { .. })
    }
}

/// By clip.
#[derive(Default)]
pub(super) struct Jobs(Arc<Mutex<HashMap<String, Job>>>);

impl Jobs {
    pub(super) fn start(
        &self,
        clip: &str,
        task: Task,
        stretch: [usize; 2],
        work: impl FnOnce(&Monitor) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (all, mut jobs) = (self.0.clone(), lock(&self.0));
        if let Some(other) = jobs.values().find(|job| job.is_running()) {
            return Err(Error::bad_input(
                &other.clip,
                "a job is running on it",
                "Wait for that, or cancel it",
            ));
        }
        let status = Status::Running { reached: None, activity: None, is_stopping: false };
        let mut job = Job { clip: clip.into(), task, stretch, status, monitor: Monitor::default() };
        jobs.insert(clip.into(), job.clone());
        std::thread::spawn(move || {
            let crashed = |_| Err(Error::failed(&job.clip, "lap4d crashed on it", "Report this"));
            job.status = match catch_unwind(AssertUnwindSafe(|| work(&job.monitor)))
                .unwrap_or_else(crashed)
            {
                Ok(()) => Status::Done { network_runs: job.monitor.network_runs() },
                Err(Error::Interrupted) => Status::Cancelled,
                Err(error) => {
                    log::error!("{error}");
                    Status::Failed { error: error.to_string() }
                }
            };
            lock(&all).insert(job.clip.clone(), job);
        });
        Ok(())
    }

    pub(super) fn cancel(&self) {
        lock(&self.0).values().filter(|job| job.is_running()).for_each(|job| job.monitor.cancel());
    }

    /// The job that is running, on whichever clip, or else this clip's last.
    pub(super) fn shown(&self, clip: &str) -> Option<Job> {
        let jobs = lock(&self.0);
        let mut job = jobs.values().find(|job| job.is_running()).or(jobs.get(clip))?.clone();
        if job.is_running() {
            let is_stopping = job.monitor.check().is_err();
            job.status = Status::Running {
                reached: job.monitor.reached(),
                activity: activity(),
                is_stopping,
            };
        }
        Some(job)
    }
}
