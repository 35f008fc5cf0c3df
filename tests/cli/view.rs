//! Recordings and exports, read back by the programs that users read them with.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::equipment;
use crate::support::{command, read_json, refused, run, run_json, stderr, succeeds};

pub const SIZE: [usize; 2] = [192, 168];
pub const TIMESTEPS: usize = 20;
/// A folder name that must reach no export.
const PRIVATE: &str = "patient-4711";

/// Reconstructs a phantom as `folder/scene`, from files in `folder/PRIVATE`.
fn make_scene(folder: &Path, phantom_flags: &[&str]) -> PathBuf {
    run(folder, &[&["phantom", "-o", PRIVATE], phantom_flags].concat());
    let flags = ["--masks", "masks", "--geometry", "geometry.npz", "--tracks", "tracks.npz"];
    let rest = ["--backend", "cpu", "-o", "../scene"];
    let frames = folder.join(PRIVATE).join("frames");
    run(
        &folder.join(PRIVATE),
        &[&["reconstruct", frames.to_str().unwrap()], &flags[..], &rest].concat(),
    );
    folder.join("scene")
}

/// A small phantom's scene, made once for all tests, which must not change it.
pub fn scene() -> &'static str {
    static SCENE: LazyLock<String> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("small-phantom");
        drop(fs::remove_dir_all(&folder));
        fs::create_dir_all(&folder).unwrap();
        let size = format!("{}x{}", SIZE[0], SIZE[1]);
        make_scene(&folder, &["--size", &size]).to_str().unwrap().to_owned()
    });
    &SCENE
}

pub fn truth() -> Value {
    read_json(&Path::new(scene()).with_file_name(PRIVATE).join("truth.json"))["truth"].take()
}

/// A copy of the scene, with its `scene.json` changed.
pub fn copy_scene(to: &Path, change: impl FnOnce(&mut Value)) {
    for entry in
        walkdir::WalkDir::new(scene()).into_iter().flatten().filter(|it| it.path().is_file())
    {
        let target = to.join(entry.path().strip_prefix(scene()).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::copy(entry.path(), target).unwrap();
    }
    let mut manifest = read_json(&to.join("scene.json"));
    change(&mut manifest);
    fs::write(to.join("scene.json"), manifest.to_string()).unwrap();
}

fn holds(file: &Path, text: &str) -> bool {
    fs::read(file).unwrap().windows(text.len()).any(|bytes| bytes == text.as_bytes())
}

/// What Rerun's own program prints of a recording, once it has verified it.
pub fn printed_recording(file: &Path) -> Option<String> {
    let python = equipment::python()?;
    let rerun = |arguments: &[&str]| {
        // With CI set, Rerun sends no usage statistics.
        succeeds(
            Command::new(python.with_file_name("rerun")).env("CI", "1").args(arguments).arg(file),
        )
    };
    rerun(&["rrd", "verify"]);
    Some(rerun(&["rrd", "print"]))
}

#[test]
fn the_npz_has_the_documented_arrays() {
    let Some(python) = equipment::python() else { return };
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), &["export", scene(), "-o", "points.npz"]);
    let script = "
import json, numpy as np
z = np.load('points.npz')
at = np.flatnonzero(z['source_frame'] % 4 == 0)
t = z['source_frame'][at] // 4
p = np.einsum('nij,nj->ni', z['extrinsics'][t], np.c_[z['positions'][t, at], np.ones(len(at))])
p = np.einsum('nij,nj->ni', z['intrinsics'][t], p)
print(json.dumps({
    'shapes': {key: z[key].shape for key in z}, 'observed': str(z['observed'].dtype),
    'off': float(np.nanmedian(np.abs(p[:, :2] / p[:, 2:] - z['source_pixel'][at]))),
    'absent_at_start': np.unique(z['instance'][np.isnan(z['positions'][0, :, 0])]).tolist()}))";
    let read = succeeds(Command::new(python).current_dir(&folder).args(["-c", script]));
    let read: Value = serde_json::from_str(&read).unwrap();
    let points = &read["shapes"]["instance"][0];
    assert_eq!(read["shapes"]["positions"], json!([TIMESTEPS, points, 3]));
    assert_eq!(read["shapes"]["source_frame"], json!([points]));
    assert_eq!(read["shapes"]["source_pixel"], json!([points, 2]));
    assert_eq!(read["observed"], "bool");
    assert!(read["off"].as_f64().unwrap() < 0.1, "points start at their own pixel: {read}");
    let objects = run_json(folder.path(), &["tool", scene(), "objects"]);
    let hook =
        objects["objects"].as_array().unwrap().iter().find(|it| it["name"] == "hook").unwrap();
    assert!(read["absent_at_start"].as_array().unwrap().contains(&hook["id"]), "{read}");
}

