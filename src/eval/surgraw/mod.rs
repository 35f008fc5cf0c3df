//! SurgRAW on SurgCoTBench: multiple-choice questions on single frames, answered by a team of agents.

mod data;
mod library;
mod panel;
mod score;
mod workflow;

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::json;

pub(crate) use self::data::Columns;
use self::data::Row;
use self::library::Library;
use self::panel::Graph;
use self::workflow::{Answer, Chain, Workflow};
use super::cases::{self, Case};
use super::pictures::{self, THUMBNAIL_SIDE};
use super::report::{Picture, Report};
use super::run::{Finished, Item, Outcome, Phase, Run, RunOptions};
use super::scores::{Scores, Verdict};
use super::texts::{Texts, built_in};
use crate::llm::Client;
use crate::{Error, Result};

const TEXTS: &[(&str, &str)] = built_in!("surgraw":
    "question.txt", "orchestrator.txt", "coordinator.txt", "condense.txt", "graph.json",
    "chain-generic.txt", "chain-action_prediction.txt", "chain-surgical_outcome.txt",
    "chain-patient_detail.txt", "chain-action_recognition.txt", "chain-instrument_recognition.txt",
    "panel-instrument.txt", "panel-name.txt", "panel-coherence.txt", "panel-synergy.txt",
    "panel-pick.txt",
);

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Method {
    /// One request, for the answer alone
    Plain,
    /// One request, with a generic chain of thought
    Cot,
    /// The whole workflow
    Surgraw,
}

/// A part of the workflow that can be switched off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Stage {
    /// The orchestrator and coordinators; each row then goes to its own task's agent
    Routing,
    /// The task agents' reasoning chains
    Cot,
    /// Retrieval from --documents
    Rag,
    /// The panel on action recognition
    Panel,
}

pub(crate) struct Options {
    pub data: PathBuf,
    pub images: Option<PathBuf>,
    pub columns: Columns,
    pub method: Method,
    pub without: Vec<Stage>,
    pub documents: Option<PathBuf>,
    pub image_side: usize,
    pub texts: Option<PathBuf>,
    pub model: Option<Client>,
    pub judge: Option<Client>,
    pub run: RunOptions,
}

pub(crate) fn evaluate(options: &Options) -> Result<Finished> {
    let texts = Texts::load(TEXTS, options.texts.as_deref(), options.run.scored_run())?;
    let rows = options.run.limited(data::read(&options.data, &options.columns)?);
    let image = |row: &Row| row.image(&options.data, options.images.as_deref());
    let mut checked = HashSet::new();
    for row in rows.iter().filter(|row| !options.run.score_only && checked.insert(image(row))) {
        pictures::check(&image(row), &row.place)?;
    }
    let workflow = workflow(options, &texts)?;

    let mut run = Run::open(&options.run, "surgraw")?;
    let phase = Phase::answers(
        options.model.as_ref(),
        json!({
            "method": method_name(options.method, &workflow),
            "documents": workflow.library.as_ref().map(|library| &library.fingerprint),
            "judge": workflow.judge.map(Client::identity),
            "image_side": options.image_side, "texts": texts.digest(false),
        }),
    );
    run.depends_on(&rows, |row| vec![image(row)])?;
    let answers = run.answer(&phase, &rows, |row, calls| {
        workflow.answer(row, pictures::read(&image(row), options.image_side)?, calls)
    })?;

    let (mut cases, mut scores) = (Vec::new(), Scores(Vec::new()));
    for (run, answers) in answers.iter().enumerate() {
        let scored: Vec<Case> =
            rows.iter().zip(answers).map(|(row, answer)| case(row, answer, run)).collect();
        let marks: Vec<_> =
            rows.iter().zip(&scored).map(|(row, case)| (row.task, case.verdict)).collect();
        scores.0.push(score::of_run(&marks));
        cases.extend(scored);
    }
    let method = run.setting(&phase, "method").as_str().unwrap_or_default().to_owned();
    let note = "The paper's columns come from its own prompts and documents on the whole benchmark, and \
         its overall figure follows neither rule exactly.";
    let mut report = Report {
        title: "SurgRAW on SurgCoTBench".to_owned(),
        tables: score::tables(&scores, &method),
        notes: vec![note.to_owned()],
        ..Report::default()
    };
    cases::list(&mut report, cases.iter().collect(), |case, card| {
        card.transcript = run.transcript(phase.name, &case.id, case.run)?;
        // A run can be scored where its images are not.
        let thumbnail = pictures::read(&image(&rows[case.index]), THUMBNAIL_SIDE).ok();
        card.pictures.extend(thumbnail.map(|image| Picture::new("", &image)));
        Ok(())
    })?;
    let mut metrics = scores.metrics();
    metrics["method"] = method.into();
    texts.save_in(run.folder())?;
    run.finish(metrics, &report)
}

