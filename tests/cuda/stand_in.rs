//! Builds the stand-in for NVIDIA's driver. Unit and command-line tests share this file.

use std::path::Path;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A folder that holds the stand-in `libcuda.so`.
pub struct StandIn(tempfile::TempDir);

/// With `LAP4D_TEST_ASAN` set, the kernels run under AddressSanitizer.
fn sanitised() -> bool {
    std::env::var_os("LAP4D_TEST_ASAN").is_some()
}

/// Includes every kernel's source, and lists the entries of the embedded PTX as `KERNELS`.
fn header() -> String {
    let files = walkdir::WalkDir::new(Path::new(ROOT).join("kernels")).sort_by_file_name();
    let files = files.into_iter().map(|file| file.unwrap().into_path());
    let sources = files.filter(|file| file.extension().is_some_and(|it| it == "cu"));
    let includes: String =
        sources.map(|file| format!("#include \"{}\"\n", file.display())).collect();
    let entries = include_str!("../../kernels/all.ptx").lines().filter_map(|line| {
        Some(format!("ENTRY({}),", line.strip_prefix(".visible .entry ")?.strip_suffix('(')?))
    });
    format!("{includes}#define KERNELS {}\n", entries.collect::<String>())
}

impl StandIn {
    pub fn build() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut compiler = Command::new("c++");
        compiler.args([
            "-std=c++17",
            "-O2",
            "-Wall",
            "-fno-strict-aliasing",
            "-shared",
            "-fPIC",
            "-o",
        ]);
        compiler.arg(folder.path().join("libcuda.so"));
        compiler.arg(Path::new(ROOT).join("tests/cuda/libcuda.cpp"));
        std::fs::write(folder.path().join("kernels.h"), header()).unwrap();
        compiler.arg("-I").arg(folder.path());
        compiler.args(sanitised().then_some("-fsanitize=address"));
        let output = compiler.output().expect("the CUDA tests need a C++ compiler");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Self(folder)
    }

    /// Makes `command` find the stand-in before any real driver.
    pub fn serve<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let others = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let folders =
            std::iter::once(self.0.path().to_owned()).chain(std::env::split_paths(&others));
        if sanitised() {
            let found = Command::new("c++").arg("-print-file-name=libasan.so").output().unwrap();
            command.env("LD_PRELOAD", String::from_utf8(found.stdout).unwrap().trim());
            command.env("ASAN_OPTIONS", "detect_leaks=0");
        }
        command.env("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap())
    }
}
