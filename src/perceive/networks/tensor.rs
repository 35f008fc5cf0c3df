//! The arrays that go into and come out of networks.

use half::f16;
use ort::memory::Allocator;
use ort::session::SessionInputValue;
use ort::value::{DynTensor, DynTensorValueType, DynValue, TensorElementType, TensorRef};

/// A row-major array. Networks that take or give other element types are converted for.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Tensor {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

impl Tensor {
    pub(crate) fn new(shape: impl Into<Vec<usize>>, values: Vec<f32>) -> Self {
        let shape = shape.into();
        assert_eq!(shape.iter().product::<usize>(), values.len(), "a tensor of shape {shape:?}");
        Self { shape, values }
    }

    /// The values as the runtime takes them; 32-bit floats are lent, not copied.
    pub(super) fn to_runtime(&self, kind: TensorElementType) -> ort::Result<SessionInputValue<'_>> {
        macro_rules! converted {
            ($convert:expr) => {{
                let values: Vec<_> = self.values.iter().copied().map($convert).collect();
                ort::value::Tensor::from_array((self.shape.clone(), values))?.into()
            }};
        }
        Ok(match kind {
            TensorElementType::Float64 => converted!(f64::from),
            TensorElementType::Int64 => converted!(|value| value.round() as i64),
            TensorElementType::Int32 => converted!(|value| value.round() as i32),
            TensorElementType::Uint8 => converted!(|value| value.round() as u8),
            TensorElementType::Bool => converted!(|value| value != 0.0),
            TensorElementType::Float16 => {
                let mut tensor = DynTensor::new(&Allocator::default(), kind, self.shape.clone())?;
                let start = tensor.data_ptr_mut().cast::<f16>();
                for (index, &value) in self.values.iter().enumerate() {
                    // SAFETY: the runtime has just allocated this many 16-bit floats on the CPU.
                    unsafe { start.add(index).write(f16::from_f32(value)) };
                }
                tensor.into()
            }
            _ => TensorRef::from_array_view((self.shape.clone(), self.values.as_slice()))?.into(),
        })
    }

    pub(super) fn from_runtime(value: DynValue) -> ort::Result<Self> {
        let tensor = value.downcast::<DynTensorValueType>()?;
        let shape: Vec<usize> = tensor.shape().iter().map(|&length| length as usize).collect();
        macro_rules! converted {
            ($kind:ty, $convert:expr) => {
                tensor.try_extract_tensor::<$kind>()?.1.iter().copied().map($convert).collect()
            };
        }
        let values = match *tensor.data_type() {
            TensorElementType::Float64 => converted!(f64, |value| value as f32),
            TensorElementType::Int64 => converted!(i64, |value| value as f32),
            TensorElementType::Int32 => converted!(i32, |value| value as f32),
            TensorElementType::Uint8 => converted!(u8, f32::from),
            TensorElementType::Bool => converted!(bool, f32::from),
            TensorElementType::Float16 => {
                let start = tensor.data_ptr().cast::<f16>();
                // SAFETY: outputs are on the CPU, and hold as many elements as their shape says.
                let read = |index| unsafe { start.add(index).read() }.to_f32();
                (0..shape.iter().product()).map(read).collect()
            }
            _ => tensor.try_extract_tensor::<f32>()?.1.to_vec(),
        };
        Ok(Self { shape, values })
    }
}
