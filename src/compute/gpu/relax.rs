//! Launches one round of relaxation, one thread per control and key.

use super::{Buffer, Driver, Gpu, Kernel};
use crate::Result;
use crate::compute::backend::{Control, Stencil};

pub(super) fn run<D: Driver>(
    gpu: &Gpu<D>,
    controls: &Buffer<D, Control>,
    stencils: &Buffer<D, Stencil>,
    width: usize,
    tolerance: f32,
) -> Result<Buffer<D, Control>> {
    let relaxed = gpu.allocate(controls.length)?;
    let scalars = [width as u32, stencils.length as u32, tolerance.to_bits()];
    let buffers = [&controls.memory, &stencils.memory, &relaxed.memory];
    gpu.launch(Kernel::Relax, &scalars, &buffers, [width, controls.length / width])?;
    Ok(relaxed)
}
