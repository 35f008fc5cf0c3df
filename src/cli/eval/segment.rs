//! `lap4d eval segment`.

use std::path::PathBuf;

use crate::Result;
use crate::cli::console;
use crate::cli::input::InputArgs;
use crate::cli::segment::SegmentArgs;
use crate::eval::run::RunOptions;
use crate::eval::segment::{Scoring, evaluate};

const EXAMPLES: &str = "\
Examples:
  lap4d eval segment pictures --truth labels -o run                    (the instrument finder)
  lap4d eval segment pictures --truth labels --segmenter organs -o run
  lap4d eval segment pictures --truth labels --masks mine -o run
  lap4d eval segment clip.mp4 --truth labels --prompts clicks.json -o run";

/// Score a source of masks against labelled ones
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A folder of pictures, or a video
    input: PathBuf,
    /// A PNG for each labelled picture, named like it or numbered like its frame
    #[arg(long, value_name = "DIR")]
    truth: PathBuf,
    /// What the values in --truth mean [default: its classes.json, else CholecSeg8k's]
    #[arg(long, value_name = "C.json")]
    truth_classes: Option<PathBuf>,
    /// The folder's pictures are the frames of one clip, as they are with --prompts
    #[arg(long)]
    clip: bool,
    #[command(flatten)]
    segment: SegmentArgs,
    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    run: RunOptions,
}

pub(crate) fn run(args: Args) -> Result<()> {
    console::stop_gently_on_ctrl_c();
    let job = Scoring {
        input: &args.input,
        truth: &args.truth,
        truth_classes: args.truth_classes.as_deref(),
        is_clip: args.clip,
        source: args.segment.options(),
        read: args.reading.options(),
    };
    evaluate(job, &args.run)?.conclude(console::print)
}
