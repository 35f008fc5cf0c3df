//! `eval m3cot`.

use serde_json::{Value, json};

use super::{Lab, assert_scores};
use crate::{equipment, support};

const SHEET: &str = "eval m3cot --data m3cot/questions.csv";
const SAVED: &str = "--cot m3cot/invented_cot.json --direct m3cot/invented_direct.json";

/// Which of a judge's four tasks a prompt is, or which mode.
fn task(prompt: &str) -> &'static str {
    let tasks = [
        ("You are grading", "accuracy"),
        ("which steps of a reference", "recall"),
        ("checking each claim", "precision"),
        ("order of reasoning", "path"),
        ("Reason step by step", "cot"),
    ];
    tasks.into_iter().find(|task| prompt.contains(task.0)).map_or("direct", |task| task.1)
}

/// On the first two questions this plays the worked example of precision and recall.
fn model_and_judge(prompt: &str) -> String {
    let is_second = prompt.contains("green tissue");
    let step = |kind: &str, verdict: &str| json!({"type": kind, "verdict": verdict});
    match (task(prompt), is_second) {
        ("cot", _) => "It is a drawing.\nFinal answer: B".to_owned(),
        ("direct", _) => "Nothing".to_owned(),
        ("accuracy", true) if prompt.contains("Final answer: B") => "Answer: yes".to_owned(),
        ("accuracy", _) => "Incorrect.".to_owned(),
        ("recall", true) => {
            json!({"verdicts": ["Matched", "Matched", "Unmatched", "Matched"]}).to_string()
        }
        ("recall", false) => json!([{"step_index": 1, "judgment": "Matched"}]).to_string(),
        ("precision", true) => json!({"steps": [
            step("restating the question", "Match"), step("modality or examination types", "Match"),
            step("image feature description", "Match"), step("key conclusions", "Wrong"),
            step("additional analysis", "N/A"),
        ]})
        .to_string(),
        ("precision", false) => format!("```json\n[{}]\n```", step("key conclusions", "Match")),
        _ => json!({"modality": 1, "feature": 0, "conclusion": 2, "others": 0}).to_string(),
    }
}

#[test]
fn each_item_is_asked_twice_and_only_the_judge_sees_gold() {
    let lab = Lab::new(model_and_judge);
    let line = format!("{SHEET} --types m3cot/types.csv --images m3cot/images --limit 2 ASK");
    let by_rule = lab.score(&line, "run");
    assert_scores(
        &by_rule,
        &[("/accuracy_cot", 50.0), ("/accuracy_direct", 0.0), ("/impact", 50.0)],
    );
    assert!(by_rule["latency"].as_f64().unwrap() > 0.0);
    assert!(["f1", "efficiency", "consistency"].iter().all(|key| by_rule[key].is_null()));

    // A judge can be added later, and the model is not asked again.
    let judged = lab.score(&format!("{line} --judge-model wise"), "run");
    let tasks: Vec<_> = lab.prompts().iter().map(|prompt| task(prompt)).collect();
    let judging = ["accuracy", "recall", "precision", "path", "accuracy"];
    assert_eq!(tasks, [&["cot", "direct", "cot", "direct"][..], &judging, &judging].concat());
    for (request, task) in lab.server.requests().iter().zip(tasks) {
        let is_judge = judging.contains(&task);
        let expected = if is_judge { json!(["wise", 0.0, 0]) } else { json!(["tiny", 0.1, 1]) };
        let sent =
            json!([request.body["model"], request.body["temperature"], request.images().len()]);
        assert_eq!(sent, expected);
        let has_gold =
            ["laparoscopic view", "Reference"].iter().any(|gold| request.text().contains(gold));
        assert_eq!(has_gold, is_judge && task != "path", "{task}");
    }
    assert_scores(
        &judged,
        &[
            ("/accuracy_cot", 50.0),
            ("/accuracy_direct", 0.0),
            ("/precision", 75.0),
            ("/recall", 54.17),
            ("/f1", 62.90),
            ("/consistency", 100.0),
            ("/empty_paths", 0.0),
        ],
    );
    let summary = support::read_json(&lab.path("run/predictions_summary.json"));
    let seconds = summary["cot"]["total_successful_time_s"].as_f64().unwrap();
    assert_scores(&judged, &[("/efficiency", 4.0 / seconds)]);

    let exported = "--cot run/predictions_cot.json --direct run/predictions_direct.json --limit 2";
    let again = lab.score(&format!("{SHEET} {exported}"), "again");
    assert_eq!((&again["impact"], &again["latency"]), (&by_rule["impact"], &by_rule["latency"]));
}

