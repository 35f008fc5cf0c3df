//! Every setting of a reconstruction.

use serde::Serialize;

use super::{
    BackendChoice, CloudOptions, DepthOptions, Preset, ReadOptions, SegmentOptions, TrackOptions,
};

/// The settings of [`reconstruct`](super::reconstruct). Start from the default and change fields.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Options {
    /// Which part of the input to read, and how.
    pub read: ReadOptions,
    /// Where masks come from.
    pub segment: SegmentOptions,
    /// Where tracks come from.
    pub track: TrackOptions,
    /// Where depth and cameras come from.
    pub depth: DepthOptions,
    /// The preset and the filters of the geometry stage.
    pub cloud: CloudOptions,
    /// Where the geometry stage and the built-in tracker run.
    pub backend: BackendChoice,
    /// Replace a scene that is already at the output, and unfinished work with other settings.
    #[serde(skip)]
    pub force: bool,
    /// Neither read nor write the networks' cached outputs.
    #[serde(skip)]
    pub no_cache: bool,
}

impl Options {
    pub(crate) fn is_paper(&self) -> bool {
        self.cloud.preset == Preset::Paper
    }

    /// On imported depth the paper's method is reproduced exactly, so nothing is shrunk first.
    pub(super) fn reading(&self) -> ReadOptions {
        let mut read = self.read.clone();
        if self.is_paper() && self.depth.is_imported() {
            read.working_pixels = usize::MAX;
        }
        read
    }
}
