//! `lap4d doctor`.

use serde::Serialize;

use super::console;
use crate::Result;
use crate::compute::{self, BackendStatus};
use crate::perceive::networks::{Model, cache, cache_folder, runtime};
use crate::view::{INSTALL_VIEWER, find_viewer};

/// Say which backends and runtimes work here, and what is missing
///
/// It downloads nothing.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  lap4d doctor")]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Finding {
    name: String,
    available: bool,
    /// What it is, or what is missing and how to get it.
    detail: String,
}

impl Finding {
    fn new(name: &str, outcome: Result<String, String>) -> Self {
        let available = outcome.is_ok();
        Self { name: name.into(), available, detail: outcome.unwrap_or_else(|missing| missing) }
    }
}

impl From<BackendStatus> for Finding {
    fn from(BackendStatus { name, available, detail }: BackendStatus) -> Self {
        Self { name: name.into(), available, detail }
    }
}

#[derive(Serialize)]
struct Diagnosis {
    version: &'static str,
    backends: Vec<Finding>,
    networks: Vec<Finding>,
    models: Vec<Finding>,
    programs: Vec<Finding>,
    cache: Cache,
}

#[derive(Serialize)]
struct Cache {
    folder: String,
    used_mb: u64,
    limit_mb: u64,
}

fn networks() -> Vec<Finding> {
    let absent = "not installed; it is downloaded on first use, or by `lap4d models pull`";
    let found = runtime::installed().map_err(|error| error.to_string());
    let found = found.and_then(|runtime| runtime.ok_or_else(|| absent.to_owned()));
    let cuda = match found {
        Ok(runtime) => runtime.check_cuda().map_err(|error| error.to_string()),
        Err(_) => Err("needs an NVIDIA driver and `lap4d models pull --cuda`".into()),
    };
    let library = found.map(|runtime| format!("{} ({})", runtime.version, runtime.path.display()));
    let cuda = cuda.map(|()| "networks run on the GPU".into());
    vec![Finding::new("onnxruntime", library), Finding::new("cuda provider", cuda)]
}

fn model(model: &Model) -> Finding {
    let pull = || format!("downloaded on first use, or by `lap4d models pull {}`", model.name());
    let missing = || model.manifest().export.clone().unwrap_or_else(pull);
    Finding::new(model.name(), model.is_stocked().then(|| model.describe()).ok_or_else(missing))
}

fn viewer() -> Finding {
    let missing = format!("`lap4d view` only saves a file until you `{INSTALL_VIEWER}`");
    Finding::new("rerun", find_viewer().map(|path| path.display().to_string()).ok_or(missing))
}

pub(crate) fn run(args: Args) -> Result<()> {
    let diagnosis = Diagnosis {
        version: env!("CARGO_PKG_VERSION"),
        backends: compute::diagnose().into_iter().map(Finding::from).collect(),
        networks: networks(),
        models: Model::all()?.iter().map(model).collect(),
        programs: vec![viewer()],
        cache: Cache {
            folder: cache_folder().display().to_string(),
            used_mb: cache::used() / 1_000_000,
            limit_mb: cache::limit() / 1_000_000,
        },
    };
    if args.json {
        return console::print_json(&diagnosis);
    }
    let Diagnosis { version, backends, networks, models, programs, cache } = diagnosis;
    let mut lines = vec![format!("lap4d {version}")];
    let headings = ["Geometry backends", "Networks", "Models", "Viewer"];
    for (heading, findings) in headings.into_iter().zip([backends, networks, models, programs]) {
        lines.push(format!("\n{heading}"));
        for Finding { name, available, detail } in findings {
            lines.push(format!(
                "  {:8} {name:24} {detail}",
                if available { "ok" } else { "missing" }
            ));
        }
    }
    let Cache { folder, used_mb, limit_mb } = cache;
    lines.push(format!("\nCache\n  {folder}: stages use {used_mb} of {limit_mb} MB"));
    console::print(lines.join("\n"))
}
