//! `lap4d eval compare`.

use std::path::PathBuf;

use serde_json::Value;

use crate::cli::console;
use crate::eval::grounding::compare::{Comparison, compare};
use crate::media::atomic;
use crate::{Error, Result};

/// Put runs side by side, with paired differences from the first
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  lap4d eval compare run-32b run-8b")]
pub(crate) struct Args {
    /// Folders that `lap4d eval` wrote for one benchmark
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// Also write report.html, scores.csv and metrics.json to this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let Comparison { report, metrics } = compare(&args.runs)?;
    if let Some(folder) = &args.output {
        if folder.join("run.json").exists() {
            let cause = "this is a run, whose own report would be replaced";
            return Err(Error::bad_file(folder, cause, "Choose a new folder"));
        }
        atomic::write_json(&folder.join("metrics.json"), &metrics)?;
        report.write(folder, &Value::Null, None)?;
    }
    if args.json {
        console::print_json(&metrics)
    } else {
        console::print(report.to_string().trim_end())
    }
}
