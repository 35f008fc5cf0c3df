//! The one runner. A RUN folder holds settings (`run.json`), every reply as it arrived
//! (`journal.jsonl`), and scores and a report that can be made again from those two.

mod calls;
mod journal;
mod manifest;
mod schedule;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use clap::builder::RangedU64ValueParser;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub(crate) use self::calls::Calls;
use self::journal::{Journal, Key};
use self::manifest::Manifest;
use super::report::{Report, Turn, counted};
use crate::llm::{Client, Usage};
use crate::media::atomic;
use crate::{Error, Result};

/// The name of the usual first phase.
pub(crate) const ANSWERS: &str = "answers";

/// The flags that every evaluator shares. They may change between the start of a run and its end.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Run")]
#[non_exhaustive]
pub struct RunOptions {
    /// Folder for replies, scores and the report. The same command again resumes it
    #[arg(short, long, value_name = "RUN")]
    pub output: PathBuf,
    /// Take only the first N items
    #[arg(long, value_name = "N", value_parser = count_up_to(usize::MAX))]
    pub limit: Option<usize>,
    /// Ask everything N times, and give the mean and deviation
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count_up_to(100))]
    pub runs: usize,
    /// How many items may be under way at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = count_up_to(256))]
    pub concurrency: usize,
    /// Score what RUN holds and ask nothing; no server is needed
    #[arg(long)]
    pub score_only: bool,
}

pub(crate) fn count_up_to(most: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most as u64)
}

impl RunOptions {
    /// One run of every item, into the folder `output`.
    pub fn new(output: impl Into<PathBuf>) -> Self {
        Self { output: output.into(), limit: None, runs: 1, concurrency: 4, score_only: false }
    }

    /// The folder, if it is only to be scored.
    pub(crate) fn scored_run(&self) -> Option<&Path> {
        self.score_only.then_some(self.output.as_path())
    }

    pub(crate) fn limited<T>(&self, mut items: Vec<T>) -> Vec<T> {
        items.truncate(self.limit.unwrap_or(usize::MAX));
        items
    }
}

/// Something to be answered, by one request, several or none.
pub(crate) trait Item: Sync {
    /// Unique in its phase, and the same whenever the run is resumed.
    fn id(&self) -> String;
    /// What the answer depends on. A run is not resumed if this has changed, so labels stay out:
    /// they may be corrected and scored again.
    fn asked(&self) -> Value;
}

/// Work that is done under one set of settings, such as answering or judging.
pub(crate) struct Phase<'a> {
    pub name: &'a str,
    /// An object with all that shapes the answers, and no path. The model's settings are added.
    pub settings: Value,
    pub model: Option<&'a Client>,
    /// Whether `--runs` repeats it.
    pub repeated: bool,
}

impl<'a> Phase<'a> {
    /// The usual first phase, which `--runs` repeats.
    pub(crate) fn answers(model: Option<&'a Client>, settings: Value) -> Self {
        Self { name: ANSWERS, settings, model, repeated: true }
    }
}

/// An answer, or why its requests failed.
pub(crate) type Outcome<T> = std::result::Result<T, String>;

/// What the scored items cost, over however many sittings.
#[derive(Debug, Clone, Default, Serialize)]
struct Totals {
    items: usize,
    failed: usize,
    requests: usize,
    cut_off: usize,
    #[serde(flatten)]
    usage: Usage,
    request_seconds: f64,
    /// The number of replies that each concerns.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    warnings: BTreeMap<String, usize>,
}

/// An open RUN folder, which no other process can open meanwhile.
pub(crate) struct Run {
    options: RunOptions,
    manifest: Manifest,
    journal: Arc<Journal>,
    /// Of the files of the next phase, by item.
    checksums: BTreeMap<String, String>,
    totals: Totals,
    first_failure: Option<String>,
    start: Instant,
}

/// What is left to do once the files are written: print the summary, and exit.
#[must_use]
pub(crate) struct Finished {
    pub summary: String,
    /// An error if any request failed.
    pub status: Result<()>,
}

impl Finished {
    pub(crate) fn conclude(self, print: impl FnOnce(String) -> Result<()>) -> Result<()> {
        print(self.summary).and(self.status)
    }
}

