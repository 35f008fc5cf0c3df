//! `lap4d view`.

use std::path::{Path, PathBuf};

use super::console;
use super::flags::TimeArgs;
use crate::Result;
use crate::geometry::Span;
use crate::scene::Scene;
use crate::view::{self, Shown, ViewOptions, Viewpoint};

/// Show a scene in the Rerun viewer, or save the recording
///
/// With no viewer installed, the recording is saved beside the scene as SCENE.rrd.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  lap4d view scene
  lap4d view scene --from side --timestep 10 -o side.rrd")]
pub(crate) struct Args {
    /// A folder that `lap4d reconstruct` wrote
    scene: PathBuf,
    /// Save the recording here and open no viewer
    #[arg(short, long, value_name = "OUT.rrd")]
    output: Option<PathBuf>,
    /// Where the eye starts
    #[arg(long = "from", value_enum, default_value_t)]
    viewpoint: Viewpoint,
    /// Start with the points coloured by object
    #[arg(long)]
    by_object: bool,
    #[command(flatten)]
    time: TimeArgs,
}

pub(crate) fn run(args: Args) -> Result<()> {
    console::stop_gently_on_ctrl_c();
    let scene = Scene::open(&args.scene)?;
    let range =
        args.time.range().or(args.time.timestep.map(|timestep| Span::new(timestep, timestep)));
    let options = ViewOptions { viewpoint: args.viewpoint, by_object: args.by_object, range };
    if let Some(path) = args.output {
        view::save_recording(&scene, &options, &path)?;
        return console::print(path.display());
    }
    let fallback = recording_beside(&args.scene);
    match view::open_viewer(&scene, &options, &fallback)? {
        Shown::InViewer => Ok(()),
        Shown::AsFile => console::print(fallback.display()),
    }
}

fn recording_beside(scene: &Path) -> PathBuf {
    let mut name = scene.file_name().unwrap_or("scene".as_ref()).to_owned();
    name.push(".rrd");
    scene.with_file_name(name)
}
