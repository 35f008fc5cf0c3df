//! The CPU against plain oracles, and the GPU backends against the CPU.

mod jobs;
mod oracles;
#[cfg(target_os = "linux")]
#[path = "../../../tests/cuda/stand_in.rs"]
pub(super) mod stand_in;
mod twins;

use std::process::Command;

use super::device::Engine;
use super::gpu::{Cuda, Gpu, Wgpu};
use super::*;
use crate::equipment;

/// So small that depth, positions and distances all go in several pieces.
const SMALL_PIECES: usize = 100_000;

#[test]
fn wgpu_is_the_cpus_twin() {
    let open = |piece_bytes: Option<usize>| {
        let mut gpu = Gpu::new(Wgpu::open().ok()?);
        gpu.piece_bytes = piece_bytes.unwrap_or(gpu.piece_bytes);
        Some(Device::new(Engine::Wgpu(Box::new(gpu))))
    };
    let Some(device) = open(None).or_else(|| equipment::skip("no wgpu adapter")) else { return };
    twins::check(&device, &open(Some(SMALL_PIECES)).unwrap());
    if device.is_emulated() {
        let auto = Device::open(BackendChoice::Auto, &Default::default()).unwrap();
        assert_ne!(auto.name(), "wgpu", "the CPU backend is faster than a software adapter");
    }
}

/// Checks the machine's GPU if it has one, and then runs itself again on the stand-in driver.
#[test]
#[cfg(target_os = "linux")]
fn cuda_is_the_cpus_twin() {
    const PASSED: &str = "the stand-in passed";
    if let Some(cuda) = Cuda::open().unwrap() {
        let mut in_pieces = Gpu::new(Cuda::open().unwrap().unwrap());
        in_pieces.piece_bytes = SMALL_PIECES;
        let device = Device::new(Engine::Cuda(Box::new(Gpu::new(cuda))));
        twins::check(&device, &Device::new(Engine::Cuda(Box::new(in_pieces))));
        if device.is_emulated() {
            return println!("{PASSED}");
        }
    }
    assert!(std::env::var_os("LAP4D_IN_STAND_IN").is_none(), "the stand-in was not loaded");
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["cuda_is_the_cpus_twin", "--nocapture"]).env("LAP4D_IN_STAND_IN", "1");
    let output = StandIn::build().serve(&mut again).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains(PASSED), "{}: {text}", output.status);
}

#[test]
#[cfg(target_os = "linux")]
fn the_ptx_is_current_and_nvrtc_compiles_for_every_gpu_generation() {
    let Some(python) = equipment::python() else { return };
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/compile_kernels.py");
    let output = Command::new(python).args([script, "--check"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
