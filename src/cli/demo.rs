//! `lap4d demo`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::console;
use crate::agent::{Question, ask_rules};
use crate::geometry::{Span, Timestep};
use crate::phantom::{Phantom, PhantomOptions};
use crate::reconstruct::{self, Options};
use crate::scene::Scene;
use crate::tools::Toolbox;
use crate::view::{self, ViewOptions};
use crate::{Error, Result};

/// Where the recording goes if no viewer can show it.
const RECORDING: &str = "lap4d-demo.rrd";

/// Reconstruct the built-in phantom and answer questions about it, with no download
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  lap4d demo\n  lap4d demo -o scene && lap4d view scene")]
pub(crate) struct Args {
    /// Keep the scene in this folder, and open no viewer
    #[arg(short, long, value_name = "SCENE")]
    output: Option<PathBuf>,
    /// Replace a scene that is already there
    #[arg(long, requires = "output")]
    force: bool,
    /// Which phantom to make
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

pub(crate) fn run(args: Args) -> Result<()> {
    console::stop_gently_on_ctrl_c();
    if let Some(output) = &args.output {
        return reconstruct_and_answer(output, &args).map(drop);
    }
    let folder =
        tempfile::tempdir().map_err(|error| Error::writing(&std::env::temp_dir(), error))?;
    let scene = reconstruct_and_answer(&folder.path().join("scene"), &args)?;
    view::open_viewer(&scene, &ViewOptions::default(), Path::new(RECORDING)).map(drop)
}

fn reconstruct_and_answer(output: &Path, args: &Args) -> Result<Arc<Scene>> {
    log::info!("rendering, tracking and reconstructing the phantom");
    let phantom = Phantom::new(&PhantomOptions { seed: args.seed, ..PhantomOptions::default() });
    let options = Options { force: args.force, ..Options::default() };
    let scene = Arc::new(reconstruct::demo_scene(output, &phantom, &options)?);

    // The script says only when to look; the answers come from the scene.
    let [first, last] = phantom.truth().pull.map(|frame| frame / scene.stride());
    let questions = [
        Question::new("When is the grasper touching the gallbladder?"),
        Question::new("Where does the grasper grip the gallbladder?").at(Timestep(last)),
        Question::new("Which way does the grasper pull the gallbladder?")
            .over(Span::new(first, last)),
    ];
    let toolbox = Toolbox::new(scene.clone());
    for question in questions {
        let answer = ask_rules(&toolbox, &question)?;
        console::print(format_args!(
            "\n{}\n{}",
            question.text,
            super::ask::report(&scene, &answer)
        ))?;
    }
    Ok(scene)
}
