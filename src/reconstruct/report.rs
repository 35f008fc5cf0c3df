//! What a reconstruction cost.

use serde::Serialize;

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
    pub(super) fn new(backend: &str, monitor: &Monitor) -> Self {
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
        Self { backend: backend.to_owned(), peak_rss_mb: peak_rss_mb(), seconds }
    }
}

/// Not `getrusage`, which on Linux also counts the process that started this one.
fn peak_rss_mb() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kibibytes: f64 = line.trim().strip_suffix("kB")?.trim().parse().ok()?;
    Some((kibibytes / 1024.0).round())
}
