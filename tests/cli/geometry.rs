//! The geometry stage on every backend, against `baseline.py`, and `lap4d bench`.

#[cfg(target_os = "linux")]
#[path = "../cuda/stand_in.rs"]
mod stand_in;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::equipment;
use crate::support::{command, read_json, refused, run, stderr, succeeds};

/// Prints the share of coordinates within 2e-4, once everything else is equal.
const COMPARE: &str = "\
import sys, numpy as np
ours, theirs = map(np.load, sys.argv[1:])
for key in ('source_frame', 'source_pixel', 'instance'):
    np.testing.assert_array_equal(ours[key], theirs[key], key)
assert ours['positions'].shape == theirs['positions'].shape and theirs['instance'].max() >= 2
print(np.mean(np.abs(ours['positions'] - theirs['positions']) <= 2e-4))";

fn write_phantom(folder: &Path, size: &str, frames: &str) {
    run(
        folder,
        &["phantom", "-o", ".", "--noise", "--seed", "2", "--size", size, "--frames", frames],
    );
}

fn reconstruct(folder: &Path, flags: &[&str]) -> Command {
    let mut command = command(folder, &["reconstruct", "frames", "-o", "scene", "--force"]);
    command.args(["--masks", "masks", "--geometry", "geometry.npz", "--tracks", "tracks.npz"]);
    command.args(["--report", "report.json"]).args(flags);
    command
}

fn export(folder: &Path) -> Vec<u8> {
    std::fs::remove_file(folder.join("ours.npz")).ok();
    run(folder, &["export", "scene", "-o", "ours.npz"]);
    std::fs::read(folder.join("ours.npz")).unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn the_papers_preset_reproduces_the_baseline_on_every_backend() {
    let Some((baseline, python)) = equipment::shared("baseline.py").zip(equipment::python()) else {
        return;
    };
    let (temporary, driver) = (tempfile::tempdir().unwrap(), stand_in::StandIn::build());
    let folder = temporary.path();
    // The middle and last frames are no timesteps, and no side is a multiple of 3.
    write_phantom(folder, "203x151", "30");
    let python = || {
        let mut python = Command::new(&python);
        python.current_dir(folder);
        python
    };
    let files = ["geometry.npz", "tracks.npz", "masks", "--out", "theirs.npz"];
    succeeds(python().arg(baseline).args(files));
    for backend in ["cpu", "wgpu", "cuda"] {
        succeeds(
            driver.serve(&mut reconstruct(folder, &["--preset", "paper", "--backend", backend])),
        );
        assert_eq!(read_json(&folder.join("report.json"))["backend"], backend);
        export(folder);
        let share = succeeds(python().args(["-c", COMPARE, "ours.npz", "theirs.npz"]));
        assert!(share.trim().parse::<f64>().unwrap() >= 0.999, "{backend}: {share}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_named_backend_runs_or_fails_and_auto_falls_back_with_a_warning() {
    let (temporary, driver) = (tempfile::tempdir().unwrap(), stand_in::StandIn::build());
    let folder = temporary.path();
    write_phantom(folder, "64x48", "8");
    let attempt = |backend: &str, failing_step: &str| {
        let mut command = reconstruct(folder, &["--backend", backend]);
        driver.serve(&mut command).env("LAP4D_STAND_IN_FAILS", failing_step);
        // Vulkan's loader then finds no driver.
        command.env("VK_DRIVER_FILES", "none.json").env("VK_ICD_FILENAMES", "none.json");
        let output = command.output().unwrap();
        (output.status.code(), stderr(&output))
    };
    for (backend, failing_step, code, words) in [
        ("wgpu", "", 2, "Vulkan driver"),
        ("cuda", "init", 2, "NVIDIA"),
        ("cuda", "alloc", 1, "OUT_OF_MEMORY"),
    ] {
        let (status, message) = attempt(backend, failing_step);
        assert!(status == Some(code) && message.contains(words), "{status:?}: {message}");
        assert!(!folder.join("scene").exists());
    }
    for (failing_step, backend, warned) in
        [("", "cuda", false), ("init", "cpu", false), ("alloc", "cpu", true)]
    {
        let (status, message) = attempt("auto", failing_step);
        assert_eq!(status, Some(0), "{message}");
        assert_eq!(read_json(&folder.join("report.json"))["backend"], backend);
        let info = run(folder, &["info", "scene", "--json"]);
        assert_eq!(info.contains("the GPU failed"), warned, "{info}");
    }
}

#[test]
fn each_ablation_flag_changes_the_cloud() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    write_phantom(folder, "120x100", "16");
    for preset in ["default", "paper"] {
        let cloud = |flags: &[&str]| {
            succeeds(reconstruct(folder, flags).args(["--preset", preset, "--backend", "cpu"]));
            export(folder)
        };
        let (all, unmaintained) = (cloud(&[]), cloud(&["--no-depth-maintenance"]));
        assert!(all == cloud(&[]) && all != unmaintained, "{preset}");
        let unfiltered = cloud(&["--no-depth-maintenance", "--no-gradient-filter"]);
        let bare = cloud(&["--no-depth-maintenance", "--no-gradient-filter", "--no-jump-filter"]);
        assert!(unmaintained != unfiltered && unfiltered != bare, "{preset}");
    }
}

#[test]
fn bench_puts_both_sides_in_one_table_and_times_no_emulated_gpu() {
    let Some((baseline, python)) = equipment::shared("baseline.py").zip(equipment::python()) else {
        return;
    };
    let temporary = tempfile::tempdir().unwrap();
    let mut bench = command(temporary.path(), &["bench", "--quick", "--runs", "1", "--json"]);
    let speeds: Value =
        serde_json::from_str(&succeeds(bench.arg(baseline).arg("--python").arg(python))).unwrap();
    let backends = speeds["backends"].as_array().unwrap();
    for row in speeds["rows"].as_array().unwrap() {
        let backend = backends.iter().find(|backend| backend["backend"] == row["backend"]).unwrap();
        assert_eq!(row["ratio"].is_null(), backend["emulated"], "{row}");
        assert!(row["peer"]["seconds"].as_f64().unwrap() > 0.0, "{row}");
        let checks = row["checks"].as_object().unwrap();
        assert_eq!(checks.is_empty(), row["stage"] == "default_geometry");
        for (_, share) in checks.iter().filter(|(name, _)| name.ends_with("percent")) {
            assert!(share.as_f64().unwrap() >= 99.9, "{row}");
        }
    }
    let kernels = backends[0]["jobs"][0]["kernels"].as_array().unwrap();
    assert!(kernels.iter().any(|kernel| kernel["name"] == "blend"));
    assert!(kernels.iter().all(|kernel| kernel["bandwidth_percent"].as_f64().unwrap() > 0.0));
    for gpu in &backends[1..] {
        let counts = ["launches", "uploads", "downloads"].map(|count| &gpu["jobs"][0][count]);
        assert_eq!(counts, [6, 10, 2], "{gpu}");
    }
}

#[test]
fn bench_refuses_a_missing_script_and_one_that_fails() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    refused(folder, &["bench", "baseline.py"], &["baseline.py", "no such file"]);
    let Some(python) = equipment::python() else { return };
    std::fs::write(folder.join("baseline.py"), "import no_such_package").unwrap();
    let flags = ["bench", "baseline.py", "--quick", "--backend", "cpu", "--python"];
    let arguments = [&flags[..], &[python.to_str().unwrap()]].concat();
    refused(folder, &arguments, &["baseline.py", "no_such_package", "--python"]);
}
