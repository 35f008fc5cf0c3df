//! SAM 2's step for a batch of objects, run on the CPU as a GPU would get it.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Bench, clicked, mask, overlap};
use crate::support::{read_json, run, stderr, words};

/// The built-in manifest as a user's own, with `step` in place of its own.
fn manifest_with(step: Option<Value>) -> String {
    let models = Path::new(env!("CARGO_MANIFEST_DIR")).join("models");
    let mut manifest = read_json(&models.join("sam2.1-tiny.json"));
    let graphs = manifest["graphs"].as_object_mut().unwrap();
    graphs.remove("step");
    graphs.extend(step.map(|step| ("step".to_owned(), step)));
    for graph in graphs.values_mut() {
        graph["file"] = json!(models.join(graph["file"].as_str().unwrap()));
        graph.as_object_mut().unwrap().remove("cpu_file");
    }
    manifest.to_string()
}

#[test]
fn one_run_takes_every_object_a_step_and_gives_the_masks_of_the_plain_graphs() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    run(here, &words("phantom -o phantom --frames 80"));
    let step = json!({"file": "sam2.1-tiny/step-half.onnx", "batch": [8, 8]});
    fs::write(here.join("batched.json"), manifest_with(Some(step))).unwrap();
    fs::write(here.join("plain.json"), manifest_with(None)).unwrap();
    let mut prompts = read_json(&here.join("phantom/prompts.json"));
    prompts["objects"].as_array_mut().unwrap().retain(|object| object["name"] != "hook");
    fs::write(here.join("p.json"), prompts.to_string()).unwrap();

    let job = "phantom/frames --prompts p.json --start 1.6 --end 1.93 --no-cache";
    for name in ["batched", "plain"] {
        run(here, &words(&format!("segment {job} --sam {name}.json -o {name}")));
    }
    let [batched, plain] = ["batched", "plain"].map(|name| mask(&here.join(name), 48));
    for value in 1..=4 {
        let iou = overlap(&batched, value, |x, y| plain[(x, y)][0] == value);
        assert!(iou > 0.93, "object {value}: IoU {iou}");
    }

    let runs = |end: &str| {
        let imports = "--geometry phantom/geometry.npz --tracks phantom/tracks.npz";
        let flags = format!("--sam batched.json {imports} -o scene --force --report r.json");
        run(here, &words(&format!("reconstruct {} {flags}", job.replace("1.93", end))));
        read_json(&here.join("r.json"))["counts"]["network_runs"].as_u64().unwrap()
    };
    // One more key frame costs the encoder and the step.
    assert_eq!(runs("1.93") - runs("1.77"), 2);
}

#[test]
fn a_step_that_fails_leaves_the_plain_graphs_and_a_warning() {
    let Some(bench) = Bench::new() else { return };
    bench.film(9, std::slice::from_ref(&(0..9)));
    let mut manifest = read_json(&bench.path().join("toy.json"));
    manifest["graphs"]["step"] = manifest["graphs"]["encoder"].clone();
    manifest["settings"]["tokens"] = json!([16, 16]);
    bench.write("broken.json", &manifest);
    bench.write("p.json", &json!({"objects": [clicked("grasper", 0, [30, 48])]}));
    bench.run("segment frames --prompts p.json --sam toy.json -o plain");
    let output = bench
        .command("segment frames --prompts p.json --sam broken.json -o masks")
        .output()
        .unwrap();
    assert!(stderr(&output).contains("one at a time"), "{}", stderr(&output));
    assert_eq!(mask(&bench.path().join("masks"), 8), mask(&bench.path().join("plain"), 8));
}

#[test]
fn stages_side_by_side_write_the_bytes_of_one_core() {
    let Some(bench) = Bench::new() else { return };
    bench.film(260, &[0..100, 150..260]);
    let objects = [clicked("grasper", 0, [30, 48]), clicked("liver", 0, [100, 100])];
    bench.write("p.json", &json!({"objects": objects}));
    let [serial, overlapped] = ["1", "8"].map(|threads| {
        let job = "reconstruct frames --prompts p.json --sam toy.json --depth builtin --points 200";
        let mut job = bench.command(&format!("{job} -o {threads} --report r.json"));
        crate::support::succeeds(job.env("RAYON_NUM_THREADS", threads));
        let files = walkdir::WalkDir::new(bench.path().join(threads)).sort_by_file_name();
        files.into_iter().filter_map(|it| fs::read(it.unwrap().path()).ok()).collect::<Vec<_>>()
    });
    assert!(serial.len() > 3 && serial == overlapped);
    assert!(read_json(&bench.path().join("r.json"))["waiting"]["store"].as_f64().unwrap() > 0.0);
}
