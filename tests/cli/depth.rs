//! `lap4d depth` and `lap4d eval depth`. Tiny graphs stand in for the models that CI cannot have.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::equipment::{python, shared};
use crate::support::{command, read_json, refused, run, run_json, stderr, succeeds, words};

/// A folder with what `tests/support/depth_graphs.py` writes.
struct Bench {
    folder: TempDir,
    python: PathBuf,
}

impl Bench {
    fn new() -> Option<Self> {
        let bench = Self { folder: TempDir::new().unwrap(), python: python()? };
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/support/depth_graphs.py");
        succeeds(Command::new(&bench.python).arg(script).current_dir(bench.path()));
        Some(bench)
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }

    fn depth(&self, flags: &str) -> String {
        run(self.path(), &words(&format!("depth frames --points 64 --no-cache -o g.npz {flags}")))
    }

    /// Runs Python, which sees `g.npz` as `depth`, `lens` and `pose`, and the `truth` and `time`.
    #[track_caller]
    fn holds(&self, script: &str) {
        let start = "import numpy as np; from numpy.testing import assert_allclose as close; \
            g, t = np.load('g.npz'), np.load('truth.npz'); \
            depth, lens, pose = g['depth'], g['intrinsics'], g['extrinsics']; \
            truth, time = t['depth'][:len(depth)], t['time'][:len(depth)]";
        let lines: Vec<_> = [start].into_iter().chain(script.lines().map(str::trim)).collect();
        succeeds(
            Command::new(&self.python).args(["-c", &lines.join("\n")]).current_dir(self.path()),
        );
    }
}

fn abs_rel(run: &Path, method: &str) -> f64 {
    read_json(&run.join("metrics.json"))["methods"][method]["abs_rel"]["mean"].as_f64().unwrap()
}

#[test]
fn batches_and_windows_of_views_join_in_one_scale_and_one_world() {
    let Some(bench) = Bench::new() else { return };
    assert!(bench.depth("--depth views.onnx").contains("200 frames; units: relative"));
    bench.holds(
        "unit = np.median(truth[0])
        close(depth, truth / unit, rtol=0.005)
        close(pose[:, 0, 3], (time - time[0]) / unit, atol=0.01)
        close(pose[:, :, :3], np.tile(np.eye(3), (200, 1, 1)), atol=1e-5)
        close(lens[77], [[100, 0, 28], [0, 100, 21], [0, 0, 1]], atol=1e-3)",
    );
    // Three views, which a graph that takes five must be filled up for.
    assert!(bench.depth("--depth five-views.json --end 0.3").contains("units: mm;"));
    bench.holds(
        "unit = 10 * np.exp(time[0])
        close(depth, truth * unit, rtol=0.005)
        close(pose[:, 0, 3], (time - time[0]) * unit, atol=1e-3)",
    );
}

#[test]
fn a_manifest_may_name_the_middle_view_and_a_canonical_lens() {
    let Some(bench) = Bench::new() else { return };
    let with = |model: &str, key: &str, value: Value| {
        let mut manifest = read_json(&bench.path().join(model));
        manifest["settings"][key] = value;
        fs::write(bench.path().join("mine.json"), manifest.to_string()).unwrap();
    };
    // The toy graph's scale is that of its first view, which is now frame 4 of 0, 4 and 7.
    with("five-views.json", "reference", "middle".into());
    bench.depth("--depth mine.json --end 0.3");
    bench.holds(
        "unit = 10 * np.exp(time[4])
        close(depth, truth * unit, rtol=0.005)
        close(pose[:, 0, 3], (time - time[0]) * unit, atol=1e-3)",
    );
    // Its lens has a focal length of 100, and 90 degrees make one of 28.
    with("five-views.json", "canonical_focal", 300.into());
    bench.depth("--depth mine.json --end 0.3");
    bench.holds("close(depth, truth * 10 * np.exp(time[0]) / 3, rtol=0.005)");
    with("metric.json", "canonical_focal", 56.into());
    bench.depth("--depth mine.json --fov 90");
    bench.holds("close(np.median(depth / truth), 15, rtol=0.02)");
}

