//! Chooses a backend and runs the operations on it.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use serde::Serialize;

use super::backend::{Backend, Filter};
use super::cpu::Cpu;
use super::gpu::{Cuda, Facts, Gpu, Wgpu};
use super::profile::{Profile, Step, Traffic};
use super::{Closest, Deformation, Mover, Observation, Tracking, closest, deform};
use crate::geometry::Grid;
use crate::monitor::Monitor;
use crate::{Error, Result};

/// With this many threads the CPU was as fast as the kernels on an H200, and needs no time to start.
const MATCHES_A_GPU: usize = 16;

/// Where the geometry kernels and the built-in tracker run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BackendChoice {
    /// The CPU if it has 16 threads or more; else CUDA, else a real GPU through wgpu, else the CPU.
    #[default]
    Auto,
    /// All cores, with the vector instructions that they have.
    Cpu,
    /// Vulkan, Metal or DirectX 12, even if the only adapter is a software one.
    Wgpu,
    /// An NVIDIA GPU; it needs only the driver.
    Cuda,
}

/// Whether one backend can run here.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct BackendStatus {
    pub name: &'static str,
    pub available: bool,
    /// The device, or what is missing and how to get it.
    pub detail: String,
}

/// Tries every backend.
pub(crate) fn diagnose() -> Vec<BackendStatus> {
    let status = |(name, choice)| match Device::open(choice, &Monitor::default()) {
        Ok(device) => BackendStatus { name, available: true, detail: device.describe() },
        Err(error) => {
            let message = error.to_string();
            let detail = message.strip_prefix(&format!("--backend {name}: ")).unwrap_or(&message);
            BackendStatus { name, available: false, detail: detail.to_owned() }
        }
    };
    [("cpu", BackendChoice::Cpu), ("wgpu", BackendChoice::Wgpu), ("cuda", BackendChoice::Cuda)]
        .map(status)
        .into()
}

pub(super) enum Engine {
    Cpu,
    Wgpu(Box<Gpu<Wgpu>>),
    Cuda(Box<Gpu<Cuda>>),
}

/// An open backend.
pub(crate) struct Device {
    engine: Engine,
    /// Where to warn that the GPU failed, if the CPU may then take over.
    fallback: Option<Mutex<Monitor>>,
    fell_back: AtomicBool,
    profile: Profile,
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Evaluates `$work` with `$on` as the device's backend, or as the CPU if that fails and may.
macro_rules! run {
    ($device:expr, $on:ident => $work:expr) => {{
        let on_cpu = || {
            let $on = &Cpu;
            $work
        };
        match $device.engine() {
            Engine::Cpu => on_cpu(),
            Engine::Wgpu(gpu) => {
                let $on = &**gpu;
                $work.or_else(|error| $device.fall_back(error).and_then(|()| on_cpu()))
            }
            Engine::Cuda(gpu) => {
                let $on = &**gpu;
                $work.or_else(|error| $device.fall_back(error).and_then(|()| on_cpu()))
            }
        }
    }};
}

impl Device {
    pub(super) fn new(engine: Engine) -> Self {
        Self {
            engine,
            fallback: None,
            fell_back: AtomicBool::new(false),
            profile: Profile::default(),
        }
    }

    /// This costs nothing, where starting a GPU takes longer than most questions about a scene.
    pub(crate) fn cpu() -> Self {
        Self::new(Engine::Cpu)
    }

    /// A backend asked for by name runs or fails. `Auto` warns when a GPU is there but fails.
    pub(crate) fn open(choice: BackendChoice, monitor: &Monitor) -> Result<Self> {
        let wgpu = || Ok(Engine::Wgpu(Box::new(Gpu::new(Wgpu::open()?))));
        let cuda = || Ok(Cuda::open()?.map(|cuda| Engine::Cuda(Box::new(Gpu::new(cuda)))));
        let no_cuda = || {
            let remedy =
                "Install NVIDIA's driver (nvidia-smi must list a GPU), or use --backend cpu";
            Error::unavailable(
                "--backend cuda",
                "no NVIDIA driver (libcuda) with a GPU was found",
                remedy,
            )
        };
        let warn = |error: Error| {
            monitor.warn(format!("a GPU does not start, so another backend runs: {error}"));
            None
        };
        match choice {
            BackendChoice::Cpu => Ok(Self::cpu()),
            BackendChoice::Wgpu => wgpu().map(Self::new),
            BackendChoice::Cuda => cuda()?.map(Self::new).ok_or_else(no_cuda),
            BackendChoice::Auto if rayon::current_num_threads() >= MATCHES_A_GPU => {
                log::debug!(
                    "geometry and tracks run on the CPU, whose many cores match a GPU's kernels"
                );
                Ok(Self::cpu())
            }
            BackendChoice::Auto => {
                let real_wgpu = || Wgpu::has_hardware().then(wgpu).transpose().unwrap_or_else(warn);
                let engine = cuda().unwrap_or_else(warn).or_else(real_wgpu).unwrap_or(Engine::Cpu);
                Ok(Self { fallback: Some(monitor.clone().into()), ..Self::new(engine) })
            }
        }
    }

