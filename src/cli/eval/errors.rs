//! `lap4d eval errors`.

use std::path::PathBuf;

use crate::Result;
use crate::cli::console;
use crate::cli::detect::DetectorArgs;
use crate::eval::errors::{self, Options};
use crate::eval::run::RunOptions;

/// CARES: surgical error detection, scored against labelled videos
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  lap4d eval errors --labels test_emb_DINOv2 --videos videos \\
      --endpoint http://127.0.0.1:8000/v1 --model NAME -o run
  lap4d eval errors --labels events.csv --predictions mine.csv -o run")]
pub(crate) struct Args {
    /// RARP's pickles (one, or a folder), or a table with video, class, start and end
    #[arg(long, value_name = "FILE|DIR")]
    labels: PathBuf,
    /// The folder of videos, named as in the labels
    #[arg(long, value_name = "DIR", required_unless_present_any = ["predictions", "score_only"])]
    videos: Option<PathBuf>,
    /// Score this table (video, clip, error, and optionally class), and ask no model
    #[arg(long, value_name = "P.csv", conflicts_with_all = ["scene", "class", "method"])]
    predictions: Option<PathBuf>,
    /// Frame rate of videos that are folders of frames [default: 5 for RARP's samples, else 25]
    #[arg(long)]
    fps: Option<f64>,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    detector: DetectorArgs,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let Args { labels, videos, predictions, fps, run, detector } = args;
    let detector = detector.options(predictions.is_none().then_some(&run))?;
    errors::evaluate(&Options { labels, videos, predictions, fps, detector, run })?
        .conclude(console::print)
}
