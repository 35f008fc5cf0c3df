//! From answers to `metrics.json`, `scores.json` and the report.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::cards::Evidence;
use super::compare::ScoreFile;
use super::rows::{Row, Status};
use super::score::Metric;
use super::statistics::Summary;
use super::tables::{self, Scored};
use super::verdict::Verdict;
use super::{Benchmark, CHOLEC80, trivial};
use crate::Result;
use crate::eval::report::{Cell, Report, Table};
use crate::eval::run::{Finished, Run};

const PAPER_NOTE: &str = "The paper's rows are on its own 134 queries of 25 clips, with SASVi masks, CoTracker3, \
     Depth Anything 3 and Qwen3-VL-32B. Other queries or sources are another experiment.";

pub(super) struct Results<'a> {
    benchmark: &'a Benchmark,
    rows: &'a [Row],
    scored: Vec<Scored>,
    trivial: Vec<Scored>,
    evidence: Evidence<'a>,
}

impl<'a> Results<'a> {
    pub(super) fn new(benchmark: &'a Benchmark, rows: &'a [Row]) -> Self {
        let Benchmark { queries, scenes, offsets, label_size, .. } = benchmark;
        let scored = |row: &Row| (row.name.clone(), row.samples(queries));
        let picture = label_size.or(scenes.values().next().map(|scene| scene.size()));
        let trivial = [
            trivial::middle(queries, picture.unwrap_or(CHOLEC80)),
            trivial::best_constant(queries),
        ];
        Self {
            benchmark,
            rows,
            scored: rows.iter().map(scored).collect(),
            trivial: trivial.iter().map(scored).collect(),
            evidence: Evidence::new(queries, rows, scenes, offsets),
        }
    }

    pub(super) fn write(self, run: Run) -> Result<Finished> {
        let Benchmark { skipped, is_phantom, notes, .. } = self.benchmark;
        let differences = tables::differences(&self.pairs());
        let mut shown = vec![
            tables::scores(&self.scored, &self.trivial, !is_phantom),
            tables::intervals(&self.scored),
        ];
        if !differences.is_empty() {
            shown.push(tables::difference_table(&self.scored, &differences));
        }
        shown.extend([self.errors(), self.coverage()]);
        let mut notes = notes.clone();
        let weak = self.no_better_than_constant();
        for (name, metrics) in weak.iter().filter(|it| !it.1.is_empty()) {
            notes.push(format!(
                "{name} does not beat the best constant answer in: {}.",
                metrics.join(", ")
            ));
        }
        if !skipped.is_empty() {
            notes.push(format!("Skipped for want of a scene: {}.", skipped.join(", ")));
        }
        notes.extend((!is_phantom).then(|| PAPER_NOTE.to_owned()));
        let report = Report {
            title: if *is_phantom { "4D grounding on phantoms" } else { "4D grounding" }.to_owned(),
            tables: shown,
            notes,
            cards_heading: "Every query, worst first".to_owned(),
            cards: self.evidence.cards()?,
            items: Some(self.evidence.items()),
            ..Report::default()
        };
        let metrics = json!({
            "methods": summaries(&self.scored),
            "trivial": summaries(&self.trivial),
            "differences": differences_json(&differences),
            "coverage": self.rows.iter().map(|row| (row.name.clone(), self.coverage_of(row))).collect::<Map<_, _>>(),
            "skipped": skipped,
            "no_better_than_constant": weak,
        });
        ScoreFile::write(run.folder(), &self.scored)?;
        run.finish(metrics, &report)
    }

    /// For each row, the keys of those among the paper's four metrics.
    fn no_better_than_constant(&self) -> BTreeMap<&str, Vec<&str>> {
        let error = |(_, samples): &Scored, metric| {
            tables::summary(samples, metric)
                .map(|it| if metric == Metric::IntervalIou { -it.mean } else { it.mean })
        };
        let lost = |row| {
            let is_lost = |metric: &&Metric| {
                error(row, **metric)
                    .zip(error(&self.trivial[1], **metric))
                    .is_some_and(|(own, constant)| own >= constant)
            };
            Metric::ALL[..4].iter().filter(is_lost).map(|it| it.key()).collect()
        };
        self.scored.iter().map(|row| (row.0.as_str(), lost(row))).collect()
    }

    /// Each ablation with its method, and each other method with the first.
    fn pairs(&self) -> Vec<(&Scored, &Scored)> {
        let base_of = |(name, _): &Scored| {
            let method = name.split_once('/').map(|(method, _)| method);
            self.scored
                .iter()
                .find(|(other, _)| Some(other.as_str()) == method)
                .unwrap_or(&self.scored[0])
        };
        self.scored.iter().skip(1).map(|row| (row, base_of(row))).collect()
    }

    fn errors(&self) -> Table {
        let columns = ["method"].into_iter().chain(Verdict::ALL.map(Verdict::name));
        let mut table = Table::new("Answers by kind of error", columns);
        for row in self.rows {
            let counts = Verdict::ALL.map(|verdict| self.evidence.count(&row.name, verdict).into());
            table.push([Cell::from(row.name.as_str())].into_iter().chain(counts));
        }
        table
    }

    fn coverage(&self) -> Table {
        let Benchmark { queries, annotated, skipped, .. } = self.benchmark;
        let clips = self.clips();
        let mut table =
            Table::new("Coverage and sources", ["method", "queries", "clips", "sources"]);
        for row in self.rows {
            table.push([
                Cell::from(row.name.as_str()),
                format!("{} of {annotated}", queries.len()).into(),
                format!("{clips}, {} skipped", skipped.len()).into(),
                row.sources.as_str().into(),
            ]);
        }
        table
    }

    fn clips(&self) -> usize {
        self.benchmark.queries.iter().map(|query| &query.clip).collect::<BTreeSet<_>>().len()
    }

    fn coverage_of(&self, row: &Row) -> Value {
        json!({
            "queries": self.benchmark.queries.len(),
            "annotated": self.benchmark.annotated,
            "clips": self.clips(),
            "answered": row.count(Status::Answered),
            "right": self.evidence.count(&row.name, Verdict::Right),
            "unusable": row.count(Status::Unusable),
            "failed_requests": row.count(Status::RequestFailed),
            "sources": row.sources,
        })
    }
}

fn by_metric<'a>(summaries: impl Iterator<Item = (Metric, &'a Summary)>) -> Value {
    summaries
        .map(|(metric, summary)| (metric.key().to_owned(), json!(summary)))
        .collect::<Map<_, _>>()
        .into()
}

pub(super) fn summaries(rows: &[Scored]) -> Map<String, Value> {
    let of_row = |(name, samples): &Scored| {
        let summaries = Metric::ALL.map(|metric| (metric, tables::summary(samples, metric)));
        (name.clone(), by_metric(summaries.iter().filter_map(|(m, s)| Some((*m, s.as_ref()?)))))
    };
    rows.iter().map(of_row).collect()
}

pub(super) fn differences_json(
    differences: &[(String, Vec<(Metric, Summary)>)],
) -> Map<String, Value> {
    let of_pair = |(name, summaries): &(String, Vec<(Metric, Summary)>)| {
        (name.clone(), by_metric(summaries.iter().map(|(metric, summary)| (*metric, summary))))
    };
    differences.iter().map(of_pair).collect()
}
