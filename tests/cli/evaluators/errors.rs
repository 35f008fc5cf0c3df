//! `eval errors`.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Lab, assert_scores, frame_times};
use crate::{equipment, support};

const CLIPS: &str = "eval errors --labels errors/labels.csv --videos . --frames 2 ASK";
const PERSPECTIVES: [&str; 3] = ["temporal", "spatial", "procedural"];

fn perspective(prompt: &str) -> usize {
    PERSPECTIVES.iter().position(|name| prompt.contains(&format!("perspective is {name}"))).unwrap()
}

fn level(prompt: &str) -> &'static str {
    let line = prompt.lines().find(|line| line.starts_with("Reason as")).unwrap();
    ["resident", "attending", "expert"].into_iter().find(|level| line.contains(level)).unwrap()
}

#[test]
fn each_risk_score_reaches_its_level() {
    let lab = Lab::saying("Answer: no");
    let mut knowledge =
        support::read_json(&super::repository("assets/evaluators/errors/knowledge.json"));
    let risks = [(1, 1), (1, 2), (3, 1), (2, 2), (2, 3), (3, 3)];
    for (class, (intricacy, impact)) in knowledge.as_object_mut().unwrap().values_mut().zip(risks) {
        (class["technical_intricacy"], class["clinical_impact"]) =
            (json!(intricacy), json!(impact));
    }
    lab.write("mine/knowledge.json", knowledge.to_string());
    lab.score(&format!("{CLIPS} --limit 1 --texts mine"), "run");

    let levels = ["resident", "resident", "attending", "attending", "attending", "expert"];
    let classes = knowledge.as_object().unwrap().values().zip(levels);
    let prompts = lab.prompts();
    assert_eq!(lab.images_per_request(), [2; 18]);
    for ((class, expected), prompts) in classes.zip(prompts.chunks(3)) {
        for (at, prompt) in prompts.iter().enumerate() {
            assert_eq!((perspective(prompt), level(prompt)), (at, expected));
            assert!(prompt.contains(class["definition"].as_str().unwrap()));
        }
    }
}

#[test]
fn the_methods_ask_one_three_or_nine_agents_and_count_their_votes() {
    // Spatial and procedural agents see an error, which is a majority but only 2.2 by weight.
    let model = |prompt: &str| match prompt.contains("perspective is temporal") {
        true => "No error.".to_owned(),
        false => "There is no needle.\nAnswer: yes".to_owned(),
    };
    for (method, requests, fires) in
        [("plain", 1, 1), ("cot", 1, 1), ("nine", 9, 1), ("routed", 3, 1), ("cares", 3, 0)]
    {
        let lab = Lab::new(model);
        let line = format!("{CLIPS} --limit 1 --class out_of_view --method {method}");
        let metrics = lab.score(&line, "run");
        assert_eq!(lab.prompts().into_iter().collect::<HashSet<_>>().len(), requests, "{method}");
        assert_eq!(metrics["binary"]["wrong"], fires, "{method}");
        assert_eq!(lab.prompts()[0].contains("step by step"), method == "cot");
        if method == "cares" {
            let relaxed = lab.score(&format!("{line} --threshold 2.1"), "run");
            assert_eq!((&relaxed["binary"]["wrong"], lab.prompts().len()), (&json!(1), 3));
        }
    }
}

#[test]
fn clips_start_every_second_share_their_frames_and_are_scored_against_either_kind_of_label() {
    let sees_the_end = |prompt: &str| frame_times(prompt).iter().any(|&time| time > 10.0);
    let lab = Lab::new(move |prompt| {
        if sees_the_end(prompt) && prompt.contains("Out of View") { "1" } else { "0" }.to_owned()
    });
    let flags = "--videos . --method plain ASK";
    let six = lab.score(&format!("eval errors --labels errors/labels.csv {flags}"), "six");
    assert_scores(
        &six,
        &[
            ("/binary/mf1", 100.0),
            ("/binary/n", 3.0),
            ("/binary/always_error/mf1", 40.0),
            ("/out_of_view/bacc", 100.0),
            ("/out_of_view/positive", 2.0),
            ("/needle_handling/n", 3.0),
        ],
    );
    let requests = lab.server.requests();
    for (clip, request) in requests.iter().step_by(6).enumerate() {
        let seconds: Vec<_> =
            frame_times(&request.text()).iter().map(|&time| time as usize).collect();
        assert_eq!(seconds, (clip..clip + 10).collect::<Vec<_>>());
    }
    assert_eq!(requests[0].images()[1..], requests[6].images()[..9]);

    let binary = lab.score(&format!("eval errors --labels errors/demo.pkl {flags}"), "binary");
    assert_eq!((&binary["binary"], &binary["out_of_view"]["mf1"]), (&six["binary"], &Value::Null));
    let prompts = lab.prompts();
    assert_eq!(prompts[..18], prompts[18..], "a prompt depends on the labels");

    let saved = "eval errors --labels errors/labels.csv --predictions six/predictions.csv";
    assert_eq!(lab.score(saved, "saved")["average"], six["average"]);
}

