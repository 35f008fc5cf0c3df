//! Arrays that stay where a network computed them, so that the next one need not upload them.

use ort::memory::{AllocationDevice, AllocatorType, MemoryInfo, MemoryType};
use ort::session::Session;
use ort::value::TensorValueType;

use super::Tensor;
use crate::{Error, Result};

/// Where an output is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// In main memory, to be read.
    Host,
    /// Wherever the network runs, to be passed to another.
    Device,
}

/// An array of 32-bit floats that the runtime owns, in main memory or on the GPU.
pub(crate) struct Resident(ort::value::Tensor<f32>);

fn lost(error: ort::Error) -> Error {
    Error::failed(
        "ONNX Runtime",
        format!("an array cannot be moved ({error})"),
        "Run `lap4d doctor`",
    )
}

impl Resident {
    /// Hands the values to the runtime without copying them.
    pub(crate) fn new(shape: impl Into<Vec<usize>>, values: Vec<f32>) -> Result<Self> {
        super::runtime::get()?;
        ort::value::Tensor::from_array((shape.into(), values)).map(Self).map_err(lost)
    }

    pub(crate) fn shape(&self) -> Vec<usize> {
        self.0.shape().iter().map(|&length| length as usize).collect()
    }

    pub(crate) fn is_on_host(&self) -> bool {
        self.0.memory_info().is_cpu_accessible()
    }

    /// A copy in main memory.
    pub(crate) fn read(&self) -> Result<Tensor> {
        let copy = |tensor: &ort::value::Tensor<f32>| {
            Ok(Tensor::new(self.shape(), tensor.try_extract_tensor::<f32>()?.1.to_vec()))
        };
        let values = if self.is_on_host() {
            copy(&self.0)
        } else {
            self.download().and_then(|own| copy(&own))
        };
        values.map_err(lost)
    }

    fn download(&self) -> ort::Result<ort::value::Tensor<f32>> {
        self.0.to(AllocationDevice::CPU, 0)
    }
}

/// Runs a session with its inputs and outputs bound in place.
pub(super) fn run_bound(
    session: &mut Session,
    on_cuda: bool,
    inputs: &[(&str, &Resident)],
    outputs: &[(&str, Place)],
) -> ort::Result<Vec<Resident>> {
    let mut binding = session.create_binding()?;
    for (name, input) in inputs {
        if on_cuda || input.is_on_host() {
            binding.bind_input(*name, &input.0)?;
        } else {
            // This graph has left CUDA while the one before it has not.
            binding.bind_input(*name, &input.download()?)?;
        }
    }
    for (name, place) in outputs {
        let stays = on_cuda && *place == Place::Device;
        let device = if stays { AllocationDevice::CUDA } else { AllocationDevice::CPU };
        let memory = MemoryInfo::new(device, 0, AllocatorType::Device, MemoryType::Default)?;
        binding.bind_output_to_device(*name, &memory)?;
    }
    binding.synchronize_inputs()?;
    let mut results = session.run_binding(&binding)?;
    binding.synchronize_outputs()?;
    let take = |(name, _): &(&str, Place)| match results.remove(name) {
        Some(value) => value.downcast::<TensorValueType<f32>>().map(Resident),
        None => Err(ort::Error::new(format!("it gave no {name:?}"))),
    };
    outputs.iter().map(take).collect()
}
