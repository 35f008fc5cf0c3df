//! One ONNX graph, loaded and ready to run.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError};

use ort::value::{Outlet, TensorElementType};

use super::Tensor;
use super::resident::{Place, Resident, run_bound};
use super::runtime::{Provider, Runtime};
use super::session::{Blueprints, Slot, Started, brief};
use crate::monitor::Monitor;
use crate::perceive::Context;
use crate::{Error, Result};

const LEFT_CUDA: &str = "a network could not use CUDA and runs on the CPU; see `lap4d doctor`";
const SEE_EXPORT: &str = "Export the model again, or correct its manifest; see docs/models.md";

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
    slot: Slot,
    runtime: &'static Runtime,
    blueprints: Blueprints,
    providers: Providers,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    context: Context,
}

impl Network {
    pub(super) fn open(
        runtime: &'static Runtime,
        blueprints: Blueprints,
        providers: &Providers,
        context: &Context,
    ) -> Result<Self> {
        let start = || {
            if runtime.tries_cuda()? {
                match blueprints.start(runtime, true, context) {
                    Err(error)
                        if blueprints.batch.is_none() || matches!(error, Error::Unavailable(_)) =>
                    {
                        leave_cuda(&error, &context.monitor)?
                    }
                    started => return started,
                }
            }
            blueprints.start(runtime, false, context)
        };
        let slot = context.resources.sessions.slot(&blueprints.key);
        let mut kept = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let started = kept.take().map_or_else(|| context.monitor.time("inference", start), Ok)?;
        let Started { session, on_cuda } = kept.insert(started);
        if !*on_cuda && runtime.tries_cuda()? {
            // It may have left CUDA in an earlier job.
            context.monitor.warn(LEFT_CUDA);
        }
        let [inputs, outputs] =
            [session.inputs(), session.outputs()].map(|it| it.iter().map(Port::of).collect());
        let (slot, providers, context) = (slot.clone(), providers.clone(), context.clone());
        Ok(Self { slot, runtime, blueprints, providers, inputs, outputs, context })
    }

    pub(crate) fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    pub(crate) fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// `cpu` or `cuda`.
    pub(crate) fn provider(&self) -> &'static str {
        let kept = self.slot.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.as_ref().is_some_and(|it| it.on_cuda) { "cuda" } else { "cpu" }
    }

    /// An error that says what this graph takes and gives, and why that will not do.
    pub(crate) fn unsuitable(&self, cause: impl fmt::Display) -> Error {
        let list =
            |ports: &[Port]| ports.iter().map(Port::to_string).collect::<Vec<_>>().join(", ");
        let (inputs, outputs) = (list(&self.inputs), list(&self.outputs));
        let cause = format!("{cause}; the model takes {inputs} and gives {outputs}");
        Error::bad_input(&self.blueprints.subject, cause, SEE_EXPORT)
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
    pub(crate) fn run(&self, inputs: &[(&str, &Tensor)], outputs: &[&str]) -> Result<Vec<Tensor>> {
        let shapes: Vec<_> = inputs.iter().map(|(name, t)| (*name, t.shape.clone())).collect();
        self.expect_call(&shapes, outputs)?;

        self.attempt(|started| {
            let given = |port: &Port| {
                let (_, tensor) = inputs.iter().find(|(name, _)| *name == port.name)?;
                Some(tensor.to_runtime(port.kind))
            };
            let values = self.inputs.iter().filter_map(given).collect::<ort::Result<Vec<_>>>()?;
            let mut results = started.session.run(values.as_slice())?;
            let take = |name: &&str| match results.remove(name) {
                Some(value) => Tensor::from_runtime(value),
                None => Err(ort::Error::new(format!("it gave no {name:?}"))),
            };
            outputs.iter().map(take).collect()
        })
    }

    /// [`Self::run`] for a fixed number of outputs.
    pub(crate) fn run_n<const N: usize>(
        &self,
        inputs: &[(&str, &Tensor)],
        outputs: [&str; N],
    ) -> Result<[Tensor; N]> {
        let tensors = self.run(inputs, &outputs)?;
        tensors.try_into().map_err(|_| self.unsuitable("an output is missing"))
    }

    /// [`Self::run_n`] on arrays that need not leave the GPU between two graphs.
    pub(crate) fn run_in_place<const N: usize>(
        &self,
        inputs: &[(&str, &Resident)],
        outputs: [(&str, Place); N],
    ) -> Result<[Resident; N]> {
        let shapes: Vec<_> = inputs.iter().map(|(name, array)| (*name, array.shape())).collect();
        self.expect_call(&shapes, &outputs.map(|(name, _)| name))?;
        let arrays = self.attempt(|started| {
            run_bound(&mut started.session, started.on_cuda, inputs, &outputs)
        })?;
        arrays.try_into().map_err(|_| self.unsuitable("an output is missing"))
    }

    /// Calls `run`, and again on the CPU if it fails on CUDA.
    fn attempt<T>(&self, run: impl Fn(&mut Started) -> ort::Result<T>) -> Result<T> {
        let Self { slot, runtime, blueprints, providers, context, .. } = self;
        context.monitor.start_network_run()?;
        let failed =
            |cause| Error::failed(&blueprints.subject, cause, "Try it with `lap4d models check`");
        let once = |started: &mut Started| {
            let result = run(started)
                .map_err(|it| failed(format!("the network failed ({})", brief(&it))))?;

            providers.0[usize::from(started.on_cuda)].store(true, Ordering::Relaxed);
            Ok(result)
        };
        let mut kept = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let started = kept.as_mut().ok_or_else(|| failed("it is not loaded".into()))?;
        context.monitor.time("inference", || {
            let first = once(started);
            let (true, Err(error)) = (started.on_cuda && blueprints.batch.is_none(), &first) else {
                return first;
            };
            // A missing cuDNN and a full device only show now.
            leave_cuda(error, &context.monitor)?;
            *started = blueprints.start(runtime, false, context)?;
            once(started)
        })
    }
}

/// Goes on without CUDA, unless the user asked for it.
fn leave_cuda(error: &Error, monitor: &Monitor) -> Result<()> {
    if Provider::wanted()? == Provider::Cuda {
        return Err(error.clone());
    }
    log::info!("{error}");
    monitor.warn(LEFT_CUDA);
    Ok(())
}
