//! `lap4d eval m3cot`.

use std::path::PathBuf;

use crate::Result;
use crate::cli::console;
use crate::cli::endpoint::{EndpointArgs, JudgeArgs, Sampling};
use crate::cli::flags::TextArgs;
use crate::eval::m3cot::{self, Options};
use crate::eval::run::{RunOptions, count_up_to};

const PUBLISHED: Sampling =
    Sampling { temperature: Some(0.1), top_p: None, max_tokens: Some(3000), others: &[] };

/// M3CoTBench: whether reasoning step by step helps on medical images
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  lap4d eval m3cot --data M3CoTBench.xlsx --types type.xlsx --images images \\
      --endpoint http://127.0.0.1:8000/v1 --model NAME --judge-model NAME -o run
  lap4d eval m3cot --data M3CoTBench.xlsx --cot mine_cot.json --direct mine_direct.json -o run")]
#[command(group = clap::ArgGroup::new("saved").args(["cot", "direct"]).multiple(true))]
pub(crate) struct Args {
    /// The gold sheet, as .xlsx or .csv
    #[arg(long, value_name = "FILE")]
    data: PathBuf,
    /// Each item's task, which consistency needs
    #[arg(long, value_name = "FILE")]
    types: Option<PathBuf>,
    /// The folder of images, named by index
    #[arg(long, value_name = "DIR", required_unless_present_any = ["cot", "direct", "score_only"])]
    images: Option<PathBuf>,
    /// Score these saved step-by-step predictions, and ask no model
    #[arg(long, value_name = "P.json")]
    cot: Option<PathBuf>,
    /// Score these saved direct predictions, and ask no model
    #[arg(long, value_name = "P.json")]
    direct: Option<PathBuf>,
    /// The saved predictions' times [default: NAME_summary.json beside NAME_cot.json]
    #[arg(long, value_name = "FILE", requires = "saved")]
    summary: Option<PathBuf>,
    /// Reasoning paths of the saved predictions that were judged elsewhere; may be repeated
    #[arg(long, value_name = "FILE", requires = "saved")]
    paths: Vec<PathBuf>,
    /// Also score the steps as exact sets, with no judge. This is not the paper's method
    #[arg(long)]
    set_recipe: bool,
    /// Shrink images to this longest side
    #[arg(long, value_name = "PIXELS", default_value_t = 768, value_parser = count_up_to(16384))]
    image_side: usize,
    #[command(flatten)]
    texts: TextArgs,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    endpoint: EndpointArgs,
    #[command(flatten)]
    judge: JudgeArgs,
    /// A second judge of the reasoning paths; consistency is then the mean of both
    #[arg(long, value_name = "NAME")]
    second_judge_model: Option<String>,
    /// Its server [default: the judge's]. Its key is read from LAP4D_SECOND_JUDGE_API_KEY, else OPENAI_API_KEY
    #[arg(long, value_name = "URL", requires = "second_judge_model")]
    second_judge_endpoint: Option<String>,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let is_saved = args.cot.is_some() || args.direct.is_some();
    let second_server = args.second_judge_endpoint.as_deref();
    let second_judge = args.second_judge_model.as_ref();
    let options = Options {
        model: if is_saved { None } else { args.endpoint.for_run(&args.run, PUBLISHED)? },
        judge: args.judge.client(&args.endpoint)?,
        second_judge: second_judge
            .map(|model| args.judge.second(&args.endpoint, second_server, model))
            .transpose()?,
        data: args.data,
        types: args.types,
        images: args.images,
        predictions: [args.cot, args.direct],
        summary: args.summary,
        paths: args.paths,
        set_recipe: args.set_recipe,
        image_side: args.image_side,
        texts: args.texts.texts,
        run: args.run,
    };
    m3cot::evaluate(&options)?.conclude(console::print)
}