#[test]
fn the_released_pickles_give_the_listed_scores() {
    let Some(released) = equipment::shared("data/evaluators/rarp") else { return };
    let lab = Lab::saying("");
    super::copy_folder(&released, &lab.path("rarp"));
    let mut pooled = String::new();
    for (video, clips, positive, always, even) in [
        ("video_45", 107, 104.0, 49.29, [34.70, 41.67]),
        ("video_08", 139, 76.0, 35.35, [49.51, 49.60]),
        ("video_11_2", 126, 93.0, 42.47, [46.15, 48.97]),
    ] {
        let rows: String =
            (0..clips).map(|clip| format!("{video},{clip},{}\n", 1 - clip % 2)).collect();
        lab.write("even.csv", format!("video,clip,error\n{rows}"));
        pooled += &rows;
        let line = format!("eval errors --labels rarp/{video}.pkl --predictions even.csv");
        assert_scores(
            &lab.score(&line, video)["binary"],
            &[
                ("/n", f64::from(clips)),
                ("/positive", positive),
                ("/mf1", even[0]),
                ("/bacc", even[1]),
                ("/always_error/mf1", always),
                ("/always_error/bacc", 50.0),
            ],
        );
    }
    lab.write("even.csv", format!("video,clip,error\n{pooled}"));
    let metrics = lab.score("eval errors --labels rarp --predictions even.csv", "all");
    assert_scores(&metrics["binary"], &[("/n", 372.0), ("/positive", 273.0), ("/unparsable", 0.0)]);
}

#[test]
fn predictions_may_list_every_class_or_only_the_errors_and_a_missing_clip_is_wrong() {
    let lab = Lab::saying("");
    let score = |rows: &str| {
        lab.write("mine.csv", format!("Video;Clip;Error;Class\n{rows}"));
        lab.score("eval errors --labels errors/labels.csv --predictions mine.csv", "run")
    };
    let complete = score("demo;0;0;2\ndemo.mp4;1;1;2\n");
    assert_scores(&complete, &[("/out_of_view/bacc", 75.0), ("/binary/unparsable", 1.0)]);
    assert_eq!(complete["needle_handling"]["mf1"], Value::Null);
    let errors_only = score("demo;0;0;\ndemo;1;1;Out of View\ndemo;2;1;needle-handling\n");
    assert_scores(
        &errors_only,
        &[
            ("/binary/mf1", 100.0),
            ("/out_of_view/bacc", 75.0),
            ("/out_of_view/unparsable", 0.0),
            ("/needle_handling/wrong", 1.0),
            ("/suture_handling/bacc", 100.0),
        ],
    );
}

#[test]
fn a_bad_row_pickle_or_video_is_found_before_any_request() {
    let saved = "eval errors --labels errors/labels.csv --predictions errors/predictions.csv";
    for (file, old, new, line, words) in [
        ("labels.csv", "12.6\n", "12.6\ngone,1,0,1,20\n", CLIPS, ["line 3", "gone"]),
        ("labels.csv", "Out of View", "Oops", CLIPS, ["line 2", "not a class"]),
        ("labels.csv", "10.3,10.5", "10.5,10.3", CLIPS, ["line 2", "start"]),
        ("predictions.csv", "demo,2,1", "demo,3,1", saved, ["line 4", "Count from 0"]),
        ("predictions.csv", "demo,2,1", "demo,2,0.7", saved, ["line 4", "neither 0 nor 1"]),
    ] {
        let lab = Lab::saying("");
        lab.edit(&format!("errors/{file}"), old, new);
        lab.refuses(line, &[&[file][..], &words].concat());
    }
    let lab = Lab::saying("");
    lab.write("demo.pkl", b"\x80\x04\x8c\x08builtins\x8c\x05print\x93)R.");
    lab.refuses("eval errors --labels demo.pkl --videos . ASK", &["demo.pkl", "builtins.print"]);
    lab.edit("errors/labels.csv", "12.6", "60");
    lab.refuses(CLIPS, &["demo.mp4", "lasts 12.6 s"]);
}
