//! Two-sided F1 and balanced accuracy, over the clips of all videos together.

use serde_json::{Value, json};

use super::class::Class;
use super::labels::Labels;
use crate::eval::report::{Cell, Table};
use crate::eval::scores::{Scores, Tally, Verdict, mean, percent};

/// What a detector says of one clip. `None` is no usable answer.
#[derive(Debug, Default)]
pub(super) struct Prediction {
    pub classes: Vec<(Class, Option<bool>)>,
    pub binary: Option<bool>,
    pub failed: bool,
}

impl Prediction {
    /// There is an error if any class fires, and none if all say so.
    pub(super) fn new(classes: Vec<(Class, Option<bool>)>) -> Self {
        let fires = classes.iter().any(|class| class.1 == Some(true));
        let is_complete = !classes.is_empty() && classes.iter().all(|class| class.1.is_some());
        Self { binary: (fires || is_complete).then_some(fires), classes, failed: false }
    }

    pub(super) fn says(&self, class: Option<Class>) -> Option<bool> {
        let Some(class) = class else { return self.binary };
        self.classes.iter().find(|entry| entry.0 == class)?.1
    }

    pub(super) fn verdict(&self, class: Option<Class>, label: bool) -> Verdict {
        if self.failed { Verdict::Failed } else { Verdict::of(self.says(class), label) }
    }
}

/// From each clip's label, and whether the detector got it right.
fn mf1_and_bacc(clips: &[(bool, bool)]) -> [Option<f64>; 2] {
    let count = |label, is_right| clips.iter().filter(|&&clip| clip == (label, is_right)).count();
    let mistakes = count(true, false) + count(false, false);
    let f1 = |side| percent(2 * count(side, true), 2 * count(side, true) + mistakes);
    let recall = |side| percent(count(side, true), count(side, true) + count(side, false));
    [mean([true, false].map(f1)), mean([true, false].map(recall))]
}

/// `classes` are those that the detector was asked about; the others have no score.
pub(super) fn of_run(
    clips: &[(&Labels, usize)],
    predictions: &[Prediction],
    classes: &[Class],
) -> Value {
    let task = |class: Option<Class>| {
        let asked = clips
            .iter()
            .zip(predictions)
            .filter(|_| class.is_none_or(|class| classes.contains(&class)));
        let marked = asked.filter_map(|((labels, clip), prediction)| {
            let label = labels.is_positive(*clip, class)?;
            Some((label, prediction.verdict(class, label)))
        });
        let marked: Vec<(bool, Verdict)> = marked.collect();
        let scores = |is_right: fn(&(bool, Verdict)) -> bool| {
            let [mf1, bacc] = mf1_and_bacc(
                &marked.iter().map(|clip| (clip.0, is_right(clip))).collect::<Vec<_>>(),
            );
            json!({"mf1": mf1, "bacc": bacc})
        };
        let mut task = scores(|clip| clip.1 == Verdict::Correct);
        marked.iter().map(|clip| clip.1).collect::<Tally>().write_into(&mut task);
        task["positive"] = marked.iter().filter(|clip| clip.0).count().into();
        task["always_error"] = scores(|clip| clip.0);
        task
    };
    let mut scores = json!({"binary": task(None)});
    for class in Class::ALL {
        scores[class.key()] = task(Some(class));
    }
    let average = |key: &str| mean(Class::ALL.map(|class| scores[class.key()][key].as_f64()));
    scores["average"] = json!({"mf1": average("mf1"), "bacc": average("bacc")});
    scores
}

pub(super) fn table(scores: &Scores, method: &str) -> Table {
    let counts = ["n", "positive", "wrong", "unparsable", "failed"];
    let columns = ["task", "mF1", "bACC"].into_iter().chain(counts);
    let mut table = Table::new(&format!("Error detection by {method} (%)"), columns);
    let row = |name: &str, keys: &[&str], counts: &[&str]| -> Vec<Cell> {
        let cells =
            ["mf1", "bacc"].iter().chain(counts).map(|key| scores.cell(&[keys, &[key]].concat()));
        [name.into()].into_iter().chain(cells).collect()
    };
    let published =
        |name: &str, scores: [f64; 2]| [name.into(), scores[0].into(), scores[1].into()];
    table.push(row("binary", &["binary"], &counts));
    table.push_reference(row("binary: always error", &["binary", "always_error"], &[]));
    table.push_reference(published("binary: paper's CARES on RARP", [57.5, 59.1]));
    let scored =
        Class::ALL.into_iter().filter(|class| scores.cell(&[class.key(), "n"]) != Cell::Count(0));
    let scored: Vec<Class> = scored.collect();
    for class in &scored {
        table.push(row(&class.name(), &[class.key()], &counts));
    }
    if scored.len() > 1 {
        table.push(row("mean of the classes", &["average"], &[]));
        table.push_reference(published("mean: paper's CARES on RARP", [54.3, 56.2]));
        table.push_reference(published("mean: paper's CARES on MERP", [52.0, 53.1]));
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval::scores::assert_score;

    #[test]
    fn both_sides_count_and_a_side_that_does_not_occur_is_left_out() {
        let counts =
            [((true, true), 2), ((true, false), 1), ((false, false), 2), ((false, true), 5)];
        let clips: Vec<_> =
            counts.into_iter().flat_map(|(clip, count)| vec![clip; count]).collect();
        let [mf1, bacc] = mf1_and_bacc(&clips);
        assert_score(&json!(mf1), 67.03);
        assert_score(&json!(bacc), 69.05);
        assert_eq!(mf1_and_bacc(&[(false, true)]), [Some(100.0); 2]);
        assert_eq!(mf1_and_bacc(&[]), [None; 2]);
    }
}
