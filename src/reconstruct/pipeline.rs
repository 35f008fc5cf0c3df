//! The loop over windows: decode, perceive, lift, store.

use std::path::Path;
use std::sync::mpsc::sync_channel;

use super::assembly::{Assembly, Footage};
use super::checkpoint::{self, Checkpoint};
use super::forecast::Forecast;
use super::{Options, Perception, Report};
use crate::Result;
use crate::compute::Device;
use crate::geometry::SourceFrame;
use crate::media::{Clip, Coverage, Input};
use crate::monitor::{Monitor, check_interrupt};
use crate::scene::Draft;

/// Reconstructs a video, an image folder or a CholecSeg8k clip folder into the folder `scene`.
///
/// The scene appears whole or not at all. If a long job stops, the same call goes on after its
/// last finished window.
pub fn reconstruct(
    input: impl AsRef<Path>,
    scene: impl AsRef<Path>,
    options: &Options,
) -> Result<Report> {
    let monitor = Monitor::default();
    let backend =
        monitor.time("total", || run(input.as_ref(), scene.as_ref(), options, &monitor))?;
    Ok(Report::new(&backend, &monitor))
}

/// Returns the backend's name.
fn run(input: &Path, scene: &Path, options: &Options, monitor: &Monitor) -> Result<String> {
    let input = Input::open(input, &options.reading(), monitor)?;
    let draft = Draft::begin(scene, options.force)?;
    let job = checkpoint::job_fingerprint(&input, options);
    let resumed = Checkpoint::resume(&draft, &job, input.scaling().working, options.force)?;
    let device = Device::open(options.backend, monitor)?;
    let mut perception = Perception::open(&input, options)?;
    let mut assembly = Assembly::new(draft, Footage::of(&input), &device, options, monitor);

    let done_until = resumed.as_ref().map(|checkpoint| checkpoint.last_frame);
    if let Some(checkpoint) = resumed {
        log::info!("resuming after frame {}", checkpoint.last_frame.0);
        checkpoint.warnings.into_iter().for_each(|warning| monitor.warn(warning));
        (perception.memory, assembly.progress) = (Some(checkpoint.memory), checkpoint.progress);
    }
    let forecast = Forecast::announce(&input, done_until, options);

    for_each_clip(&input, done_until, |clip| {
        let perceived = perception.perceive(&clip)?;
        assembly.add(&clip, &perceived, perception.sources())?;
        let last_frame = SourceFrame(clip.first_frame.0 + clip.frames() - 1);
        let is_last = last_frame.0 + 1 == input.selection().end;
        if let Some(memory) = perception.memory.clone().filter(|_| !is_last) {
            let (progress, warnings) = (assembly.progress.clone(), monitor.warnings());
            Checkpoint { last_frame, memory, progress, warnings }.save(&assembly.draft, &job)?;
            forecast.update(last_frame);
        }
        check_interrupt()
    })?;
    perception.save_findings(assembly.draft.folder())?;
    assembly.finish(input.path())?;
    Ok(device.name().to_owned())
}

/// Decodes the next window while `work` runs on this one.
fn for_each_clip(
    input: &Input,
    done_until: Option<SourceFrame>,
    mut work: impl FnMut(Clip) -> Result<()>,
) -> Result<()> {
    std::thread::scope(|scope| {
        let (sender, receiver) = sync_channel(0);
        scope.spawn(move || {
            let mut clips = input.clips(Coverage::InBodyShots);
            if let Some(last) = done_until {
                clips = clips.resume_after(last);
            }
            for clip in clips {
                if sender.send(clip).is_err() {
                    break;
                }
            }
        });
        receiver.into_iter().try_for_each(|clip| work(clip?))
    })
}
