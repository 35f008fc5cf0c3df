//! `lap4d eval grounding`.

use std::path::PathBuf;

use clap::ValueEnum;

use crate::cli::ask::LimitArgs;
use crate::cli::console;
use crate::cli::endpoint::{EndpointArgs, no_server};
use crate::cli::reconstruct::PipelineArgs;
use crate::eval::grounding::{
    Ablation, Answerers, Benchmark, Given, Method, Offsets, PhantomSet, SceneSets, rows_in,
};
use crate::eval::run::{Finished, Run, RunOptions, count_up_to};
use crate::geometry::Size;
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  lap4d eval grounding --annotations annotations --clips CholecSeg8k --scenes scenes -o run
  lap4d eval grounding --annotations annotations --scenes scenes --method agent --method mllm \\
      --endpoint http://127.0.0.1:8000/v1 --model NAME -o run-model
  lap4d eval grounding --annotations annotations --predictions theirs -o run-theirs
  lap4d eval grounding --phantom 20 -o run-phantom";

/// Score where, when and which-way answers on the Surg4D queries, your own, or phantoms
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group(clap::ArgGroup::new("answers").args(["scenes", "predictions", "phantom"]).required(true).multiple(true)))]
pub(crate) struct Args {
    /// The folder that holds spatial/, temporal/ and directional/
    #[arg(long, value_name = "DIR", required_unless_present = "phantom")]
    annotations: Option<PathBuf>,
    /// One scene per clip name. Annotated clips without one are skipped
    #[arg(long, value_name = "DIR")]
    scenes: Option<PathBuf>,
    /// The size of the picture that was labelled, if each scene is a centred crop of it
    #[arg(long, value_name = "WxH", value_parser = size)]
    label_size: Option<Size>,
    /// Who answers; may be repeated [default: rules, and agent if a model is named]
    #[arg(long = "method", value_enum, value_name = "METHOD", value_delimiter = ',')]
    methods: Vec<Method>,
    /// Add rows for these changes to the reconstruction, or for all of them if none is named
    #[arg(long, value_enum, value_name = "CHANGE", num_args = 0.., value_delimiter = ',')]
    ablations: Option<Vec<Ablation>>,

    /// First reconstruct what --scenes lacks: from a CholecSeg8k download, or from CLIP.mp4 files.
    /// As in `batch`, --prompts, --masks, --geometry and --tracks then name folders
    #[arg(long, value_name = "DIR", requires = "scenes")]
    clips: Option<PathBuf>,

    /// Only score these prediction files; --scenes then supplies the report's pictures
    #[arg(long, value_name = "DIR", help_heading = "Prediction files")]
    #[arg(conflicts_with_all = ["methods", "ablations", "clips", "phantom", "model"])]
    predictions: Option<PathBuf>,
    /// What to add to each clip's predicted pixels: {"CLIP": [x, y]}
    #[arg(long, value_name = "FILE", requires = "predictions", help_heading = "Prediction files")]
    offsets: Option<PathBuf>,
    /// The pixels are in the paper's crop; find it from this CholecSeg8k download
    #[arg(long, value_name = "DIR", requires = "predictions", conflicts_with = "offsets")]
    #[arg(help_heading = "Prediction files")]
    paper_crop: Option<PathBuf>,
    /// The length of a clip that has no scene
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = count_up_to(1_000_000))]
    #[arg(help_heading = "Prediction files")]
    timesteps: usize,

    /// Generate N phantoms and questions about them, in place of annotations
    #[arg(long, value_name = "N", value_parser = count_up_to(10_000), help_heading = "Phantoms")]
    #[arg(conflicts_with_all = ["annotations", "clips", "label_size"])]
    phantom: Option<usize>,
    /// The first phantom's seed
    #[arg(
        long,
        value_name = "S",
        default_value_t = 0,
        requires = "phantom",
        help_heading = "Phantoms"
    )]
    first_seed: u32,
    /// What a phantom's reconstruction is given
    #[arg(long, value_enum, default_value_t, requires = "phantom", help_heading = "Phantoms")]
    given: Given,

    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    endpoint: EndpointArgs,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten, next_help_heading = "Reconstruction, for --clips and --phantom")]
    pipeline: PipelineArgs,
}

