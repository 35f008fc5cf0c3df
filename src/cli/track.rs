//! `lap4d track`.

use std::path::PathBuf;

use crate::perceive::track::{TrackOptions, TrackSource};

/// The flags that choose a source of tracks.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct TrackArgs {
    /// `auto` and `builtin` need no download; MODEL is `cotracker3`, an ONNX file or a manifest
    #[arg(long, value_name = "auto|builtin|MODEL", default_value = "auto")]
    tracker: String,
    /// Import tracks instead: `tracks [T,N,2]` and `visibility [T,N]`
    #[arg(long, value_name = "T.npz", conflicts_with_all = ["tracker", "points", "multi_frame"])]
    tracks: Option<PathBuf>,
    /// Points spread over the picture in each window; instruments get more on top
    #[arg(long, value_name = "N", default_value_t = TrackOptions::default().points)]
    points: usize,
    /// Share those points among the first, middle and last frames
    #[arg(long)]
    multi_frame: bool,
}

impl TrackArgs {
    pub(crate) fn options(&self) -> TrackOptions {
        let source = match &self.tracks {
            Some(path) => TrackSource::File(path.clone()),
            None => TrackSource::named(&self.tracker),
        };
        TrackOptions { source, points: self.points, multi_frame: self.multi_frame }
    }
}

/// Write point tracks for a clip
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("track", "this command is not built yet", "See `lap4d --help`"))
}
