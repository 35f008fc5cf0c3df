//! The main job on part of a real clip, through the real networks.

use tempfile::TempDir;

use super::{info, names};
use crate::equipment::shared;
use crate::support::{read_json, run, run_json};

#[test]
fn a_real_clip_gives_every_prompted_object_in_a_plausible_place() {
    let Some(clip) = shared("data/clips/video25_00402.mp4") else { return };
    let Some(prompts) = shared("data/prompts/video25_00402.json") else { return };
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    let (clip, prompts) = (clip.to_str().unwrap(), prompts.to_str().unwrap());
    let job = ["reconstruct", clip, "--prompts", prompts, "--depth", "builtin", "-o", "scene"];
    run(
        here,
        &[&job[..], &["--start", "0.32", "--end", "0.98", "--no-cache", "--report", "r.json"]]
            .concat(),
    );

    let info = info(here);
    assert_eq!(names(&info), ["back grasper", "fat", "front grasper", "gallbladder", "liver"]);
    for object in info["objects"].as_array().unwrap() {
        assert_eq!(object["timesteps_present"], 5, "{object}");
    }
    assert!(read_json(&here.join("r.json"))["seconds"]["inference"].as_f64().unwrap() > 0.0);

    // The clicks are on frame 16 of the input, which is timestep 2 of this stretch.
    let spot = |pixel: &str| {
        let arguments = format!(r#"{{"pixel": {pixel}, "timestep": 2}}"#);
        let spot = run_json(here, &["tool", "scene", "follow", &arguments]);
        (spot["object"].as_str().unwrap().to_owned(), spot["positions"][2][2].as_f64().unwrap())
    };
    let (shaft, liver) = (spot("[80, 125]"), spot("[80, 290]"));
    assert_eq!((shaft.0.as_str(), liver.0.as_str()), ("front grasper", "liver"));
    assert!(
        shaft.1 < liver.1,
        "the shaft at {} must be nearer than the liver at {}",
        shaft.1,
        liver.1
    );
}
