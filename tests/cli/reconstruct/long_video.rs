//! Clips of many windows: lasting identities, and jobs that stop halfway.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use super::{PHANTOM_OBJECTS, info, names, phantom};
use crate::support::{command, refused, run, run_json, stderr};

/// With the built-in tracker, since each window needs fresh tracks.
const LONG: [&str; 8] =
    ["reconstruct", "frames", "--masks", "masks", "--geometry", "geometry.npz", "-o", "scene"];

#[test]
fn ten_passes_of_the_phantom_have_one_grasper_and_ten_grips() {
    let folder = phantom(80, 10);
    run(folder.path(), &LONG);
    let info = info(folder.path());
    assert_eq!(names(&info), PHANTOM_OBJECTS);
    let windows = info["windows"].as_array().unwrap();
    assert!(windows.len() >= 8 && windows.iter().all(|window| window["segment"] == 0));
    let pair = r#"{"a": "grasper", "b": "gallbladder"}"#;
    let contacts = run_json(folder.path(), &["tool", "scene", "contacts", pair]);
    assert_eq!(contacts["ranges"].as_array().unwrap().len(), 10, "{}", contacts["ranges"]);
}

/// Starts the job and sends it `signal` when it reports its first finished window.
fn stop_after_one_window(folder: &Path, signal: &str) -> ExitStatus {
    let mut job = command(folder, &LONG).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(job.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(log.next().unwrap().contains("estimated"));
    assert!(log.any(|line| line.ends_with(" left")));
    let kill = format!("kill -{signal} {}", job.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    job.wait().unwrap()
}

fn windows(folder: &Path) -> Vec<Vec<u8>> {
    let path = |index: usize| folder.join(format!("scene/windows/{index:05}.npz"));
    (0..).map_while(|index| fs::read(path(index)).ok()).collect()
}

#[test]
fn a_job_that_is_interrupted_or_killed_resumes_to_the_same_scene() {
    let folder = phantom(80, 5);
    let here = folder.path();
    run(here, &LONG);
    let whole = (info(here), windows(here));

    for (signal, code) in [("INT", Some(1)), ("KILL", None)] {
        fs::remove_dir_all(here.join("scene")).unwrap();
        assert_eq!(stop_after_one_window(here, signal).code(), code);
        refused(here, &["info", "scene"], &["not finished"]);
        refused(here, &["info", "scene.partial"], &["unfinished"]);
        refused(here, &[&LONG[..], &["--no-jump-filter"]].concat(), &["other inputs or settings"]);

        let resumed = command(here, &LONG).output().unwrap();
        assert!(stderr(&resumed).contains("resuming after frame"), "{}", stderr(&resumed));
        assert!(whole == (info(here), windows(here)), "{signal}");
        assert!(!here.join("scene.partial").exists());
    }
}
