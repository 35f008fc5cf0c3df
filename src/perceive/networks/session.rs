//! Starts a graph in ONNX Runtime, and keeps it for later jobs and later processes.

use std::collections::HashMap;
use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use ort::session::Session;
use ort::session::builder::GraphOptimizationLevel;

use super::cache::{self, Key};
use super::runtime::Runtime;
use crate::perceive::Context;
use crate::{Error, Result};

/// Where a graph and its weights are.
pub(super) enum GraphSource {
    /// An ONNX file, with its external data beside it.
    File(PathBuf),
    /// A graph that points into files, which it knows by name.
    Weightless { graph: Vec<u8>, files: Vec<(String, PathBuf)> },
}

/// What each execution provider runs.
pub(super) struct Blueprints {
    pub cpu: GraphSource,
    pub cuda: GraphSource,
    /// The length of the axis `batch` on each. Such a graph never moves to the CPU, since its
    /// caller has a plainer way.
    pub batch: Option<[u8; 2]>,
    /// Stands for the model and the graph.
    pub key: Key,
    /// How errors name the model.
    pub subject: String,
}

pub(super) struct Started {
    pub session: Session,
    pub on_cuda: bool,
}

/// Empty until its graph has been started.
pub(super) type Slot = Arc<Mutex<Option<Started>>>;

/// The graphs that have been started. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Sessions {
    slots: Arc<Mutex<HashMap<String, Slot>>>,
    /// Files of weights, for as long as a graph that is loading needs them.
    weights: Arc<Mutex<HashMap<PathBuf, Weak<[u8]>>>>,
}

impl Sessions {
    pub(super) fn slot(&self, key: &Key) -> Slot {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        slots.entry(key.digest()).or_default().clone()
    }

    fn weights(&self, path: &Path) -> Result<Arc<[u8]>> {
        let mut held = self.weights.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = held.get(path).and_then(Weak::upgrade).map_or_else(|| read_shared(path), Ok)?;
        held.insert(path.into(), Arc::downgrade(&bytes));
        Ok(bytes)
    }
}

/// The runtime's message on one line.
pub(super) fn brief<R>(error: &ort::Error<R>) -> String {
    error.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Blueprints {
    fn damaged<R>(&self, error: ort::Error<R>) -> Error {
        let cause = format!("ONNX Runtime cannot load it ({})", brief(&error));
        let remedy = "Check that it is a whole ONNX model, with its data files";
        Error::bad_input(&self.subject, cause, remedy)
    }

    pub(super) fn start(
        &self,
        runtime: &Runtime,
        on_cuda: bool,
        context: &Context,
    ) -> Result<Started> {
        let builder = || match (runtime.session_builder(on_cuda)?, self.batch) {
            (builder, Some(lengths)) => builder
                .with_dimension_override("batch", lengths[usize::from(on_cuda)].into())
                .map_err(|error| self.damaged(error)),
            (builder, None) => Ok(builder),
        };
        let started = |session| Started { session, on_cuda };
        let (graph, files) = match if on_cuda { &self.cuda } else { &self.cpu } {
            GraphSource::File(path) => {
                return builder()?
                    .commit_from_file(path)
                    .map(started)
                    .map_err(|it| self.damaged(it));
            }
            GraphSource::Weightless { graph, files } => (graph, files),
        };
        // The optimised form lays out its weights for the CPU's widest vectors.
        let key = self.key.clone().json(&(&runtime.version, on_cuda, ARCH, vector_width()));
        if let Some(optimised) = cache::get(context, &key) {
            let plain = builder()?.with_optimization_level(GraphOptimizationLevel::Disable);
            match plain.map_err(|error| self.damaged(error))?.commit_from_memory(&optimised) {
                Ok(session) => return Ok(started(session)),
                Err(error) => log::debug!("an optimised graph is made again: {error}"),
            }
        }
        let weights =
            files.iter().map(|(name, path)| Ok((name, context.resources.sessions.weights(path)?)));
        let weights = weights.collect::<Result<Vec<_>>>()?;
        let start = |saved: Option<&Path>| {
            let mut builder = builder()?;
            // Passed in memory, since the runtime follows no link out of a model's folder.
            for (name, bytes) in &weights {
                let with = builder.with_external_initializer_file_in_memory(name, bytes.clone());
                builder = with.map_err(|error| self.damaged(error))?;
            }
            if let Some(path) = saved {
                builder = builder.with_optimized_model_path(path).map_err(|it| self.damaged(it))?;
            }
            builder.commit_from_memory(graph).map(started).map_err(|error| self.damaged(error))
        };
        let start_and_keep = || {
            let folder = tempfile::tempdir().ok()?;
            let path = folder.path().join("optimised.onnx");
            let started = start(Some(&path)).ok()?;
            cache::put(context, &key, &std::fs::read(path).ok()?);
            Some(started)
        };
        context.cache.then(start_and_keep).flatten().map_or_else(|| start(None), Ok)
    }
}

fn vector_width() -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        return 16;
    }
    8
}

/// Reads a large file without the copy that turning a `Vec` into an `Arc` would make.
fn read_shared(path: &Path) -> Result<Arc<[u8]>> {
    let read = || {
        let mut file = std::fs::File::open(path)?;
        let length = file.metadata()?.len() as usize;
        let mut bytes: Arc<[u8]> = {
            // SAFETY: zero is a valid byte.
            unsafe { Arc::new_zeroed_slice(length).assume_init() }
        };
        std::io::Read::read_exact(&mut file, Arc::make_mut(&mut bytes))?;
        Ok(bytes)
    };
    read().map_err(|error: std::io::Error| Error::reading(path, error))
}
