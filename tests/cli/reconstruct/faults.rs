//! Outputs that are taken, or that cannot be written.

use std::fs::{self, File};
use std::process::Command;

use super::{IMPORTED, assert_nothing_left, imported_with, info, phantom};
use crate::support::{refused, run, stderr};

#[test]
fn force_replaces_a_scene_and_keeps_what_the_user_put_in_it() {
    let folder = phantom(16, 1);
    let here = folder.path();
    run(here, &IMPORTED);
    fs::write(here.join("scene/notes.txt"), "mine").unwrap();
    refused(here, &IMPORTED, &["scene", "--force"]);

    run(here, &imported_with(&["--force", "--preset", "paper"]));
    assert_eq!(info(here)["sources"]["preset"], "paper");
    let entries = fs::read_dir(here.join("scene")).unwrap();
    let mut left: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, ["notes.txt", "scene.json", "windows"]);
    assert!(!here.join("scene.partial").exists());
}

#[test]
fn a_failed_replacement_leaves_the_old_scene() {
    let folder = phantom(16, 1);
    run(folder.path(), &IMPORTED);
    let before = info(folder.path());
    fs::write(folder.path().join("geometry.npz"), "not an archive").unwrap();
    refused(folder.path(), &imported_with(&["--force"]), &["geometry.npz"]);
    assert_eq!(info(folder.path()), before);
}

#[test]
fn force_replaces_nothing_but_a_scene() {
    let folder = phantom(8, 1);
    for taken in ["scene", "scene.partial"] {
        let thesis = folder.path().join(taken).join("scene.json");
        fs::create_dir(folder.path().join(taken)).unwrap();
        fs::write(&thesis, "{}").unwrap();
        refused(folder.path(), &imported_with(&["--force"]), &[taken, "another output"]);
        assert_eq!(fs::read_to_string(thesis).unwrap(), "{}");
        fs::remove_dir_all(folder.path().join(taken)).unwrap();
    }
    fs::write(folder.path().join("scene"), "a file").unwrap();
    refused(folder.path(), &imported_with(&["--force"]), &["not a scene"]);
}

#[test]
fn an_empty_folder_may_become_the_scene() {
    let folder = phantom(8, 1);
    fs::create_dir(folder.path().join("scene")).unwrap();
    run(folder.path(), &IMPORTED.map(|word| if word == "scene" { "scene/" } else { word }));
    assert_eq!(info(folder.path())["timesteps"], 2);
}

#[test]
fn a_second_run_with_the_same_output_is_refused() {
    let folder = phantom(8, 1);
    let work = folder.path().join("scene.partial");
    fs::create_dir(&work).unwrap();
    let first_run = File::create(work.join("lap4d.lock")).unwrap();
    first_run.lock().unwrap();
    refused(folder.path(), &imported_with(&["--force"]), &["scene", "another run"]);
    assert!(work.exists());
    first_run.unlock().unwrap();
    run(folder.path(), &IMPORTED);
}

#[test]
fn a_place_that_cannot_be_written_is_refused_before_the_work() {
    let folder = phantom(8, 1);
    // Under a file, since permissions do not stop root.
    let arguments = IMPORTED.map(|word| if word == "scene" { "truth.json/scene" } else { word });
    refused(folder.path(), &arguments, &["truth.json/scene", "cannot be written"]);
    refused(folder.path(), &imported_with(&["--report", "truth.json/r.json"]), &["r.json"]);
    assert_nothing_left(folder.path());
}

#[test]
fn a_disk_that_fills_up_leaves_no_scene() {
    let folder = phantom(16, 1);
    let output = Command::new("sh")
        .args([
            "-c",
            r#"trap "" XFSZ; ulimit -f 100; exec "$@""#,
            "sh",
            env!("CARGO_BIN_EXE_lap4d"),
        ])
        .args(IMPORTED)
        .current_dir(folder.path())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", stderr(&output));
    assert!(stderr(&output).contains("Free some disk space"), "{}", stderr(&output));
    assert_nothing_left(folder.path());
}
