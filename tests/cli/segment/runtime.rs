//! Finding ONNX Runtime, and `lap4d doctor`.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::downloads::Server;
use super::{Bench, fails};
use crate::support::succeeds;

const CHECK: &str = "models check toy.json";

/// The part of the runtime's C interface that tells its version.
const OLD_RUNTIME: &str = r#"
static const char *version(void) { return "1.16.3"; }
static const struct { void *api; const char *(*version)(void); } base = {0, version};
const void *OrtGetApiBase(void) { return &base; }
"#;

#[test]
fn a_missing_old_or_damaged_runtime_is_named() {
    let Some(bench) = Bench::new() else { return };
    let here = bench.path();
    for (name, source) in [("old", OLD_RUNTIME), ("other", "int answer = 1;")] {
        fs::write(here.join("source.c"), source).unwrap();
        let arguments = ["-shared", "-fPIC", "source.c", "-o", &format!("{name}.so")];
        succeeds(Command::new("cc").args(arguments).current_dir(here));
    }
    fs::write(here.join("cut.so"), &fs::read(bench.library()).unwrap()[..100_000]).unwrap();
    let cases = [
        ("./absent.so", "cannot be loaded"),
        ("./old.so", "1.16.3 is too old"),
        ("./other.so", "is not ONNX Runtime"),
        ("./cut.so", "ONNX Runtime"),
    ];
    for (library, cause) in cases {
        fails(bench.command(CHECK).env("ORT_DYLIB_PATH", library), 2, &[library, cause, "1.21"]);
    }
    let said = succeeds(bench.command("doctor").env("ORT_DYLIB_PATH", "./old.so"));
    assert!(said.contains("missing  onnxruntime") && said.contains("too old"), "{said}");
    fails(bench.command(CHECK).env("LAP4D_PROVIDER", "tpu"), 2, &["auto, cpu or cuda"]);
}

#[test]
fn without_pip_the_release_is_fetched_and_must_have_its_pinned_hash() {
    let Some(bench) = Bench::new() else { return };
    let releases = Server::start(b"not the release".to_vec(), &[]);
    let mut pull = bench.command("models pull toy.json --to stock");
    pull.env("PATH", "").env("LAP4D_RUNTIME_RELEASES", releases.url());
    fails(pull.env("HF_HUB_OFFLINE", "1"), 2, &["ONNX Runtime", "HF_HUB_OFFLINE"]);
    assert!(releases.heads().is_empty());
    fails(
        pull.env_remove("HF_HUB_OFFLINE"),
        1,
        &["pip is not installed", "ONNX Runtime", "damaged"],
    );
    assert!(releases.heads()[0].starts_with("get /v1.22.0/onnxruntime-"));
    let left = fs::read_dir(bench.path().join("stock/runtime")).unwrap();
    assert!(left.map(Result::unwrap).all(|entry| entry.path().is_file()), "only a lock may stay");
}

#[test]
fn doctor_says_what_works_and_what_each_missing_part_needs() {
    let Some(bench) = Bench::new() else { return };
    let report: Value = serde_json::from_str(&bench.run("doctor --json")).unwrap();
    let finding = |group: &str, name: &str| {
        let mut findings = report[group].as_array().unwrap().iter();
        findings.find(|finding| finding["name"] == name).unwrap().clone()
    };
    assert_eq!(finding("backends", "cpu")["available"], true);
    assert_eq!(finding("networks", "onnxruntime")["available"], true);
    for name in ["wgpu", "cuda"] {
        assert_ne!(finding("backends", name)["detail"], "");
    }
    let provider = finding("networks", "cuda provider");
    if provider["available"] == false {
        assert!(provider["detail"].as_str().unwrap().contains("models pull --cuda"), "{provider}");
        fails(bench.command(CHECK).env("LAP4D_PROVIDER", "cuda"), 2, &["CUDA provider"]);
    }
    assert!(!bench.path().join("cache").exists(), "doctor downloads nothing");
}
