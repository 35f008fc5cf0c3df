//! `lap4d detect`, and the detector's flags, which `eval errors` shares.

use std::path::PathBuf;

use super::console;
use super::endpoint::{EndpointArgs, Sampling, number_within};
use super::flags::TextArgs;
use super::input::InputArgs;
use crate::Result;
use crate::eval::errors::{Class, Detection, DetectorOptions, Method, THRESHOLD, WEIGHTS};
use crate::eval::run::{RunOptions, count_up_to};

const PUBLISHED: Sampling =
    Sampling { temperature: Some(0.8), top_p: Some(0.8), max_tokens: Some(1024), others: &[] };

/// Look for surgical errors in a video with a multimodal model
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  lap4d detect case.mp4 --stride 5 --dry-run -o run
  lap4d detect case.mp4 --stride 5 --endpoint http://127.0.0.1:8000/v1 --model NAME -o run")]
pub(crate) struct Args {
    /// A video, or a folder of frames
    video: PathBuf,
    /// Seconds from the start of one 10 s clip to the next
    #[arg(long, value_name = "S", default_value_t = 1, value_parser = count_up_to(10))]
    stride: usize,
    /// Only say how many requests it would take
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    detector: DetectorArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Detector")]
pub(crate) struct DetectorArgs {
    /// Who looks at each clip
    #[arg(long, default_value = "cares")]
    method: Method,
    /// Look only for this class, by name or from 1 to 6; may be repeated [default: all six]
    #[arg(long, value_delimiter = ',', value_parser = Class::parse)]
    class: Vec<Class>,
    /// The temporal, spatial and procedural agents' weights
    #[arg(long, num_args = 3, value_names = ["T", "S", "P"], default_values_t = WEIGHTS)]
    #[arg(value_parser = number_within(0.0, 100.0), action = clap::ArgAction::Set)]
    weights: Vec<f64>,
    /// The weighted vote must be above this
    #[arg(long, value_name = "X", default_value_t = THRESHOLD, value_parser = number_within(0.0, 300.0))]
    threshold: f64,
    /// Frames per clip
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = count_up_to(600))]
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
    endpoint: EndpointArgs,
}

impl DetectorArgs {
    /// `run` is `None` if no model will be asked.
    pub(crate) fn options(self, run: Option<&RunOptions>) -> Result<DetectorOptions> {
        let Self {
            method,
            class,
            weights,
            threshold,
            frames,
            image_side,
            scene,
            texts: TextArgs { texts },
            endpoint,
        } = self;
        let model = run.map(|run| endpoint.for_run(run, PUBLISHED)).transpose()?.flatten();
        let (classes, weights) = (class, weights.try_into().unwrap_or(WEIGHTS));
        Ok(DetectorOptions {
            method,
            classes,
            weights,
            threshold,
            frames,
            image_side,
            scene,
            texts,
            model,
        })
    }
}

pub(crate) fn run(args: Args) -> Result<()> {
    let options = args.detector.options((!args.dry_run).then_some(&args.run))?;
    let detection =
        Detection::prepare(&args.video, args.input.options(), args.stride, &options, &args.run)?;
    if args.dry_run {
        return console::print(detection.plan());
    }
    if !args.run.score_only {
        log::info!("{}", detection.plan());
    }
    detection.run()?.conclude(console::print)
}
