//! `lap4d phantom`.

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;

use super::console;
use crate::geometry::Size;
use crate::phantom::{Phantom, PhantomOptions, Story, Variant};

const EXAMPLES: &str = "\
Examples:
  lap4d phantom -o phantom --seed 3 --noise
  lap4d reconstruct phantom/frames --masks phantom/masks --geometry phantom/geometry.npz \\
      --tracks phantom/tracks.npz -o scene";

const LONGEST_SIDE: usize = 4096;

/// Write the phantom's frames, masks, depth, tracks and ground truth
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A new or empty folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Chooses the anatomy, timing, places and directions
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The picture's size
    #[arg(long, value_name = "WxH", default_value = "546x476", value_parser = super::input::size_within(Phantom::LEAST_SIDE, LONGEST_SIDE))]
    size: Size,
    /// Frames in one pass, at 25 fps
    #[arg(long, value_name = "N", default_value_t = 80)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(Phantom::LEAST_FRAMES as u64..=1000))]
    frames: usize,
    /// How often to play the story, alternately forward and backward
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=50))]
    passes: usize,
    /// What moves
    #[arg(long, value_enum, default_value_t)]
    variant: Variant,
    /// What the instruments do
    #[arg(long, value_enum, default_value_t)]
    story: Story,
    /// Give depth and tracks the faults of real models
    #[arg(long)]
    noise: bool,
    /// Multiply every length; at 1 the scene is about 0.5 deep
    #[arg(long, value_name = "X", default_value_t = 1.0, allow_negative_numbers = true)]
    depth_scale: f32,
}

pub(crate) fn run(args: Args) -> crate::Result<()> {
    console::stop_gently_on_ctrl_c();
    let Args { output, seed, size, frames, passes, variant, story, noise, depth_scale } = args;
    let phantom =
        Phantom::new(&PhantomOptions { seed, size, frames, passes, variant, story, depth_scale });
    phantom.write(&output, noise)?;
    console::print(format!("Wrote {} frames of {size} to {}", phantom.frames(), output.display()))
}
