//! `lap4d segment`, and the flags that choose a source of masks.

use std::path::PathBuf;

use super::console;
use super::endpoint::EndpointArgs;
use super::flags::{CacheArgs, ModelArgs};
use super::input::InputArgs;
use crate::eval::report::Table;
use crate::geometry::Grid;
use crate::media::{Coverage, Input, Still};
use crate::monitor::{Monitor, check_interrupt, progress};
use crate::perceive::Context;
use crate::perceive::imported::{MaskWriter, TIPS_FILE};
use crate::perceive::segment::{self, SegmentOptions, Stills};
use crate::scene::{Kind, Label};
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  lap4d segment clip.mp4 --prompts clicks.json -o masks
  lap4d segment clip.mp4 -o masks      (finds the objects; correct masks/prompts.json and run again)
  lap4d segment pictures --stills -o masks";

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Masks")]
pub(crate) struct SegmentArgs {
    /// Named clicks or boxes for SAM 2 to follow [default: the objects are found without any]
    #[arg(long, value_name = "P.json", conflicts_with_all = ["masks", "segmenter", "finder"])]
    prompts: Option<PathBuf>,
    /// Your own masks: a folder with one PNG per frame
    #[arg(long, value_name = "DIR", conflicts_with_all = ["segmenter", "sam", "finder"])]
    masks: Option<PathBuf>,
    /// What the masks' values mean [default: their classes.json, else CholecSeg8k's]
    #[arg(long, value_name = "C.json")]
    classes: Option<PathBuf>,
    /// A class segmenter (from `lap4d learn`, or an ONNX model), or `auto` to find objects without one
    #[arg(long, value_name = "auto|MODEL")]
    segmenter: Option<String>,
    #[command(flatten)]
    models: ModelArgs,
}

impl SegmentArgs {
    pub(crate) fn options(&self) -> SegmentOptions {
        let Self { prompts, masks, classes, segmenter, models: ModelArgs { sam, finder } } =
            self.clone();
        SegmentOptions { prompts, masks, classes, segmenter, sam, finder }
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
    /// Treat each picture on its own, and write the instruments' tips too
    #[arg(long, conflicts_with_all = ["prompts", "masks", "classes", "propose_names"])]
    stills: bool,
    #[command(flatten)]
    cache: CacheArgs,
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
    let context = Context::new(&Monitor::default(), !args.cache.no_cache);
    if args.stills {
        return stills(&args, &context);
    }
    let input = Input::open(&args.input, &args.reading.options(), &context.monitor)?;
    let mut segmenter = segment::open(&options, &input, &context)?;
    let mut writer = MaskWriter::create(&args.output)?;

    let mut frames_with = [0; 256];
    for clip in input.clips(Coverage::EveryFrame) {
        let clip = clip?;
        let masks = segmenter.next(&clip)?;
        writer.append(&clip, &masks)?;
        for labels in masks.frames.iter().skip(usize::from(clip.continues)) {
            count(labels, &mut frames_with);
        }

        check_interrupt()?;
    }
    writer.finish()?;
    segmenter.source.save_findings(&args.output)?;
    log::debug!("seconds: {:?}", context.monitor.seconds());

    let legend = segmenter.last.map(|last| last.legend).unwrap_or_default();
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

fn stills(args: &Args, context: &Context) -> Result<()> {
    let (read, monitor, folder) = (args.reading.options(), &context.monitor, &args.output);
    let pictures = Still::all(&args.input, 1, &read, monitor)?;
    pictures.iter().try_for_each(|still| still.size().map(drop))?;
    let inside = std::fs::read_dir(&args.input).into_iter().flatten().flatten();
    if inside.map(|it| it.path()).any(|it| it.is_dir() && it.file_name() != folder.file_name()) {
        monitor.warn("the folders inside are left out; run --stills on each");
    }
    let mut stills = Stills::open(&args.segment.options(), context)?;
    let mut writer = MaskWriter::for_stills(folder, &pictures)?;
    let (legend, mut pictures_with) = (stills.legend(), [0; 256]);
    writer.extend_legend(&legend);
    let mut tips = Table::new("", ["image", "object", "x_px", "y_px"]);
    for still in progress("segmenting", pictures.len()).wrap_iter(pictures.iter()) {
        check_interrupt()?;
        let (input, frame) = still.open(&read, monitor)?;
        let shown = stills.segment(&input.still(frame)?)?;
        writer.write(&still.name, &shown.labels)?;
        count(&shown.labels, &mut pictures_with);
        for (label, tip) in shown.tips {
            let Label { name, class, .. } = &legend[usize::from(label) - 1];
            let [x, y] = tip.map(|at| ((f64::from(at) * 10.0).round() / 10.0).into());
            tips.push([
                still.name.as_str().into(),
                name.as_ref().unwrap_or(class).as_str().into(),
                x,
                y,
            ]);
        }
    }
    writer.finish()?;
    tips.write_csv(&folder.join(TIPS_FILE))?;
    console::print(format!("{}: masks and tips of {} pictures", folder.display(), pictures.len()))?;
    let mut shown = legend.iter().zip(&pictures_with[1..]).filter(|(_, count)| **count > 0);
    shown.try_for_each(|(label, &count)| console::print(row(label, count)))
}

/// Adds 1 for each label that the map has.
fn count(labels: &Grid<u8>, counts: &mut [usize; 256]) {
    let mut seen = [false; 256];
    labels.values().iter().for_each(|&label| seen[usize::from(label)] = true);
    counts.iter_mut().zip(seen).for_each(|(count, seen)| *count += usize::from(seen));
}

fn row(label: &Label, frames: usize) -> String {
    let name = label.name.as_ref().unwrap_or(&label.class);
    let kind = if label.kind == Kind::Instrument { "instrument" } else { "tissue" };
    format!("{:>5}  {name:24} {kind:10}  in {frames} frames", label.value)
}
