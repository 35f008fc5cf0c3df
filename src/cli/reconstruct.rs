//! `lap4d reconstruct`.

use std::path::PathBuf;

use super::console;
use super::depth::DepthArgs;
use super::flags::CacheArgs;
use super::input::InputArgs;
use super::segment::SegmentArgs;
use super::track::TrackArgs;
use crate::Result;
use crate::media::atomic::AtomicFile;
use crate::reconstruct::{self, BackendChoice, Options, Preset};
use crate::scene::Scene;

const EXAMPLES: &str = "\
Examples:
  lap4d reconstruct clip.mp4 -o scene
  lap4d reconstruct clip.mp4 --prompts clicks.json --start 12 --end 16 -o scene
  lap4d reconstruct frames --masks masks --geometry depth.npz --tracks tracks.npz -o scene";

/// Turn a clip into a 4D scene
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A video, an image folder or a CholecSeg8k clip folder
    input: PathBuf,
    /// The folder to write
    #[arg(short, long, value_name = "SCENE", required_unless_present = "preview")]
    output: Option<PathBuf>,
    /// Also write the time per stage and the peak memory
    #[arg(long, value_name = "R.json")]
    report: Option<PathBuf>,
    /// Only draw the masks of six frames spread over the clip, and stop
    #[arg(long, value_name = "OUT.png", conflicts_with = "report")]
    preview: Option<PathBuf>,
    #[command(flatten)]
    pipeline: PipelineArgs,
}

/// The flags of every command that reconstructs.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct PipelineArgs {
    /// Replace a scene that is already there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    cache: CacheArgs,
    #[command(flatten, next_help_heading = "Input")]
    read: InputArgs,
    #[command(flatten, next_help_heading = "Masks")]
    segment: SegmentArgs,
    #[command(flatten, next_help_heading = "Tracks")]
    track: TrackArgs,
    #[command(flatten, next_help_heading = "Depth")]
    depth: DepthArgs,
    #[command(flatten, next_help_heading = "Geometry")]
    cloud: CloudArgs,
}

#[derive(Debug, clap::Args)]
struct CloudArgs {
    /// Where the geometry stage and the built-in tracker run
    #[arg(long, value_enum, default_value_t)]
    backend: BackendChoice,
    /// `paper` is the Surg4D paper's method exactly, with its faults
    #[arg(long, value_enum, default_value_t)]
    preset: Preset,
    /// Keep depth on steep edges
    #[arg(long)]
    no_gradient_filter: bool,
    /// Keep tracks that jump in depth
    #[arg(long)]
    no_jump_filter: bool,
    /// Give a hidden point the depth of whatever hides it
    #[arg(long)]
    no_depth_maintenance: bool,
    /// The most points in one window
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1000..=3_000_000))]
    max_points: Option<u32>,
}

impl PipelineArgs {
    pub(crate) fn options(&self) -> Options {
        let mut options = Options {
            read: self.read.options(),
            segment: self.segment.options(),
            track: self.track.options(),
            depth: self.depth.options(),
            backend: self.cloud.backend,
            force: self.force,
            no_cache: self.cache.no_cache,
            ..Options::default()
        };
        let (cloud, flags) = (&mut options.cloud, &self.cloud);
        cloud.preset = flags.preset;
        cloud.gradient_filter = !flags.no_gradient_filter;
        cloud.jump_filter = !flags.no_jump_filter;
        cloud.depth_maintenance = !flags.no_depth_maintenance;
        cloud.max_points = flags.max_points.map_or(cloud.max_points, |most| most as usize);
        options
    }
}

pub(crate) fn run(args: Args) -> Result<()> {
    console::stop_gently_on_ctrl_c();
    let options = args.pipeline.options();
    if let Some(picture) = &args.preview {
        reconstruct::preview_masks(&args.input, picture, &options)?;
        return console::print(picture.display());
    }
    let output = args.output.unwrap_or_default();
    // A report that cannot be written should not be found out after the work.
    let outside_scene = args.report.as_deref().filter(|path| !path.starts_with(&output));
    outside_scene.map(AtomicFile::create).transpose()?;

    let report = reconstruct::reconstruct(&args.input, &output, &options)?;
    if let Some(path) = &args.report {
        crate::media::atomic::write_json(path, &report)?;
    }
    let scene = Scene::open(&output)?;
    let names: Vec<&str> = scene.objects().iter().map(|object| object.name.as_str()).collect();
    console::print(format_args!(
        "{}: {} timesteps in {:.1} s on {}; objects: {}",
        output.display(),
        scene.timesteps(),
        report.seconds.total,
        report.backend,
        if names.is_empty() { "none".into() } else { names.join(", ") },
    ))
}
