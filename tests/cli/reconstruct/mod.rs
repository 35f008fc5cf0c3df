//! `reconstruct`, `info` and `demo`, and the scene store behind them.

mod damage;
mod faults;
mod hard_clips;
mod long_video;
mod real_clip;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{read_json, refused, run, run_json};

/// Reconstructs the folder that [`phantom`] makes into `scene`, with no network.
const IMPORTED: [&str; 12] = [
    "reconstruct",
    "frames",
    "--masks",
    "masks",
    "--geometry",
    "geometry.npz",
    "--tracks",
    "tracks.npz",
    "--backend",
    "cpu",
    "-o",
    "scene",
];

const PHANTOM_OBJECTS: [&str; 5] = ["fat", "gallbladder", "grasper", "hook", "liver"];

/// A folder with the files of a small phantom.
fn phantom(frames: usize, passes: usize) -> TempDir {
    let folder = TempDir::new().unwrap();
    let (frames, passes) = (frames.to_string(), passes.to_string());
    let shape = ["--size", "160x140", "--frames", &frames, "--passes", &passes];
    run(folder.path(), &[&["phantom", "-o", "."], &shape[..]].concat());
    folder
}

fn imported_with<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&IMPORTED, more].concat()
}

fn info(folder: &Path) -> Value {
    run_json(folder, &["info", "scene", "--json"])
}

fn names(info: &Value) -> Vec<&str> {
    let objects = info["objects"].as_array().unwrap();
    let mut names: Vec<_> = objects.iter().map(|object| object["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

#[track_caller]
fn assert_nothing_left(folder: &Path) {
    assert!(!folder.join("scene").exists() && !folder.join("scene.partial").exists());
}

#[test]
fn a_scene_stands_alone_and_says_what_it_holds() {
    let folder = phantom(24, 1);
    let here = folder.path();
    let absolute = here.join("frames");
    let mut arguments = imported_with(&["--report", "report.json"]);
    arguments[1] = absolute.to_str().unwrap();
    run(here, &arguments);

    let report = read_json(&here.join("report.json"));
    assert_eq!(report["backend"], "cpu");
    assert!(report["peak_rss_mb"].as_f64().unwrap() > 0.0);
    for stage in ["decode", "depth", "track", "segment", "geometry", "total"] {
        assert!(report["seconds"][stage].as_f64().unwrap() > 0.0, "{stage}");
    }
    assert_eq!(report["seconds"]["inference"], 0.0);

    let elsewhere = TempDir::new().unwrap();
    fs::rename(here.join("scene"), elsewhere.path().join("scene")).unwrap();
    let manifest = fs::read_to_string(elsewhere.path().join("scene/scene.json")).unwrap();
    assert!(!manifest.contains(here.to_str().unwrap()));
    drop(folder);

    let info = info(elsewhere.path());
    let expected = json!({"frames": 24, "fps": 25.0, "width": 160, "height": 140, "timesteps": 6,
        "content": [0, 0, 160, 140], "stride": 4, "units": "relative", "format": 2});
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&info[key], value, "{key}");
    }
    // The imported tracks start in the middle frame, before the hook enters.
    let untracked = "no track survives on \"hook\", so its motion is a rough estimate";
    assert_eq!(info["warnings"], json!([untracked]));
    assert_eq!(names(&info), PHANTOM_OBJECTS);
    let object = |name: &str| {
        info["objects"].as_array().unwrap().iter().find(|object| object["name"] == name).unwrap()
    };
    assert_eq!(object("liver")["timesteps_present"], 6);
    assert!(object("liver")["track_survival"].as_f64().unwrap() > 0.8);
    assert!((1..=3).contains(&object("hook")["timesteps_present"].as_u64().unwrap()));
    let frame = run_json(elsewhere.path(), &["tool", "scene", "frame", r#"{"timestep": 5}"#]);
    let picture = elsewhere.path().join(frame["path"].as_str().unwrap());
    assert_eq!(image::image_dimensions(picture).unwrap(), (160, 140));
}

#[test]
fn the_same_input_gives_the_same_scene() {
    let folder = phantom(16, 1);
    let window = || fs::read(folder.path().join("scene/windows/00000.npz")).unwrap();
    run(folder.path(), &IMPORTED);
    let first = window();
    run(folder.path(), &imported_with(&["--force"]));
    assert!(first == window());
}

#[test]
fn start_and_end_choose_frames_and_keep_the_inputs_clock() {
    let folder = phantom(32, 1);
    run(folder.path(), &imported_with(&["--start", "0.4", "--end", "0.9"]));
    let info = info(folder.path());
    assert_eq!((&info["first_frame"], &info["frames"]), (&json!(10), &json!(13)));
    assert_eq!(read_json(&folder.path().join("scene/scene.json"))["times_s"][0], 0.4);
}

#[test]
fn a_preview_draws_six_frames_and_makes_no_scene() {
    let folder = phantom(16, 1);
    run(folder.path(), &imported_with(&["--preview", "masks.png"]));
    let (width, height) = image::image_dimensions(folder.path().join("masks.png")).unwrap();
    assert!(width == 3 * 160 && height > 2 * 140);
    assert_nothing_left(folder.path());
}

#[test]
fn missing_or_mismatched_inputs_are_named_and_leave_nothing() {
    let (folder, shorter) = (phantom(16, 1), phantom(8, 1));
    for name in ["frames", "masks", "geometry.npz", "tracks.npz"] {
        let too_few = shorter.path().join(name);
        let wrong = ["absent", too_few.to_str().unwrap()];
        for stand_in in &wrong[..if name == "frames" { 1 } else { 2 }] {
            let arguments = IMPORTED.map(|word| if word == name { stand_in } else { word });
            refused(folder.path(), &arguments, &[stand_in]);
            assert_nothing_left(folder.path());
        }
    }
}

#[test]
fn the_demo_needs_no_download_and_answers_three_questions() {
    let folder = TempDir::new().unwrap();
    let mut demo = crate::support::command(folder.path(), &["demo", "-o", "scene"]);
    demo.env("HF_HUB_OFFLINE", "1").env("LAP4D_CACHE", "cache").env("PATH", "");
    let printed = crate::support::succeeds(&mut demo);
    assert_eq!(printed.lines().filter(|line| line.ends_with('?')).count(), 3, "{printed}");
    assert!(!printed.contains("--endpoint"), "a question was declined: {printed}");
    assert_eq!(names(&info(folder.path())), PHANTOM_OBJECTS);
    assert!(!folder.path().join("cache").exists());
}
