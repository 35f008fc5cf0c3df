//! The stages that run as processes: geometry, pair distances, the whole job, and their peers.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use super::results::{Cost, Row, Stage};
use super::{Plan, RealClip, agreement, process};
use crate::compute::Device;
use crate::phantom::{Phantom, PhantomOptions};
use crate::{Error, Result};

/// What `baseline.py` writes with `--out`.
const PEERS_POINTS: &str = "baseline.npz";

/// A folder with the noisy phantom's files, which both sides read.
pub(super) struct Workbench<'a> {
    plan: &'a Plan,
    folder: TempDir,
}

/// The fastest of `baseline.py`'s runs, stage by stage.
pub(super) struct Baseline {
    pub geometry: Cost,
    pub all_pair_distances: Cost,
    pub lucas_kanade: Cost,
}

impl<'a> Workbench<'a> {
    pub(super) fn new(plan: &'a Plan, phantom: &PhantomOptions) -> Result<Self> {
        let folder =
            tempfile::tempdir().map_err(|error| Error::writing(&std::env::temp_dir(), error))?;
        Phantom::new(phantom).write(folder.path(), true)?;
        Ok(Self { plan, folder })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(super) fn baseline(&self) -> Result<Option<Baseline>> {
        #[derive(Deserialize)]
        struct Printed {
            seconds: Seconds,
        }
        #[derive(Deserialize)]
        struct Seconds {
            geometry: f64,
            all_pair_distances: f64,
            lucas_kanade: f64,
        }

        let Some(script) = &self.plan.baseline else { return Ok(None) };
        log::info!("timing {}", script.display());
        let [geometry, tracks, masks, frames, out] =
            ["geometry.npz", "tracks.npz", "masks", "frames", PEERS_POINTS]
                .map(|name| self.path(name));
        let arguments: [&Path; 7] =
            [&geometry, &tracks, &masks, "--frames".as_ref(), &frames, "--out".as_ref(), &out];
        let mut best = [Cost::NONE; 3];
        for _ in 0..self.plan.runs {
            let packages = "numpy, scipy and opencv-python-headless";
            let (Printed { seconds }, peak_rss_mb) =
                process::peer(&self.plan.python, script, &arguments, packages)?;
            let stages = [seconds.geometry, seconds.all_pair_distances, seconds.lucas_kanade];
            for (best, seconds) in best.iter_mut().zip(stages) {
                best.keep_faster(Cost { seconds, peak_rss_mb });
            }
        }
        let [geometry, all_pair_distances, lucas_kanade] = best;
        Ok(Some(Baseline { geometry, all_pair_distances, lucas_kanade }))
    }

    /// Both presets, and the pair distances on the paper's scene, which is then compared.
    pub(super) fn geometry(&self, device: &Device, peer: Option<&Baseline>) -> Result<[Row; 3]> {
        let backend = device.name();
        let (mut costs, mut graph) = ([Cost::NONE; 3], String::new());
        for _ in 0..if device.is_emulated() { 1 } else { self.plan.runs } {
            for (cost, preset) in costs.iter_mut().zip(["default", "paper"]) {
                let imports =
                    ["--masks", "masks", "--geometry", "geometry.npz", "--tracks", "tracks.npz"];
                let flags = [&imports[..], &["--preset", preset, "--backend", backend]].concat();
                cost.keep_faster(self.reconstruct("frames".as_ref(), &flags, "geometry")?.0);
            }
            let run = self.lap4d(&["tool", "scene", "graph", "--backend", backend])?;
            costs[2].keep_faster(Cost { seconds: run.seconds, peak_rss_mb: None });
            graph = run.stdout;
        }
        let [default, paper, distances] = costs.map(|cost| (!device.is_emulated()).then_some(cost));
        let geometry = peer.map(|peer| peer.geometry);
        let mut rows = [
            Row::new(Stage::PaperGeometry, backend, paper, geometry),
            Row::new(Stage::DefaultGeometry, backend, default, geometry),
            Row::new(Stage::Graph, backend, distances, peer.map(|peer| peer.all_pair_distances)),
        ];
        if peer.is_some() {
            self.lap4d(&["export", "scene", "-o", &format!("{backend}.npz")])?;
            let (ours, theirs) = (self.path(&format!("{backend}.npz")), self.path(PEERS_POINTS));
            rows[0].checks = agreement::of_points(&ours, &theirs)?;
            rows[2].checks = agreement::of_distances(&graph, &theirs)?;
        }
        Ok(rows)
    }

    pub(super) fn whole_job(&self, real: &RealClip) -> Result<Row> {
        #[derive(Deserialize)]
        struct Printed {
            seconds: f64,
            mean_iou: f64,
        }

        log::info!("timing the whole job on {}", real.video.display());
        let absolute =
            |path: &Path| std::path::absolute(path).map_err(|error| Error::reading(path, error));
        let (video, prompts) = (absolute(&real.video)?, absolute(&real.prompts)?);
        let prompted = ["--prompts", &prompts.to_string_lossy()].map(str::to_owned);
        // These masks are for the peer. Making them first also downloads SAM 2, outside the timing.
        let mut segment = process::lap4d(self.folder.path(), &["segment", "-o", "our-masks"])?;
        process::run(segment.arg(&video).args(&prompted))?;
        let flags = [&prompted[0], &prompted[1], "--depth", "builtin", "--no-cache"];
        let (ours, backend) = self.reconstruct(&video, &flags, "total")?;

        let Some(script) = &real.peer else {
            return Ok(Row::new(Stage::WholeJob, &backend, Some(ours), None));
        };
        log::info!("timing {}, which takes minutes", script.display());
        let arguments: [&Path; 4] = [&video, &prompts, "--ours".as_ref(), &self.path("our-masks")];
        let (Printed { seconds, mean_iou }, peak_rss_mb) =
            process::peer(&real.python, script, &arguments, "torch and transformers")?;
        let peer = Cost { seconds, peak_rss_mb };
        let mut row = Row::new(Stage::WholeJob, &backend, Some(ours), Some(peer));
        row.checks.insert("mean_mask_iou", mean_iou);
        Ok(row)
    }

    fn lap4d(&self, arguments: &[&str]) -> Result<process::Finished> {
        process::run(&mut process::lap4d(self.folder.path(), arguments)?)
    }

    /// Writes `scene`. Returns the cost of one stage by the job's report, and the backend.
    fn reconstruct(&self, input: &Path, flags: &[&str], stage: &str) -> Result<(Cost, String)> {
        let arguments = ["reconstruct", "-o", "scene", "--force", "--report", "report.json"];
        process::run(process::lap4d(self.folder.path(), &arguments)?.arg(input).args(flags))?;
        let path = self.path("report.json");
        let text = std::fs::read(&path).map_err(|error| Error::reading(&path, error))?;
        let report: Value =
            serde_json::from_slice(&text).map_err(|error| Error::reading(&path, error))?;
        let seconds = report["seconds"][stage].as_f64().unwrap_or(f64::NAN);
        let backend = report["backend"].as_str().unwrap_or_default().to_owned();
        Ok((Cost { seconds, peak_rss_mb: report["peak_rss_mb"].as_f64() }, backend))
    }
}
