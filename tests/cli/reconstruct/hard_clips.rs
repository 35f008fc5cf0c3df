//! Clips with little to reconstruct give a scene that says so, or a clear refusal.

use std::fs;
use std::path::{Path, PathBuf};

use image::RgbImage;

use super::{IMPORTED, assert_nothing_left, info, phantom};
use crate::equipment::python;
use crate::support::{refused, run, run_json, succeeds};

const TRACKED: [&str; 8] =
    ["reconstruct", "frames", "--masks", "masks", "--geometry", "geometry.npz", "-o", "scene"];

fn pictures(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut pictures: Vec<_> = files.filter(|path| path.extension().unwrap() == "png").collect();
    pictures.sort();
    pictures
}

fn repaint(folder: &Path, paint: impl Fn(u8) -> u8) {
    for path in pictures(&folder.join("frames")) {
        let mut image: RgbImage = image::open(&path).unwrap().into_rgb8();
        image.iter_mut().for_each(|value| *value = paint(*value));
        image.save(path).unwrap();
    }
}

/// The scene has the warning, and its objects still have positions.
#[track_caller]
fn assert_warns(folder: &Path, words: &str) {
    let warnings = info(folder)["warnings"].to_string();
    assert!(warnings.contains(words), "{warnings}");
    let liver = run_json(folder, &["tool", "scene", "trajectory", r#"{"object": "liver"}"#]);
    assert!(liver["positions"][0][2].as_f64().unwrap() > 0.0);
}

/// Runs NumPy statements on the arrays `a` of an `.npz` file, and saves them again.
fn edit_arrays(python: &Path, file: &Path, statements: &str) {
    let script = format!(
        "import sys, numpy as np; a = dict(np.load(sys.argv[1])); {statements}; \
         np.savez(sys.argv[1], **a)"
    );
    succeeds(std::process::Command::new(python).args(["-c", &script]).arg(file));
}

#[test]
fn one_frame() {
    let folder = phantom(8, 1);
    run(folder.path(), &[&TRACKED[..], &["--end", "0.02"]].concat());
    assert_warns(folder.path(), "single timestep");
}

#[test]
fn a_frozen_picture() {
    let folder = phantom(12, 1);
    let frames = pictures(&folder.path().join("frames"));
    for frame in &frames[1..] {
        fs::copy(&frames[0], frame).unwrap();
    }
    run(folder.path(), &TRACKED);
    assert_warns(folder.path(), "still picture");
}

#[test]
fn smoke() {
    let folder = phantom(12, 1);
    repaint(folder.path(), |value| 150 + value / 20);
    run(folder.path(), &TRACKED);
    assert_warns(folder.path(), "little contrast");
}

#[test]
fn a_black_clip() {
    let folder = phantom(12, 1);
    repaint(folder.path(), |_| 0);
    run(folder.path(), &TRACKED);
    assert_warns(folder.path(), "black");
}

#[test]
fn no_instrument() {
    let folder = phantom(12, 1);
    let classes = r#"{"21": "Liver", "22": "Gallbladder", "12": "Fat", "31": "Fat", "32": "Fat"}"#;
    fs::write(folder.path().join("masks/classes.json"), classes).unwrap();
    run(folder.path(), &IMPORTED);
    assert_warns(folder.path(), "no object is an instrument");
}

#[test]
fn no_surviving_track() {
    let Some(python) = python() else { return };
    let folder = phantom(12, 1);
    let hide = "a['visibility'][:6] = 0; a['visibility'][7:] = 0";
    edit_arrays(&python, &folder.path().join("tracks.npz"), hide);
    run(folder.path(), &IMPORTED);
    assert_warns(folder.path(), "no track survives");
}

#[test]
fn no_valid_depth() {
    let Some(python) = python() else { return };
    let folder = phantom(12, 1);
    edit_arrays(&python, &folder.path().join("geometry.npz"), "a['depth'][:] = np.nan");
    refused(folder.path(), &IMPORTED, &["geometry.npz"]);
    assert_nothing_left(folder.path());
}