fn workflow<'a>(options: &'a Options, texts: &'a Texts) -> Result<Workflow<'a>> {
    let is_whole = options.method == Method::Surgraw;
    if !is_whole && (!options.without.is_empty() || options.documents.is_some()) {
        let cause = "the baselines have no parts to switch off, and search no documents";
        return Err(Error::bad_input(
            "--method",
            cause,
            "Use --method surgraw, or drop those flags",
        ));
    }
    let has = |stage| is_whole && !options.without.contains(&stage);
    if has(Stage::Rag) && options.documents.is_none() && !options.run.score_only {
        log::warn!("retrieval is off, because there is no --documents folder to search");
    }
    Ok(Workflow {
        texts,
        routes: has(Stage::Routing),
        chain: match options.method {
            Method::Cot => Chain::Generic,
            _ if has(Stage::Cot) => Chain::Task,
            _ => Chain::None,
        },
        library: options
            .documents
            .as_deref()
            .filter(|_| has(Stage::Rag))
            .map(Library::open)
            .transpose()?,
        panel: has(Stage::Panel).then(|| Graph::read(texts)).transpose()?,
        judge: options.judge.as_ref().filter(|_| has(Stage::Panel)),
    })
}

fn method_name(method: Method, workflow: &Workflow) -> String {
    let parts = [
        ("routing", workflow.routes),
        ("cot", workflow.chain == Chain::Task),
        ("rag", workflow.library.is_some()),
        ("panel", workflow.panel.is_some()),
    ];
    let off: Vec<&str> = parts.into_iter().filter(|part| !part.1).map(|part| part.0).collect();
    match method {
        Method::Plain => "plain".to_owned(),
        Method::Cot => "cot".to_owned(),
        Method::Surgraw if off.is_empty() => "surgraw".to_owned(),
        Method::Surgraw => format!("surgraw without {}", off.join(", ")),
    }
}

fn case(row: &Row, outcome: &Outcome<Answer>, run: usize) -> Case {
    let answer = outcome.as_ref().ok();
    let letter = answer.and_then(|answer| row.choices.one(&answer.reply));
    let verdict = |gold| if answer.is_some() { Verdict::of(letter, gold) } else { Verdict::Failed };
    let described = |letter: Option<char>| letter.map(|letter| row.choices.describe(letter));
    let facts = [
        ("task", Some(row.task.name())),
        ("question", Some(row.question.clone())),
        ("gold", described(row.gold)),
        ("answer", described(letter)),
        ("routed to", answer.and_then(|answer| answer.route.clone())),
        ("candidates", answer.and_then(|answer| Some(answer.candidates?.to_string()))),
        ("reply", answer.map(|answer| answer.reply.clone())),
        ("failure", outcome.as_ref().err().cloned()),
    ];
    let facts = facts.map(|(name, value)| (name, value.unwrap_or_default())).to_vec();
    Case { id: row.id(), run, index: row.position, verdict: row.gold.map(verdict), facts }
}
