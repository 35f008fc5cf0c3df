//! Decodes, perceives, lifts and stores each window.

use std::path::Path;

use super::assembly::{Assembly, Footage};
use super::checkpoint::{self, Checkpoint};
use super::forecast::Forecast;
use super::stages::Stages;
use super::{Finished, Options, Perception, Report, inputs};
use crate::Result;
use crate::compute::Traffic;
use crate::geometry::SourceFrame;
use crate::media::{Coverage, Input};
use crate::monitor::Monitor;
use crate::perceive::{Context, Resources};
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
    reconstruct_with(
        &Resources::default(),
        &Monitor::default(),
        input.as_ref(),
        scene.as_ref(),
        options,
    )
}

/// With a device and networks that an earlier job may have started.
pub(crate) fn reconstruct_with(
    resources: &Resources,
    monitor: &Monitor,
    input: &Path,
    scene: &Path,
    options: &Options,
) -> Result<Report> {
    let context =
        Context { resources: resources.clone(), ..Context::new(monitor, !options.no_cache) };
    let (backend, traffic) =
        context.monitor.time("total", || run(input, scene, options, &context))?;
    Ok(Report::new(backend, traffic, &context.monitor))
}

/// Returns the backend's name, and what went to and from it.
fn run(
    input: &Path,
    scene: &Path,
    options: &Options,
    context: &Context,
) -> Result<(&'static str, Traffic)> {
    let monitor = &context.monitor;
    let input = Input::open(input, &options.reading(), monitor)?;
    let mut draft = Draft::begin(scene, options.force)?;
    draft.inputs =
        inputs::imports(options).map(|it| it.1).chain([input.path()]).map(Into::into).collect();
    let mut inputs = inputs::checksums(input.path(), options)?;
    inputs.extend(context.resources.custom.names());
    let job = checkpoint::job_fingerprint(&input, options, &inputs);
    let resumed = Checkpoint::resume(&draft, &job, input.scaling().working, options.force)?;
    let device = context.device(options.backend)?;
    let earlier = device.traffic();
    let mut perception = Perception::open(&input, options, context)?;
    let mut assembly = Assembly::new(draft, Footage::of(&input), &device, options, monitor);

    let done_until = resumed.as_ref().map(|checkpoint| checkpoint.last_frame);
    if let Some(checkpoint) = resumed {
        log::info!("resuming after frame {}", checkpoint.last_frame.0);
        checkpoint.warnings.into_iter().for_each(|warning| monitor.warn(warning));
        perception.resume(checkpoint.memory);
        assembly.progress = checkpoint.progress;
    }
    let forecast = Forecast::announce(&input, done_until, options);
    for_each_window(&input, done_until, &mut perception, |window| {
        let Finished { clip, perceived, sources, memory, .. } = window;
        assembly.add(&clip, &perceived, sources)?;
        let last_frame = SourceFrame(clip.first_frame.0 + clip.frames() - 1);
        if last_frame.0 + 1 < input.selection().end {
            let (progress, warnings) = (assembly.progress.clone(), monitor.warnings());
            Checkpoint { last_frame, memory, progress, warnings }.save(&assembly.draft, &job)?;
            forecast.update(last_frame);
        }
        monitor.reach(last_frame.0);
        monitor.check()
    })?;
    perception.save_findings(assembly.draft.folder())?;
    assembly.progress.sources.inputs = inputs;
    assembly.progress.sources.read_with = options.read.flags();
    assembly.finish(input.path())?;
    Ok((device.name(), device.traffic().since(earlier)))
}

/// Decodes and perceives later windows while `work` runs on this one.
fn for_each_window(
    input: &Input,
    done_until: Option<SourceFrame>,
    Perception { masks, tracks, depth }: &mut Perception,
    mut work: impl FnMut(Finished) -> Result<()>,
) -> Result<()> {
    let monitor = input.monitor();
    std::thread::scope(|scope| {
        let (stages, mut clips) = (Stages { scope, monitor }, input.clips(Coverage::InBodyShots));
        if let Some(last) = done_until {
            clips = clips.resume_after(last);
        }
        let windows = stages.ahead("decode", Box::new(clips));
        let windows = stages.then("segment", windows, |clip| masks.run(clip));
        let windows =
            stages.then_threaded_if_many_cores("track", windows, |window| tracks.run(window));
        let windows = stages.then_threaded_if_many_cores("depth", windows, |window| {
            Ok(Finished { drawn: Vec::new(), ..depth.run(window)? })
        });
        let result = stages.awaited("store", windows).try_for_each(|window| work(window?));
        result.inspect_err(|_| monitor.cancel())
    })
}
