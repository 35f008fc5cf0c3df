//! Scenes of the phantom, whose frames, masks and depth are already in memory.

use std::path::Path;

use super::assembly::{Assembly, Footage};
use super::{Options, Perceived};
use crate::Result;
use crate::compute::Device;
use crate::instrument::{self, Video};
use crate::media::Clip;
use crate::monitor::Monitor;
use crate::perceive::{Tracker, track};
use crate::phantom::Phantom;
use crate::scene::{Draft, Geometry, Masks, Scene, Sources, Tracks};

const PHANTOM: &str = "phantom";

impl Perceived {
    /// Adds the instruments to the phantom's masks, tracks and depth.
    pub(crate) fn of_phantom(
        clip: &Clip,
        (masks, tracks, geometry): (Masks, Tracks, Geometry),
    ) -> Self {
        let fps = Phantom::FPS as f32;
        let video = Video { masks: &masks, images: &clip.images, field: &clip.field, fps };
        let instruments = instrument::fit(video, &tracks, &geometry);
        Self { masks, tracks, geometry, instruments }
    }
}

/// A scene from the phantom's own masks, tracks and depth.
pub(crate) fn from_perceived(
    scene: &Path,
    clip: &Clip,
    masks: Masks,
    tracks: Tracks,
    geometry: Geometry,
    options: &Options,
) -> Result<Scene> {
    let draft = Draft::begin(scene, options.force)?;
    assemble(draft, clip, (masks, tracks, geometry), PHANTOM.into(), options)
}

/// The whole pipeline but its networks: the phantom's masks and noisy depth stand in for those.
pub(crate) fn demo_scene(scene: &Path, phantom: &Phantom, options: &Options) -> Result<Scene> {
    let draft = Draft::begin(scene, options.force)?;
    let clip = phantom.clip();
    let (masks, _, geometry) = phantom.perceived(true);
    let mut tracker =
        track::Builtin::new(Device::open(options.backend, &Monitor::default())?.into());
    let queries = track::seed(&clip, Some(&masks), &options.track, options.is_paper());
    let tracks = tracker.track(&clip, Some(&masks), &queries)?;
    assemble(draft, &clip, (masks, tracks, geometry), tracker.describe(), options)
}

fn assemble(
    draft: Draft,
    clip: &Clip,
    given: (Masks, Tracks, Geometry),
    track: String,
    options: &Options,
) -> Result<Scene> {
    draft.clear()?;
    let monitor = Monitor::default();
    let device = Device::open(options.backend, &monitor)?;
    let footage = Footage::of_clip(clip, Phantom::FPS);
    let sources =
        Sources { segment: PHANTOM.into(), track, depth: PHANTOM.into(), ..Sources::default() };
    let mut assembly = Assembly::new(draft, footage, &device, options, &monitor);
    assembly.add(clip, &Perceived::of_phantom(clip, given), sources)?;
    assembly.finish(Path::new(PHANTOM))
}
