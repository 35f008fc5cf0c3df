//! `lap4d tool`, on a small phantom.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::equipment;
use crate::support::{refused, run, run_json, succeeds};

fn reconstruct_phantom(folder: &Path, preset: &str) {
    run(folder, &["phantom", "-o", "p", "--size", "240x210", "--frames", "24", "--noise"]);
    let inputs = "p/frames --masks p/masks --geometry p/geometry.npz --tracks p/tracks.npz";
    let command = format!("reconstruct {inputs} --backend cpu --preset {preset} -o scene");
    run(folder, &command.split(' ').collect::<Vec<_>>());
}

#[test]
fn a_tool_prints_json_and_wrong_calls_say_what_is_right() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    reconstruct_phantom(here, "default");
    let objects = run_json(here, &["tool", "scene", "objects"]);
    assert_eq!(objects["objects"].as_array().unwrap().len(), 5);
    assert_eq!(objects["units"], "relative");
    let tips = run_json(here, &["tool", "scene", "tip", r#"{"object": "L-HOOK electrocautery"}"#]);
    assert!(tips["pixels"][0].is_null() && tips["pixels"][5].is_array(), "{tips}");

    let marked = r#"{"timestep": 5, "marks": true}"#;
    let frame = run_json(here, &["tool", "scene", "frame", marked, "-o", "five.png"]);
    let path = here.join(frame["path"].as_str().unwrap());
    assert_eq!(image::image_dimensions(path).unwrap(), (240, 210));

    refused(here, &["tool", "scene", "tip", r#"{"object": "spleen"}"#], &["spleen", "grasper"]);
    refused(here, &["tool", "scene", "tip", "{object: hook}"], &["not JSON"]);
    refused(here, &["tool", "scene", "tips"], &["no such tool", "contact_point"]);
    refused(here, &["tool", "scene", "frame", r#"{"timestep": 6}"#], &["0 to 5"]);
    refused(here, &["tool", "scene", "graph", "-o", "graph.json"], &["only `frame`"]);
    refused(here, &["tool", "missing", "objects"], &["missing"]);
}

#[test]
fn the_tools_are_listed_without_a_scene() {
    let here = Path::new(".");
    assert!(run(here, &["tool", "--list"]).contains("displacement(object, start, end, [near])"));
    assert_eq!(
        run_json(here, &["tool", "--schemas"]).as_array().unwrap().len(),
        lap4d::tools::specs().len()
    );
}

#[test]
fn with_the_papers_preset_distances_are_the_baselines() {
    let Some((python, baseline)) = equipment::python().zip(equipment::shared("baseline.py")) else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    reconstruct_phantom(here, "paper");
    let inputs = ["p/geometry.npz", "p/tracks.npz", "p/masks", "--out", "baseline.npz"];
    succeeds(Command::new(&python).current_dir(here).arg(baseline).args(inputs));
    let print = "import numpy; print(numpy.load('baseline.npz')['pair_distances'].tolist())";
    let printed = succeeds(Command::new(&python).current_dir(here).args(["-c", print]));
    let expected: Vec<Vec<f64>> = serde_json::from_str(&printed).unwrap();

    let graph = run_json(here, &["tool", "scene", "graph"]);
    let edges = graph["edges"].as_array().unwrap();
    assert!(edges.len() == expected.len() && edges.len() >= 10, "{} edges", edges.len());
    for (edge, expected) in edges.iter().zip(expected) {
        let found: Vec<f64> = serde_json::from_value(edge["distances"].clone()).unwrap();
        let agree = found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5);
        assert!(agree && found.len() == expected.len(), "{edge} against {expected:?}");
    }
    let pair: Value = run_json(here, &["tool", "scene", "distance", r#"{"a": 0, "b": 2}"#]);
    assert_eq!(pair["distances"], edges[1]["distances"]);
}
