//! A damaged scene is refused as bad input, or else every tool and export copes with it.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{ExportOptions, export};
use crate::Result;
use crate::fuzzer::{ending, fuzz, unzipped, zipped_with};
use crate::reconstruct::BackendChoice;
use crate::scene::Scene;
use crate::tools::{Toolbox, specs};

const MANIFEST: &[u8] = include_bytes!("../../tests/fixtures/scene-format-1/scene.json");
const WINDOW: &[u8] = include_bytes!("../../tests/fixtures/scene-format-1/windows/00000.npz");

#[test]
fn manifests() {
    let words = ["instrument", "tissue", "paper", "mm", "[]", "{}", "\"\"", ","];
    fuzz(150, &[MANIFEST], &words, |manifest| exercise(manifest, WINDOW));
}

#[test]
fn window_files() {
    fuzz(60, &[WINDOW], &["PK"], |window| exercise(MANIFEST, window));
}

#[test]
fn entries_of_a_window_with_good_checksums() {
    let entries = unzipped(WINDOW);
    let of_timestep_1 = ["objects/1.npy", "depth/1.npy", "frames/4.jpg"];
    let is_used = |name: &str| !name.contains('/') || of_timestep_1.contains(&name);
    for (name, content) in entries.iter().filter(|(name, _)| is_used(name)) {
        fuzz(10, &[content], &["True", "<f8"], |mutant| {
            exercise(MANIFEST, &zipped_with(&entries, name, mutant))
        });
    }
}

fn exercise(manifest: &[u8], window: &[u8]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let scene = folder.path().join("scene");
    fs::create_dir_all(scene.join("windows")).unwrap();
    fs::write(scene.join("scene.json"), manifest).unwrap();
    fs::write(scene.join("windows/00000.npz"), window).unwrap();
    ending(use_in_every_way(&scene))
}

fn use_in_every_way(folder: &Path) -> Result<Vec<String>> {
    let scene = Arc::new(Scene::open(folder)?);
    scene.window(0)?;
    let toolbox = Toolbox::new(scene.clone()).with_backend(BackendChoice::Cpu);
    let known = json!({
        "a": 3, "b": 2, "object": 3, "timestep": 1, "start": 0, "end": 2, "pixel": [40, 40], "marks": true,
    });
    let mut endings = Vec::new();
    for tool in specs() {
        let is_taken = |(key, _): &(String, Value)| tool.schema["properties"].get(key).is_some();
        let arguments: Map<_, _> =
            known.as_object().unwrap().clone().into_iter().filter(is_taken).collect();
        endings.push(ending(toolbox.call(tool.name, arguments.into()).map(drop)));
    }
    for name in ["out.npz", "out.ply", "out.csv", "out.svg"] {
        endings.push(ending(export(
            &scene,
            &ExportOptions::default(),
            folder.with_file_name(name),
        )));
    }
    endings.retain(|ending| ending != "()");
    Ok(endings)
}
