//! lap4d beside its peers, on the same input in the same run.
//!
//! Stages are timed as users get them, in fresh processes. Only the tracker and the kernels'
//! profile run in this one.

mod agreement;
mod in_process;
mod process;
mod results;
mod stages;

use std::path::PathBuf;
use std::sync::Arc;

use self::results::{Row, Speeds};
use self::stages::Workbench;
use crate::compute::{BackendChoice, Device};
use crate::geometry::Size;
use crate::monitor::Monitor;
use crate::phantom::PhantomOptions;
use crate::{Error, Result};

/// What to measure.
pub(crate) struct Plan {
    pub baseline: Option<PathBuf>,
    pub python: PathBuf,
    /// Empty for all that work.
    pub backends: Vec<BackendChoice>,
    pub runs: u32,
    pub quick: bool,
    pub real_clip: Option<RealClip>,
}

/// The input of the whole job, and the script that runs SAM 2 alone on it.
pub(crate) struct RealClip {
    pub video: PathBuf,
    pub prompts: PathBuf,
    pub peer: Option<PathBuf>,
    pub python: PathBuf,
}

pub(crate) fn measure(plan: &Plan) -> Result<Speeds> {
    let real = plan.real_clip.iter();
    let real_files =
        real.flat_map(|real| [&real.video, &real.prompts].into_iter().chain(&real.peer));
    for file in plan.baseline.iter().chain(real_files) {
        file.metadata().map_err(|error| Error::reading(file, error))?;
    }
    let phantom = match plan.quick {
        true => PhantomOptions { size: Size::new(160, 140), frames: 16, ..Default::default() },
        false => PhantomOptions::default(),
    };
    let devices = open(&plan.backends)?;
    let bench = Workbench::new(plan, &phantom)?;

    let peer = bench.baseline()?;
    let mut rows: Vec<Row> = Vec::new();
    for device in &devices {
        log::info!("timing geometry and pair distances on {}", device.name());
        rows.extend(bench.geometry(device, peer.as_ref())?);
    }
    rows.extend(plan.real_clip.as_ref().map(|real| bench.whole_job(real)).transpose()?);

    log::info!("timing the tracker and the kernels");
    let scene = in_process::Scene::new(&phantom);
    let mut backends = Vec::new();
    for device in &devices {
        if !device.is_emulated() {
            rows.push(scene.tracker(device, plan.runs, peer.as_ref())?);
        }
        backends.push(scene.kernels(device, plan.runs)?);
    }
    rows.sort_by_key(|row| row.stage);
    Ok(Speeds { input: scene.describe(), runs: plan.runs, rows, backends })
}

fn open(asked: &[BackendChoice]) -> Result<Vec<Arc<Device>>> {
    let open = |&choice: &BackendChoice| Device::open(choice, &Monitor::default()).map(Arc::new);
    if !asked.is_empty() {
        return asked.iter().map(open).collect();
    }
    let all = [BackendChoice::Cpu, BackendChoice::Wgpu, BackendChoice::Cuda];
    let present = |choice| open(choice).inspect_err(|error| log::info!("left out: {error}")).ok();
    Ok(all.iter().filter_map(present).collect())
}
