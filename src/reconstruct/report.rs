//! What a reconstruction cost.

use serde::Serialize;

use crate::compute::Traffic;
use crate::monitor::Monitor;

/// The time and memory that a reconstruction took; `--report` writes it as JSON.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Where the geometry stage ran: `cpu`, `wgpu` or `cuda`.
    pub backend: String,
    /// The process's largest resident memory so far, where the system tells.
    pub peak_rss_mb: Option<f64>,
    /// Wall time per stage.
    pub seconds: Seconds,
    /// How long each stage waited for the one before it or after it.
    pub waiting: Waiting,
    /// How often the job turned to a network or a GPU.
    pub counts: Counts,
}

/// Wall time in seconds. The stage that waits least sets the pace.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Waiting {
    /// Reading frames.
    pub decode: f64,
    /// Masks.
    pub segment: f64,
    /// Tracks.
    pub track: f64,
    /// Depth and cameras.
    pub depth: f64,
    /// Geometry and writing the scene, which are one stage.
    pub store: f64,
}

/// All but the first are 0 on the CPU, and leave out what ONNX Runtime does by itself.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Runs of a network's graph.
    pub network_runs: usize,
    /// Launches of lap4d's kernels.
    pub launches: usize,
    /// Buffers written to the GPU.
    pub uploads: usize,
    /// Buffers read from it.
    pub downloads: usize,
    /// Bytes in those buffers.
    pub bytes_moved: usize,
}

/// Wall time per stage. Stages overlap, so they need not add up to `total`.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Seconds {
    /// Opening the input and reading its frames.
    pub decode: f64,
    /// Estimating or importing depth and cameras.
    pub depth: f64,
    /// Tracking points or importing tracks.
    pub track: f64,
    /// Segmenting or importing masks.
    pub segment: f64,
    /// Filtering, lifting, densifying and merging, with transfers to and from the device.
    pub geometry: f64,
    /// The part of the stages above that passed inside ONNX Runtime.
    pub inference: f64,
    /// Writing the scene.
    pub store: f64,
    /// The whole job.
    pub total: f64,
}

impl Report {
    pub(super) fn new(backend: &str, traffic: Traffic, monitor: &Monitor) -> Self {
        let seconds = monitor.seconds();
        let of = |stage| seconds.get(stage).copied().unwrap_or(0.0);
        let seconds = Seconds {
            decode: of("decode"),
            depth: of("depth"),
            track: of("track"),
            segment: of("segment"),
            geometry: of("geometry"),
            inference: of("inference"),
            store: of("store"),
            total: of("total"),
        };
        let waited = monitor.waited();
        let [decode, segment, track, depth, store] =
            ["decode", "segment", "track", "depth", "store"]
                .map(|stage| waited.get(stage).copied().unwrap_or(0.0));
        let waiting = Waiting { decode, segment, track, depth, store };
        let Traffic { launches, uploads, downloads, bytes: bytes_moved } = traffic;
        let counts = Counts {
            network_runs: monitor.network_runs(),
            launches,
            uploads,
            downloads,
            bytes_moved,
        };
        Self { backend: backend.to_owned(), peak_rss_mb: peak_rss_mb(), seconds, waiting, counts }
    }
}

/// Not `getrusage`, which on Linux also counts the process that started this one.
fn peak_rss_mb() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kibibytes: f64 = line.trim().strip_suffix("kB")?.trim().parse().ok()?;
    Some((kibibytes / 1024.0).round())
}
