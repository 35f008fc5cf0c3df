//! `--tracker MODEL`, with a tiny graph of CoTracker3's signature.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{gap, read_tracks, write_json};
use crate::equipment::python;
use crate::support::{command, refused, run, stderr, succeeds};

const FRAMES: usize = 21;
/// The one frame in which the tiny graph calls every point hidden.
const DARK_FRAME: usize = 9;

fn centre(frame: usize) -> [f32; 2] {
    [50.0 + 3.0 * frame as f32, 70.0 - 1.5 * frame as f32]
}

/// A folder with `frames` in which a soft blob moves, and eleven queries in `q.json`.
fn with_blob() -> (tempfile::TempDir, Vec<(usize, [f32; 2])>) {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("frames")).unwrap();
    for frame in 0..FRAMES {
        let image = image::RgbImage::from_fn(160, 108, |x, y| {
            let glow = (2.0 - gap([x as f32, y as f32], centre(frame)) / 10.0).clamp(0.0, 1.0);
            let level = (100.0 + 155.0 * glow) as u8;
            [level, if frame == DARK_FRAME { 100 } else { level }, 90].into()
        });
        image.save(folder.path().join(format!("frames/{frame}.png"))).unwrap();
    }
    let query =
        |index: usize| (2 * index, [centre(2 * index)[0] + index as f32, centre(2 * index)[1]]);
    let queries: Vec<_> = (0..11).map(query).collect();
    let rows: Value = queries.iter().map(|(frame, [x, y])| json!([frame, x, y])).collect();
    write_json(&folder.path().join("q.json"), json!({"queries": rows}));
    (folder, queries)
}

fn write_graph(python: &Path, path: &Path, sizes: [&str; 2]) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/track/tiny_tracker.py");
    succeeds(Command::new(python).arg(script).arg(path).args(sizes));
}

const TRACK: [&str; 8] =
    ["track", "frames", "--queries", "q.json", "-o", "t.npz", "--no-cache", "--tracker"];

#[test]
fn chunks_of_frames_and_points_join_into_whole_tracks() {
    let Some(python) = python() else { return };
    let (folder, queries) = with_blob();
    let here = folder.path();
    let manifest: Value =
        serde_json::from_str(include_str!("../../../models/cotracker3.json")).unwrap();
    write_json(&here.join("manifest.json"), manifest);
    // Three runs in each of several stretches; one padded run; and axes of any length.
    for sizes in [["8", "40"], ["32", "64"], ["frames", "points"]] {
        write_graph(&python, &here.join("cotracker3.onnx"), sizes);
        let output = command(here, &[&TRACK[..], &["manifest.json"]].concat()).output().unwrap();
        assert!(
            output.status.success() && stderr(&output).contains("non-commercial"),
            "{}",
            stderr(&output)
        );
        for (frame, cells) in read_tracks(&here.join("t.npz")).iter().enumerate() {
            for (&(from, pixel), &(at, visible)) in queries.iter().zip(cells) {
                let expected =
                    [0, 1].map(|axis| pixel[axis] + centre(frame)[axis] - centre(from)[axis]);
                assert!(
                    gap(at, expected) < 0.15,
                    "{sizes:?}, frame {frame}: {at:?}, not {expected:?}"
                );
                assert_eq!(visible, frame != DARK_FRAME, "{sizes:?}, frame {frame}");
            }
        }
    }
    assert!(run(here, &[&TRACK[..], &["cotracker3.onnx"]].concat()).contains("cotracker3"));
}

#[test]
fn a_missing_damaged_or_unsuitable_model_is_refused() {
    let Some(python) = python() else { return };
    let (folder, _) = with_blob();
    let here = folder.path();
    write_graph(&python, &here.join("one.onnx"), ["1", "40"]);
    refused(here, &[&TRACK[..], &["one.onnx"]].concat(), &["one.onnx", "at least 2 frames"]);
    fs::write(here.join("torn.onnx"), b"not a graph").unwrap();
    refused(here, &[&TRACK[..], &["torn.onnx"]].concat(), &["torn.onnx"]);
    refused(here, &[&TRACK[..], &["sam2.1-tiny"]].concat(), &["tracking"]);

    let mut unexported = command(here, &[&TRACK[..], &["cotracker3"]].concat());
    let output = unexported.env("LAP4D_CACHE", here.join("empty")).output().unwrap();
    assert!(
        output.status.code() == Some(2) && stderr(&output).contains("export_cotracker3.py"),
        "{}",
        stderr(&output)
    );
    assert!(!here.join("t.npz").exists());
}