#[test]
fn a_depth_only_model_is_made_steady() {
    let Some(bench) = Bench::new() else { return };
    // It flickers by 5 % about the right scale.
    assert!(bench.depth("--depth metric.onnx --fov 90").contains("units: mm;"));
    bench.holds(
        "level = np.median(depth / truth, axis=(1, 2))
        close(level, 30, rtol=0.02)
        close(level[1:], level[:-1], rtol=0.002)
        close(lens[0], [[28, 0, 27.5], [0, 28, 20.5], [0, 0, 1]], atol=1e-3)
        close(pose, np.tile(np.eye(3, 4), (200, 1, 1)), atol=1e-6)",
    );
    // Its scale and shift change by a factor of thirty over the clip.
    assert!(bench.depth("--depth disparity.onnx").contains("units: relative"));
    bench.holds(
        "close(depth, np.tile(depth[0], (200, 1, 1)), rtol=0.01)
        assert np.corrcoef(1 / depth[0].ravel(), 1 / truth[0].ravel())[0, 1] > 0.98",
    );
}

#[test]
fn a_wrong_model_or_flag_is_refused_and_leaves_no_file() {
    let Some(bench) = Bench::new() else { return };
    let here = bench.path();
    fs::write(here.join("cut.onnx"), &fs::read(here.join("views.onnx")).unwrap()[..99]).unwrap();
    let mut manifest = read_json(&here.join("views.json"));
    manifest["settings"]["overlap"] = 4.into();
    fs::write(here.join("overlap.json"), manifest.to_string()).unwrap();
    for (flags, expected) in [
        ("--depth classifier.onnx", &["classifier.onnx", "[1, 3, height, width]", "features"][..]),
        ("--depth nothing.onnx", &["nothing.onnx", "no valid depth"]),
        ("--depth cut.onnx", &["cut.onnx", "cannot load"]),
        ("--depth overlap.json", &["\"overlap\" must be"]),
        ("--depth sam2.1-tiny", &["not for depth"]),
        ("--depth midas", &["no such model", "depth-builtin"]),
        ("--depth builtin --fov 1.2", &["--fov", "degrees"]),
        ("--depth builtin --shaft-diameter -5", &["--shaft-diameter", "millimetres"]),
    ] {
        let line = format!("depth frames --end 0.2 --no-cache -o g.npz {flags}");
        refused(here, &words(&line), expected);
        assert!(!here.join("g.npz").exists(), "{flags}");
    }
    refused(here, &words("depth frames --depth builtin -o g.png"), &["g.png", ".npz"]);
}

#[test]
fn auto_takes_depth_anything_only_if_it_is_there_and_passes_its_check() {
    let Some(bench) = Bench::new() else { return };
    let here = bench.path();
    // A machine with no network, whose stock holds the built-in model alone.
    run(here, &words("models pull depth-builtin --to stock"));
    let mut manifest: Value =
        serde_json::from_str(include_str!("../../models/depth-anything-3-small.json")).unwrap();
    // The toy graphs cannot have the pinned hashes, so a manifest without them replaces the built-in one.
    manifest["files"] = serde_json::json!({"onnx/model.onnx": {}, "onnx/model.onnx_data": {}});
    fs::create_dir_all(here.join("stock/models")).unwrap();
    fs::write(here.join("stock/models/unpinned.json"), manifest.to_string()).unwrap();
    let [repository, revision] =
        ["repository", "revision"].map(|key| manifest["source"][key].as_str().unwrap());
    let files = format!("hub/models--{}/snapshots/{revision}/onnx", repository.replace('/', "--"));
    let auto = |graph: Option<&str>| {
        if let Some(graph) = graph {
            fs::create_dir_all(here.join(&files)).unwrap();
            fs::copy(here.join(graph), here.join(&files).join("model.onnx")).unwrap();
            fs::write(here.join(&files).join("model.onnx_data"), "").unwrap();
            fs::remove_dir_all(here.join("stock/stages")).ok();
        }
        let mut job = command(here, &words("depth frames/0.png --no-cache -o g.npz"));
        job.envs([("LAP4D_CACHE", "stock"), ("HF_HUB_CACHE", "hub"), ("HF_HUB_OFFLINE", "1")]);
        let output = job.output().unwrap();
        assert!(output.status.success(), "{}", stderr(&output));
        (String::from_utf8_lossy(&output.stdout).into_owned(), stderr(&output))
    };
    for (graph, reason) in [(None, "cannot be had"), (Some("inverted.onnx"), "failed its check")] {
        let (result, warning) = auto(graph);
        assert!(result.contains("source: depth-builtin"), "{result}");
        assert!(warning.contains(reason) && warning.contains("--depth builtin"), "{warning}");
    }
    let (result, log) = auto(Some("sound.onnx"));
    assert!(result.contains("source: depth-anything-3-small"), "{result}\n{log}");
}

