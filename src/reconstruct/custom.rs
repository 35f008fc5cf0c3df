//! Reconstruction of one clip or many, with another crate's sources.

use std::path::Path;
use std::sync::Arc;

use super::{
    DepthSource, MaskSource, Options, Outcome, PointTracker, Report, batch, reconstruct_with,
};
use crate::Result;
use crate::monitor::Monitor;
use crate::perceive::Resources;

/// Reconstructs clips with one device and one set of networks. A source that you give it takes the
/// place of the one in its options; `examples/own_sources.rs` shows how.
pub struct Pipeline {
    options: Options,
    resources: Resources,
}

impl Pipeline {
    /// Nothing is loaded until the first clip.
    pub fn new(options: Options) -> Self {
        Self { options, resources: Resources::default() }
    }

    /// Takes masks from `source`.
    pub fn with_masks(mut self, source: impl MaskSource + 'static) -> Self {
        self.resources.custom.masks = Some(Arc::new(source));
        self
    }

    /// Takes tracks from `source`.
    pub fn with_tracker(mut self, source: impl PointTracker + 'static) -> Self {
        self.resources.custom.tracker = Some(Arc::new(source));
        self
    }

    /// Takes depth from `source`.
    pub fn with_depth(mut self, source: impl DepthSource + 'static) -> Self {
        self.resources.custom.depth = Some(Arc::new(source));
        self
    }

    /// As [`reconstruct`](super::reconstruct).
    pub fn reconstruct(&self, input: impl AsRef<Path>, scene: impl AsRef<Path>) -> Result<Report> {
        reconstruct_with(
            &self.resources,
            &Monitor::default(),
            input.as_ref(),
            scene.as_ref(),
            &self.options,
        )
    }

    /// Reconstructs each clip in `folder` into `output/NAME`, finding clips as `lap4d batch` does,
    /// and gives the outcomes by name. Only [`Error::Unavailable`](crate::Error::Unavailable) or an
    /// interruption stops the rest.
    pub fn batch(
        &self,
        folder: impl AsRef<Path>,
        output: impl AsRef<Path>,
    ) -> Result<Vec<(String, Outcome)>> {
        let clips = batch::find_clips(folder.as_ref(), output.as_ref(), &self.options)?;
        let summary = batch::run(&self.resources, &clips, output.as_ref(), &self.options)?;
        Ok(summary.clips.into_iter().map(|it| (it.name, it.outcome)).collect())
    }
}

impl std::fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pipeline").field("options", &self.options).finish_non_exhaustive()
    }
}
