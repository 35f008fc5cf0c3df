//! `lap4d ask`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::RangedU64ValueParser;

use super::console;
use super::endpoint::{EndpointArgs, Sampling};
use super::flags::TimeArgs;
use crate::agent::model::Protocol;
use crate::agent::{AgentOptions, Answer, Question, ask_model, ask_rules};
use crate::geometry::Timestep;
use crate::media::atomic::AtomicFile;
use crate::scene::Scene;
use crate::tools::Toolbox;
use crate::{Error, Result, view};

const EXAMPLES: &str = r#"Examples:
  lap4d ask scene "When is the grasper touching the gallbladder?" --picture when.png
  lap4d ask scene "Which way does the hook move?" --range 4 12 --json
  lap4d ask scene "Is there smoke?" --endpoint http://127.0.0.1:8000/v1 --model NAME"#;

/// Answer a question about a scene
///
/// Rules answer where, when and which-way questions at once. For any other wording, name a
/// language model, which then calls the same tools.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A folder that `lap4d reconstruct` wrote
    scene: PathBuf,
    /// The question, in quotes
    question: String,
    #[command(flatten)]
    time: TimeArgs,
    /// Print the answer and every tool call as JSON
    #[arg(long)]
    json: bool,
    /// Save the frame with the point, arrow or timeline
    #[arg(long, value_name = "OUT.png")]
    picture: Option<PathBuf>,
    /// Save a Rerun recording of the scene and each tool call
    #[arg(long, value_name = "OUT.rrd")]
    recording: Option<PathBuf>,
    /// Answer by rules even though OPENAI_BASE_URL is set
    #[arg(long, conflicts_with = "model")]
    rules: bool,
    #[command(flatten)]
    endpoint: EndpointArgs,
    /// Let the model fetch no frames, so that no picture leaves this machine
    #[arg(long)]
    no_frames: bool,
    #[command(flatten)]
    limits: LimitArgs,
}

const PAPERS_SAMPLING: Sampling = Sampling {
    temperature: Some(0.8),
    top_p: Some(0.95),
    max_tokens: None,
    others: &[("top_k", 20), ("seed", 42), ("thinking_token_budget", 8000)],
};

/// What one question may cost the agent.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct LimitArgs {
    /// Whose experiment the model is put through
    #[arg(long, value_enum, default_value_t)]
    protocol: Protocol,
    /// The most replies of the agent to one question [default: 16; by the paper 20, or 30 with frames]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=1000))]
    max_steps: Option<usize>,
    /// After this many tokens, sent and received, the agent must answer [default: 200000; by the paper none]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    token_budget: Option<u64>,
}

impl LimitArgs {
    pub(crate) fn options(&self, frames: bool) -> AgentOptions {
        let (protocol, usual) = (self.protocol, AgentOptions::default().token_budget);
        let token_budget =
            self.token_budget.unwrap_or(if protocol == Protocol::Paper { u64::MAX } else { usual });
        AgentOptions {
            max_steps: self.max_steps.unwrap_or(protocol.steps(frames)),
            token_budget,
            frames,
            protocol,
        }
    }

    pub(crate) fn sampling(&self) -> Sampling {
        if self.protocol == Protocol::Paper { PAPERS_SAMPLING } else { Sampling::default() }
    }
}

pub(crate) fn run(args: Args) -> Result<()> {
    if args.question.trim().is_empty() {
        return Err(Error::bad_input("QUESTION", "it is empty", "Give the question in quotes"));
    }
    let toolbox = Toolbox::new(Arc::new(Scene::open(&args.scene)?));
    let client =
        if args.rules { None } else { args.endpoint.client_with(args.limits.sampling())? };
    // A file that cannot be written should not be found out after the model was paid.
    for (path, extension) in [(&args.picture, "png"), (&args.recording, "rrd")] {
        let Some(path) = path else { continue };
        view::check_extension(path, extension)?;
        AtomicFile::create(path)?;
    }
    let mut question = Question::new(args.question);
    question.timestep = args.time.timestep.map(Timestep);
    question.range = args.time.range();

    let answer = match &client {
        None => ask_rules(&toolbox, &question)?,
        Some(client) => {
            let options = args.limits.options(!args.no_frames);
            ask_model(&toolbox, &question, client, &options)?
        }
    };
    if args.json {
        console::print_json(&answer)?;
    } else {
        console::print(report(toolbox.scene(), &answer))?;
    }
    console::stop_gently_on_ctrl_c();
    if let Some(path) = &args.picture {
        view::save_answer_picture(&toolbox, &question, &answer, path)?;
    }
    if let Some(path) = &args.recording {
        view::save_answer_recording(&toolbox, &question, &answer, path)?;
    }
    Ok(())
}

/// The answer, its note and its evidence, without anything by which a model could command the
/// terminal.
pub(super) fn report(scene: &Scene, answer: &Answer) -> String {
    let mut lines = vec![view::in_words(scene, answer)];
    lines.extend(view::remarks(answer));
    if !answer.calls.is_empty() {
        lines.push(format!("Evidence ({}):", answer.method));
    }
    lines.extend(answer.calls.iter().map(|call| format!("  {}", view::call_in_words(call))));
    lines.join("\n").replace(|letter: char| letter.is_control() && letter != '\n', " ")
}
