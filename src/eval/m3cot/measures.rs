//! Recall, precision and consistency from a judge's replies, and the judge-free set recipe.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::eval::scores::{mean, percent};
use crate::eval::statement::{json_values, pattern, words};

/// The kinds of content in a path, in the order that breaks ties.
pub(super) const KINDS: [(char, &str); 4] =
    [('M', "modality"), ('F', "feature"), ('C', "conclusion"), ('O', "others")];
/// How the types of step that count for precision begin.
const KEPT_TYPES: [&str; 4] =
    ["modality", "image feature", "key conclusion", "additional analysis"];

fn plain(value: &Value) -> Option<String> {
    Some(words(value.as_str()?).join(" "))
}

/// The list under `key`, or a bare one.
fn list_under(key: &str, ruling: &str) -> Option<Vec<Value>> {
    let found = json_values(ruling);
    let keyed = found.iter().find_map(|json| json[key].as_array());
    // Prose has lists too, such as "[1]".
    let is_meant = |list: &&Vec<Value>| list.iter().all(|step| is_match(step).is_some());
    keyed.or_else(|| found.iter().filter_map(Value::as_array).find(is_meant)).cloned()
}

/// A step's verdict, alone or in an object. `None` for a word that is no verdict.
fn is_match(step: &Value) -> Option<bool> {
    let verdict = ["verdict", "judgment", "judgement"].iter().find_map(|key| step.get(key));
    match plain(verdict.unwrap_or(step))?.as_str() {
        "match" | "matched" => Some(true),
        "unmatched" | "not matched" | "no match" | "wrong" | "n a" | "na" => Some(false),
        _ => None,
    }
}

/// How many of the gold steps the judge found. Extra verdicts are dropped, and absent ones are
/// unmatched. `None` if the ruling cannot be read.
pub(super) fn matched(ruling: &str, gold_steps: usize) -> Option<usize> {
    let verdicts = list_under("verdicts", ruling)?;
    verdicts.iter().take(gold_steps).map(|step| is_match(step).map(usize::from)).sum()
}

/// `None` if the ruling cannot be read.
pub(super) fn precision(ruling: &str) -> Option<f64> {
    let (mut kept, mut matches) = (0, 0);
    for step in list_under("steps", ruling)? {
        let kind = plain(step.get("type").unwrap_or(&step["step_type"]))?;
        if KEPT_TYPES.iter().any(|kept| kind.starts_with(kept)) {
            kept += 1;
            matches += usize::from(is_match(&step)?);
        }
    }
    Some(percent(matches, kept).unwrap_or(0.0))
}

/// Of the mean precision and the mean recall, not of each item's.
pub(super) fn f1(precision: Option<f64>, recall: Option<f64>) -> Option<f64> {
    let (p, r) = (precision?, recall?);
    Some(if p + r > 0.0 { 2.0 * p * r / (p + r) } else { 0.0 })
}

/// Such as "MFC", from the ranks of [`KINDS`]; 0 is absent.
pub(super) fn path(ranks: &[f64]) -> String {
    let mut present: Vec<_> = ranks.iter().zip(KINDS).filter(|(rank, _)| **rank > 0.0).collect();
    present.sort_by(|a, b| a.0.total_cmp(b.0));
    present.into_iter().map(|(_, (letter, _))| letter).collect()
}

/// `None` if the ruling cannot be read.
pub(super) fn judged_path(ruling: &str) -> Option<String> {
    let under =
        |json: &Value, kind: &str| json.get(kind).or(json.get(format!("{kind}_order"))).cloned();
    let has_ranks = |json: &Value| KINDS.iter().any(|(_, kind)| under(json, kind).is_some());
    let ranks = json_values(ruling).into_iter().find(has_ranks)?;
    let rank = |(_, kind): (char, &str)| match under(&ranks, kind).unwrap_or_default() {
        Value::Null => Some(0.0),
        Value::String(rank) if rank.trim().is_empty() => Some(0.0),
        Value::String(rank) => rank.trim().parse().ok(),
        rank => rank.as_f64(),
    };
    Some(path(&KINDS.into_iter().map(rank).collect::<Option<Vec<_>>>()?))
}

/// The longest common subsequence over the longer length, in per cent.
pub(super) fn similarity<T: PartialEq>(a: &[T], b: &[T]) -> f64 {
    let mut lengths = vec![0; b.len() + 1];
    for step in a {
        let before = lengths.clone();
        for (at, other) in b.iter().enumerate() {
            lengths[at + 1] =
                if step == other { before[at] + 1 } else { lengths[at].max(before[at + 1]) };
        }
    }
    percent(lengths[b.len()], a.len().max(b.len())).unwrap_or(100.0)
}