#[test]
fn reconstruct_imports_what_depth_writes_with_its_units() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    run(here, &words("phantom -o p --size 273x238 --frames 24"));
    let given = "p/frames --masks p/masks --tracks p/tracks.npz --no-cache";
    run(here, &words(&format!("depth {given} --depth builtin --shaft-diameter 5 -o g.npz")));
    run(here, &words(&format!("reconstruct {given} --geometry g.npz --backend cpu -o scene")));
    assert_eq!(run_json(here, &words("info scene --json"))["units"], "mm (estimated)");
    let objects = run_json(here, &words("tool scene objects"));
    let liver = objects["objects"].as_array().unwrap().iter().find(|o| o["class"] == "Liver");
    // In the phantom it is about 68 mm away.
    let distance = liver.unwrap()["centroid"][2].as_f64().unwrap();
    assert!((50.0..90.0).contains(&distance), "{distance}");
}

#[test]
fn eval_scores_a_users_own_depth_under_each_alignment() {
    let Some(bench) = Bench::new() else { return };
    let here = bench.path();
    bench.depth("--geometry truth.npz");
    // Twice the truth in the first half, and three times in the second.
    bench.holds("np.savez('own.npz', depth=truth * np.repeat([2, 3], 100)[:, None, None])");
    let job = "eval depth frames --points 64 --geometry own.npz -o run";
    for (alignment, expected) in [("median", 0.0), ("first", 0.25), ("none", 1.5)] {
        let table = run(here, &words(&format!("{job} --truth truth.npz --align {alignment}")));
        assert!(table.contains("imported") && table.contains("ramp"), "{table}");
        let found = abs_rel(&here.join("run"), "imported");
        assert!((found - expected).abs() < 1e-5, "{alignment}: {found}");
    }
    assert!(here.join("run/report.html").is_file());

    bench.holds("np.savez('short.npz', depth=truth[:7]); np.savez('blank.npz', depth=0 * truth)");
    refused(here, &words(&format!("{job} --truth short.npz")), &["short.npz", "7 frames"]);
    refused(here, &words(&format!("{job} --truth blank.npz")), &["blank.npz", "no known depth"]);
    refused(here, &words(job), &["frames", "--truth"]);
}

#[test]
fn the_built_in_depth_beats_the_ramp_on_a_real_picture() {
    let Some(pairs) = shared("data/depth") else { return };
    let folder = TempDir::new().unwrap();
    let job = words("eval depth --depth builtin --no-cache -o run");
    run(folder.path(), &[&job[..], &[pairs.to_str().unwrap()]].concat());
    let [ours, plane, ramp] = ["depth-builtin", "plane", "ramp"]
        .map(|method| abs_rel(&folder.path().join("run"), method));
    assert!((plane - 0.091).abs() < 0.001, "{plane}");
    assert!(ours < ramp.min(0.076), "{ours} against {ramp}");
}
