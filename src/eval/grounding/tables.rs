//! The tables of a report: scores, their intervals, and paired differences.

use super::score::Metric;
use super::statistics::{Samples, Summary};
use crate::eval::report::{Cell, Table};

/// Table 1 of the Surg4D paper, as means and deviations of the first four metrics.
const PAPER: [(&str, [(f64, f64); 4]); 4] = [
    ("paper: mllm", [(90.76, 65.08), (6.56, 5.05), (0.51, 0.34), (1.15, 0.88)]),
    ("paper: mllm-som", [(142.77, 73.62), (5.12, 3.39), (0.51, 0.31), (0.83, 0.85)]),
    ("paper: agent", [(46.54, 53.40), (3.62, 3.79), (0.39, 0.31), (0.18, 0.54)]),
    ("paper: agent-frames", [(50.87, 61.38), (4.12, 4.40), (0.39, 0.30), (0.17, 0.53)]),
];
const PAPER_ABLATIONS: [(&str, [(f64, f64); 4]); 4] = [
    ("paper: agent/no-jump-filter", [(63.37, 74.65), (5.19, 4.75), (0.36, 0.34), (0.22, 0.61)]),
    (
        "paper: agent/no-depth-maintenance",
        [(48.34, 50.02), (8.19, 5.95), (0.32, 0.28), (0.25, 0.62)],
    ),
    ("paper: agent/multi-frame", [(49.35, 51.91), (7.50, 5.32), (0.34, 0.29), (0.28, 0.65)]),
    ("paper: agent, 8B model", [(61.89, 70.33), (6.25, 5.24), (0.28, 0.33), (0.85, 0.98)]),
];

/// A row's name and what it scored.
pub(super) type Scored = (String, Samples);

pub(super) fn summary(samples: &Samples, metric: Metric) -> Option<Summary> {
    Summary::of(samples.get(metric.key())?)
}

/// The paper's four metrics, and whichever others these rows have.
fn metrics_of(rows: &[Scored]) -> Vec<Metric> {
    let is_scored =
        |metric: Metric| rows.iter().any(|(_, samples)| samples.contains_key(metric.key()));
    let shown =
        Metric::ALL.into_iter().enumerate().filter(|&(at, metric)| at < 4 || is_scored(metric));
    shown.map(|(_, metric)| metric).collect()
}

fn table_of(caption: &str, first: &str, metrics: &[Metric]) -> Table {
    Table::new(caption, [first].into_iter().chain(metrics.iter().map(|metric| metric.heading())))
}

fn cells<T>(name: &str, metrics: &[T], cell: impl Fn(&T) -> Option<Cell>) -> Vec<Cell> {
    let cells = metrics.iter().map(|metric| cell(metric).unwrap_or(Cell::Number(None)));
    [name.into()].into_iter().chain(cells).collect()
}

/// Means and deviations, above those of `trivial` answers and, if wanted, of the paper.
pub(super) fn scores(rows: &[Scored], trivial: &[Scored], with_paper: bool) -> Table {
    let metrics = metrics_of(rows);
    let mut table = table_of("Mean ± standard deviation", "method", &metrics);
    let row = |(name, samples): &Scored| {
        cells(name, &metrics, |&metric| {
            summary(samples, metric).map(|s| Cell::Spread(s.mean, s.std))
        })
    };
    rows.iter().for_each(|scored| table.push(row(scored)));
    trivial.iter().for_each(|scored| table.push_reference(row(scored)));
    let is_ablated = rows.iter().any(|(name, _)| name.contains('/'));
    let published = PAPER.iter().chain(PAPER_ABLATIONS.iter().filter(|_| is_ablated));
    let columns: Vec<usize> = (0..metrics.len()).collect();
    for (name, figures) in published.filter(|_| with_paper) {
        let figure = |&at: &usize| figures.get(at).map(|&(mean, std)| Cell::Spread(mean, std));
        table.push_reference(cells(name, &columns, figure));
    }
    table
}

pub(super) fn intervals(rows: &[Scored]) -> Table {
    let metrics = metrics_of(rows);
    let mut table = table_of("95 % intervals, from resampling whole clips", "method", &metrics);
    for (name, samples) in rows {
        let text = |s: Summary| format!("{} n={}", s.interval_text(), s.n).into();
        table.push(cells(name, &metrics, |&metric| summary(samples, metric).map(text)));
    }
    table
}

/// Each pair's first row less its second, by metric, on the queries that both have.
pub(super) fn differences(pairs: &[(&Scored, &Scored)]) -> Vec<(String, Vec<(Metric, Summary)>)> {
    let difference = |&((name, samples), (other, baseline)): &(&Scored, &Scored)| {
        let of_metric = |metric: Metric| {
            let (own, theirs) = samples.get(metric.key()).zip(baseline.get(metric.key()))?;
            Some((metric, Summary::of_difference(own, theirs)?))
        };
        (format!("{name} - {other}"), Metric::ALL.into_iter().filter_map(of_metric).collect())
    };
    pairs.iter().map(difference).collect()
}

pub(super) const DIFFERENCES: &str =
    "Paired differences with 95 % intervals; * marks those that exclude 0";

pub(super) fn difference_table(
    rows: &[Scored],
    differences: &[(String, Vec<(Metric, Summary)>)],
) -> Table {
    let metrics = metrics_of(rows);
    let mut table = table_of(DIFFERENCES, "difference", &metrics);
    for (name, summaries) in differences {
        let of = |metric: &Metric| summaries.iter().find(|(own, _)| own == metric);
        table.push(cells(name, &metrics, |metric| of(metric).map(|(_, s)| difference_cell(s))));
    }
    table
}

pub(super) fn difference_cell(summary: &Summary) -> Cell {
    let [low, high] = summary.ci95;
    let star = if summary.clips > 1 && (low > 0.0 || high < 0.0) { "*" } else { "" };
    format!("{:+.2} {}{star}", summary.mean, summary.interval_text()).into()
}
