//! The command line: one file per subcommand, which parses, calls the library and prints.

/// An enum of subcommands, each a module with `Args` and `run`.
macro_rules! subcommands {
    ($name:ident { $($variant:ident: $module:ident,)* }) => {
        #[derive(Debug, clap::Subcommand)]
        enum $name {
            $($variant(Box<$module::Args>),)*
        }

        impl $name {
            fn run(self) -> crate::Result<()> {
                match self {
                    $(Self::$variant(args) => $module::run(*args),)*
                }
            }
        }
    };
}

mod ask;
mod batch;
mod bench;
mod completions;
mod console;
mod demo;
mod depth;
mod detect;
mod doctor;
mod endpoint;
mod eval;
mod export;
mod flags;
mod info;
mod input;
mod learn;
mod mcp;
mod models;
mod motion;
mod paths;
mod phantom;
mod reconstruct;
mod segment;
mod serve;
mod tool;
mod track;
mod view;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};

/// Turn a laparoscopic clip into a tracked, semantic 4D point cloud, and ask it questions.
///
/// For research, not for clinical decisions.
#[derive(Debug, Parser)]
#[command(name = "lap4d", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  lap4d demo
  lap4d serve clip.mp4
  lap4d reconstruct clip.mp4 --prompts clicks.json -o scene
  lap4d view scene
  lap4d ask scene \"When is the grasper touching the gallbladder?\"";

subcommands!(Command {
    Demo: demo,
    Serve: serve,
    Reconstruct: reconstruct,
    Segment: segment,
    Learn: learn,
    Track: track,
    Depth: depth,
    Info: info,
    View: view,
    Export: export,
    Tool: tool,
    Ask: ask,
    Mcp: mcp,
    Eval: eval,
    Detect: detect,
    Batch: batch,
    Motion: motion,
    Models: models,
    Doctor: doctor,
    Phantom: phantom,
    Bench: bench,
    Completions: completions,
});

/// Runs one of the program's commands in this process, such as `motion` or a built-in evaluator.
///
/// It prints its results as the program does. Warnings go to the `log` crate.
///
/// ```no_run
/// lap4d::run_command(["motion", "operations", "--shaft-diameter", "5", "-o", "study"])?;
/// # Ok::<(), lap4d::Error>(())
/// ```
pub fn run_command(arguments: impl IntoIterator<Item: Into<OsString>>) -> crate::Result<()> {
    match Cli::command()
        .no_binary_name(true)
        .try_get_matches_from(arguments.into_iter().map(Into::into))
    {
        Ok(matches) => run(&matches),
        Err(help) if !help.use_stderr() => console::print(help),
        Err(error) => Err(crate::Error::BadInput(error.to_string())),
    }
}

fn run(matches: &ArgMatches) -> crate::Result<()> {
    let cli = Cli::from_arg_matches(matches)
        .map_err(|error| crate::Error::BadInput(error.to_string()))?;
    let _inputs = paths::declare(matches)?;
    cli.command.run()
}

/// Runs the command in the process's arguments.
pub fn main() -> ExitCode {
    crate::perceive::networks::forbid_telemetry();
    let matches = Cli::command().get_matches();
    console::take_terminal();
    let status = run(&matches)
        .inspect_err(|error| log::error!("{error}"))
        .map_or_else(|error| error.exit_code(), |()| 0);
    if cfg!(target_os = "macos") {
        // SAFETY: all is written. ONNX Runtime 1.22 is reported to abort there in its destructors.
        unsafe { libc::_exit(status.into()) };
    }
    status.into()
}
