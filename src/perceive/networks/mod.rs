//! Networks: their manifests, their weights, the runtime that runs them, and their cached outputs.

pub(crate) mod cache;
mod download;
mod gpu;
mod hub;
pub(crate) mod install;
mod manifest;
mod model;
mod network;
mod picture;
mod resident;
pub(crate) mod runtime;
mod session;
mod tensor;

use std::path::PathBuf;

pub(crate) use gpu::check_for_cuda_build;
pub(crate) use manifest::Task;
pub(crate) use model::{FOLDER_MANIFEST, Model};
pub(crate) use network::{Network, Port};
pub(crate) use picture::{Normalisation, planes};
pub(crate) use resident::{Place, Resident};
pub(crate) use runtime::forbid_telemetry;
pub(crate) use session::Sessions;
pub(crate) use tensor::Tensor;

/// How a model did on the phantom.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Check {
    /// What `error` measures.
    pub metric: &'static str,
    pub error: f64,
    /// The largest error that a sound model makes.
    pub limit: f64,
    /// How many frames the model was given.
    pub frames: usize,
}

/// An environment variable, unless it is empty.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// A folder named by an environment variable. Job scripts often leave a `~` unexpanded.
fn folder_in(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(std::env::var_os(name).filter(|value| !value.is_empty())?);
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => Some(home.join(rest)),
        _ => Some(path),
    }
}

/// Where lap4d keeps the runtime, exported models and cached stages.
pub(crate) fn cache_folder() -> PathBuf {
    folder_in("LAP4D_CACHE")
        .unwrap_or_else(|| dirs::cache_dir().unwrap_or_else(|| ".cache".into()).join("lap4d"))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
