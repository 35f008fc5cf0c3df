//! `lap4d depth`.

use std::path::PathBuf;

use super::console;
use super::flags::CacheArgs;
use super::input::InputArgs;
use super::segment::SegmentArgs;
use super::track::TrackArgs;
use crate::Result;
use crate::geometry::Units;
use crate::media::{Coverage, Input};
use crate::monitor::Monitor;
use crate::perceive::depth::{DepthChoice, DepthOptions};
use crate::perceive::imported::GeometryWriter;
use crate::reconstruct::{Finished, Options, Perception};

const EXAMPLES: &str = "\
Examples:
  lap4d depth picture.png --depth builtin -o depth.npz
  lap4d depth clip.mp4 --prompts clicks.json --shaft-diameter 5 -o depth.npz";

/// The flags that choose a source of depth and cameras.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct DepthArgs {
    /// `auto` is Depth Anything 3, or `builtin` if that cannot be had; MODEL is a name from
    /// `lap4d models list`, an ONNX file or a manifest
    #[arg(long, value_name = "auto|builtin|MODEL", default_value = "auto")]
    depth: String,
    /// Import depth instead: `depth [T,H,W]`, and optionally `intrinsics` and `extrinsics`
    #[arg(long, value_name = "G.npz", conflicts_with = "depth")]
    geometry: Option<PathBuf>,
    /// The horizontal field of view across the scope's picture, where depth comes without
    /// intrinsics [default: 70]
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true)]
    fov: Option<f32>,
    /// The diameter of the instruments' shafts (5 is usual); lengths become estimated millimetres
    #[arg(long, value_name = "MM", allow_negative_numbers = true)]
    shaft_diameter: Option<f32>,
    /// The millimetres in one unit of depth (1000 for a file in metres); a relative model's unit
    /// is the first frame's median depth
    #[arg(
        long,
        value_name = "MM",
        allow_negative_numbers = true,
        conflicts_with = "shaft_diameter"
    )]
    mm_per_unit: Option<f32>,
    /// The depth's usual error as a share of depth, which weighs it against other evidence [default: what the source states, or 0.15]
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true)]
    depth_error: Option<f32>,
}

/// The source that `--depth` names.
pub(super) fn named(name: &str) -> DepthChoice {
    match name.to_lowercase().as_str() {
        "auto" => DepthChoice::Auto,
        "builtin" => DepthChoice::Builtin,
        _ => DepthChoice::Model(name.into()),
    }
}

impl DepthArgs {
    pub(crate) fn options(&self) -> DepthOptions {
        let source = self.geometry.clone().map_or_else(|| named(&self.depth), DepthChoice::File);
        DepthOptions {
            source,
            field_of_view: self.fov,
            shaft_diameter_mm: self.shaft_diameter,
            mm_per_unit: self.mm_per_unit,
            error: self.depth_error,
        }
    }
}

/// The flags of the depth stage and of the stages before it.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct StageArgs {
    #[command(flatten)]
    cache: CacheArgs,
    #[command(flatten, next_help_heading = "Depth")]
    depth: DepthArgs,
    #[command(flatten, next_help_heading = "Masks (none are made unless one of these is given)")]
    segment: SegmentArgs,
    #[command(flatten, next_help_heading = "Tracks")]
    track: TrackArgs,
    #[command(flatten, next_help_heading = "Input")]
    read: InputArgs,
}

impl StageArgs {
    pub(super) fn options(&self) -> Options {
        Options {
            read: self.read.options(),
            segment: self.segment.options(),
            track: self.track.options(),
            depth: self.depth.options(),
            no_cache: self.cache.no_cache,
            ..Options::default()
        }
    }
}

/// Write depth and cameras for a clip or an image
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A video, an image, a folder of images or a CholecSeg8k clip folder
    input: PathBuf,
    /// The file to write, which `reconstruct --geometry` reads
    #[arg(short, long, value_name = "G.npz")]
    output: PathBuf,
    #[command(flatten)]
    stages: StageArgs,
}

pub(crate) fn run(args: Args) -> Result<()> {
    console::stop_gently_on_ctrl_c();
    if !args.output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npz")) {
        return Err(crate::Error::bad_file(
            &args.output,
            "not an .npz file",
            "End its name in .npz",
        ));
    }
    let (options, monitor) = (args.stages.options(), Monitor::default());
    let input = Input::open(&args.input, &options.read, &monitor)?;
    let mut writer = GeometryWriter::create(&args.output, input.scaling())?;
    let mut perception = Perception::for_depth(&input, &options)?;
    let mut units = Units::Relative;
    for clip in input.clips(Coverage::EveryFrame) {
        let Finished { clip, perceived, drawn, .. } = perception.perceive(clip?)?;
        units = perceived.geometry.units;
        writer.append(
            &clip,
            &perceived.geometry,
            if perception.has_masks() { &drawn } else { &[] },
        )?;
    }
    writer.finish()?;
    log::debug!("seconds: {:.2?}", monitor.seconds());
    let frames = input.selection().len();
    console::print(format_args!(
        "{}: {frames} frame{}; units: {units}; source: {}",
        args.output.display(),
        if frames == 1 { "" } else { "s" },
        perception.describe_depth(),
    ))
}
