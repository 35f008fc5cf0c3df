//! A benchmark that another crate brings, on the common runner.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::report::{Card, Cell, Report, Table, Tone};
use super::run::{ANSWERS, Item, Phase, Run, RunOptions};
use super::scores::{Scores, mean};
use crate::llm::Client;
use crate::{Error, Result};

/// The report shows this many of the worst answers.
const CARDS: usize = 50;

/// One question, with the label that its answer is scored against.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Case<Q, L> {
    /// Unique in the benchmark, and the same whenever a run is resumed.
    pub id: String,
    /// The video that it is about. Intervals count the cases of one video as one sample.
    pub video: String,
    /// All that the answer depends on. A run is not resumed if this has changed.
    pub question: Q,
    /// It may be corrected, and the saved answers scored again.
    pub label: L,
}

impl<Q, L> Case<Q, L> {
    /// A case that shares its video with no other.
    pub fn new(id: impl Into<String>, question: Q, label: L) -> Self {
        let id = id.into();
        Self { video: id.clone(), id, question, label }
    }
}

impl<Q: Serialize + Sync, L: Sync> Item for Case<Q, L> {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn asked(&self) -> Value {
        let mut asked = serde_json::to_value(&self.question).unwrap_or_default();
        // A hash map's order differs from run to run.
        asked.sort_all_objects();
        asked
    }
}

/// Questions, a way to answer them and a score. `examples/own_benchmark.rs` shows one.
pub trait Benchmark: Sync {
    /// What is asked.
    type Question: Serialize + Sync;
    /// What is right.
    type Label: Serialize + Sync;
    /// What is answered. It is saved as JSON.
    type Answer: Serialize + DeserializeOwned;

    /// `lap4d eval compare` takes runs that have the same name.
    fn name(&self) -> String;

    /// Every case, in a fixed order.
    fn cases(&self) -> Result<Vec<Case<Self::Question, Self::Label>>>;

    /// Answers one question. What `model` replies is saved, and not asked for again.
    /// [`Error::Failed`] fails this case, and after 20 in a row the rest fail unasked. Any other
    /// error stops the run.
    fn answer(&self, question: &Self::Question, model: Option<&Client>) -> Result<Self::Answer>;

    /// From 0 for wrong to 1 for right.
    fn score(&self, answer: &Self::Answer, label: &Self::Label) -> f64;

    /// Whatever else shapes the answers, such as a prompt. A run is not resumed if it has changed.
    fn settings(&self) -> Value {
        Value::Null
    }
}

/// What a run scored.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// The mean score in per cent, over cases and runs. A case that failed scores 0.
    pub score: f64,
    /// The number of cases.
    pub cases: usize,
    /// The number of answers that failed. The same call again retries only those.
    pub failed: usize,
    /// The tables, for a terminal.
    pub summary: String,
}

/// Runs or resumes a benchmark, and writes its scores and report to the run's folder.
pub fn evaluate<B: Benchmark>(
    benchmark: &B,
    model: Option<&Client>,
    options: &RunOptions,
) -> Result<Evaluation> {
    let (name, cases) = (benchmark.name(), options.limited(benchmark.cases()?));
    if [cases.len(), options.runs, options.concurrency].contains(&0) {
        return Err(Error::bad_input(
            name,
            "there is nothing to run",
            "Give cases, and let runs and concurrency be 1 or more",
        ));
    }
    if name == "grounding" {
        return Err(Error::bad_input(name, "a built-in benchmark has this name", "Choose another"));
    }
    for Case { id, question, .. } in &cases {
        serde_json::to_value(question)
            .map_err(|error| Error::bad_input(id, error, "Give its question a JSON form"))?;
    }
    let mut run = Run::open(options, &name)?;
    let mut settings = json!({"benchmark": benchmark.settings()});
    settings.sort_all_objects();
    let phase = Phase::answers(model, settings);
    let runs = run.answer(&phase, &cases, |case, calls| {
        let answer = benchmark.answer(&case.question, calls.client().ok())?;
        // An answer that cannot be read back, as NaN cannot, would damage the journal.
        serde_json::to_value(answer)
            .and_then(serde_json::from_value::<B::Answer>)
            .map_err(|error| Error::failed("the answer", error, "Give one that JSON can hold"))
    })?;

    let mut items = Table::new("Items", ["id", "video", "run", "answer", "label", "correct"]);
    let (mut scores, mut shown, mut failed) = (Vec::new(), Vec::new(), 0);
    for (number, outcomes) in runs.iter().enumerate() {
        let mut own = Vec::new();
        for (case, outcome) in cases.iter().zip(outcomes) {
            let score = outcome.as_ref().map_or(0.0, |answer| benchmark.score(answer, &case.label));
            if !(0.0..=1.0).contains(&score) {
                return Err(Error::bad_input(
                    &case.id,
                    format!("this case scores {score}"),
                    "Give scores from 0 to 1",
                ));
            }
            let (answer, label) =
                (outcome.as_ref().map_or_else(Clone::clone, to_text), to_text(&case.label));
            let cells: [Cell; 6] = [
                case.id.as_str().into(),
                case.video.as_str().into(),
                (number + 1).into(),
                answer.as_str().into(),
                label.as_str().into(),
                score.into(),
            ];
            items.push(cells);
            own.push(Some(100.0 * score));
            shown.extend((number == 0).then_some((score, case, answer, label)));
        }
        let lost = outcomes.iter().filter(|it| it.is_err()).count();
        scores.push(json!({"score": mean(own), "n": cases.len(), "failed": lost}));
        failed += lost;
    }

    shown.sort_by(|a, b| a.0.total_cmp(&b.0));
    let cards = shown.into_iter().take(CARDS).map(|(score, case, answer, label)| {
        let facts = [("question", to_text(&case.question)), ("answer", answer), ("label", label)];
        Ok(Card {
            title: case.id.clone(),
            verdict: format!("{:.0} %", 100.0 * score),
            tone: if score < 0.5 { Tone::Bad } else { Tone::Good },
            facts: facts.map(|(name, text)| (name.into(), text)).into(),
            transcript: run.transcript(ANSWERS, &case.id, 0)?,
            ..Card::default()
        })
    });
    let (scores, mut table) =
        (Scores(scores), Table::new("Score in per cent", ["score", "n", "failed"]));
    table.push(["score", "n", "failed"].map(|key| scores.cell(&[key])));
    let report = Report {
        title: name.clone(),
        tables: vec![table],
        cards_heading: "The worst answers first".into(),
        cards: cards.collect::<Result<_>>()?,
        items: Some(items),
        ..Report::default()
    };
    let mut metrics = scores.metrics();
    metrics["benchmark"] = name.into();
    let score = metrics["score"].as_f64().unwrap_or_default();
    Ok(Evaluation {
        score,
        cases: cases.len(),
        failed,
        summary: run.finish(metrics, &report)?.summary,
    })
}

fn to_text(value: &impl Serialize) -> String {
    match serde_json::to_value(value).unwrap_or_default() {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