/// From each item's task and path.
pub(super) fn consistency<'a>(items: impl IntoIterator<Item = (&'a str, &'a str)>) -> Option<f64> {
    let mut tasks: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (task, path) in items {
        tasks.entry(task).or_default().push(path);
    }
    mean(tasks.values().map(|paths| {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        paths.iter().for_each(|path| *counts.entry(path).or_default() += 1);
        // Reversed, because the last of equals wins and the first seen should.
        let commonest = paths.iter().rev().max_by_key(|path| counts[**path])?;
        mean(paths.iter().map(|path| Some(similarity(path.as_bytes(), commonest.as_bytes()))))
    }))
}

/// The set recipe's steps: sentences, without numbering, labels, case and punctuation.
pub(super) fn sentences(text: &str) -> Vec<String> {
    let label = pattern!(r"(?i)^\W*(step\s*\d+\W*)?((modality|features?|(key )?conclusions?|"
        r"(additional )?analysis|(final )?answer)\W*:)?");
    let sentences = pattern!(r"\n|[.!?;]\s").split(text);
    let sentences = sentences.map(|sentence| words(&label.replace(sentence, "")).join(" "));
    sentences.filter(|sentence| sentence.contains(char::is_alphabetic)).collect()
}

/// Precision and recall of exact steps.
pub(super) fn set_overlap(predicted: &[String], gold: &[String]) -> [f64; 2] {
    let [predicted, gold] = [predicted, gold].map(|steps| steps.iter().collect::<BTreeSet<_>>());
    let shared = predicted.intersection(&gold).count();
    [predicted.len(), gold.len()].map(|steps| percent(shared, steps).unwrap_or(0.0))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::eval::scores::assert_score;

    #[test]
    fn f1_is_that_of_the_mean_precision_and_recall() {
        let step = |kind: &str, verdict: &str| json!({"type": kind, "verdict": verdict});
        let first = json!({"steps": [
            step("restating the question", "Match"),
            step("modality or examination types", "Match"),
            step("Image feature description", "Match"),
            step("key conclusions", "Wrong"),
            step("additional analysis", "N/A"),
        ]});
        let second = json!({"steps": [step("key conclusions", "Match")]});
        let p = mean([first, second].map(|ruling| precision(&format!("```json\n{ruling}\n```"))));
        let four = r#"{"verdicts": ["Matched", "Unmatched", "Matched", "Matched", "Matched"]}"#;
        let recall = |ruling, steps| percent(matched(ruling, steps).unwrap(), steps);
        let r = mean([recall(four, 4), recall(r#"{"verdicts": ["Matched"]}"#, 3)]);
        assert_score(&json!(p), 75.0);
        assert_score(&json!(r), 54.17);
        assert_score(&json!(f1(p, r)), 62.90);
        assert_eq!(
            (f1(Some(0.0), Some(0.0)), precision(r#"{"steps": []}"#)),
            (Some(0.0), Some(0.0))
        );
        assert_eq!((matched("Matched", 1), precision("{}")), (None, None));
    }

    #[test]
    fn the_set_recipe_intersects_exact_steps() {
        let [p, r] =
            set_overlap(&sentences("1. A.\nStep 2: b\nFinal answer: C"), &sentences("a; b. d\ne"));
        assert_score(&json!(f1(Some(p), Some(r))), 57.14);
        assert_eq!(set_overlap(&[], &sentences("a")), [0.0, 0.0]);
    }

    #[test]
    fn consistency_is_the_mean_likeness_to_each_tasks_commonest_path() {
        let items = [
            ("X", [1, 2, 3, 4]),
            ("X", [1, 2, 3, 4]),
            ("X", [2, 3, 1, 0]),
            ("X", [0, 0, 0, 0]),
            ("Y", [0, 1, 2, 0]),
            ("Y", [1, 2, 3, 0]),
            ("Y", [0, 2, 1, 0]),
        ];
        let items = items.map(|(task, ranks)| (task, path(&ranks.map(f64::from))));
        assert_score(&json!(consistency(items.iter().map(|(task, path)| (*task, &**path)))), 67.36);
        assert_eq!(consistency([("X", ""), ("X", "")]), Some(100.0));
        let tied = r#"{"modality": 2, "feature": "2", "conclusion": 1, "others": ""}"#;
        assert_eq!((judged_path(tied).as_deref(), judged_path("{}")), (Some("CMF"), None));
    }
}
