//! Accuracy per setting, dimension and stage.

use serde_json::{Value, json};

use super::Setting;
use super::data::DIMENSIONS;
use crate::eval::report::{Cell, Table};
use crate::eval::scores::{Scores, Tally, Verdict, mean};

/// How one item came out in one setting.
pub(super) struct Marks {
    pub setting: Setting,
    /// `None` for a chat record.
    pub dimension: Option<&'static str>,
    pub stages: Vec<Verdict>,
    /// `None` if the judge gave no verdict.
    pub main: Option<Verdict>,
}

pub(super) fn of_setting(marks: &[&Marks]) -> Value {
    let tally = |dimension: Option<&str>| -> Tally {
        let within =
            marks.iter().filter(|marks| dimension.is_none() || marks.dimension == dimension);
        within.filter_map(|marks| marks.main).collect()
    };
    let accuracies =
        DIMENSIONS.map(|(dimension, _)| (dimension, tally(Some(dimension)).accuracy()));
    let mut scores: Value = accuracies.into_iter().collect();
    // Chat records have no dimensions to average over.
    scores["average"] = mean(accuracies.map(|(_, score)| score)).or(tally(None).accuracy()).into();
    scores["pooled"] = tally(None).accuracy().into();
    let stage = |at: usize| {
        let tally: Tally = marks.iter().filter_map(|marks| marks.stages.get(at).copied()).collect();
        (format!("Q{}", at + 1), tally.accuracy())
    };
    let deepest = marks.iter().map(|marks| marks.stages.len()).max().unwrap_or(0);
    scores["stages"] =
        Value::Object((0..deepest).map(stage).map(|(q, score)| (q, json!(score))).collect());
    tally(None).write_into(&mut scores);
    scores["judge_failures"] = marks.iter().filter(|marks| marks.main.is_none()).count().into();
    scores
}

pub(super) fn tables(
    scores: &Scores,
    settings: &[Setting],
    label: &str,
    is_chat: bool,
) -> Vec<Table> {
    let table = |caption: &str, columns: &[&str], under: &[&str], settings: &[Setting]| {
        let mut table =
            Table::new(caption, ["setting"].iter().chain(columns).map(|c| c.replace('_', " ")));
        for setting in settings.iter().map(|setting| setting.name()) {
            let cells =
                columns.iter().map(|column| scores.cell(&[&[setting], under, &[column]].concat()));
            table.push([format!("{setting}{label}").into()].into_iter().chain(cells));
        }
        table
    };
    if is_chat {
        let columns = [&["pooled"][..], &Tally::COLUMNS, &["judge_failures"]].concat();
        return vec![table("Judged accuracy (%)", &columns, &[], settings)];
    }
    let dimensions = DIMENSIONS.map(|dimension| dimension.0);
    let columns = [&dimensions[..], &["average", "pooled"], &Tally::COLUMNS].concat();
    let mut main = table("Accuracy on the main question (%)", &columns, &[], settings);
    for (setting, published) in [
        (Setting::Bl, [85.07, 80.99, 78.97, 69.14, 68.95, 76.62]),
        (Setting::Ke, [91.56, 85.29, 77.67, 81.63, 66.53, 80.54]),
        (Setting::Fc, [94.79, 90.64, 82.34, 86.71, 78.23, 87.58]),
    ] {
        if settings.contains(&setting) {
            let name = format!("paper: GPT-5, {}", setting.name());
            main.push_reference([name.into()].into_iter().chain(published.map(Cell::from)));
        }
    }

    let staged: Vec<Setting> = settings.iter().copied().filter(|&s| s != Setting::Bl).collect();
    let first =
        staged.first().zip(scores.0.first()).map(|(setting, run)| &run[setting.name()]["stages"]);
    let names: Vec<&str> =
        first.and_then(Value::as_object).into_iter().flatten().map(|q| q.0.as_str()).collect();
    let stages =
        (!names.is_empty()).then(|| table("Accuracy by stage (%)", &names, &["stages"], &staged));
    [main].into_iter().chain(stages).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval::scores::assert_score;

    /// Correct and total items per dimension.
    fn score(counts: [(usize, usize); 5]) -> Value {
        let mut marks = Vec::new();
        for ((dimension, _), (correct, total)) in DIMENSIONS.into_iter().zip(counts) {
            marks.extend((0..total).map(|at| Marks {
                setting: Setting::Bl,
                dimension: Some(dimension),
                stages: Vec::new(),
                main: Some(if at < correct { Verdict::Correct } else { Verdict::Unparsable }),
            }));
        }
        of_setting(&marks.iter().collect::<Vec<_>>())
    }

    #[test]
    fn the_average_weighs_dimensions_alike() {
        let scores = score([(1, 2), (1, 1), (0, 1), (3, 4), (1, 2)]);
        assert_score(&scores["average"], 55.0);
        assert_score(&scores["pooled"], 60.0);
        let gpt5 = score([8507, 8099, 7897, 6914, 6895].map(|correct| (correct, 10_000)));
        assert_score(&gpt5["average"], 76.62);
    }

    #[test]
    fn a_dimension_without_items_has_no_score() {
        let scores = score([(1, 2), (1, 1), (0, 0), (0, 0), (0, 0)]);
        assert_eq!((&scores["AM"], &scores["average"]), (&Value::Null, &json!(75.0)));
    }
}
