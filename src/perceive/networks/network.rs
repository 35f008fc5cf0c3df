//! One ONNX graph, loaded and ready to run.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ort::session::Session;
use ort::value::{Outlet, TensorElementType};

use super::Tensor;
use super::resident::{Place, Resident, run_bound};
use super::runtime::{Provider, Runtime};
use crate::monitor::{Monitor, check_interrupt};
use crate::{Error, Result};

const SEE_EXPORT: &str = "Export the model again, or correct its manifest; see docs/models.md";

/// Where a graph and its weights are.
pub(super) enum Blueprint {
    /// An ONNX file, with its external data beside it.
    File(PathBuf),
    /// A graph that points into files, which it knows by name.
    Weightless { graph: Vec<u8>, files: Vec<(String, PathBuf)> },
}

/// What each execution provider runs.
pub(super) struct Blueprints {
    pub cpu: Blueprint,
    pub cuda: Blueprint,
}

/// Whether a model's graphs have run on the CPU, and on CUDA. Clones share one record.
#[derive(Debug, Clone, Default)]
pub(super) struct Providers(Arc<[AtomicBool; 2]>);

impl Providers {
    pub(super) fn names(&self) -> Vec<&'static str> {
        let names = ["cpu", "cuda"].into_iter().zip(self.0.iter());
        names.filter(|(_, used)| used.load(Ordering::Relaxed)).map(|(name, _)| name).collect()
    }
}

/// One of a graph's inputs or outputs.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Port {
    pub name: String,
    /// `None` for an axis of any length.
    pub shape: Vec<Option<usize>>,
    kind: TensorElementType,
}

impl Port {
    fn of(outlet: &Outlet) -> Self {
        let lengths = outlet.dtype().tensor_shape().map(|shape| shape.to_vec()).unwrap_or_default();
        Self {
            name: outlet.name().to_owned(),
            shape: lengths.into_iter().map(|length| usize::try_from(length).ok()).collect(),
            kind: outlet.dtype().tensor_type().unwrap_or(TensorElementType::Float32),
        }
    }

    fn accepts(&self, shape: &[usize]) -> bool {
        let fits = |(own, given): (&Option<usize>, &usize)| own.is_none_or(|own| own == *given);
        // A graph may leave even the number of axes open.
        self.shape.is_empty()
            || self.shape.len() == shape.len() && self.shape.iter().zip(shape).all(fits)
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axis = |length: &Option<usize>| length.map_or("any".into(), |n| n.to_string());
        write!(f, "{} [{}]", self.name, self.shape.iter().map(axis).collect::<Vec<_>>().join(", "))
    }
}

/// A loaded graph. Its runs count as the job's `inference` time.
pub(crate) struct Network {
    session: Session,
    runtime: &'static Runtime,
    blueprints: Blueprints,
    on_cuda: bool,
    providers: Providers,
    subject: String,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    monitor: Monitor,
}

impl Network {
    pub(super) fn open(
        runtime: &'static Runtime,
        blueprints: Blueprints,
        subject: String,
        providers: &Providers,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut on_cuda = runtime.tries_cuda()?;
        let session = monitor.time("inference", || {
            if on_cuda {
                match start(runtime, &blueprints.cuda, true, &subject) {
                    Ok(session) => return Ok(session),
                    Err(error) => leave_cuda(&error, monitor)?,
                }
                on_cuda = false;
            }
            start(runtime, &blueprints.cpu, false, &subject)
        })?;
        let inputs = session.inputs().iter().map(Port::of).collect();
        let outputs = session.outputs().iter().map(Port::of).collect();
        let (providers, monitor) = (providers.clone(), monitor.clone());
        Ok(Self {
            session,
            runtime,
            blueprints,
            on_cuda,
            providers,
            subject,
            inputs,
            outputs,
            monitor,
        })
    }

