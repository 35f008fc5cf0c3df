//! What is timed inside this process: the tracker, and each kernel.

use std::sync::Arc;
use std::time::Instant;

use super::results::{BackendProfile, Cost, Kernel, Row, Stage, TimedRun};
use super::stages::Baseline;
use crate::Result;
use crate::compute::{Device, Step};
use crate::media::Clip;
use crate::monitor::{Monitor, check_interrupt};
use crate::perceive::{Query, Tracker, track};
use crate::phantom::{Phantom, PhantomOptions};
use crate::reconstruct::{CloudOptions, Perceived, Preset, cloud};
use crate::scene::{Cloud, Tracks};

/// Far larger than any cache, and small enough for every GPU's buffers.
const COPIED_BYTES: usize = 128 << 20;

/// The same noisy phantom that the processes read from files.
pub(super) struct Scene {
    phantom: Phantom,
    clip: Clip,
    perceived: Perceived,
}

impl Scene {
    pub(super) fn new(options: &PhantomOptions) -> Self {
        let phantom = Phantom::new(options);
        let clip = phantom.clip();
        Self { perceived: Perceived::of_phantom(&clip, phantom.perceived(true)), phantom, clip }
    }

    pub(super) fn describe(&self) -> String {
        let (frames, size, tracks) =
            (self.clip.frames(), self.clip.size(), self.perceived.tracks.points);
        format!("the noisy phantom: {frames} frames of {size}, {tracks} tracks")
    }

    /// Follows the points that `baseline.py` gives to Lucas-Kanade.
    pub(super) fn tracker(
        &self,
        device: &Arc<Device>,
        runs: u32,
        peer: Option<&Baseline>,
    ) -> Result<Row> {
        let frame = self.clip.frames() / 2;
        let queries: Vec<Query> = self
            .perceived
            .tracks
            .positions_at(frame)
            .iter()
            .map(|&pixel| Query { frame, pixel })
            .collect();
        let (mut best, mut tracks) = (Cost::NONE, Tracks::default());
        for _ in 0..runs {
            let start = Instant::now();
            tracks = track::Builtin::new(device.clone()).track(&self.clip, None, &queries)?;
            best.keep_faster(Cost { seconds: start.elapsed().as_secs_f64(), peak_rss_mb: None });
        }
        let peer = peer.map(|peer| peer.lucas_kanade);
        let mut row = Row::new(Stage::Tracker, device.name(), Some(best), peer);
        row.checks
            .insert("median_error_px", track::median_error_px(&self.phantom, &queries, &tracks));
        Ok(row)
    }

    /// An emulated GPU gives only its launch and transfer counts.
    pub(super) fn kernels(&self, device: &Device, runs: u32) -> Result<BackendProfile> {
        let timed = !device.is_emulated();
        let bandwidth = timed.then(|| device.bandwidth(COPIED_BYTES)).transpose()?;
        let profile = |stage: Stage, work: &mut dyn FnMut() -> Result<()>| -> Result<TimedRun> {
            let before = device.traffic();
            let (result, mut best) = device.profiled(&mut *work);
            result?;
            let traffic = device.traffic().since(before);
            for _ in 1..if timed { runs } else { 0 } {
                check_interrupt()?;
                let (result, steps) = device.profiled(&mut *work);
                result?;
                for step in steps {
                    let same = best.iter_mut().filter(|best| best.name == step.name);
                    same.for_each(|best| best.seconds = best.seconds.min(step.seconds));
                }
            }
            let kernel = |step: &Step| Some(Kernel::new(step, bandwidth?));
            Ok(TimedRun { stage, traffic, kernels: best.iter().filter_map(kernel).collect() })
        };
        let build = |preset| {
            let options = CloudOptions { preset, ..Default::default() };
            cloud::build(device, &self.clip, &self.perceived, &options, &Monitor::default())
        };
        let mut papers = (Cloud::default(), Vec::new());
        let jobs = vec![
            profile(Stage::PaperGeometry, &mut || {
                build(Preset::Paper).map(|built| papers = built)
            })?,
            profile(Stage::DefaultGeometry, &mut || build(Preset::Default).map(drop))?,
            profile(Stage::Graph, &mut || all_pairs(device, &papers.0, papers.1.len()))?,
        ];
        Ok(BackendProfile {
            backend: device.name(),
            device: device.describe(),
            emulated: !timed,
            bandwidth_gb_s: bandwidth.map(|bytes| bytes / 1e9),
            jobs,
        })
    }
}

fn all_pairs(device: &Device, cloud: &Cloud, instances: usize) -> Result<()> {
    for positions in cloud.positions.chunks(cloud.instance.len().max(1)) {
        let mut sets = vec![Vec::new(); instances];
        for (&position, &instance) in positions.iter().zip(&cloud.instance) {
            if let Ok(instance) = usize::try_from(instance) {
                sets[instance].push(position);
            }
        }
        device.closest_pairs(&sets.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
    }
    Ok(())
}
