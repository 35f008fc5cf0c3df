//! `lap4d bench`.

use std::path::PathBuf;

use super::console;
use crate::Result;
use crate::compute::BackendChoice;
use crate::eval::speed::{self, Plan, RealClip};

const EXAMPLES: &str = "\
Examples:
  lap4d bench
  lap4d bench baseline.py --python venv/bin/python --json
  lap4d bench baseline.py --clip clip.mp4 --prompts clicks.json --sam2-peer scripts/sam2_peer.py";

/// Time lap4d beside its peers on the same input
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The paper's geometry in NumPy, SciPy and OpenCV; without it lap4d runs alone
    #[arg(value_name = "baseline.py")]
    baseline: Option<PathBuf>,
    /// The Python that has the peers' packages
    #[arg(long, value_name = "PROGRAM", default_value = "python3")]
    python: PathBuf,
    /// Only this backend; may be repeated [default: every one that works]
    #[arg(long, value_enum)]
    backend: Vec<BackendChoice>,
    /// How often each side runs; the fastest run counts
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100))]
    runs: u32,
    /// Use a tiny phantom, to try the command; its times mean little
    #[arg(long)]
    quick: bool,
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
    /// Also time the whole job on this clip, once
    #[arg(long, value_name = "VIDEO", requires = "prompts", help_heading = "Whole job")]
    clip: Option<PathBuf>,
    /// The clip's prompts
    #[arg(long, value_name = "P.json", requires = "clip", help_heading = "Whole job")]
    prompts: Option<PathBuf>,
    /// The script that runs transformers' SAM 2 on the clip; it needs PyTorch
    #[arg(long, value_name = "sam2_peer.py", requires = "clip", help_heading = "Whole job")]
    sam2_peer: Option<PathBuf>,
    /// The Python for that script [default: --python]
    #[arg(long, value_name = "PROGRAM", requires = "sam2_peer", help_heading = "Whole job")]
    sam2_python: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result<()> {
    if !console::is_own_process() {
        let cause = "it times the running program, which is not lap4d";
        return Err(crate::Error::bad_input("bench", cause, "Run `lap4d bench`"));
    }
    console::stop_gently_on_ctrl_c();
    let python = args.sam2_python.unwrap_or_else(|| args.python.clone());
    let real = |(video, prompts)| RealClip { video, prompts, peer: args.sam2_peer, python };
    let speeds = speed::measure(&Plan {
        baseline: args.baseline,
        python: args.python,
        backends: args.backend,
        runs: args.runs,
        quick: args.quick,
        real_clip: args.clip.zip(args.prompts).map(real),
    })?;
    if args.json { console::print_json(&speeds) } else { console::print(speeds) }
}
