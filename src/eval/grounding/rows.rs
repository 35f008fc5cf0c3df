//! A method's answers to all queries, which make one row of the table.

use super::queries::Query;
use super::score::{Prediction, score};
use super::statistics::{Sample, Samples};
use crate::eval::report::Turn;

#[derive(Debug, Clone, Default)]
pub(super) struct Row {
    pub name: String,
    /// Where its masks, tracks and depth came from. With other sources it is another experiment.
    pub sources: String,
    pub attempts: Vec<Attempt>,
}

/// One answer to one query.
#[derive(Debug, Clone, Default)]
pub(super) struct Attempt {
    /// An index into the queries.
    pub query: usize,
    pub run: usize,
    /// In the labels' pixels.
    pub prediction: Option<Prediction>,
    pub status: Status,
    /// The method's own words, or why its request failed.
    pub said: String,
    /// Each with `tool`, `arguments` and `result`.
    pub calls: Vec<serde_json::Value>,
    pub transcript: Vec<Turn>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Status {
    #[default]
    Answered,
    /// Declined, missing, or not of the kind that was asked for.
    Unusable,
    RequestFailed,
}

impl Row {
    /// Its name in prediction files: `METHOD`, and `METHOD#2` and so on for later runs.
    pub(super) fn name_in_run(&self, run: usize) -> String {
        if run == 0 { self.name.clone() } else { format!("{}#{}", self.name, run + 1) }
    }

    pub(super) fn samples(&self, queries: &[Query]) -> Samples {
        let mut samples = Samples::new();
        for attempt in &self.attempts {
            let query = &queries[attempt.query];
            for (metric, values) in score(query, attempt.prediction.as_ref()) {
                samples.entry(metric.key().to_owned()).or_default().push(Sample {
                    clip: query.clip.clone(),
                    id: query.id.clone(),
                    values,
                    is_usable: attempt.status == Status::Answered,
                });
            }
        }
        samples
    }

    pub(super) fn count(&self, status: Status) -> usize {
        self.attempts.iter().filter(|attempt| attempt.status == status).count()
    }
}
