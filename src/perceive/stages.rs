//! The sources of masks and tracks as traits, and what passes between windows.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::depth::Scale;
use super::networks::Sessions;
use super::segment::Target;
use crate::Result;
use crate::compute::{BackendChoice, Device};
use crate::geometry::{Camera, Grid};
use crate::instrument::Traces;
use crate::media::Clip;
use crate::monitor::Monitor;
use crate::scene::{Label, Masks, Tracks};

/// What every stage of one job shares.
#[derive(Clone, Default)]
pub(crate) struct Context {
    pub monitor: Monitor,
    /// Whether network stages may read and write their cached outputs.
    pub cache: bool,
    pub resources: Resources,
}

/// What takes long to start, and so is kept from clip to clip. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Resources {
    pub sessions: Sessions,
    pub custom: super::custom::Custom,

    device: Arc<Mutex<Option<Arc<Device>>>>,
}

impl Context {
    pub(crate) fn new(monitor: &Monitor, cache: bool) -> Self {
        Self { monitor: monitor.clone(), cache, resources: Resources::default() }
    }

    /// The first call opens it. Jobs that share resources all make the same choice.
    pub(crate) fn device(&self, choice: BackendChoice) -> Result<Arc<Device>> {
        let mut kept = self.resources.device.lock().unwrap_or_else(PoisonError::into_inner);
        let open = || Device::open(choice, &self.monitor).map(Arc::new);
        let device = kept.clone().map_or_else(open, Ok)?;
        device.warn_to(&self.monitor);
        Ok(kept.insert(device).clone())
    }
}

/// What one window leaves for the depth of the next, so that an interrupted job can resume.
///
/// The maps and the camera are those of the window's last frame. They describe the next window's
/// first frame if that [`Clip::continues`].
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Handover {
    pub labels: Grid<u8>,
    pub legend: Vec<Label>,
    /// As the source gave it, before instruments were placed.
    pub depth: Grid<f32>,
    pub camera: Camera,
    pub notes: CarriedState,
}

/// What the stages must remember besides maps.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct CarriedState {
    pub scale: Option<Scale>,
    pub instruments: Traces,
}

/// A point to follow: a pixel of one of the window's frames.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Query {
    /// The index among the window's frames.
    pub frame: usize,
    /// In that frame's own pixels.
    pub pixel: [f32; 2],
}

/// A source of masks. Windows arrive in order.
pub(crate) trait Segmenter: Send {
    /// The source, for the scene's provenance. It names no path.
    fn describe(&self) -> String;

    fn segment(&mut self, clip: &Clip, previous: Option<&Segmented>) -> Result<Masks>;

    /// Saves what the user may want to correct, such as prompts that it found itself, in `folder`.
    fn save_findings(&self, _folder: &Path) -> Result<()> {
        Ok(())
    }

    /// The objects that it has found by itself so far.
    fn found(&self) -> Vec<Target> {
        Vec::new()
    }
}

/// What one window leaves for the masks of the next.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Segmented {
    /// Those of its last frame.
    pub labels: Grid<u8>,
    pub legend: Vec<Label>,
    /// The objects that the segmenter has found by itself.
    pub found: Vec<Target>,
}

/// A segmenter on its way through a video.
pub(crate) struct Masking {
    pub source: Box<dyn Segmenter>,
    pub last: Option<Segmented>,
}

impl Masking {
    pub(crate) fn next(&mut self, clip: &Clip) -> Result<Masks> {
        let masks = self.source.segment(clip, self.last.as_ref())?;
        let (labels, legend) = (masks.frames[clip.frames() - 1].clone(), masks.legend.clone());
        self.last = Some(Segmented { labels, legend, found: self.source.found() });
        Ok(masks)
    }
}

/// A source of tracks. Each window gets fresh ones.
pub(crate) trait Tracker: Send {
    /// The source, for the scene's provenance. It names no path.
    fn describe(&self) -> String;

    /// Follows each query forward and backward. Imported tracks bring their own points instead.
    fn track(&mut self, clip: &Clip, masks: Option<&Masks>, queries: &[Query]) -> Result<Tracks>;
}
