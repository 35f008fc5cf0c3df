//! Stored scenes: those of every released format open, and damaged ones are refused by name.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::names;
use crate::support::{command, read_json, refused, run, run_json, stderr};

const MANIFEST: &str = "scene/scene.json";
const WINDOW: &str = "scene/windows/00000.npz";

fn fixture(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/scene-format-{format}"))
}

fn copy_of_fixture(format: u32) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir_all(folder.path().join("scene/windows")).unwrap();
    for file in [MANIFEST, WINDOW] {
        fs::copy(fixture(format).join(&file["scene/".len()..]), folder.path().join(file)).unwrap();
    }
    folder
}

#[test]
fn a_scene_of_each_format_opens_whole() {
    [1, 2].into_iter().for_each(opens_whole);
}

fn opens_whole(format: u32) {
    let folder = copy_of_fixture(format);
    let here = folder.path();
    let info = super::info(here);
    assert_eq!(
        (&info["format"], &info["frames"], &info["timesteps"]),
        (&json!(format), &json!(12), &json!(3))
    );
    assert_eq!(names(&info), ["Fat", "Gallbladder", "Grasper", "L-hook Electrocautery", "Liver"]);
    let liver = run_json(here, &["tool", "scene", "trajectory", r#"{"object": "liver"}"#]);
    for position in liver["positions"].as_array().unwrap() {
        assert!((0.4..0.7).contains(&position[2].as_f64().unwrap()), "{position}");
    }
    // Format 1 stores no instruments, so they come from its masks and depth.
    let tips = crate::instruments::tips(here);
    let grasper = |row: &&BTreeMap<String, String>| row["object"] == "Grasper";
    let depths: Vec<f32> =
        tips.iter().filter(grasper).map(|row| row["z"].parse().unwrap()).collect();
    assert!(depths.len() == 12 && depths.iter().all(|z| (0.3..0.6).contains(z)), "{depths:?}");
    let pair = r#"{"a": "grasper", "b": "gallbladder"}"#;
    assert_eq!(run_json(here, &["tool", "scene", "contacts", pair])["ranges"], json!([[1, 2]]));
    // Between them these read every array, map and picture.
    run(here, &["export", "scene", "-o", "points.npz"]);
    run(here, &["view", "scene", "-o", "scene.rrd"]);
}

#[test]
fn a_scene_from_a_newer_version_is_refused() {
    let folder = copy_of_fixture(2);
    fs::write(folder.path().join(MANIFEST), r#"{"format": 99, "lap4d": "9.0.0"}"#).unwrap();
    refused(folder.path(), &["info", "scene"], &["scene.json", "newer lap4d 9.0.0", "Update"]);
}

#[test]
fn a_file_that_is_missing_cut_short_or_altered_is_named() {
    for file in [MANIFEST, WINDOW] {
        let folder = copy_of_fixture(2);
        let path = folder.path().join(file);
        let name = path.file_name().unwrap().to_str().unwrap();
        let mut bytes = fs::read(&path).unwrap();
        let middle = bytes.len() / 2;
        fs::write(&path, &bytes[..middle]).unwrap();
        refused(folder.path(), &["tool", "scene", "objects"], &[name, "damaged"]);
        bytes[middle..middle + 64].fill(0xff);
        fs::write(&path, &bytes).unwrap();
        refused(folder.path(), &["info", "scene"], &[name, "damaged"]);
        fs::remove_file(&path).unwrap();
        refused(folder.path(), &["info", "scene"], &[name]);
    }
}

#[track_caller]
fn assert_answers_or_refuses(folder: &Path, what: &str) {
    let contacts = ["tool", "scene", "contacts", r#"{"a": "grasper", "b": "gallbladder"}"#];
    for arguments in [&contacts[..], &["export", "scene", "-o", "points.npz"]] {
        let output = command(folder, arguments).output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 2)), "{what}: {}", stderr(&output));
    }
}

fn number_pointers(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Number(_) => found.push(at),
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, field)| number_pointers(field, format!("{at}/{key}"), found)),
        // The first two items of a list stand for the rest.
        Value::Array(items) => (0..items.len().min(2))
            .for_each(|index| number_pointers(&items[index], format!("{at}/{index}"), found)),
        _ => {}
    }
}

#[test]
fn no_number_in_the_manifest_can_cause_a_crash() {
    let folder = copy_of_fixture(2);
    let original = read_json(&folder.path().join(MANIFEST));
    let mut pointers = Vec::new();
    number_pointers(&original, String::new(), &mut pointers);
    assert!(pointers.len() > 20);
    for pointer in pointers {
        for number in [json!(0), json!(7), json!(u64::MAX)] {
            let mut manifest = original.clone();
            *manifest.pointer_mut(&pointer).unwrap() = number.clone();
            fs::write(folder.path().join(MANIFEST), manifest.to_string()).unwrap();
            assert_answers_or_refuses(folder.path(), &format!("{pointer} = {number}"));
        }
    }
}

#[test]
fn no_bytes_in_a_window_can_cause_a_crash() {
    let folder = copy_of_fixture(2);
    let original = fs::read(folder.path().join(WINDOW)).unwrap();
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for round in 0..60 {
        let mut bytes = original.clone();
        // Half the rounds aim at the archive's index, which is at its end.
        let from = if round % 2 == 0 { 0 } else { bytes.len() - 1500 };
        for _ in 0..3 {
            bytes[random.random_range(from..original.len())] = random.random();
        }
        fs::write(folder.path().join(WINDOW), bytes).unwrap();
        assert_answers_or_refuses(folder.path(), &format!("round {round}"));
    }
}