impl Run {
    /// Creates or resumes the folder. Check the inputs first, so that bad ones leave nothing.
    pub(crate) fn open(options: &RunOptions, benchmark: &str) -> Result<Self> {
        let folder = &options.output;
        // Before the lock too, so that a folder that is refused is also left untouched.
        Manifest::read(folder, benchmark, options.score_only)?;
        let journal = Arc::new(Journal::open(folder)?);
        let manifest = Manifest::read(folder, benchmark, options.score_only)?;
        if !options.score_only {
            manifest.write(folder)?;
        }
        let (options, totals) = (options.clone(), Totals::default());
        Ok(Self {
            options,
            manifest,
            journal,
            checksums: BTreeMap::new(),
            totals,
            first_failure: None,
            start: Instant::now(),
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.options.output
    }

    /// One of the settings under which a phase was answered. When only scoring, these are the
    /// stored ones and not the command line's.
    pub(crate) fn setting(&self, phase: &Phase, key: &str) -> &Value {
        self.manifest.settings.get(phase.name).map_or(&Value::Null, |settings| &settings[key])
    }

    /// Whether this phase has a model to ask or, when only scoring, had one.
    pub(crate) fn includes(&self, phase: &Phase) -> bool {
        match self.options.score_only {
            true => self.journal.holds_replies(phase.name),
            false => phase.model.is_some(),
        }
    }

    /// Answers the items that have no saved answer, and returns all outcomes: one list per run,
    /// in the order of `items`. [`Error::Failed`] from `work` fails that item alone; any other
    /// error stops the run. `T` is stored as JSON, so it holds no NaN.
    pub(crate) fn answer<I: Item, T: Serialize + DeserializeOwned>(
        &mut self,
        phase: &Phase,
        items: &[I],
        work: impl Fn(&I, &Calls) -> Result<T> + Sync,
    ) -> Result<Vec<Vec<Outcome<T>>>> {
        self.answer_prepared(phase, items, |_| Ok(()), |item, (), calls| work(item, calls))
    }

    /// [`Self::answer`] for items that are read from a stream: `prepare` is called on this
    /// thread, in order, once for each item that needs asking, and at most one item ahead.
    pub(crate) fn answer_prepared<I: Item, P: Send + Sync, T: Serialize + DeserializeOwned>(
        &mut self,
        phase: &Phase,
        items: &[I],
        prepare: impl FnMut(&I) -> Result<P>,
        work: impl Fn(&I, &P, &Calls) -> Result<T> + Sync,
    ) -> Result<Vec<Vec<Outcome<T>>>> {
        let runs = if phase.repeated { self.options.runs } else { 1 };
        if !self.options.score_only {
            self.settle_settings(phase)?;
        }
        let pending = self.pending(phase.name, items, runs)?;
        self.checksums.clear();
        if !self.options.score_only {
            let work = |item: &I, prepared: &P, calls: &Calls| {
                let answer = serde_json::to_value(work(item, prepared, calls)?);
                answer.map_err(|error| Error::writing(self.folder(), error))
            };
            self.work_through(phase, pending, prepare, work)?;
        }
        let mut outcomes = |run: usize| -> Result<Vec<Outcome<T>>> {
            items.iter().map(|item| self.outcome(&Key::new(phase.name, item.id(), run))).collect()
        };
        (0..runs).map(&mut outcomes).collect()
    }

    /// For work that asks no model, and whose items stand for all that shapes their answers. Other
    /// settings then make other items, so they may change from one sitting to the next.
    pub(crate) fn compute<I: Item, T: Serialize + DeserializeOwned>(
        &mut self,
        items: &[I],
        mut work: impl FnMut(&I) -> Result<T>,
    ) -> Result<Vec<T>> {
        let phase = Phase { name: ANSWERS, settings: json!({}), model: None, repeated: false };
        let folder = self.folder().to_owned();
        let prepare =
            |item: &I| serde_json::to_value(work(item)?).map_err(|it| Error::writing(&folder, it));
        let outcomes =
            self.answer_prepared(&phase, items, prepare, |_, answer, _| Ok(answer.clone()))?;
        let read = |outcome: Outcome<Value>| {
            let lacking = |cause| Error::bad_file(&folder, cause, "Run without --score-only");
            serde_json::from_value(outcome.map_err(lacking)?).map_err(|it| lacking(it.to_string()))
        };
        outcomes.into_iter().flatten().map(read).collect()
    }

    /// Notes what such work was last done with.
    pub(crate) fn describe(&mut self, settings: &Value) -> Result<()> {
        self.manifest.settings.insert("source".into(), settings.clone());
        self.manifest.write(self.folder())
    }

    fn settle_settings(&mut self, phase: &Phase) -> Result<()> {
        let mut settings = phase.settings.as_object().cloned().unwrap_or_default();
        settings.insert("model".to_owned(), phase.model.map(Client::identity).into());
        let settings = Value::Object(settings);
        // With nothing saved there is nothing to mix up, and a misspelt model can be corrected.
        if self.journal.holds_replies(phase.name) {
            return self.manifest.require_same(self.folder(), phase.name, &settings);
        }
        self.manifest.settings.insert(phase.name.to_owned(), settings);
        self.manifest.write(self.folder())
    }

    fn outcome<T: DeserializeOwned>(&mut self, key: &Key) -> Result<Outcome<T>> {
        let entry = self.journal.entry(key);
        self.totals.items += 1;
        for reply in &entry.replies {
            self.totals.requests += 1;
            self.totals.cut_off += usize::from(reply.cut_off);
            self.totals.usage += reply.usage;
            reply
                .warnings
                .iter()
                .for_each(|it| *self.totals.warnings.entry(it.clone()).or_default() += 1);
            self.totals.request_seconds += reply.seconds;
        }
        let Some(saved) = entry.answer else {
            let failure = entry.failure.unwrap_or_else(|| "not asked yet".to_owned());
            self.totals.failed += 1;
            self.first_failure.get_or_insert_with(|| failure.clone());
            return Ok(Err(failure));
        };
        self.journal.answer_at(saved.place).map(Ok)
    }

    /// What was sent and received for one item. Runs count from 0.
    pub(crate) fn transcript(&self, phase: &str, id: &str, run: usize) -> Result<Vec<Turn>> {
        let mut turns = Vec::new();
        for saved in self.journal.entry(&Key::new(phase, id.to_owned(), run)).replies {
            let (sent, reply) = self.journal.exchange_at(saved.place)?;
            turns.extend(sent);
            turns.extend(Turn::of_reply(&reply));
        }
        Ok(turns)
    }

    /// Writes `metrics.json` (`metrics` with the totals under `run`), `report.html` and the CSVs.
    pub(crate) fn finish(self, mut metrics: Value, report: &Report) -> Result<Finished> {
        let Totals { items, failed, requests, cut_off, usage, request_seconds, ref warnings } =
            self.totals;
        let all = counted(items, "item", "items");
        let mut cost = format!("{all} in {:.1} s", self.start.elapsed().as_secs_f64());
        if requests + failed > 0 {
            cost = format!(
                "{all}, {failed} failed. {} ({} new, {cut_off} cut off) \
                 took {request_seconds:.1} s, {} prompt tokens and {} completion tokens",
                counted(requests, "reply", "replies"),
                self.journal.new_replies(),
                usage.prompt_tokens,
                usage.completion_tokens,
            );
        }
        for (warning, &replies) in warnings {
            cost += &format!(". Warning for {}: {warning}", counted(replies, "reply", "replies"));
        }
        let settings = Value::Object(self.manifest.settings.clone());
        metrics["run"] = json!({"totals": self.totals, "settings": settings});
        self.journal.sync()?;
        atomic::write_json(&self.folder().join("metrics.json"), &metrics)?;
        let page = report.write(self.folder(), &settings, (items > 0).then_some(&cost))?;

        let cost = if items > 0 { format!("{cost}.\n") } else { String::new() };
        let summary = format!("{report}{cost}Report: {}", page.display());
        let status = self.first_failure.as_ref().map_or(Ok(()), |first| {
            let cause = format!("no answer for {failed} of {all} (the first: {first})");
            let remedy = match self.options.score_only {
                true => "Run without --score-only to ask for them",
                false => "Run the same command again to retry only those",
            };
            Err(Error::failed(self.folder().display(), cause, remedy))
        });
        Ok(Finished { summary, status })
    }
}

/// A short name for this content, for telling whether it has changed.
pub(crate) fn digest(content: impl AsRef<[u8]>) -> String {
    Sha256::digest(content).iter().take(12).map(|byte| format!("{byte:02x}")).collect()
}
