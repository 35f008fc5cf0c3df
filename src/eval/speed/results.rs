//! What a benchmark found, as JSON and as tables.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::compute::{Step, Traffic};
use crate::eval::report::{Cell, Table};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    PaperGeometry,
    DefaultGeometry,
    Graph,
    Tracker,
    WholeJob,
}

impl Stage {
    /// Its name, its peer's, and the ratio that it should reach on a CPU.
    fn describe(self) -> (&'static str, &'static str, u32) {
        match self {
            Self::PaperGeometry => ("geometry, paper's preset", "baseline.py geometry", 6),
            Self::DefaultGeometry => ("geometry, default preset", "baseline.py geometry", 3),
            Self::Graph => ("tool graph, whole process", "all_pair_distances", 20),
            Self::Tracker => ("built-in tracker", "lucas_kanade", 2),
            Self::WholeJob => ("whole job", "SAM 2 alone", 3),
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Cost {
    pub seconds: f64,
    /// Of the whole process that the stage ran in.
    pub peak_rss_mb: Option<f64>,
}

impl Cost {
    pub(super) const NONE: Self = Self { seconds: f64::INFINITY, peak_rss_mb: None };

    pub(super) fn keep_faster(&mut self, other: Self) {
        if other.seconds < self.seconds {
            *self = other;
        }
    }
}

/// Figures that show whether the speed was bought with accuracy.
pub(super) type Checks = BTreeMap<&'static str, f64>;

#[derive(Debug, Serialize)]
pub(super) struct Row {
    pub stage: Stage,
    backend: String,
    /// `None` on an emulated GPU, whose speed says nothing.
    ours: Option<Cost>,
    peer: Option<Cost>,
    ratio: Option<f64>,
    pub checks: Checks,
}

impl Row {
    pub(super) fn new(stage: Stage, backend: &str, ours: Option<Cost>, peer: Option<Cost>) -> Self {
        let ratio = ours.zip(peer).map(|(ours, peer)| peer.seconds / ours.seconds);
        Self { stage, backend: backend.to_owned(), ours, peer, ratio, checks: Checks::new() }
    }
}

#[derive(Debug, Serialize)]
pub(super) struct BackendProfile {
    pub backend: &'static str,
    pub device: String,
    pub emulated: bool,
    /// Bytes read plus bytes written by a copy within the device's memory.
    pub bandwidth_gb_s: Option<f64>,
    pub jobs: Vec<TimedRun>,
}

#[derive(Debug, Serialize)]
pub(super) struct TimedRun {
    pub stage: Stage,
    #[serde(flatten)]
    pub traffic: Traffic,
    pub kernels: Vec<Kernel>,
}

#[derive(Debug, Serialize)]
pub(super) struct Kernel {
    name: &'static str,
    /// With the transfers that feed it.
    seconds: f64,
    /// The least that it must read and write.
    bytes: usize,
    bandwidth_percent: f64,
}

impl Kernel {
    pub(super) fn new(&Step { name, seconds, bytes }: &Step, bandwidth: f64) -> Self {
        Self { name, seconds, bytes, bandwidth_percent: 100.0 * bytes as f64 / seconds / bandwidth }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Speeds {
    pub(super) input: String,
    pub(super) runs: u32,
    pub(super) rows: Vec<Row>,
    pub(super) backends: Vec<BackendProfile>,
}

impl Speeds {
    fn times(&self) -> Table {
        let caption = format!("On {}; the fastest of {} runs", self.input, self.runs);
        let columns = ["stage", "backend", "ms", "MB", "peer", "its ms", "its MB", "ratio", "aim"];
        let mut table = Table::new(&caption, columns);
        let cells = |cost: Option<Cost>| {
            let peak = cost.and_then(|cost| cost.peak_rss_mb);
            let peak = peak.map_or(Cell::Number(None), |peak| Cell::Count(peak as usize));
            [cost.map(|cost| 1e3 * cost.seconds).into(), peak]
        };
        for row in &self.rows {
            let ((name, peer, aim), backend) = (row.stage.describe(), row.backend.as_str());
            let aim = if backend == "cpu" { Cell::Count(aim as usize) } else { Cell::Number(None) };
            let ([ms, mb], [its_ms, its_mb]) = (cells(row.ours), cells(row.peer));
            let (name, backend, peer) = (name.into(), backend.into(), peer.into());
            table.push([name, backend, ms, mb, peer, its_ms, its_mb, row.ratio.into(), aim]);
        }
        table
    }

    fn checks(&self) -> Table {
        let mut table = Table::new("Accuracy", ["stage", "backend", "check", "value"]);
        for row in &self.rows {
            for (&check, &value) in &row.checks {
                let (stage, backend) = (row.stage.describe().0, row.backend.as_str());
                table.push([stage.into(), backend.into(), check.into(), value.into()]);
            }
        }
        table
    }
}

impl BackendProfile {
    fn kernels(&self) -> Table {
        let Self { backend, device, .. } = self;
        let bandwidth = self.bandwidth_gb_s.unwrap_or_default();
        let caption = format!("Kernels on {backend} ({device}), which copies {bandwidth:.1} GB/s");
        let mut table = Table::new(&caption, ["stage", "kernel", "ms", "MB", "% of bandwidth"]);
        for job in &self.jobs {
            for kernel in &job.kernels {
                let names = [job.stage.describe().0, kernel.name].map(Cell::from);
                let figures =
                    [1e3 * kernel.seconds, kernel.bytes as f64 / 1e6, kernel.bandwidth_percent];
                table.push(names.into_iter().chain(figures.map(Cell::from)));
            }
        }
        table
    }

    fn traffic(&self) -> Table {
        let note = if self.emulated { ", so it is not timed" } else { "" };
        let caption = format!("Calls to {} ({}{note})", self.backend, self.device);
        let mut table = Table::new(&caption, ["stage", "launches", "uploads", "downloads"]);
        for job in self.jobs.iter().filter(|job| job.traffic.launches > 0) {
            let Traffic { launches, uploads, downloads, .. } = job.traffic;
            let name = job.stage.describe().0;
            table.push([name.into(), launches.into(), uploads.into(), downloads.into()]);
        }
        table
    }
}

impl fmt::Display for Speeds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let profiles =
            self.backends.iter().flat_map(|backend| [backend.kernels(), backend.traffic()]);
        let tables = [self.times(), self.checks()].into_iter().chain(profiles);
        let tables = tables.filter(|table| !table.rows.is_empty());
        let texts: Vec<String> =
            tables.map(|table| table.to_string().trim_end().to_owned()).collect();
        f.write_str(&texts.join("\n\n"))
    }
}
