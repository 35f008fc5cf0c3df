//! Tips and touch as a user reads them: `export --tips`, `contacts`, `ask` and the timeline.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::equipment::shared;
use crate::support::{read_json, refused, run, run_json};

const COLUMNS: &str =
    "frame,seconds,object,state,x_px,y_px,sigma_px,x,y,z,sigma_z,units,jaw_opening";

type Row = BTreeMap<String, String>;

fn lap4d(folder: &Path, line: &str) -> String {
    run(folder, &line.split(' ').collect::<Vec<_>>())
}

fn rows(file: &Path) -> Vec<Row> {
    csv::Reader::from_path(file).unwrap().deserialize().map(Result::unwrap).collect()
}

pub fn tips(folder: &Path) -> Vec<Row> {
    lap4d(folder, "export scene --tips -o tips.csv");
    assert_eq!(fs::read_to_string(folder.join("tips.csv")).unwrap().lines().next(), Some(COLUMNS));
    rows(&folder.join("tips.csv"))
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or(f64::NAN)
}

fn phantom(flags: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    lap4d(folder.path(), &format!("phantom -o . --size 273x238 {flags}"));
    folder
}

fn reconstruct(folder: &Path, flags: &str) {
    let given = "frames --masks masks --tracks tracks.npz --backend cpu --force -o scene";
    lap4d(folder, &format!("reconstruct {given} {flags}"));
}

fn contacts(folder: &Path, a: &str, b: &str) -> Value {
    run_json(folder, &["tool", "scene", "contacts", &json!({"a": a, "b": b}).to_string()])
}

#[test]
fn the_table_has_each_instrument_once_on_every_frame_of_every_window() {
    let folder = phantom("--story leaving --passes 3");
    let here = folder.path();
    reconstruct(here, "--geometry geometry.npz --start 0.4");
    assert!(read_json(&here.join("scene/scene.json"))["windows"].as_array().unwrap().len() > 1);
    let (rows, truth) = (tips(here), read_json(&here.join("truth.json")));
    let frames: Vec<f64> = rows.iter().map(|row| number(row, "frame")).collect();
    assert_eq!(frames, (10..240).map(f64::from).collect::<Vec<_>>());

    assert!(rows.iter().any(|row| row["state"] == "absent"));
    let mut misses = Vec::new();
    for (frame, row) in (10..).zip(&rows) {
        assert!((number(row, "seconds") - frame as f64 / 25.0).abs() < 1e-6, "{row:?}");
        assert_eq!((row["object"].as_str(), row["units"].as_str()), ("grasper", "relative"));
        for column in ["x_px", "y_px", "sigma_px", "x", "y", "z", "sigma_z"] {
            assert_eq!(row[column].is_empty(), row["state"] == "absent", "{row:?}");
        }
        let within_pass = if frame / 80 == 1 { 159 - frame } else { frame % 80 };
        let pixel = &truth["tips"]["grasper"][within_pass]["pixel"];
        if let Some((x, y)) = pixel[0].as_f64().zip(pixel[1].as_f64()) {
            misses.push((number(row, "x_px") - x).hypot(number(row, "y_px") - y));
        }
    }
    let near = misses.iter().filter(|&&miss| miss < 6.0).count();
    assert!(10 * near >= 9 * misses.len() && near > 100, "{misses:?}");
    refused(here, &["export", "scene", "--tips", "-o", "tips.npz"], &["--tips", ".csv"]);
}

#[test]
fn tissue_without_a_label_can_be_touched() {
    let folder = phantom("--story wrist");
    let here = folder.path();
    let grasper = |value: u8| if value == 31 { value } else { 0 };
    for file in fs::read_dir(here.join("masks")).unwrap().map(|it| it.unwrap().path()) {
        if let Ok(mut mask) = image::open(&file).map(|it| it.into_luma8()) {
            mask.iter_mut().for_each(|value| *value = grasper(*value));
            mask.save(file).unwrap();
        }
    }
    reconstruct(here, "--geometry geometry.npz");
    assert_eq!(
        run_json(here, &["tool", "scene", "objects"])["objects"].as_array().unwrap().len(),
        1
    );
    let (found, truth) = (contacts(here, "grasper", "tissue"), read_json(&here.join("truth.json")));
    let is_right = |&timestep: &usize| {
        let said = found["probabilities"][timestep].as_f64().unwrap() >= 0.5;
        said == truth["tips"]["grasper"][4 * timestep]["touches"].is_string()
    };
    assert!((0..20).filter(is_right).count() >= 18, "{found}");
    let [first, last] = [0, 1].map(|end| &found["ranges"][0][end]);
    let answer = run(here, &["ask", "scene", "When does the grasper touch tissue?"]);
    assert!(answer.contains(&format!("{first} to {last}")), "{answer} against {found}");
    let count = run(here, &["ask", "scene", "How many times does the grasper touch tissue?"]);
    assert!(count.starts_with(&found["ranges"].as_array().unwrap().len().to_string()), "{count}");
}

