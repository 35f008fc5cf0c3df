//! `lap4d segment`, and the flags that choose a source of masks.

use std::path::PathBuf;

use super::console;
use super::endpoint::EndpointArgs;
use super::input::InputArgs;
use crate::media::{Coverage, Input};
use crate::monitor::{Monitor, check_interrupt};
use crate::perceive::imported::MaskWriter;
use crate::perceive::segment::{self, SegmentOptions};
use crate::perceive::{Context, Handover};
use crate::scene::{Kind, Label};
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  lap4d segment clip.mp4 --prompts clicks.json -o masks
  lap4d segment clip.mp4 -o masks      (finds the objects; correct masks/prompts.json and run again)";

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Masks")]
pub(crate) struct SegmentArgs {
    /// Named clicks or boxes for SAM 2 to follow [default: the objects are found without any]
    #[arg(long, value_name = "P.json", conflicts_with_all = ["masks", "segmenter"])]
    prompts: Option<PathBuf>,
    /// Your own masks: a folder with one PNG per frame
    #[arg(long, value_name = "DIR", conflicts_with = "segmenter")]
    masks: Option<PathBuf>,
    /// What the masks' values mean [default: their classes.json, else CholecSeg8k's]
    #[arg(long, value_name = "C.json")]
    classes: Option<PathBuf>,
    /// A class segmenter (its name, manifest or ONNX file), or `auto` to find objects without one
    #[arg(long, value_name = "auto|MODEL")]
    segmenter: Option<String>,
    /// Another export of SAM 2 to follow objects with (its name or manifest) [default: sam2.1-tiny]
    #[arg(long, value_name = "MODEL", conflicts_with = "masks")]
    sam: Option<String>,
}

impl SegmentArgs {
    pub(crate) fn options(&self) -> SegmentOptions {
        let Self { prompts, masks, classes, segmenter, sam } = self.clone();
        SegmentOptions { prompts, masks, classes, segmenter, sam }
    }
}

/// Write object masks for a clip
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A video, a folder of images or a CholecSeg8k clip folder
    input: PathBuf,
    /// The folder for the masks, which `reconstruct --masks` reads
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Neither read nor write cached results
    #[arg(long)]
    no_cache: bool,
    /// Send the numbered picture of the objects found to --endpoint, and save its names for them
    #[arg(long, conflicts_with_all = ["prompts", "masks"])]
    propose_names: bool,
    #[command(flatten)]
    segment: SegmentArgs,
    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    endpoint: EndpointArgs,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let mut options = args.segment.options();
    if args.propose_names {
        options.segmenter.get_or_insert("auto".into());
    }
    let refuse = |cause, remedy| Error::bad_input("--propose-names", cause, remedy);
    let client = match args.propose_names {
        true if options.segmenter.as_ref().is_some_and(|name| name != "auto") => {
            return Err(refuse("a class segmenter names its own classes", "Leave out one of them"));
        }
        true => Some(
            args.endpoint
                .client()?
                .ok_or_else(|| refuse("no server is named", "Add --endpoint URL --model NAME"))?,
        ),
        false => None,
    };
    console::stop_gently_on_ctrl_c();
    let context = Context { monitor: Monitor::default(), cache: !args.no_cache };
    let input = Input::open(&args.input, &args.reading.options(), &context.monitor)?;
    let mut segmenter = segment::open(&options, &input, &context)?;
    let mut writer = MaskWriter::create(&args.output, input.scaling())?;

    let mut previous: Option<Handover> = None;
    let mut frames_with = [0; 256];
    for clip in input.clips(Coverage::EveryFrame) {
        let clip = clip?;
        let masks = segmenter.segment(&clip, previous.as_ref())?;
        writer.append(&clip, &masks)?;
        for labels in masks.frames.iter().skip(usize::from(clip.continues)) {
            let mut seen = [false; 256];
            labels.values().iter().for_each(|&label| seen[usize::from(label)] = true);
            frames_with.iter_mut().zip(seen).for_each(|(count, seen)| *count += usize::from(seen));
        }
        previous = segment::handover(masks, segmenter.found());
        check_interrupt()?;
    }
    writer.finish()?;
    segmenter.save_findings(&args.output)?;
    log::debug!("seconds: {:?}", context.monitor.seconds());

    let legend = previous.map(|last| last.legend).unwrap_or_default();
    let total = input.selection().len();
    console::print(format!("{}: masks of {total} frames", args.output.display()))?;
    for (label, &count) in legend.iter().zip(&frames_with[1..]) {
        if label.name.is_some() || count > 0 {
            console::print(row(label, count))?;
        }
    }
    if let Some(client) = client {
        let path = segment::propose_names(&args.output, &client)?;
        console::print(format!("{}: the model's names, for you to check", path.display()))?;
    }
    Ok(())
}

fn row(label: &Label, frames: usize) -> String {
    let name = label.name.as_ref().unwrap_or(&label.class);
    let kind = if label.kind == Kind::Instrument { "instrument" } else { "tissue" };
    format!("{:>5}  {name:24} {kind:10}  in {frames} frames", label.value)
}
