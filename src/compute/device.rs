//! Chooses a backend and runs the operations on it.

use serde::Serialize;

use super::backend::{Filter, Moved};
use super::cpu::Cpu;
use super::profile::{Profile, Step};
use super::{Closest, Deformation, closest, deform};
use crate::geometry::Grid;
use crate::monitor::Monitor;
use crate::{Error, Result};

/// Where the geometry kernels run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BackendChoice {
    /// CUDA if it works, else a real GPU through wgpu, else the CPU.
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
    vec![BackendStatus { name: "cpu", available: true, detail: Cpu::describe() }]
}

/// An open backend.
#[derive(Debug)]
pub(crate) struct Device {
    profile: Profile,
}

impl Device {
    pub(crate) fn cpu() -> Self {
        Self { profile: Profile::default() }
    }

    /// A backend asked for by name runs or fails.
    pub(crate) fn open(choice: BackendChoice, _monitor: &Monitor) -> Result<Self> {
        match choice {
            BackendChoice::Auto | BackendChoice::Cpu => Ok(Self::cpu()),
            _ => Err(Error::unavailable("--backend", "no such device", "Use --backend cpu")),
        }
    }

    /// `cpu`, `wgpu` or `cuda`.
    pub(crate) fn name(&self) -> &'static str {
        "cpu"
    }

    /// Runs `work` and returns with its result what each operation cost.
    pub(crate) fn profiled<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<Step>) {
        self.profile.record(true);
        let result = work();
        (result, self.profile.record(false))
    }

    /// The depth at `pixels` (`[map][point]`), or 0 where it is unknown or too steep.
    pub(crate) fn filtered_depth(
        &self,
        maps: &[&Grid<f32>],
        pixels: &[[f32; 2]],
        settings: Filter,
    ) -> Result<Vec<f32>> {
        deform::filtered_depth(&Cpu, &self.profile, maps, pixels, settings)
    }

    /// Lifts the tracks and moves the dense points with them.
    pub(crate) fn deform(&self, job: &Deformation) -> Result<Moved> {
        deform::deform(&Cpu, &self.profile, job)
    }

    /// Where two sets of points are nearest; `None` if either has no finite point.
    pub(crate) fn closest_points(&self, a: &[[f32; 3]], b: &[[f32; 3]]) -> Result<Option<Closest>> {
        Ok(self.closest_pairs(&[a, b])?.pop().flatten())
    }

    /// [`Self::closest_points`] for every pair, in the order (0, 1), (0, 2) .. (1, 2) ..
    pub(crate) fn closest_pairs(&self, sets: &[&[[f32; 3]]]) -> Result<Vec<Option<Closest>>> {
        closest::closest_pairs(&Cpu, &self.profile, sets)
    }
}