#[test]
fn doubt_about_a_still_tip_is_shown_in_every_answer() {
    let folder = phantom("--story leaving --frames 1000");
    let here = folder.path();
    reconstruct(here, "--geometry geometry.npz --depth-error 0.3 --end 1");
    let found = contacts(here, "grasper", "gallbladder");
    assert_eq!(found["unsure"], json!([[0, 6]]), "{found}");
    let answer = run(here, &["ask", "scene", "When does the grasper touch the gallbladder?"]);
    assert!(answer.contains("Unsure whether grasper touches gallbladder"), "{answer}");
    let count = run(here, &["ask", "scene", "How often does the grasper touch the gallbladder?"]);
    assert!(count.contains("Unsure whether"), "{count}");
    lap4d(here, "export scene -o timeline.svg");
    assert!(fs::read_to_string(here.join("timeline.svg")).unwrap().contains("unsure"));
}

#[test]
fn built_in_depth_is_trusted_alike_when_it_is_saved_and_imported() {
    let folder = phantom("--story wrist --frames 40");
    let here = folder.path();
    lap4d(here, "depth frames --masks masks --tracks tracks.npz --depth builtin -o saved.npz");
    let [direct, imported] = ["--depth builtin", "--geometry saved.npz"].map(|source| {
        reconstruct(here, source);
        let quality = read_json(&here.join("scene/scene.json"))["sources"]["depth_quality"].take();
        let mut found = contacts(here, "grasper", "gallbladder");
        let odds: Vec<f64> = serde_json::from_value(found["probabilities"].take()).unwrap();
        (quality, found["ranges"].take(), odds)
    });
    assert_eq!((&direct.0, &direct.1), (&imported.0, &imported.1));
    // The dents that a touch has drawn into the saved depth are no evidence for it.
    let alike = direct.2.iter().zip(&imported.2).all(|(a, b)| (a - b).abs() < 0.015);
    assert!(alike, "{direct:?} against {imported:?}");
    assert_eq!(direct.0, json!({"error": 0.12, "sees_instruments": false}));
    let wrong = ["depth", "frames", "--depth-error", "15", "-o", "g.npz"];
    refused(here, &wrong, &["--depth-error", "0.001"]);
}

#[test]
fn a_diameter_beside_imported_masks_is_checked() {
    let folder = phantom("--story wrist --frames 12");
    let path = folder.path().join("masks/objects.json");
    let mut listed = read_json(&path);
    listed["objects"][0]["diameter_mm"] = json!(0);
    fs::write(&path, listed.to_string()).unwrap();
    let command =
        ["reconstruct", "frames", "--masks", "masks", "--depth", "builtin", "-o", "scene"];
    refused(folder.path(), &command, &["objects.json", "0 mm", "diameter_mm"]);
}

#[test]
fn the_tips_of_real_wristed_tools_lie_on_their_labels() {
    let Some(data) = shared("data/robotic") else { return };
    let folder = TempDir::new().unwrap();
    let [clip, prompts] = ["avi", "prompts.json"].map(|end| data.join(format!("robotic1.{end}")));
    let job = ["reconstruct", clip.to_str().unwrap(), "--prompts", prompts.to_str().unwrap()];
    run(
        folder.path(),
        &[&job[..], &["--depth", "builtin", "--end", "1.5", "-o", "scene"]].concat(),
    );
    let (found, mut misses) = (tips(folder.path()), Vec::new());
    for label in rows(&data.join("robotic1.joints.csv")) {
        let is_same = |row: &&Row| ["frame", "object"].iter().all(|&key| row[key] == label[key]);
        let Some(row) = found.iter().find(is_same) else { continue };
        let [x, y] = ["x", "y"].map(|axis| {
            let [one, other] = [1, 2].map(|jaw| number(&label, &format!("jaw{jaw}_{axis}")));
            number(row, &format!("{axis}_px")) - one.midpoint(other)
        });
        misses.push(x.hypot(y));
    }
    misses.sort_by(f64::total_cmp);
    assert!(misses.len() >= 7 && misses[misses.len() / 2] <= 6.0, "{misses:?}");
}
