//! `lap4d eval surgcot`.

use std::path::PathBuf;

use crate::Result;
use crate::cli::console;
use crate::cli::endpoint::{EndpointArgs, JudgeArgs, Sampling};
use crate::cli::flags::TextArgs;
use crate::eval::run::{RunOptions, count_up_to};
use crate::eval::surgcot::{self, Options, Setting};

const PUBLISHED: Sampling =
    Sampling { temperature: Some(0.0), top_p: Some(1.0), max_tokens: Some(4096), others: &[] };

/// SurgCoT: staged questions on surgical video, with and without knowledge and clues
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  lap4d eval surgcot --data items.json --videos videos --setting bl --setting fc \\
      --endpoint http://127.0.0.1:8000/v1 --model NAME -o run")]
pub(crate) struct Args {
    /// Five-tuple items, or the released chat records
    #[arg(long, value_name = "FILE")]
    data: PathBuf,
    /// The folder that the items' video paths start from
    #[arg(long, value_name = "DIR", required_unless_present = "score_only")]
    videos: Option<PathBuf>,
    /// What the model is given; may be repeated [default: all three]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    setting: Vec<Setting>,
    /// Frames per request
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = count_up_to(1024))]
    frames: usize,
    /// Shrink frames to this longest side
    #[arg(long, value_name = "PIXELS", default_value_t = 768, value_parser = count_up_to(16384))]
    image_side: usize,
    /// Add measurements from the video's scene, or from a folder of scenes named like the videos
    #[arg(long, value_name = "DIR")]
    scene: Option<PathBuf>,
    #[command(flatten)]
    texts: TextArgs,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    endpoint: EndpointArgs,
    #[command(flatten)]
    judge: JudgeArgs,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let Args {
        data,
        videos,
        setting,
        frames,
        image_side,
        scene,
        texts: TextArgs { texts },
        run,
        endpoint,
        judge,
    } = args;
    let (model, judge) = (endpoint.for_run(&run, PUBLISHED)?, judge.client(&endpoint)?);
    let (videos, settings) = (videos.unwrap_or_default(), setting);
    let options =
        Options { data, videos, settings, frames, image_side, scene, texts, model, judge, run };
    surgcot::evaluate(&options)?.conclude(console::print)
}
