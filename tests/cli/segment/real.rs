//! The real SAM 2, on the phantom and on part of a real clip.

use std::fs;
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;

use super::{area, fails, mask, overlap};
use crate::equipment::shared;
use crate::evaluators::chat_server::{ChatServer, Scripted};
use crate::support::{command, read_json, run, words};

#[test]
fn a_late_hook_is_followed_back_to_its_entry_and_kept_apart_from_the_grasper() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    run(here, &words("phantom -o phantom --frames 33"));
    let mut prompts = read_json(&here.join("phantom/prompts.json"));
    let objects = prompts["objects"].as_array_mut().unwrap();
    objects.retain(|object| object["name"] == "grasper" || object["name"] == "hook");
    fs::write(here.join("p.json"), prompts.to_string()).unwrap();
    run(here, &words("segment phantom/frames --prompts p.json --start 0.32 --no-cache -o masks"));

    let mut truths: Vec<_> =
        fs::read_dir(here.join("phantom/masks")).unwrap().collect::<Result<_, _>>().unwrap();
    truths.sort_by_key(fs::DirEntry::file_name);
    let masks = here.join("masks");
    for (value, class, frames) in [(1, 31, 8..33), (2, 32, 24..33)] {
        let overlap_in = |frame: u32| {
            let truth = image::open(truths[frame as usize].path()).unwrap().into_luma8();
            overlap(&mask(&masks, frame), value, |x, y| truth[(x, y)][0] == class)
        };
        let mean = frames.clone().map(overlap_in).sum::<f64>() / frames.len() as f64;
        assert!(mean > 0.8, "object {value}: IoU {mean}");
    }
    assert!((8..=16).all(|frame| area(&mask(&masks, frame), 2) == 0));
}

fn name_at(masks: &Path, pixel: (u32, u32)) -> String {
    let value = mask(masks, 16)[pixel][0];
    let objects = read_json(&masks.join("objects.json"));
    let found =
        objects["objects"].as_array().unwrap().iter().find(|object| object["value"] == value);
    found.map_or("nothing", |object| object["name"].as_str().unwrap()).to_owned()
}

#[test]
fn with_no_prompts_objects_are_found_saved_and_named_by_a_model() {
    let Some(clip) = shared("data/clips/video25_00402.mp4") else { return };
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    let segment = |flags: &str| {
        let job = ["segment", clip.to_str().unwrap(), "--start", "0.48", "--end", "0.81"];
        run(here, &[&job[..], &words(flags)].concat())
    };
    let server = ChatServer::replying([Scripted::text(r#"{"instrument 1": "Grasper"}"#)]);
    segment(&format!("-o found --propose-names --endpoint {} --model m", server.url()));

    let found = here.join("found");
    let pixels = [(80, 125), (212, 30), (230, 160), (330, 170), (150, 440)];
    let names = pixels.map(|pixel| name_at(&found, pixel));
    assert!(names[..2].iter().all(|name| name.starts_with("instrument ")), "{names:?}");
    assert!(names[2..].iter().all(|name| name.starts_with("tissue ")), "{names:?}");
    assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), 5, "{names:?}");

    assert!(image::open(found.join("prompts.jpg")).is_ok());
    assert_eq!(server.requests()[0].images().len(), 1);
    let proposed = read_json(&found.join("prompts.proposed.json"));
    assert_eq!(proposed["objects"][0]["name"], "grasper");

    segment("-o again --prompts found/prompts.proposed.json");
    assert_eq!(mask(&here.join("again"), 18), mask(&found, 18));
}

#[test]
fn check_passes_sam_and_fails_it_with_a_wrong_normalisation() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    let said = run(here, &words("models check sam2.1-tiny"));
    assert!(said.contains(" ok ") && said.contains("a frame on c"), "{said}");

    let models = Path::new(env!("CARGO_MANIFEST_DIR")).join("models");
    let mut manifest = read_json(&models.join("sam2.1-tiny.json"));
    manifest["settings"]["normalisation"] = json!({"mean": [124, 116, 104], "std": [58, 57, 57]});
    for graph in manifest["graphs"].as_object_mut().unwrap().values_mut() {
        *graph = json!({"file": models.join(graph["file"].as_str().unwrap())});
    }
    fs::write(here.join("wrong.json"), manifest.to_string()).unwrap();
    fails(&mut command(here, &words("models check wrong.json")), 1, &["normalisation"]);
}
