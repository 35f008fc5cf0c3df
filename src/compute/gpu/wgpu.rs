//! The driver for Vulkan, Metal and DirectX 12.

use std::fmt::Display;
use std::sync::{OnceLock, mpsc};

use wgpu::util::DeviceExt;
use wgpu::{BufferUsages, DeviceType, ErrorFilter};

use super::{Driver, Facts, Kernel, Parameters};
use crate::{Error, Result};

const COMMON: &str = include_str!("../../../shaders/common.wgsl");
/// Mesa's software driver silently ends a thread's loops after this many steps.
const SOFTWARE_LOOP: usize = 65_535;

pub(in crate::compute) struct Wgpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    facts: Facts,
    /// Compiled on first use. Drivers keep compiled shaders on disk themselves.
    pipelines: [OnceLock<Result<wgpu::ComputePipeline>>; Kernel::NAMES.len()],
}

fn failed(cause: impl Display) -> Error {
    Error::failed("wgpu", cause, "Free some GPU memory or update its driver, or use --backend cpu")
}

/// The best adapter. Looking loads every graphics driver, so it is done once.
fn adapter() -> Option<&'static wgpu::Adapter> {
    static ADAPTER: OnceLock<Option<wgpu::Adapter>> = OnceLock::new();
    let find = || {
        let settings = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
        let adapters = wgpu::Instance::new(settings).enumerate_adapters(wgpu::Backends::all());
        pollster::block_on(adapters).into_iter().min_by_key(|adapter| {
            match adapter.get_info().device_type {
                DeviceType::DiscreteGpu => 0,
                DeviceType::IntegratedGpu => 1,
                DeviceType::VirtualGpu | DeviceType::Other => 2,
                DeviceType::Cpu => 3,
            }
        })
    };
    ADAPTER.get_or_init(find).as_ref()
}

impl Wgpu {
    /// Whether there is an adapter that is not software.
    pub(in crate::compute) fn has_hardware() -> bool {
        // Linux shows every GPU as a device file. With none, no driver need be loaded.
        let files = ["/dev/dri", "/dev/nvidiactl", "/dev/dxg", "/dev/mali0"];
        let possible = !cfg!(target_os = "linux")
            || files.iter().any(|file| std::path::Path::new(file).exists());
        possible
            && adapter().is_some_and(|adapter| adapter.get_info().device_type != DeviceType::Cpu)
    }

    pub(in crate::compute) fn open() -> Result<Self> {
        let missing = |cause: String| {
            let remedy = "Install your GPU's Vulkan driver (on Debian: libvulkan1 and \
                          mesa-vulkan-drivers), or use --backend cpu";
            Error::unavailable("--backend wgpu", cause, remedy)
        };
        let adapter = adapter()
            .ok_or_else(|| missing("no Vulkan, Metal or DirectX 12 adapter was found".into()))?;
        let (info, limits) = (adapter.get_info(), adapter.limits());
        let request =
            wgpu::DeviceDescriptor { required_limits: limits.clone(), ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&request))
            .map_err(|error| missing(format!("{} does not start ({error})", info.name)))?;
        // Every call runs in an error scope. This only replaces the default, which panics.
        device.on_uncaptured_error(std::sync::Arc::new(|error| log::debug!("wgpu: {error}")));
        let emulated = info.device_type == DeviceType::Cpu;
        // Shaders index with 32 bits.
        let largest =
            limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(u32::MAX.into());
        let facts = Facts {
            backend: "wgpu",
            device: format!("{} ({})", info.name, info.backend),
            emulated,
            largest_buffer: largest as usize,
            longest_loop: if emulated { SOFTWARE_LOOP } else { usize::MAX },
            threads_per_point: 1,
        };
        Ok(Self { device, queue, facts, pipelines: Default::default() })
    }

    /// Runs `work` and returns the errors that wgpu would otherwise panic with.
    fn checked<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let filters = [ErrorFilter::Internal, ErrorFilter::OutOfMemory, ErrorFilter::Validation];
        let scopes = filters.map(|filter| self.device.push_error_scope(filter));
        let result = work();
        let errors: Vec<_> =
            scopes.into_iter().rev().map(|scope| pollster::block_on(scope.pop())).collect();
        errors.into_iter().flatten().last().map_or(Ok(result), |error| Err(failed(error)))
    }

    fn buffer(&self, bytes: usize, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let size = bytes as u64;
        let settings =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.checked(|| self.device.create_buffer(&settings))
    }

    fn compile(&self, kernel: Kernel) -> Result<wgpu::ComputePipeline> {
        let label = Some(kernel.name());
        let source =
            wgpu::ShaderSource::Wgsl([COMMON, Kernel::SHADERS[kernel as usize]].concat().into());
        self.checked(|| {
            self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: None,
                module: &self
                    .device
                    .create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
                entry_point: Some("main"),
                compilation_options: Default::default(),
                cache: None,
            })
        })
    }
}

impl Driver for Wgpu {
    type Memory = wgpu::Buffer;

    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn allocate(&self, bytes: usize) -> Result<wgpu::Buffer> {
        self.buffer(bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
    }

    fn write(&self, memory: &mut wgpu::Buffer, pieces: &[&[u8]]) -> Result<()> {
        self.checked(|| {
            let mut offset = 0;
            for piece in pieces {
                self.queue.write_buffer(memory, offset, piece);
                offset += piece.len() as u64;
                if pieces.len() > 2 {
                    // The GPU copies this piece while the next is staged.
                    self.queue.submit([]);
                }
            }
        })
    }

    fn read(&self, memory: &wgpu::Buffer, bytes: &mut [u8]) -> Result<()> {
        let staging = self.buffer(bytes.len(), BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        let (sender, mapped) = mpsc::channel();
        self.checked(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(memory, 0, &staging, 0, staging.size());
            self.queue.submit([encoder.finish()]);
            staging.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
        })?;
        self.finish()?;
        mapped.recv().map_err(failed)?.map_err(failed)?;
        bytes.copy_from_slice(&staging.get_mapped_range(..).map_err(failed)?);
        Ok(())
    }

    fn copy(&self, from: &wgpu::Buffer, to: &mut wgpu::Buffer) -> Result<()> {
        self.checked(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(from, 0, to, 0, from.size());
            self.queue.submit([encoder.finish()]);
        })
    }

    fn launch(
        &self,
        kernel: Kernel,
        parameters: Parameters,
        buffers: &[&wgpu::Buffer],
        [columns, rows]: [u32; 2],
    ) -> Result<()> {
        let pipeline =
            self.pipelines[kernel as usize].get_or_init(|| self.compile(kernel)).clone()?;
        let parameters = self.checked(|| {
            self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: None,
                contents: bytemuck::bytes_of(&parameters),
                usage: BufferUsages::UNIFORM,
            })
        })?;
        let entries: Vec<_> =
            (std::iter::once(&parameters).chain(buffers.iter().copied()).zip(0..))
                .map(|(buffer, binding)| wgpu::BindGroupEntry {
                    binding,
                    resource: buffer.as_entire_binding(),
                })
                .collect();
        self.checked(|| {
            let layout = &pipeline.get_bind_group_layout(0);
            let group = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
            let mut encoder = self.device.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &self.device.create_bind_group(&group), &[]);
            pass.dispatch_workgroups(columns, rows, 1);
            drop(pass);
            self.queue.submit([encoder.finish()]);
        })
    }

    fn finish(&self) -> Result<()> {
        self.checked(|| {
            self.queue.submit([]);
            self.device.poll(wgpu::PollType::wait_indefinitely())
        })?
        .map(drop)
        .map_err(failed)
    }
}
