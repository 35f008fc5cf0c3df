//! `lap4d eval track`.

use std::path::PathBuf;

use crate::Result;
use crate::cli::console;
use crate::cli::track::StageArgs;
use crate::eval::track;

use crate::eval::run::RunOptions;

const EXAMPLES: &str = "\
Examples:
  lap4d eval track clip.mp4 --truth labels.json -o run
  lap4d eval track clip.mp4 --truth labels.json --tracks mine.npz -o run
  lap4d eval track phantom/frames --truth phantom/tracks.npz -o run";

/// Score a source of tracks against labelled points
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("points", |arg| arg.hide(true).conflicts_with("input")))]
#[command(mut_arg("multi_frame", |arg| arg.hide(true).conflicts_with("input")))]
pub(crate) struct Args {
    /// A video or a folder of frames; without --truth, a video NAME with NAME.json beside it, or a
    /// folder of such pairs
    input: PathBuf,
    /// The labels: JSON with `queries`, `truth` per frame and optionally `kind`, or an .npz with
    /// `tracks [T,N,2]` and `visibility [T,N]`
    #[arg(long, value_name = "FILE", alias = "queries")]
    truth: Option<PathBuf>,
    #[command(flatten)]
    stages: StageArgs,
    #[command(flatten)]
    run: RunOptions,
}

pub(crate) fn run(args: Args) -> Result<()> {
    console::stop_gently_on_ctrl_c();
    let samples = track::samples(&args.input, args.truth.as_deref())?;
    track::evaluate(&samples, &args.stages.options(), &args.run)?.conclude(console::print)
}