#[test]
fn a_ply_holds_only_the_points_that_are_there() {
    let folder = tempfile::tempdir().unwrap();
    let vertices = |timestep: &str| {
        run(folder.path(), &["export", scene(), "--timestep", timestep, "-o", "cloud.PLY"]);
        let bytes = fs::read(folder.path().join("cloud.PLY")).unwrap();
        let end = bytes.windows(11).position(|it| it == b"end_header\n").unwrap() + 11;
        let header = std::str::from_utf8(&bytes[..end]).unwrap();
        let count = header.lines().find_map(|line| line.strip_prefix("element vertex ")).unwrap();
        assert_eq!(bytes.len() - end, count.parse::<usize>().unwrap() * 20);
        let depth = |vertex: &[u8]| f32::from_le_bytes(vertex[8..12].try_into().unwrap());
        assert!(bytes[end..].chunks(20).map(depth).all(|z| z > 0.0 && z < 2.0));
        bytes[end..].len()
    };
    assert!(vertices("0") < vertices("19"), "the hook enters late");
}

#[test]
fn the_table_and_the_timeline_show_the_grip_and_keep_names_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let name = "=1+1,<b>\"gall\"";
    copy_scene(&folder.path().join("scene"), |manifest| {
        let objects = manifest["objects"].as_array_mut().unwrap();
        objects.iter_mut().find(|it| it["name"] == "gallbladder").unwrap()["name"] = name.into();
    });
    run(folder.path(), &["export", "scene", "-o", "table.csv"]);
    let mut reader = csv::Reader::from_path(folder.path().join("table.csv")).unwrap();
    let rows: Vec<std::collections::HashMap<String, String>> =
        reader.deserialize().flatten().collect();
    let of = |record: &str, object: &str| -> Vec<_> {
        rows.iter().filter(|row| row["record"] == record && row["object"] == object).collect()
    };
    assert_eq!(of("trajectory", &format!("'{name}")).len(), TIMESTEPS);
    let hook = of("tip", "hook");
    assert!(hook[0]["x"].is_empty() && hook[TIMESTEPS - 1]["x"].parse::<f64>().is_ok());
    let grip = of("event", "grasper").into_iter().find(|row| row["tissue"] == format!("'{name}"));
    let start = grip.unwrap()["seconds"].parse::<f64>().unwrap();
    assert!((start - truth()["grip"][0].as_f64().unwrap() / 25.0).abs() < 0.5, "{start}");

    run(folder.path(), &["export", "scene", "-o", "timeline.svg"]);
    let svg = fs::read_to_string(folder.path().join("timeline.svg")).unwrap();
    assert!(svg.contains(">grasper touches =1+1,&lt;b&gt;\"gall\"<"), "{svg}");
    assert!(svg.contains(">hook moves<") && !svg.contains("hook touches"), "{svg}");
}

#[test]
fn the_overlay_is_a_video_of_every_frame_and_no_export_names_the_source() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["out.mp4", "out.npz", "out.ply", "out.csv", "out.svg"] {
        run(folder.path(), &["export", scene(), "-o", name]);
        assert!(
            !holds(&folder.path().join(name), PRIVATE)
                && !holds(&folder.path().join(name), "small-phantom")
        );
    }
    let video = run_json(folder.path(), &["info", "out.mp4", "--json"]);
    assert_eq!([&video["frames"], &video["width"], &video["height"]], [80, SIZE[0], SIZE[1]]);
    assert_eq!(video["fps"].as_f64(), Some(25.0));
}

