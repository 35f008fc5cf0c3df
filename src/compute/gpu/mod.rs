//! What the wgpu and CUDA backends share: each operation's buffers and launches.
//!
//! A [`Driver`] only moves bytes and starts kernels. The arithmetic is in `shaders/NAME.wgsl` and
//! `kernels/NAME.cu`, which take the same arguments in the same order; `NAME.rs` here launches both.

mod bind;
mod blend;
mod carry;
mod cuda;
mod filter;
mod gaps;
mod lift;
mod relax;
mod steady;
mod track;
mod wgpu;

use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(super) use self::cuda::Cuda;
pub(super) use self::wgpu::Wgpu;
use super::backend::*;
use super::profile::{self, Traffic};
use super::{Observation, Tracking, Tree};
use crate::geometry::Grid;
use crate::{Error, Result};

/// Threads per block, as in the kernels.
const THREADS: usize = 128;
/// The most blocks along one side of a launch that every driver takes.
const MOST_BLOCKS: usize = 65_535;
/// A binding must hold at least one record, even if none is read.
const LEAST_BYTES: usize = 256;
/// Tables that can be cut up go through buffers of this size, so small GPUs can take long clips.
const PIECE_BYTES: usize = 128 << 20;

/// A kernel's scalar arguments, floats as their bits, padded with zeros.
type Parameters = [u32; 8];

/// Lists each kernel with its CUDA function, and the files in `shaders` that make up its twin.
macro_rules! kernels {
    ($($kernel:ident: $name:literal [$($file:literal),*],)*) => {
        #[derive(Debug, Clone, Copy)]
        pub(super) enum Kernel {
            $($kernel,)*
        }

        impl Kernel {
            const NAMES: &[&str] = &[$($name),*];
            const SHADERS: &[&str] =
                &[$(concat!($(include_str!(concat!("../../../shaders/", $file, ".wgsl"))),*)),*];

            fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }
    };
}

kernels! {
    Filter: "filter" ["filter"],
    Lift: "lift" ["lift"],
    Steady: "steady" ["steady"],
    Carry: "carry" ["carry"],
    Relax: "relax" ["relax"],
    Bind: "bind" ["bind"],
    Blend: "blend" ["blend"],
    Gaps: "gaps" ["gaps"],
    Unpack: "unpack" ["track/plane", "track/unpack"],
    Outline: "outline" ["track/plane", "track/outline"],
    Halve: "halve" ["track/plane", "track/halve"],
    Contrast: "contrast" ["track/plane", "track/contrast"],
    Search: "search" ["track/plane", "track/search"],
    Cohere: "cohere" ["track/plane", "track/cohere"],
    Spread: "spread" ["track/plane", "track/spread"],
    Advance: "advance" ["track/plane", "track/step", "track/template", "track/advance"],
    Consult: "consult" ["track/plane", "track/step", "track/template", "track/neighbours", "track/consult"],
}

/// What a device is and what it can take.
#[derive(Debug, Clone)]
pub(super) struct Facts {
    pub backend: &'static str,
    pub device: String,
    /// It runs on the CPU, so its speed says nothing about GPUs.
    pub emulated: bool,
    pub largest_buffer: usize,
    /// The most steps that one thread's loops may take in all.
    pub longest_loop: usize,
    /// CUDA gives each of the tracker's points a warp. Not every adapter of wgpu has them.
    pub threads_per_point: usize,
}

/// Work runs in the order of the calls. Sizes and offsets are multiples of four bytes.
pub(super) trait Driver {
    type Memory;

    fn facts(&self) -> &Facts;

    fn allocate(&self, bytes: usize) -> Result<Self::Memory>;

    /// Writes `pieces` one after the other, from the start.
    fn write(&self, memory: &mut Self::Memory, pieces: &[&[u8]]) -> Result<()>;

    /// Waits for earlier work and reads from the start.
    fn read(&self, memory: &Self::Memory, bytes: &mut [u8]) -> Result<()>;

    /// Both have the same size.
    fn copy(&self, from: &Self::Memory, to: &mut Self::Memory) -> Result<()>;

    fn launch(
        &self,
        kernel: Kernel,
        parameters: Parameters,
        buffers: &[&Self::Memory],
        blocks: [u32; 2],
    ) -> Result<()>;

    fn finish(&self) -> Result<()>;
}

pub(super) struct Gpu<D> {
    driver: D,
    pub piece_bytes: usize,
    launches: AtomicUsize,
    uploads: AtomicUsize,
    downloads: AtomicUsize,
    bytes: AtomicUsize,
}

pub(super) struct Buffer<D: Driver, T> {
    memory: D::Memory,
    length: usize,
    record: PhantomData<T>,
}

