//! Counts answers, and averages scores over runs. Scores are in per cent, and never rounded here.

use serde_json::{Value, json};

use super::report::{Cell, Tone};

/// How an item came out, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Failed,
    Unparsable,
    Wrong,
    Correct,
}

impl Verdict {
    pub(super) fn of<T: PartialEq>(answer: Option<T>, gold: T) -> Self {
        match answer {
            None => Self::Unparsable,
            Some(answer) if answer == gold => Self::Correct,
            Some(_) => Self::Wrong,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Unparsable => "unparsable",
            Self::Wrong => "wrong",
            Self::Correct => "correct",
        }
    }

    pub(super) fn tone(self) -> Tone {
        match self {
            Self::Failed | Self::Unparsable => Tone::Doubtful,
            Self::Wrong => Tone::Bad,
            Self::Correct => Tone::Good,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Tally {
    pub n: usize,
    pub correct: usize,
    pub wrong: usize,
    pub unparsable: usize,
    pub failed: usize,
}

impl FromIterator<Verdict> for Tally {
    fn from_iter<I: IntoIterator<Item = Verdict>>(verdicts: I) -> Self {
        let mut tally = Self::default();
        for verdict in verdicts {
            tally.n += 1;
            *match verdict {
                Verdict::Failed => &mut tally.failed,
                Verdict::Unparsable => &mut tally.unparsable,
                Verdict::Wrong => &mut tally.wrong,
                Verdict::Correct => &mut tally.correct,
            } += 1;
        }
        tally
    }
}

impl Tally {
    pub(super) const COLUMNS: [&str; 4] = ["n", "wrong", "unparsable", "failed"];

    pub(super) fn write_into(self, scores: &mut Value) {
        for (key, count) in
            Self::COLUMNS.into_iter().zip([self.n, self.wrong, self.unparsable, self.failed])
        {
            scores[key] = count.into();
        }
    }

    /// Unparsable and failed items stay in the denominator.
    pub(super) fn accuracy(self) -> Option<f64> {
        percent(self.correct, self.n)
    }
}

pub(super) fn percent(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}

/// The mean of the scores that exist.
pub(super) fn mean(scores: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    let scores: Vec<f64> = scores.into_iter().flatten().collect();
    (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64)
}

/// With n - 1, so there is none for one run.
fn deviation(scores: &[f64]) -> Option<f64> {
    let mean = mean(scores.iter().copied().map(Some)).filter(|_| scores.len() > 1)?;
    let squares: f64 = scores.iter().map(|score| (score - mean).powi(2)).sum();
    Some((squares / (scores.len() - 1) as f64).sqrt())
}

/// One JSON object of scores and counts per run, all with the same keys.
pub(super) struct Scores(pub Vec<Value>);

impl Scores {
    /// The means, with `std` and each of the `runs` beside them if there are several.
    pub(super) fn metrics(&self) -> Value {
        let runs: Vec<&Value> = self.0.iter().collect();
        let mut metrics = combine(&runs, &|values| match values.iter().all(|v| *v == values[0]) {
            true => values[0].clone(),
            false => mean(values.iter().map(|value| value.as_f64())).into(),
        });
        if runs.len() > 1 {
            metrics["std"] = combine(&runs, &|values| deviation(&numbers(values)).into());
            metrics["runs"] = json!(runs);
        }
        metrics
    }

    /// The figure under these nested keys.
    pub(super) fn cell(&self, keys: &[&str]) -> Cell {
        let values: Vec<&Value> =
            self.0.iter().map(|run| keys.iter().fold(run, |value, key| &value[key])).collect();
        let scores = numbers(&values);
        let is_count = values.iter().all(|value| value.is_u64() && *value == values[0]);
        match (mean(scores.iter().copied().map(Some)), deviation(&scores)) {
            (Some(count), _) if is_count => Cell::Count(count as usize),
            (Some(mean), Some(deviation)) => Cell::Spread(mean, deviation),
            (mean, _) => Cell::Number(mean),
        }
    }
}

fn numbers(values: &[&Value]) -> Vec<f64> {
    values.iter().filter_map(|value| value.as_f64()).collect()
}

/// Applies `leaf` to the runs' values under each key. It gets at least one.
fn combine(runs: &[&Value], leaf: &dyn Fn(&[&Value]) -> Value) -> Value {
    match runs.first() {
        None => Value::Null,
        Some(Value::Object(first)) => {
            let under = |key: &String| runs.iter().map(|run| &run[key]).collect::<Vec<_>>();
            first.keys().map(|key| (key.clone(), combine(&under(key), leaf))).collect()
        }
        Some(_) => leaf(runs),
    }
}

/// Asserts that a score rounds to `expected` at two decimals.
#[cfg(test)]
#[track_caller]
pub(super) fn assert_score(score: &Value, expected: f64) {
    assert!(score.as_f64().is_some_and(|score| (score - expected).abs() < 0.005), "{score}");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_give_a_mean_and_a_deviation_with_n_minus_one() {
        let run = |score: f64| json!({"n": 5, "task": {"score": score, "none": null}});
        let scores = Scores([60.0, 62.0, 67.0].map(run).to_vec());
        assert_eq!(scores.cell(&["task", "score"]).to_string(), "63.00 ± 3.61");
        assert_eq!(scores.cell(&["n"]), Cell::Count(5));
        let metrics = scores.metrics();
        assert_eq!(metrics["task"], json!({"score": 63.0, "none": null}));
        assert_score(&metrics["std"]["task"]["score"], 3.61);
        assert_eq!(Scores(vec![run(60.0)]).metrics(), run(60.0));
    }
}