#[test]
fn a_recording_has_the_layout_and_every_part() {
    let folder = tempfile::tempdir().unwrap();
    succeeds(command(folder.path(), &["view", scene(), "-o", "out.rrd"]).env("RERUN", "off"));
    let Some(printed) = printed_recording(&folder.path().join("out.rrd")) else { return };
    for part in [
        "/world/objects/grasper/points",
        "/world/objects/hook/trail",
        "/world/camera/lens",
        "/video",
        "/masks/objects",
        "/depth",
        "/EyeControls3D",
        "BlueprintActivationCommand",
    ] {
        assert!(printed.contains(part), "no {part} in {printed}");
    }
}

#[test]
fn without_a_viewer_the_recording_is_saved_and_the_remedy_given() {
    let folder = tempfile::tempdir().unwrap();
    copy_scene(&folder.path().join("clip.v2"), |_| {});
    let mut view = command(folder.path(), &["view", "clip.v2/", "--timestep", "3"]);
    let output = view.env("PATH", folder.path()).env_remove("LAP4D_RERUN").output().unwrap();
    assert!(
        output.status.success() && stderr(&output).contains("pip install rerun-sdk"),
        "{output:?}"
    );
    assert!(fs::read(folder.path().join("clip.v2.rrd")).unwrap().starts_with(b"RRF"));
}

#[cfg(unix)]
#[test]
fn the_viewer_is_kept_to_this_machine() {
    let folder = tempfile::tempdir().unwrap();
    copy_scene(&folder.path().join("scene"), |_| {});
    let mut view = command(folder.path(), &["view", "scene", "--range", "0", "1"]);
    let arguments = succeeds(view.env("LAP4D_RERUN", "echo"));
    assert!(arguments.contains(".rrd --bind 127.0.0.1"), "{arguments}");
    assert!(!folder.path().join("scene.rrd").exists());
}

#[test]
fn a_scene_of_several_windows_is_exported_whole_or_by_window() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    make_scene(here, &["--size", "96x84", "--frames", "60", "--passes", "3"]);
    refused(here, &["export", "scene", "-o", "all.npz"], &["windows", "--timestep"]);
    run(here, &["export", "scene", "--timestep", "44", "-o", "last.npz"]);
    run(here, &["export", "scene", "-o", "all.csv"]);
    let table = fs::read_to_string(here.join("all.csv")).unwrap();
    assert_eq!(table.lines().filter(|line| line.starts_with("trajectory,liver,")).count(), 45);
    run(here, &["export", "scene", "-o", "all.mp4"]);
    assert_eq!(run_json(here, &["info", "all.mp4", "--json"])["frames"], 180);
    run(here, &["view", "scene", "-o", "all.rrd"]);
    printed_recording(&here.join("all.rrd"));
}

#[test]
fn a_scene_with_no_object_is_still_shown_and_exported() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    run(here, &["phantom", "--size", "96x84", "--frames", "16", "-o", "in"]);
    fs::create_dir(here.join("blank")).unwrap();
    for frame in 0..16 {
        image::GrayImage::new(96, 84).save(here.join(format!("blank/{frame:06}.png"))).unwrap();
    }
    let sources = ["--masks", "blank", "--geometry", "in/geometry.npz", "--backend", "cpu"];
    run(here, &[&["reconstruct", "in/frames", "-o", "scene"], &sources[..]].concat());
    run(here, &["view", "scene", "-o", "out.rrd"]);
    for name in ["out.mp4", "out.svg", "out.csv"] {
        run(here, &["export", "scene", "-o", name]);
    }
    let table = fs::read_to_string(here.join("out.csv")).unwrap();
    assert!(table.starts_with("record,object,") && table.lines().count() == 1, "{table}");
}

#[test]
fn wrong_names_and_times_are_refused_and_leave_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    refused(here, &["export", scene(), "-o", "out.obj"], &["out.obj", ".npz"]);
    refused(here, &["export", scene(), "--timestep", "20", "-o", "out.ply"], &["0 to 19"]);
    refused(here, &["export", scene(), "--timestep", "2", "-o", "out.csv"], &["whole scene"]);
    refused(here, &["export", "nowhere", "-o", "out.ply"], &["nowhere"]);
    refused(here, &["view", scene(), "-o", "clip.mp4"], &["clip.mp4", ".rrd"]);
    refused(here, &["view", scene(), "--range", "5", "2", "-o", "out.rrd"], &["earlier one first"]);
    assert_eq!(fs::read_dir(here).unwrap().count(), 0);
}