impl<D: Driver> Gpu<D> {
    pub(super) fn new(driver: D) -> Self {
        let piece_bytes = PIECE_BYTES.min(driver.facts().largest_buffer);
        let [launches, uploads, downloads, bytes] = Default::default();
        Self { driver, piece_bytes, launches, uploads, downloads, bytes }
    }

    pub(super) fn facts(&self) -> &Facts {
        self.driver.facts()
    }

    /// Counted since the device was opened.
    pub(super) fn traffic(&self) -> Traffic {
        let [launches, uploads, downloads, bytes] =
            [&self.launches, &self.uploads, &self.downloads, &self.bytes]
                .map(|count| count.load(Ordering::Relaxed));
        Traffic { launches, uploads, downloads, bytes }
    }

    fn too_large(&self, what: impl std::fmt::Display) -> Error {
        let Facts { backend, device, .. } = self.facts();
        let cause = format!("this window needs {what}, more than {device} allows");
        Error::unavailable(
            format!("--backend {backend}"),
            cause,
            "Use --backend cpu, or fewer tracks",
        )
    }

    fn allocate<T>(&self, length: usize) -> Result<Buffer<D, T>> {
        let bytes = (length * size_of::<T>()).next_multiple_of(4).max(LEAST_BYTES);
        if bytes > self.facts().largest_buffer {
            return Err(self.too_large(format!("a buffer of {} MiB", bytes >> 20)));
        }
        Ok(Buffer { memory: self.driver.allocate(bytes)?, length, record: PhantomData })
    }

    fn write<T>(&self, buffer: &mut Buffer<D, T>, pieces: &[&[u8]]) -> Result<()> {
        let pieces: Vec<&[u8]> = pieces.iter().copied().filter(|piece| !piece.is_empty()).collect();
        if pieces.is_empty() {
            return Ok(());
        }
        self.uploads.fetch_add(1, Ordering::Relaxed);
        self.bytes.fetch_add(pieces.iter().map(|piece| piece.len()).sum(), Ordering::Relaxed);
        self.driver.write(&mut buffer.memory, &pieces)
    }

    fn read<T: Record>(&self, buffer: &Buffer<D, T>, values: &mut [T]) -> Result<()> {
        if values.is_empty() {
            return Ok(());
        }
        self.downloads.fetch_add(1, Ordering::Relaxed);
        self.bytes.fetch_add(size_of_val(values), Ordering::Relaxed);
        self.driver.read(&buffer.memory, bytemuck::cast_slice_mut(values))
    }

    /// Starts `threads[0]` threads in each of `threads[1]` rows, if that is any.
    fn launch(
        &self,
        kernel: Kernel,
        scalars: &[u32],
        buffers: &[&D::Memory],
        threads: [usize; 2],
    ) -> Result<()> {
        let blocks = [threads[0].div_ceil(THREADS), threads[1]];
        if blocks.contains(&0) {
            return Ok(());
        }
        if blocks.iter().any(|&side| side > MOST_BLOCKS) {
            return Err(self.too_large(format!("{} by {} threads", threads[0], threads[1])));
        }
        let mut parameters = Parameters::default();
        parameters[..scalars.len()].copy_from_slice(scalars);
        self.launches.fetch_add(1, Ordering::Relaxed);
        self.driver.launch(kernel, parameters, buffers, blocks.map(|side| side as u32))
    }
}

/// Each operation is the `run` of the module of its name.
macro_rules! launched {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $kind:ty),* $(,)?) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $kind),*) -> Result<$result> {
            $name::run(self, $($argument),*)
        }
    )*};
}

impl<D: Driver> Backend for Gpu<D> {
    type Buffer<'a, T: Record> = Buffer<D, T>;

    fn upload<'a, T: Record>(&self, values: &'a [T]) -> Result<Self::Buffer<'a, T>> {
        let mut buffer = self.allocate(values.len())?;
        let (words, rest) = bytemuck::cast_slice::<T, u8>(values).as_chunks::<4>();
        let mut last = rest.to_vec();
        last.resize(rest.len().next_multiple_of(4), 0);
        self.write(&mut buffer, &[words.as_flattened(), &last])?;
        Ok(buffer)
    }

    fn download<T: Record>(&self, buffer: Self::Buffer<'_, T>) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(buffer.length);
        self.read(&buffer, &mut values)?;
        Ok(values)
    }

    fn finish(&self) -> Result<()> {
        self.driver.finish()
    }

    fn time_copy(&self, bytes: usize) -> Result<f64> {
        let (from, mut to) = (self.upload(&vec![1u8; bytes])?, self.allocate::<u8>(bytes)?);
        profile::fastest(|| {
            self.driver.copy(&from.memory, &mut to.memory)?;
            self.driver.finish()
        })
    }

    operations!(launched);

    fn track(&self, job: &Tracking) -> Result<[Vec<Observation>; 2]> {
        track::run(self, job)
    }
}
