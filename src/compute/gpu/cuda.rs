//! The driver for NVIDIA's GPUs. The kernels are embedded as PTX, so users need no toolkit.

use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{
    CudaContext, CudaEvent, CudaFunction, CudaSlice, CudaStream, DriverError, LaunchConfig,
    PinnedHostSlice, PushKernelArg,
};

use super::{Driver, Facts, Kernel, Parameters, THREADS};
use crate::{Error, Result};

/// The driver compiles this for the GPU at hand, and keeps the result in its own cache.
const PTX: &str = include_str!("../../../kernels/all.ptx");
/// Large enough for the bus's full speed, and small enough to stay in the CPU's cache.
const STAGE_BYTES: usize = 2 << 20;

pub(in crate::compute) struct Cuda {
    stream: Arc<CudaStream>,
    /// In the order of [`Kernel`].
    functions: Vec<CudaFunction>,
    /// Transfers alternate between these, so that the bus moves one while the CPU copies the other.
    stages: Mutex<[Stage; 2]>,
    facts: Facts,
}

struct Stage {
    pinned: PinnedHostSlice<u8>,
    /// Recorded after its latest transfer.
    idle: CudaEvent,
}

fn failed(error: DriverError) -> Error {
    let cause = format!("the driver answered {:?}", error.0);
    Error::failed("CUDA", cause, "Free some GPU memory, or use --backend cpu")
}

impl Cuda {
    /// `Ok(None)` if this machine has no NVIDIA driver or no GPU for it.
    pub(in crate::compute) fn open() -> Result<Option<Self>> {
        // SAFETY: this only tries to load the driver's library. Without it cudarc would panic.
        if !unsafe { sys::is_culib_present() } {
            return Ok(None);
        }
        match Self::start() {
            Ok(cuda) => Ok(Some(cuda)),
            Err(DriverError(
                CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY,
            )) => Ok(None),
            Err(error) => Err(Error::unavailable(
                "--backend cuda",
                format!("NVIDIA's driver does not start the kernels ({:?})", error.0),
                "They need a Pascal or newer GPU and driver 460 or newer; check with nvidia-smi, \
                 or use --backend cpu",
            )),
        }
    }

    fn start() -> Result<Self, DriverError> {
        let context = CudaContext::new(0)?;
        // SAFETY: everything runs on one stream, whose order needs no events.
        unsafe { context.disable_event_tracking() };
        let module = context.load_module(PTX.into())?;
        let functions = Kernel::NAMES.iter().map(|name| module.load_function(name));
        let stage = || -> Result<Stage, DriverError> {
            // SAFETY: the memory is zeroed before anything reads it.
            let mut pinned = unsafe { context.alloc_pinned_with_flags::<u8>(STAGE_BYTES, 0) }?;
            // SAFETY: the allocation has this many bytes.
            unsafe { pinned.as_mut_ptr()?.write_bytes(0, STAGE_BYTES) };
            Ok(Stage { pinned, idle: context.new_event(None)? })
        };
        let device = context.name()?;
        Ok(Self {
            stream: context.default_stream(),
            functions: functions.collect::<Result<_, _>>()?,
            stages: Mutex::new([stage()?, stage()?]),
            facts: Facts {
                backend: "cuda",
                // The tests' driver, which runs on the CPU.
                emulated: device == "stand-in",
                device,
                // Kernels index with 32 bits.
                largest_buffer: u32::MAX as usize,
                longest_loop: usize::MAX,
                threads_per_point: 32,
            },
        })
    }

    fn send(&self, memory: &mut CudaSlice<u8>, pieces: &[&[u8]]) -> Result<(), DriverError> {
        let mut stages = self.stages.lock().unwrap_or_else(PoisonError::into_inner);
        let mut offset = 0;
        for chunk in pieces.iter().flat_map(|piece| piece.chunks(STAGE_BYTES)) {
            stages.swap(0, 1);
            let Stage { pinned, idle } = &mut stages[0];
            idle.synchronize()?;
            let staged = &mut pinned.as_mut_slice()?[..chunk.len()];
            staged.copy_from_slice(chunk);
            self.stream
                .memcpy_htod(&*staged, &mut memory.slice_mut(offset..offset + chunk.len()))?;
            idle.record(&self.stream)?;
            offset += chunk.len();
        }
        Ok(())
    }

    fn receive(&self, memory: &CudaSlice<u8>, bytes: &mut [u8]) -> Result<(), DriverError> {
        let mut stages = self.stages.lock().unwrap_or_else(PoisonError::into_inner);
        let total = bytes.len();
        // The stream's order puts this after any upload that still reads the stage.
        let request = |stage: &mut Stage, start: usize| {
            let end = total.min(start + STAGE_BYTES);
            let staged = &mut stage.pinned.as_mut_slice()?[..end - start];
            self.stream.memcpy_dtoh(&memory.slice(start..end), staged)?;
            stage.idle.record(&self.stream)
        };
        request(&mut stages[0], 0)?;
        for (index, chunk) in bytes.chunks_mut(STAGE_BYTES).enumerate() {
            if (index + 1) * STAGE_BYTES < total {
                request(&mut stages[1], (index + 1) * STAGE_BYTES)?;
            }
            stages[0].idle.synchronize()?;
            chunk.copy_from_slice(&stages[0].pinned.as_slice()?[..chunk.len()]);
            stages.swap(0, 1);
        }
        Ok(())
    }
}

impl Driver for Cuda {
    type Memory = CudaSlice<u8>;

    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn allocate(&self, bytes: usize) -> Result<CudaSlice<u8>> {
        // SAFETY: every buffer is written, by an upload or a kernel, before it is read.
        unsafe { self.stream.alloc(bytes) }.map_err(failed)
    }

    fn write(&self, memory: &mut CudaSlice<u8>, pieces: &[&[u8]]) -> Result<()> {
        self.send(memory, pieces).map_err(failed)
    }

    fn read(&self, memory: &CudaSlice<u8>, bytes: &mut [u8]) -> Result<()> {
        self.receive(memory, bytes).map_err(failed)
    }

    fn copy(&self, from: &CudaSlice<u8>, to: &mut CudaSlice<u8>) -> Result<()> {
        self.stream.memcpy_dtod(from, to).map_err(failed)
    }

    fn launch(
        &self,
        kernel: Kernel,
        parameters: Parameters,
        buffers: &[&CudaSlice<u8>],
        [columns, rows]: [u32; 2],
    ) -> Result<()> {
        let mut launch = self.stream.launch_builder(&self.functions[kernel as usize]);
        launch.arg(&parameters);
        for &buffer in buffers {
            launch.arg(buffer);
        }
        let (grid_dim, block_dim) = ((columns, rows, 1), (THREADS as u32, 1, 1));
        // SAFETY: each kernel takes a record of at most `Parameters`' size and then these buffers,
        // and stays within the lengths that the record gives. The stand-in's tests check both.
        unsafe { launch.launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 }) }
            .map(drop)
            .map_err(failed)
    }

    fn finish(&self) -> Result<()> {
        self.stream.synchronize().map_err(failed)
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // The stages must outlive the transfers that use them.
        if let Err(error) = self.finish() {
            log::debug!("{error}");
        }
    }
}
