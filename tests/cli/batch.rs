//! `lap4d batch`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{read_json, refused, run, run_json};

fn phantom(folder: &Path, name: &str, frames: &str) {
    run(folder, &["phantom", "-o", name, "--size", "160x140", "--frames", frames]);
}

fn touch(folder: &Path, names: &[&str]) {
    for name in names {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), "not what its name says").unwrap();
    }
}

fn statuses(summary: &Value) -> Value {
    let clips = summary["clips"].as_array().unwrap().iter();
    clips.map(|clip| (clip["name"].as_str().unwrap(), clip["status"].clone())).collect()
}

#[test]
fn clips_are_found_at_any_depth_named_apart_and_dealt_to_shards() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    let clips = ["a/case.mp4", "b/case.MP4", "op10.avi", "op9.mov", "op9.mp4"];
    let frames = ["v01/v01_80/frame_80_endo.png", "v01/v01_80/frame_80_endo_mask.png"];
    let strays =
        ["._op9.mp4", "op9.jpg", "op10.jpg", "op9_masks/0.png", "op9_masks/1.png", "n.txt"];
    touch(here, &["z/logo.png", "z/plan.png", "z/raw/deep.mkv"]);
    touch(here, &[&clips[..], &frames, &strays].concat());
    let names = |more: &[&str]| -> Vec<String> {
        let listing = run(here, &[&["batch", ".", "-o", "out", "--list"], more].concat());
        listing.lines().map(|line| line.split('\t').next().unwrap().to_owned()).collect()
    };
    assert_eq!(names(&[]), ["a_case", "b_case", "op9_mov", "op9_mp4", "op10", "v01_80", "deep"]);
    assert_eq!(names(&["--shard", "1/4"]), ["b_case", "v01_80"]);
    assert!(names(&["--shard", "7/8"]).is_empty());
    refused(here, &["batch", ".", "-o", "out", "--shard", "4/4"], &["from 0"]);
    refused(here, &["batch", ".", "-o", "out", "--only", "case"], &["a_case, b_case"]);
    refused(here, &["batch", ".", "-o", "out", "--masks", "nowhere"], &["nowhere"]);
    refused(here, &["batch", "nowhere", "-o", "out"], &["nowhere"]);
    assert!(!here.join("out").exists());
}

#[test]
fn a_bad_clip_does_not_stop_the_rest_and_finished_ones_are_skipped() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    phantom(here, "clips/day2/good", "20");
    touch(here, &["clips/broken.mp4"]);
    let batch = ["batch", "clips", "--backend", "cpu", "-o", "clips/out"];
    refused(here, &batch, &["broken.mp4", "1 of 2 clips failed"]);
    let summary = || statuses(&read_json(&here.join("clips/out/summary.json")));
    assert_eq!(summary(), json!({"broken": "failed", "good": "done"}));
    assert!(!here.join("clips/out/broken").exists());

    fs::remove_file(here.join("clips/broken.mp4")).unwrap();
    assert!(run(here, &batch).ends_with("0 done, 1 skipped, 0 failed\n"));
    run(here, &[&batch[..], &["--force", "--report", "report.json"]].concat());
    assert_eq!(summary(), json!({"good": "done"}));
    assert_eq!(read_json(&here.join("report.json"))["clips"][0]["report"]["backend"], "cpu");
}

#[test]
fn each_clip_gets_its_own_files_from_the_folders_that_flags_name() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    for (name, frames) in [("case.1", "20"), ("case.2", "24"), ("case.3", "20")] {
        phantom(here, name, frames);
        for (part, ending) in
            [("frames", ""), ("masks", ""), ("geometry", ".npz"), ("tracks", ".npz")]
        {
            fs::create_dir_all(here.join(part)).unwrap();
            let from = here.join(format!("{name}/{part}{ending}"));
            fs::rename(from, here.join(format!("{part}/{name}{ending}"))).unwrap();
        }
    }
    fs::remove_file(here.join("tracks/case.3.npz")).unwrap();
    let batch =
        "batch frames --masks masks --geometry geometry --tracks tracks --backend cpu -o out";
    let shard = |shard| batch.split(' ').chain(["--shard", shard]).collect::<Vec<_>>();
    refused(here, &shard("0/2"), &["no tracks", "case.3.npz"]);
    run(here, &shard("1/2"));
    let first = statuses(&read_json(&here.join("out/summary-0-of-2.json")));
    assert_eq!(first, json!({"case.1": "done", "case.3": "failed"}));
    for (scene, frames) in [("out/case.1", 20), ("out/case.2", 24)] {
        assert_eq!(run_json(here, &["info", scene, "--json"])["frames"], frames);
    }
}