pub(crate) fn run(args: Args) -> Result<()> {
    console::stop_gently_on_ctrl_c();
    let finished = match (&args.predictions, &args.annotations) {
        (Some(predictions), Some(annotations)) => {
            let mut benchmark = Benchmark::read(annotations, args.timesteps)?;
            if let Some(scenes) = &args.scenes {
                benchmark.open_scenes(scenes, args.label_size)?;
            }
            let offsets = match (&args.offsets, &args.paper_crop) {
                (Some(file), _) => Offsets::read(file)?,
                (_, Some(download)) => Offsets::of_paper(download, benchmark.clips())?,
                _ => Offsets::None,
            };
            benchmark.score(predictions, &offsets, &args.run)?
        }
        _ => ask(&args)?,
    };
    console::print(&finished.summary)?;
    finished.status
}

fn ask(args: &Args) -> Result<Finished> {
    let (mut methods, score_only) = (distinct(&args.methods), args.run.score_only);
    let wants_model = methods.is_empty() || methods.iter().any(|method| *method != Method::Rules);
    let model = if wants_model && !score_only {
        args.endpoint.client_with(args.limits.sampling())?
    } else {
        None
    };
    let mut run = score_only.then(|| Run::open(&args.run, "grounding")).transpose()?;
    let (held_methods, held_ablations) = run.as_ref().map(rows_in).unwrap_or_default();
    if methods.is_empty() {
        methods = held_methods;
    }
    if methods.is_empty() {
        methods.push(Method::Rules);
        methods.extend(model.as_ref().map(|_| Method::Agent));
    }
    let unserved = methods.iter().find(|method| **method != Method::Rules && model.is_none());
    if let Some(method) = unserved.filter(|_| !score_only) {
        return Err(no_server(&format!("--method {}", method.name())));
    }
    let sets = SceneSets {
        folder: args.scenes.clone().unwrap_or_else(|| args.run.output.join("scenes")),
        ablations: match args.ablations.as_deref() {
            None => held_ablations,
            Some([]) => {
                let all = Ablation::value_variants().iter().copied();
                all.filter(|&ablation| args.given.allows(ablation)).collect()
            }
            Some(chosen) => distinct(chosen),
        },
    };

    let options = args.pipeline.options();
    let mut benchmark = match (&args.annotations, args.phantom) {
        (Some(annotations), _) => Benchmark::read(annotations, args.timesteps)?,
        (None, count) => {
            let first = u64::from(args.first_seed);
            let phantoms =
                PhantomSet { seeds: first..first + count.unwrap_or(1) as u64, given: args.given };
            phantoms.check(&sets)?;
            let opened = run.take().map_or_else(|| Run::open(&args.run, "grounding"), Ok)?;
            Benchmark::of_phantoms(&phantoms, &sets, &options, run.insert(opened))?
        }
    };
    if let Some(download) = &args.clips {
        benchmark.reconstruct(download, &sets, &options)?;
    } else if args.phantom.is_none() && !is_default(&options) {
        let cause = "these flags change a reconstruction, and the scenes are already made";
        return Err(Error::bad_input("--scenes", cause, "Add --clips DIR, or leave them out"));
    }
    benchmark.open_scenes(&sets.folder, args.label_size)?;
    benchmark.skip_clips_without_scene();
    let ablated = benchmark.open_ablations(&sets)?;
    let run = run.map_or_else(|| Run::open(&args.run, "grounding"), Ok)?;
    let answerers = Answerers {
        methods: &methods,
        model: model.as_ref(),
        agent: [false, true].map(|frames| args.limits.options(frames)),
    };
    benchmark.ask(&answerers, &ablated, &args.run, run)
}

/// Whether these are the settings of a command line with no reconstruction flag.
fn is_default(options: &crate::reconstruct::Options) -> bool {
    use clap::{Args, FromArgMatches};
    let no_flags = PipelineArgs::augment_args(clap::Command::new("")).try_get_matches_from([""]);
    let plain = no_flags.and_then(|matches| PipelineArgs::from_arg_matches(&matches));
    plain.is_ok_and(|plain| serde_json::json!(plain.options()) == serde_json::json!(options))
}

fn distinct<T: Copy + PartialEq>(values: &[T]) -> Vec<T> {
    let is_first = |&(at, value): &(usize, &T)| !values[..at].contains(value);
    values.iter().enumerate().filter(is_first).map(|(_, value)| *value).collect()
}

fn size(text: &str) -> Result<Size, String> {
    let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=100_000).contains(side));
    let sides =
        text.split_once(['x', 'X']).and_then(|(width, height)| side(width).zip(side(height)));
    sides
        .map(|(width, height)| Size::new(width, height))
        .ok_or_else(|| "expected WxH, as in 854x480".into())
}