    pub(crate) fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    pub(crate) fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// `cpu` or `cuda`.
    pub(crate) fn provider(&self) -> &'static str {
        if self.on_cuda { "cuda" } else { "cpu" }
    }

    /// An error that says what this graph takes and gives, and why that will not do.
    pub(crate) fn unsuitable(&self, cause: impl fmt::Display) -> Error {
        let list =
            |ports: &[Port]| ports.iter().map(Port::to_string).collect::<Vec<_>>().join(", ");
        let (inputs, outputs) = (list(&self.inputs), list(&self.outputs));
        let cause = format!("{cause}; the model takes {inputs} and gives {outputs}");
        Error::bad_input(&self.subject, cause, SEE_EXPORT)
    }

    pub(super) fn expect_ports(
        &self,
        inputs: &[impl AsRef<str>],
        outputs: &[impl AsRef<str>],
    ) -> Result<()> {
        let inputs = inputs.iter().map(|name| ("input", name.as_ref(), &self.inputs));
        let outputs = outputs.iter().map(|name| ("output", name.as_ref(), &self.outputs));
        match inputs.chain(outputs).find(|(_, name, ports)| !ports.iter().any(|p| p.name == *name))
        {
            Some((side, name, _)) => Err(self.unsuitable(format!("it has no {side} {name:?}"))),
            None => Ok(()),
        }
    }

    /// Fails unless the graph has these inputs and no others, and these outputs.
    fn expect_call(&self, inputs: &[(&str, Vec<usize>)], outputs: &[&str]) -> Result<()> {
        self.expect_ports(&inputs.iter().map(|(name, _)| *name).collect::<Vec<_>>(), outputs)?;
        for port in &self.inputs {
            match inputs.iter().find(|(name, _)| *name == port.name) {
                Some((_, shape)) if port.accepts(shape) => {}
                Some((name, shape)) => {
                    return Err(self.unsuitable(format!("its {name:?} must accept {shape:?}")));
                }
                None => return Err(self.unsuitable(format!("{:?} is not expected", port.name))),
            }
        }
        Ok(())
    }

    /// Runs the graph and returns the outputs that were asked for, in that order.
    pub(crate) fn run(
        &mut self,
        inputs: &[(&str, &Tensor)],
        outputs: &[&str],
    ) -> Result<Vec<Tensor>> {
        let shapes: Vec<_> = inputs.iter().map(|(name, t)| (*name, t.shape.clone())).collect();
        self.expect_call(&shapes, outputs)?;
        self.attempt(|network| {
            let given = |port: &Port| {
                let (_, tensor) = inputs.iter().find(|(name, _)| *name == port.name)?;
                Some(tensor.to_runtime(port.kind))
            };
            let values =
                network.inputs.iter().filter_map(given).collect::<ort::Result<Vec<_>>>()?;
            let mut results = network.session.run(values.as_slice())?;
            let take = |name: &&str| match results.remove(name) {
                Some(value) => Tensor::from_runtime(value),
                None => Err(ort::Error::new(format!("it gave no {name:?}"))),
            };
            outputs.iter().map(take).collect()
        })
    }

    /// [`Self::run`] for a fixed number of outputs.
    pub(crate) fn run_n<const N: usize>(
        &mut self,
        inputs: &[(&str, &Tensor)],
        outputs: [&str; N],
    ) -> Result<[Tensor; N]> {
        let tensors = self.run(inputs, &outputs)?;
        tensors.try_into().map_err(|_| self.unsuitable("an output is missing"))
    }

    /// [`Self::run_n`] on arrays that need not leave the GPU between two graphs.
    pub(crate) fn run_in_place<const N: usize>(
        &mut self,
        inputs: &[(&str, &Resident)],
        outputs: [(&str, Place); N],
    ) -> Result<[Resident; N]> {
        let shapes: Vec<_> = inputs.iter().map(|(name, array)| (*name, array.shape())).collect();
        self.expect_call(&shapes, &outputs.map(|(name, _)| name))?;
        let arrays = self.attempt(|network| {
            run_bound(&mut network.session, network.on_cuda, inputs, &outputs)
        })?;
        arrays.try_into().map_err(|_| self.unsuitable("an output is missing"))
    }

    /// Calls `run`, and again on the CPU if it fails on CUDA.
    fn attempt<T>(&mut self, run: impl Fn(&mut Self) -> ort::Result<T>) -> Result<T> {
        check_interrupt()?;
        let once = |network: &mut Self| {
            let result = run(network).map_err(|error| {
                let cause = format!("the network failed ({})", brief(&error));
                Error::failed(&network.subject, cause, "Try it with `lap4d models check`")
            })?;
            network.providers.0[usize::from(network.on_cuda)].store(true, Ordering::Relaxed);
            Ok(result)
        };
        let monitor = self.monitor.clone();
        monitor.time("inference", || {
            let first = once(self);
            let (true, Err(error)) = (self.on_cuda, &first) else { return first };
            // A missing cuDNN and a full device only show now.
            leave_cuda(error, &monitor)?;
            self.session = start(self.runtime, &self.blueprints.cpu, false, &self.subject)?;
            self.on_cuda = false;
            once(self)
        })
    }
}

/// Goes on without CUDA, unless the user asked for it.
fn leave_cuda(error: &Error, monitor: &Monitor) -> Result<()> {
    if Provider::wanted()? == Provider::Cuda {
        return Err(error.clone());
    }
    log::info!("{error}");
    monitor.warn("a network could not use CUDA and runs on the CPU; see `lap4d doctor`");
    Ok(())
}

/// The runtime's message on one line.
fn brief<R>(error: &ort::Error<R>) -> String {
    error.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn start(runtime: &Runtime, blueprint: &Blueprint, cuda: bool, subject: &str) -> Result<Session> {
    let damaged = |error: ort::Error| {
        let cause = format!("ONNX Runtime cannot load it ({})", brief(&error));
        Error::bad_input(subject, cause, "Check that it is a whole ONNX model, with its data files")
    };
    let mut builder = runtime.session_builder(cuda)?;
    match blueprint {
        Blueprint::File(path) => builder.commit_from_file(path).map_err(damaged),
        Blueprint::Weightless { graph, files } => {
            // Passed in memory, since the runtime follows no link out of a model's folder.
            for (name, path) in files {
                builder = builder
                    .with_external_initializer_file_in_memory(name, read_shared(path)?)
                    .map_err(|error| damaged(error.into()))?;
            }
            builder.commit_from_memory(graph).map_err(damaged)
        }
    }
}

/// Reads a large file without the copy that turning a `Vec` into an `Arc` would make.
fn read_shared(path: &std::path::Path) -> Result<Arc<[u8]>> {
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
