//! The geometry kernels, on the CPU, through wgpu and through CUDA.
//!
//! [`Device`] is all that other layers see. Behind it, `backend` names the operations, `deform`
//! and `closest` chain them, and each backend has one file per operation.

mod backend;
mod closest;
mod cpu;
mod deform;
mod device;
mod gpu;
mod profile;
mod quadratic;
#[cfg(test)]
mod tests;
mod tracking;
mod tree;

pub(crate) use backend::{
    Batch, Bind, Carry, Control, Filter, Lift, Moved, Relax, Seed, Steady, Stencil, Visibility,
};
pub(crate) use closest::Closest;

pub(crate) use cpu::zeros;
pub(crate) use deform::{Deformation, Mover};
pub use device::BackendChoice;
pub(crate) use device::{BackendStatus, Device, diagnose};
pub(crate) use profile::{Step, Traffic};
pub(crate) use quadratic::Quadratic;
#[cfg(all(test, target_os = "linux"))]
pub(crate) use tests::stand_in::StandIn;
pub(crate) use tracking::{Neighbour, Observation, Start, Tracking};
pub(crate) use tree::Tree;
