//! Accuracy per task and stream, and overall in both ways.

use serde_json::Value;

use super::data::Task;
use crate::eval::report::{Cell, Table};
use crate::eval::scores::{Scores, Tally, Verdict, mean};

/// `None` is a row without a gold answer.
pub(super) fn of_run(marks: &[(Task, Option<Verdict>)]) -> Value {
    let accuracy = |task: Task| {
        marks
            .iter()
            .filter(|mark| mark.0 == task)
            .filter_map(|mark| mark.1)
            .collect::<Tally>()
            .accuracy()
    };
    let all: Tally = marks.iter().filter_map(|mark| mark.1).collect();
    let mut scores: Value = Task::all().map(|task| (task.key(), accuracy(task))).collect();
    scores["ci"] = mean(Task::COGNITIVE.map(accuracy)).into();
    scores["vs"] = mean(Task::VISUAL.map(accuracy)).into();
    scores["unweighted"] = mean(Task::all().map(accuracy)).into();
    scores["pooled"] = all.accuracy().into();
    all.write_into(&mut scores);
    scores["unlabelled"] = (marks.len() - all.n).into();
    scores
}

pub(super) fn tables(scores: &Scores, method: &str) -> Vec<Table> {
    let mut table = Table::new(
        "Accuracy (%)",
        ["task", method, "paper: SurgRAW, GPT-4o", "paper: plain GPT-4o"],
    );
    for (key, name, published) in [
        ("action_prediction", "action prediction", Some([70.48, 32.98])),
        ("surgical_outcome", "surgical outcome", Some([42.87, 17.92])),
        ("patient_detail", "patient detail", Some([96.21, 9.44])),
        ("ci", "cognitive-inference mean", Some([70.39, 20.11])),
        ("action_recognition", "action recognition", Some([44.52, 37.21])),
        ("instrument_recognition", "instrument recognition", Some([54.13, 43.57])),
        ("vs", "visual-semantic mean", Some([49.81, 40.39])),
        ("unweighted", "overall, unweighted", Some([61.73, 31.44])),
        ("pooled", "overall, pooled", None),
    ] {
        let published = published.into_iter().flatten().map(Cell::from);
        table.push([name.into(), scores.cell(&[key])].into_iter().chain(published));
    }
    let counts = [&Tally::COLUMNS[..], &["unlabelled"]].concat();
    let mut rows = Table::new("Rows", &counts);
    rows.push(counts.iter().map(|key| scores.cell(&[key])));
    vec![table, rows]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval::scores::assert_score;

    #[test]
    fn streams_and_the_unweighted_score_are_means_of_tasks() {
        let mut marks = vec![(Task::PatientDetail, None)];
        for (task, (correct, total)) in Task::all().zip([(1, 2), (1, 1), (0, 1), (3, 4), (1, 2)]) {
            marks.extend((0..total).map(|at| (task, Some(Verdict::of(Some(at < correct), true)))));
        }
        let scores = of_run(&marks);
        for (key, expected) in
            [("ci", 50.0), ("vs", 62.5), ("unweighted", 55.0), ("pooled", 60.0), ("n", 10.0)]
        {
            assert_score(&scores[key], expected);
        }
    }
}
