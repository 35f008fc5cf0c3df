//! `lap4d track`, and the flags that choose a source of tracks.

use std::path::PathBuf;

use super::console;
use super::flags::CacheArgs;
use super::input::InputArgs;
use super::segment::SegmentArgs;
use crate::media::Input;
use crate::monitor::Monitor;
use crate::perceive::track::{Queries, Stage, TrackOptions, TrackSource};
use crate::reconstruct::{BackendChoice, Options, Preset};
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  lap4d track clip.mp4 --masks masks -o tracks.npz
  lap4d track clip.mp4 --queries points.json -o tracks.npz";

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

/// The flags of the tracking stage and of the stage before it.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct StageArgs {
    #[command(flatten)]
    cache: CacheArgs,
    /// Where the built-in tracker runs
    #[arg(long, value_enum, default_value_t)]
    backend: BackendChoice,
    #[command(flatten, next_help_heading = "Tracks")]
    track: TrackArgs,
    #[command(flatten, next_help_heading = "Masks")]
    segment: SegmentArgs,
    #[command(flatten, next_help_heading = "Input")]
    read: InputArgs,
}

impl StageArgs {
    pub(super) fn options(&self) -> Options {
        Options {
            read: self.read.options(),
            segment: self.segment.options(),
            track: self.track.options(),
            backend: self.backend,
            no_cache: self.cache.no_cache,
            ..Options::default()
        }
    }
}

/// Write point tracks for a clip
///
/// Masks help the tracker, but none are made unless --prompts or --segmenter asks for them.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A video, a folder of images or a CholecSeg8k clip folder
    input: PathBuf,
    /// The file to write, which `reconstruct --tracks` reads
    #[arg(short, long, value_name = "T.npz")]
    output: PathBuf,
    /// Follow these points, {"queries": [[frame, x, y]]}, instead of choosing some
    #[arg(long, value_name = "Q.json", conflicts_with_all = ["tracks", "points", "multi_frame"])]
    queries: Option<PathBuf>,
    /// How points are chosen: `paper` draws them at random from the middle frame, and no others
    #[arg(
        long,
        value_enum,
        default_value_t,
        hide_possible_values = true,
        value_name = "default|paper"
    )]
    preset: Preset,
    #[command(flatten)]
    stages: StageArgs,
}

pub(crate) fn run(args: Args) -> Result<()> {
    console::stop_gently_on_ctrl_c();
    if !args.output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npz")) {
        return Err(Error::bad_file(&args.output, "not an .npz file", "End its name in .npz"));
    }
    let (options, monitor) = (args.stages.options(), Monitor::default());
    let input = Input::open(&args.input, &options.read, &monitor)?;
    let queries = args.queries.map(|path| Queries::read(&path, &input)).transpose()?;
    let mut stage =
        Stage::open(&input, &options.segment, &options.track, options.backend, !options.no_cache)?;
    let points = match queries {
        Some(queries) => stage.write_followed(&queries, &args.output)?,
        None => stage.write_fresh(args.preset == Preset::Paper, &args.output)?,
    };
    log::debug!("seconds: {:.2?}", monitor.seconds());
    let (frames, source) = (input.selection().len(), stage.describe());
    console::print(format!(
        "{}: frames: {frames}; points: {points}; source: {source}",
        args.output.display()
    ))
}