#[test]
fn saved_predictions_are_scored_without_a_server() {
    let lab = Lab::saying("");
    let paths = "\u{feff}model_name,index,modality_order,feature_order,conclusion_order,others_order\n\
                 m,1,1,2,3,0\nm,2,,,,\nm,3,0,0,1,0\n";
    lab.write("paths.csv", paths);
    let line = format!("{SHEET} {SAVED} --types m3cot/types.csv --paths paths.csv --set-recipe");
    let metrics = lab.score(&line, "run");
    assert_scores(
        &metrics,
        &[
            ("/accuracy_cot", 100.0),
            ("/accuracy_direct", 50.0),
            ("/impact", 50.0),
            ("/latency", 3.0),
            ("/cot/unscored", 1.0),
            ("/consistency", 83.33),
            ("/empty_paths", 33.33),
            ("/set_recipe/precision", 55.56),
            ("/set_recipe/recall", 33.33),
        ],
    );
    assert_eq!((&metrics["f1"], lab.prompts().len()), (&Value::Null, 0));
    assert!(lab.read("run/report.html").contains("not comparable with the paper"));
}

#[test]
fn a_judge_that_cannot_be_understood_gives_no_score() {
    let lab = Lab::saying("What a fine picture.");
    let metrics =
        lab.score(&format!("{SHEET} {SAVED} --judge-endpoint URL --judge-model wise"), "run");
    assert!(
        ["accuracy_cot", "impact", "f1", "efficiency"].iter().all(|key| metrics[key].is_null())
    );
    assert_scores(&metrics, &[("/cot/unscored", 3.0), ("/step_judge_failures", 6.0)]);
}

#[test]
fn the_released_predictions_are_joined_on_index_and_missing_ones_are_wrong() {
    let Some(released) = equipment::shared("data/evaluators/m3cotbench") else { return };
    let lab = Lab::saying("");
    super::copy_folder(&released, &lab.path("released"));
    // The gold sheet is not at hand. This one asks the same of every image, last index first.
    let mut book = rust_xlsxwriter::Workbook::new();
    let sheet = book.add_worksheet().write_row(0, 0, ["index", "question", "answer"]).unwrap();
    for index in 1..=400 {
        sheet.write(401 - index, 0, index).unwrap().write(401 - index, 2, true).unwrap();
        sheet.write(401 - index, 1, "True or False: it is so.").unwrap();
    }
    lab.write("gold.xlsx", book.save_to_buffer().unwrap());
    let line = "eval m3cot --data gold.xlsx --types released/type.xlsx \
                --cot released/predictions_cot.json --direct released/predictions_direct.json";
    // 72 replies are "True" and 6 are "yes".
    let expected = [("/direct/n", 400.0), ("/accuracy_direct", 100.0 * 78.0 / 400.0)];
    assert_scores(&lab.score(line, "run"), &expected);
}

#[test]
fn a_bad_row_or_a_missing_image_is_found_before_any_request() {
    let asking = format!("{SHEET} --images m3cot/images ASK");
    let saved = format!("{SHEET} {SAVED}");
    for (file, old, new, line, words) in [
        ("questions.csv", "\n3,What", "\n4,What", &asking, ["line 7", "4.png"]),
        ("questions.csv", "\n3,What", "\n1,What", &asking, ["line 7", "used twice"]),
        ("questions.csv", ",A grasper,", ",,", &asking, ["line 7", "empty"]),
        ("invented_cot.json", "\"3\"", "\"three\"", &saved, ["line 4", "index"]),
    ] {
        let lab = Lab::saying("");
        lab.edit(&format!("m3cot/{file}"), old, new);
        lab.refuses(line, &[&[file][..], &words].concat());
    }
}
