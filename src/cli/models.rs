//! `lap4d models`.

use std::path::PathBuf;

use serde_json::json;

use super::console;
use crate::perceive::networks::install::{Flavour, install};
use crate::perceive::networks::{Check, Model, Task, cache_folder, check_for_cuda_build, runtime};
use crate::perceive::{Context, depth, segment, track};
use crate::{Error, Result};

/// What `reconstruct` runs when no model is named. It can do without the last.
const DEFAULT_MODELS: [&str; 4] =
    ["sam2.1-tiny", "instrument-finder", "depth-builtin", PREFERRED_DEPTH];
const PREFERRED_DEPTH: &str = "depth-anything-3-small";

const EXAMPLES: &str = "\
Examples:
  lap4d models list
  lap4d models pull --to stock      (then, on a machine with no network: LAP4D_CACHE=stock lap4d ...)
  lap4d models check my-model.json";

/// List, download and check the networks
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List the known models, and whether each is on this machine
    #[command(after_help = "Example:\n  lap4d models list --json")]
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Download ONNX Runtime and models ahead of their first use
    #[command(after_help = "Example:\n  lap4d models pull --to stock")]
    Pull {
        /// Names or manifests [default: those that lap4d uses unless told otherwise]
        models: Vec<String>,
        /// Also get the runtime's CUDA provider and NVIDIA's libraries (1.5 GB)
        #[arg(long)]
        cuda: bool,
        /// Put everything in this folder, to copy to a machine with no network as its LAP4D_CACHE
        #[arg(long, value_name = "DIR")]
        to: Option<PathBuf>,
    },
    /// Run models on the phantom, and print their error, speed and execution provider
    #[command(after_help = "Example:\n  lap4d models check sam2.1-tiny")]
    Check {
        /// Names or manifests [default: every model on this machine]
        models: Vec<String>,
    },
}

pub(crate) fn run(args: Args) -> Result<()> {
    console::stop_gently_on_ctrl_c();
    match args.action {
        Action::List { json } => list(json),
        Action::Pull { models, cuda, to } => pull(&models, cuda, to),
        Action::Check { models } => check(&models),
    }
}

/// The models named, or else the known ones that `by_default` accepts.
fn select(names: &[String], by_default: impl Fn(&Model) -> bool) -> Result<Vec<Model>> {
    if names.is_empty() {
        return Ok(Model::all()?.into_iter().filter(by_default).collect());
    }
    names.iter().map(|name| Model::find(name)).collect()
}

fn list(as_json: bool) -> Result<()> {
    let models = Model::all()?;
    if as_json {
        let entry = |model: &Model| {
            let mut entry = json!(model.manifest());
            entry["installed"] = model.is_stocked().into();
            entry
        };
        return console::print_json(
            &json!({"models": models.iter().map(entry).collect::<Vec<_>>()}),
        );
    }
    for model in &models {
        let manifest = model.manifest();
        let state = match (model.is_stocked(), &manifest.export) {
            (true, _) => "installed",
            (false, None) => "not pulled",
            (false, Some(_)) => "not exported",
        };
        let task = manifest.task.map(|task| task.to_string()).unwrap_or_default();
        let (name, licence, about) = (&manifest.name, &manifest.licence, &manifest.description);
        console::print(format!("{name:26} {task:19} {state:13} {licence}\n    {about}"))?;
    }
    Ok(())
}

/// Does `work` for every model, so that one failure does not keep the others from their turn.
fn for_each(models: &[Model], mut work: impl FnMut(&Model) -> Result<()>) -> Result<()> {
    let mut last = None;
    for model in models {
        match work(model) {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => last.replace(error).into_iter().for_each(|error| log::error!("{error}")),
            Ok(()) => {}
        }
    }
    last.map_or(Ok(()), Err)
}

fn pull(names: &[String], cuda: bool, to: Option<PathBuf>) -> Result<()> {
    let models = select(names, |model| DEFAULT_MODELS.contains(&model.name()))?;
    if cuda && to.is_none() {
        check_for_cuda_build()?;
    }
    let library = match (cuda, &to) {
        (true, _) => install(Flavour::Cuda, &to.clone().unwrap_or_else(cache_folder))?,
        (false, Some(folder)) => install(Flavour::Cpu, folder)?,
        (false, None) => runtime::get()?.path.clone(),
    };
    console::print(format!("ONNX Runtime: {}", library.display()))?;
    for_each(&models, |model| match model.pull(to.as_deref()) {
        Err(Error::Unavailable(why)) if names.is_empty() && model.name() == PREFERRED_DEPTH => {
            log::warn!("{why} Until then, `--depth auto` uses the built-in depth.");
            Ok(())
        }
        pulled => pulled.and_then(|_| console::print(format!("{}: ready", model.describe()))),
    })
}

fn check(names: &[String]) -> Result<()> {
    let models = select(names, Model::is_stocked)?;
    if models.is_empty() {
        return Err(Error::unavailable("models", "none is installed", "Run `lap4d models pull`"));
    }
    for_each(&models, |model| {
        let context = Context::default();
        let Check { metric, error, limit, frames } = match model.manifest().task {
            Some(Task::VideoSegmentation | Task::ClassSegmentation) => {
                segment::check(model, &context)?
            }
            Some(Task::Tracking) => track::check(model, &context)?,
            Some(Task::Depth) => depth::check(model, &context)?,
            None => {
                let cause = "no manifest says what it is for";
                return Err(Error::bad_input(model.name(), cause, "Write one; see docs/models.md"));
            }
        };
        let seconds = context.monitor.seconds().get("inference").copied().unwrap_or(0.0);
        let sound = error <= limit;
        console::print(format!(
            "{:26} {:6} {metric} {error:.3} (limit {limit:.3}), {:.2} s a frame on {}",
            model.name(),
            if sound { "ok" } else { "FAILED" },
            seconds / frames.max(1) as f64,
            model.providers().join(" and "),
        ))?;
        let remedy = "Check its export, and the normalisation and conventions in its manifest";
        sound
            .then_some(())
            .ok_or_else(|| Error::failed(model.name(), "it fails on the phantom", remedy))
    })
}
