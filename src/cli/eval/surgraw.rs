//! `lap4d eval surgraw`.

use std::path::PathBuf;

use crate::Result;
use crate::cli::console;
use crate::cli::endpoint::{EndpointArgs, JudgeArgs, Sampling};
use crate::cli::flags::TextArgs;
use crate::eval::run::{RunOptions, count_up_to};
use crate::eval::surgraw::{self, Columns, Method, Options, Stage};

const PUBLISHED: Sampling =
    Sampling { temperature: Some(0.8), top_p: Some(0.8), max_tokens: Some(2048), others: &[] };

/// SurgRAW on SurgCoTBench: questions on single frames, answered by a team of agents
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  lap4d eval surgraw --data SurgCOTBench/data/test.csv --documents notes --runs 3 \\
      --endpoint http://127.0.0.1:8000/v1 --model NAME -o run")]
pub(crate) struct Args {
    /// The questions, as .csv or .xlsx
    #[arg(long, value_name = "FILE")]
    data: PathBuf,
    /// The folder that image paths start from [default: the table's, or the one above it]
    #[arg(long, value_name = "DIR")]
    images: Option<PathBuf>,
    /// How to answer
    #[arg(long, default_value = "surgraw")]
    method: Method,
    /// Switch off a part of the workflow; may be repeated
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    without: Vec<Stage>,
    /// A folder of .txt, .md or .html files to retrieve from
    #[arg(long, value_name = "DIR")]
    documents: Option<PathBuf>,
    /// Shrink images to this longest side
    #[arg(long, value_name = "PIXELS", default_value_t = 1280, value_parser = count_up_to(16384))]
    image_side: usize,
    #[command(flatten)]
    texts: TextArgs,
    /// The column of image paths [default: image_path]
    #[arg(long, value_name = "NAME")]
    image_column: Option<String>,
    /// The column of tasks [default: COT_Process]
    #[arg(long, value_name = "NAME")]
    task_column: Option<String>,
    /// The column of questions with their options [default: question_mcq, or question]
    #[arg(long, value_name = "NAME")]
    question_column: Option<String>,
    /// The column of gold answers [default: ground_truth]
    #[arg(long, value_name = "NAME")]
    answer_column: Option<String>,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    endpoint: EndpointArgs,
    #[command(flatten)]
    judge: JudgeArgs,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let options = Options {
        model: args.endpoint.for_run(&args.run, PUBLISHED)?,
        judge: args.judge.client(&args.endpoint)?,
        data: args.data,
        images: args.images,
        columns: Columns {
            image: args.image_column,
            task: args.task_column,
            question: args.question_column,
            answer: args.answer_column,
        },
        method: args.method,
        without: args.without,
        documents: args.documents,
        image_side: args.image_side,
        texts: args.texts.texts,
        run: args.run,
    };
    surgraw::evaluate(&options)?.conclude(console::print)
}
