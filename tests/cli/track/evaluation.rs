//! `lap4d eval track`.

use std::fs;

use serde_json::{Value, json};

use super::{with_phantom, write_json};
use crate::equipment::shared;
use crate::support::{read_json, refused, run};

fn mean(scores: &Value, metric: &str) -> f64 {
    scores[metric]["mean"].as_f64().unwrap()
}

#[test]
fn the_builtin_tracker_beats_chained_dis_flow_on_real_labels() {
    let Some(data) = shared("data/tracks") else { return };
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), &["eval", "track", data.to_str().unwrap(), "-o", "run"]);
    let methods = &read_json(&folder.path().join("run/metrics.json"))["methods"];
    // The figures for still points and for OpenCV's DIS flow come with the data.
    for (kind, still, dis) in [("instrument", 56.5, 9.7), ("tissue", 21.6, 5.2)] {
        let error = |method: &str| mean(&methods[method]["kinds"][kind], "endpoint_px");
        assert!((error("still") - still).abs() < 0.06, "{kind}: {}", error("still"));
        assert!(error("builtin") < dis, "{kind}: {}", error("builtin"));
    }
}

#[test]
fn the_joints_of_a_shiny_wrist_stay_on_it_for_fifteen_seconds() {
    let Some(data) = shared("data/robotic") else { return };
    let folder = tempfile::tempdir().unwrap();
    let mut truth = serde_json::Map::new();
    for row in fs::read_to_string(data.join("robotic3.joints.csv")).unwrap().lines().skip(1) {
        let cells: Vec<_> = row.split(',').collect();
        let joint = |at: usize| Some([cells[at].parse::<f32>().ok()?, cells[at + 1].parse().ok()?]);
        // The head and the shaft.
        truth.insert(cells[0].into(), json!([joint(6), joint(8)]));
    }
    let first = truth.remove("0").unwrap();
    let queries = [0, 1].map(|joint| json!([0, first[joint][0], first[joint][1]]));
    let labels = json!({"queries": queries, "truth": truth});
    fs::write(folder.path().join("t.json"), labels.to_string()).unwrap();
    let video = data.join("robotic3.avi");
    run(
        folder.path(),
        &["eval", "track", video.to_str().unwrap(), "--truth", "t.json", "-o", "run"],
    );
    let metrics = read_json(&folder.path().join("run/metrics.json"));
    assert!(mean(&metrics["methods"]["builtin"], "endpoint_px") < 14.0, "{metrics}");
}

#[test]
fn a_users_own_tracks_are_scored_if_they_follow_the_labelled_points() {
    let folder = with_phantom(&["--frames", "16"]);
    let here = folder.path();
    let phantom = ["phantom", "--size", "200x170", "--frames", "16", "-o"];
    run(here, &[&phantom[..], &["noisy", "--noise"]].concat());
    run(here, &[&phantom[..], &["other", "--seed", "1"]].concat());
    let eval = ["eval", "track", "p/frames", "--truth", "p/tracks.npz", "-o", "run", "--tracks"];
    let scores = |tracks| {
        assert!(run(here, &[&eval[..], &[tracks]].concat()).contains("imported"));
        read_json(&here.join("run/metrics.json"))["methods"]["imported"].clone()
    };
    let exact = scores("p/tracks.npz");
    assert_eq!(["endpoint_px", "average_jaccard"].map(|metric| mean(&exact, metric)), [0.0, 100.0]);
    // Noise of 0.4 px on each axis has a mean length of 0.4 times the root of half pi.
    let noisy = scores("noisy/tracks.npz");
    assert!((mean(&noisy, "endpoint_px") - 0.501).abs() < 0.01, "{noisy}");
    assert!((95.0..100.0).contains(&mean(&noisy, "occlusion_accuracy")), "{noisy}");
    assert!(here.join("run/report.html").is_file());
    refused(here, &[&eval[..], &["other/tracks.npz"]].concat(), &["other/tracks.npz", "median"]);
}

#[test]
fn labels_that_do_not_fit_are_refused_and_leave_nothing() {
    let folder = with_phantom(&["--frames", "8"]);
    let here = folder.path();
    let eval = ["eval", "track", "p/frames", "-o", "run", "--truth", "t.json"];
    for (truth, words) in [
        (json!({"0": [[5, 5]]}), "no label beyond"),
        (json!({"3": [[5, 5], null]}), "2 entries for 1"),
        (json!({"8": [[5, 5]]}), "8 frames"),
    ] {
        write_json(&here.join("t.json"), json!({"queries": [[0, 5, 5]], "truth": truth}));
        refused(here, &eval, &["t.json", words]);
    }
    write_json(&here.join("t.json"), json!({"queries": [[0, 5, 5]], "truth": {"3": [null]}}));
    refused(here, &[&eval[..], &["--tracks", "p/tracks.npz"]].concat(), &["the labels have 1"]);
    refused(here, &eval[..5], &["p/frames", "--truth"]);
    assert!(!here.join("run").exists());
}
