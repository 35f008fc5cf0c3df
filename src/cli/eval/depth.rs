//! `lap4d eval depth`.

use std::path::PathBuf;

use crate::Result;
use crate::cli::console;
use crate::cli::depth::StageArgs;
use crate::eval::depth::{self, Alignment};
use crate::eval::run::RunOptions;

const EXAMPLES: &str = "\
Examples:
  lap4d eval depth pairs --depth builtin -o run
  lap4d eval depth picture.png --truth picture_depth.png --geometry mine.npz -o run
  lap4d eval depth phantom/frames --truth phantom/geometry.npz --masks phantom/masks -o run";

/// Score a source of depth against ground truth
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A video, an image or a folder of frames; without --truth, an image NAME.png with
    /// NAME_depth.png beside it, or a folder of such pairs
    input: PathBuf,
    /// The true depth, 0 where unknown: a 16-bit PNG, a folder with one per frame, or an .npz
    /// with `depth [T,H,W]`
    #[arg(long, value_name = "PATH")]
    truth: Option<PathBuf>,
    /// How the prediction is brought to the truth's scale
    #[arg(long, value_enum, default_value_t)]
    align: Alignment,
    #[command(flatten)]
    stages: StageArgs,
    #[command(flatten)]
    run: RunOptions,
}

pub(crate) fn run(args: Args) -> Result<()> {
    console::stop_gently_on_ctrl_c();
    let samples = depth::samples(&args.input, args.truth.as_deref())?;
    depth::evaluate(&samples, &args.stages.options(), args.align, &args.run)?
        .conclude(console::print)
}