    fn engine(&self) -> &Engine {
        if self.fell_back.load(Ordering::Relaxed) { &Engine::Cpu } else { &self.engine }
    }

    fn facts(&self) -> Option<&Facts> {
        match self.engine() {
            Engine::Cpu => None,
            Engine::Wgpu(gpu) => Some(gpu.facts()),
            Engine::Cuda(gpu) => Some(gpu.facts()),
        }
    }

    /// For a device that goes on to another job, which tries the GPU again.
    pub(crate) fn warn_to(&self, monitor: &Monitor) {
        if let Some(Ok(mut own)) = self.fallback.as_ref().map(Mutex::lock) {
            *own = monitor.clone();
            self.fell_back.store(false, Ordering::Relaxed);
        }
    }

    fn fall_back(&self, error: Error) -> Result<()> {
        let Some(monitor) = self.fallback.as_ref().filter(|_| !matches!(error, Error::Interrupted))
        else {
            return Err(error);
        };
        let monitor = monitor.lock().unwrap_or_else(PoisonError::into_inner);
        monitor.warn(format!("the GPU failed, so the CPU takes over: {error}"));
        self.fell_back.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// `cpu`, `wgpu` or `cuda`: the backend that runs now.
    pub(crate) fn name(&self) -> &'static str {
        self.facts().map_or("cpu", |facts| facts.backend)
    }

    /// The hardware behind it.
    pub(crate) fn describe(&self) -> String {
        let note = if self.is_emulated() { ", emulated on the CPU" } else { "" };
        self.facts().map_or_else(Cpu::describe, |facts| format!("{}{note}", facts.device))
    }

    /// Whether it is a GPU backend that runs on the CPU.
    pub(crate) fn is_emulated(&self) -> bool {
        self.facts().is_some_and(|facts| facts.emulated)
    }

    /// Launches and transfers since it was opened.
    pub(crate) fn traffic(&self) -> Traffic {
        match &self.engine {
            Engine::Cpu => Traffic::default(),
            Engine::Wgpu(gpu) => gpu.traffic(),
            Engine::Cuda(gpu) => gpu.traffic(),
        }
    }

    /// Runs `work` and returns with its result what each operation cost.
    pub(crate) fn profiled<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<Step>) {
        self.profile.record(true);
        let result = work();
        (result, self.profile.record(false))
    }

    /// Bytes read and written per second, in copies of `bytes` within the device's own memory.
    pub(crate) fn bandwidth(&self, bytes: usize) -> Result<f64> {
        run!(self, on => on.time_copy(bytes).map(|seconds| 2.0 * bytes as f64 / seconds))
    }

    /// The depth at `pixels` (`[map][point]`), or 0 where it is unknown or too steep.
    pub(crate) fn filtered_depth(
        &self,
        maps: &[&Grid<f32>],
        pixels: &[[f32; 2]],
        settings: Filter,
    ) -> Result<Vec<f32>> {
        run!(self, on => deform::filtered_depth(on, &self.profile, maps, pixels, settings))
    }

    /// Lifts the tracks to controls, and lets `work` move dense points with them.
    /// If the CPU takes over from a GPU that fails, `work` runs again.
    pub(crate) fn deform<T>(
        &self,
        job: &Deformation,
        work: impl Fn(&mut Mover) -> Result<T>,
    ) -> Result<T> {
        run!(self, on => deform::deform(on, &self.profile, job, &work))
    }

    /// Where two sets of points are nearest; `None` if either has no finite point.
    pub(crate) fn closest_points(&self, a: &[[f32; 3]], b: &[[f32; 3]]) -> Result<Option<Closest>> {
        Ok(self.closest_pairs(&[a, b])?.pop().flatten())
    }

    /// [`Self::closest_points`] for every pair, in the order (0, 1), (0, 2) .. (1, 2) ..
    pub(crate) fn closest_pairs(&self, sets: &[&[[f32; 3]]]) -> Result<Vec<Option<Closest>>> {
        run!(self, on => closest::closest_pairs(on, &self.profile, sets))
    }

    /// Each sweep's observations as `[step][point]`.
    pub(crate) fn track(&self, job: &Tracking) -> Result<[Vec<Observation>; 2]> {
        run!(self, on => on.track(job))
    }

    /// With small buffers, so that small jobs go in several pieces too.
    #[cfg(test)]
    pub(crate) fn in_pieces_of(mut self, bytes: usize) -> Self {
        match &mut self.engine {
            Engine::Cpu => {}
            Engine::Wgpu(gpu) => gpu.piece_bytes = bytes,
            Engine::Cuda(gpu) => gpu.piece_bytes = bytes,
        }
        self
    }
}
