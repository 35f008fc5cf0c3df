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

const MANIFEST: &[u8] = include_bytes!("../../tests/fixtures/scene-format-2/scene.json");
const WINDOW: &[u8] = include_bytes!("../../tests/fixtures/scene-format-2/windows/00000.npz");
/// Format 1 has no instruments, so they are fitted to whatever its maps and points hold.
const OLD_MANIFEST: &[u8] = include_bytes!("../../tests/fixtures/scene-format-1/scene.json");
const OLD_WINDOW: &[u8] = include_bytes!("../../tests/fixtures/scene-format-1/windows/00000.npz");
const SCENES: [(&[u8], &[u8]); 2] = [(MANIFEST, WINDOW), (OLD_MANIFEST, OLD_WINDOW)];

#[test]
fn manifests() {
    let words = ["instrument", "tissue", "paper", "mm", "[]", "{}", "\"\"", ","];
    for (manifest, window) in SCENES {
        fuzz(100, &[manifest], &words, |mutant| exercise(mutant, window));
    }
}

#[test]
fn window_files() {
    fuzz(60, &[WINDOW], &["PK"], |window| exercise(MANIFEST, window));
}

#[test]
fn entries_of_a_window_with_good_checksums() {
    let of_timestep_1 = ["objects/1.npy", "depth/1.npy", "frames/4.jpg"];
    let is_used = |name: &str| !name.contains('/') || of_timestep_1.contains(&name);
    for (manifest, window) in SCENES {
        let entries = unzipped(window);
        for (name, content) in entries.iter().filter(|(name, _)| is_used(name)) {
            let mutants = if name == "instruments.json" { 100 } else { 10 };
            fuzz(mutants, &[content], &["True", "<f8", "null"], |mutant| {
                exercise(manifest, &zipped_with(&entries, name, mutant))
            });
        }
    }
}

#[test]
fn a_touch_of_an_object_that_the_scene_lacks_is_refused() {
    let (entries, name) = (unzipped(WINDOW), "instruments.json");
    let stored = &entries.iter().find(|it| it.0 == name).unwrap().1;
    let mut instruments: Value = serde_json::from_slice(stored).unwrap();
    instruments[0]["touches"][0]["neighbours"][0]["object"] = 99.into();
    let window = zipped_with(&entries, name, instruments.to_string().as_bytes());
    let endings = exercise(MANIFEST, &window);
    assert!(endings.contains("do not match the frames and objects"), "{endings}");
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
    let tips = ExportOptions { tips: true, ..ExportOptions::default() };
    endings.push(ending(export(&scene, &tips, folder.with_file_name("tips.csv"))));
    endings.retain(|ending| ending != "()");
    Ok(endings)
}
