//! `lap4d motion`.

use std::path::PathBuf;

use super::batch::ShareArgs;
use super::console;
use super::flags::ModelArgs;
use super::input::InputArgs;
use crate::media::list;
use crate::reconstruct::batch::find_cases;
use crate::reconstruct::{BackendChoice, Options};
use crate::study::Study;
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  lap4d motion operations --shaft-diameter 5 -o study
  lap4d motion operations --shaft-diameter 5 --groups surgeons.csv -o study";

/// The columns that the terminal has room for.
const SHOWN: [&str; 7] =
    ["case", "object", "seconds_in_view", "path_length", "units", "movements", "seen_share"];

/// Measure how the instruments move in whole operations, for a study
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
// SAM 2 sees no more than this, and a long video then takes less time and memory.
#[command(mut_arg("working_pixels", |it| it.default_value("307200")))]
pub(crate) struct Args {
    /// Videos, scenes, and folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Gets motion.csv, report.html and a folder for each case. Finished cases are not done again
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Clicks on the instruments, or a folder with NAME.json for each case [default: the file beside
    /// a video; without one they are found]
    #[arg(long, value_name = "P.json|DIR", conflicts_with = "finder")]
    prompts: Option<PathBuf>,
    /// Find the instruments even where prompts lie beside a video
    #[arg(long, conflicts_with = "prompts")]
    no_prompts: bool,
    #[command(flatten)]
    models: ModelArgs,
    /// The diameter of the shafts (5 is usual), which turns lengths into estimated millimetres
    #[arg(long, value_name = "MM", allow_negative_numbers = true)]
    shaft_diameter: Option<f32>,
    /// The horizontal field of view across the scope's picture [default: 70]
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true)]
    fov: Option<f32>,
    /// A CSV or xlsx table with a column `case` and your own, to plot the measures against
    #[arg(long, value_name = "TABLE")]
    groups: Option<PathBuf>,
    /// Put a frame of each case in the report, which is then patient data
    #[arg(long)]
    frames: bool,
    /// Where the tracker that tells the camera's motion runs
    #[arg(long, value_enum, default_value_t)]
    backend: BackendChoice,
    #[command(flatten)]
    share: ShareArgs,
    #[command(flatten)]
    reading: InputArgs,
}

pub(crate) fn run(args: Args) -> Result<()> {
    console::stop_gently_on_ctrl_c();
    let mut options =
        Options { read: args.reading.options(), backend: args.backend, ..Options::default() };
    let segment = &mut options.segment;
    (segment.prompts, segment.finder, segment.sam) =
        (args.prompts, args.models.finder, args.models.sam);
    segment.segmenter = args.no_prompts.then(|| "auto".into());
    (options.depth.shaft_diameter_mm, options.depth.field_of_view) =
        (args.shaft_diameter, args.fov);

    let (output, groups) = (&args.output, args.groups.as_deref());
    let cases = &find_cases(&args.inputs, output, &options)?;
    let Some(chosen) = args.share.chosen(cases.clone())? else { return Ok(()) };
    let study = Study {
        cases,
        output,
        options: &options,
        groups,
        shows_frames: args.frames,
        monitor: Default::default(),
    };
    let failures = study.measure(&chosen)?;
    if args.share.only.is_none() {
        let table = study.write(&failures)?.only(&SHOWN);
        console::print(format!("{table}{}", output.join("report.html").display()))?;
    }
    let cause = format!(
        "{} of {} cases failed ({})",
        failures.len(),
        chosen.len(),
        list(failures.iter().map(|it| &it.0))
    );
    let remedy = "Mend what their errors name and run again; finished cases are skipped";
    match failures.iter().map(|it| matches!(it.1, Error::BadInput(_))).min() {
        None => Ok(()),
        Some(true) => Err(Error::bad_file(output, cause, remedy)),
        Some(false) => Err(Error::failed(output.display(), cause, remedy)),
    }
}
