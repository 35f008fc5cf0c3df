//! `lap4d export`.

use std::path::PathBuf;

use super::console;
use crate::Result;
use crate::geometry::Timestep;
use crate::scene::Scene;
use crate::view::{self, ExportOptions};

/// Write a scene's points, an overlay video, a table or a timeline
#[derive(Debug, clap::Args)]
#[command(after_help = "Formats, by the name's ending:
  .npz  every point's position at every timestep
  .ply  the coloured cloud at one timestep
  .mp4  the video with masks, names, tips and contacts drawn on it
  .csv  trajectories and grip events, or with --tips the tips on every frame
  .svg  a timeline of what moves and what touches

Examples:
  lap4d export scene -o points.npz
  lap4d export scene --tips -o tips.csv
  lap4d export scene --timestep 10 -o cloud.ply")]
pub(crate) struct Args {
    /// A folder that `lap4d reconstruct` wrote
    scene: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The moment for .ply [default: the middle one]; for .npz, the window that holds it
    #[arg(long, value_name = "K")]
    timestep: Option<usize>,
    /// Write each instrument's tip, uncertainty and jaw opening on every frame to a .csv
    #[arg(long)]
    tips: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    console::stop_gently_on_ctrl_c();
    let options = ExportOptions { timestep: args.timestep.map(Timestep), tips: args.tips };
    view::export(&Scene::open(&args.scene)?, &options, &args.output)?;
    console::print(args.output.display())
}
