//! `lap4d learn`.

use std::path::PathBuf;

use regex::Regex;

use super::console;
use super::flags::CacheArgs;
use super::input::InputArgs;
use crate::Result;
use crate::learn::{Training, learn};
use crate::perceive::Context;

const EXAMPLES: &str = "\
Examples:
  lap4d learn pictures --masks labels -o organs
  lap4d reconstruct clip.mp4 --segmenter organs -o scene";

/// Learn your own classes from labelled pictures, for --segmenter or --finder
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A folder of pictures, which may have a folder per operation; or a video
    images: PathBuf,
    /// A PNG for each labelled picture, named like it or numbered like its frame
    #[arg(long, value_name = "DIR")]
    masks: PathBuf,
    /// What the masks' values mean [default: their classes.json, else CholecSeg8k's]
    #[arg(long, value_name = "C.json")]
    classes: Option<PathBuf>,
    /// The folder for the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// A regular expression that finds the operation in a picture's name [default: its folder, or
    /// what stands before its last number]
    #[arg(long, value_name = "REGEX")]
    operation: Option<Regex>,
    /// The operations to score on [default: the smallest, up to a fifth of the pictures]
    #[arg(long, value_name = "NAME,..", value_delimiter = ',')]
    hold_out: Vec<String>,
    #[command(flatten)]
    cache: CacheArgs,
    #[command(flatten)]
    reading: InputArgs,
}

pub(crate) fn run(args: Args) -> Result<()> {
    console::stop_gently_on_ctrl_c();
    let job = Training {
        pictures: &args.images,
        masks: &args.masks,
        classes: args.classes.as_deref(),
        operation: args.operation.as_ref(),
        hold_out: &args.hold_out,
        output: &args.output,
        read: args.reading.options(),
    };
    console::print(learn(&job, &Context { cache: !args.cache.no_cache, ..Context::default() })?)
}
