//! The three perception stages as traits, and what passes between windows.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::geometry::{Camera, Grid};
use crate::media::Clip;
use crate::monitor::Monitor;
use crate::scene::{Geometry, Label, Masks, Tracks};

/// What every stage of one job shares.
#[derive(Debug, Clone, Default)]
pub(crate) struct Context {
    pub monitor: Monitor,
    /// Whether network stages may read and write their cached outputs.
    pub cache: bool,
}

/// All that one window leaves for the next, so that an interrupted job can resume from it.
///
/// The maps and the camera are those of the window's last frame. They describe the next window's
/// first frame if that [`Clip::continues`].
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Handover {
    pub labels: Grid<u8>,
    pub legend: Vec<Label>,
    pub depth: Grid<f32>,
    pub camera: Camera,
    /// Whatever else a stage must remember, under the stage's name.
    pub notes: BTreeMap<String, serde_json::Value>,
}

/// A point to follow: a pixel of one of the window's frames.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Query {
    pub frame: usize,
    pub pixel: [f32; 2],
}

/// A source of masks. Windows arrive in order.
pub(crate) trait Segmenter {
    /// The source, for the scene's provenance. It names no path.
    fn describe(&self) -> String;

    fn segment(&mut self, clip: &Clip, previous: Option<&Handover>) -> Result<Masks>;

    /// Saves what the user may want to correct, such as prompts that it found itself, in `folder`.
    fn save_findings(&self, _folder: &Path) -> Result<()> {
        Ok(())
    }

    /// What the next window finds in [`Handover::notes`] under `segment`.
    fn notes(&self) -> serde_json::Value {
        serde_json::Value::Null
    }
}

/// A source of tracks. Each window gets fresh ones.
pub(crate) trait Tracker {
    /// The source, for the scene's provenance. It names no path.
    fn describe(&self) -> String;

    /// Follows each query forward and backward. Imported tracks bring their own points instead.
    fn track(&mut self, clip: &Clip, masks: Option<&Masks>, queries: &[Query]) -> Result<Tracks>;
}

/// A source of depth and cameras. Windows arrive in order.
pub(crate) trait DepthSource {
    /// The source, for the scene's provenance. It names no path.
    fn describe(&self) -> String;

    /// If the clip continues `previous`, the result is in the same world and scale.
    fn depth(
        &mut self,
        clip: &Clip,
        masks: &Masks,
        tracks: &Tracks,
        previous: Option<&Handover>,
    ) -> Result<Geometry>;

    /// What the next window finds in [`Handover::notes`] under `depth`.
    fn notes(&self) -> serde_json::Value {
        serde_json::Value::Null
    }
}
