//! Launches the prediction of hidden and doubtful controls, one thread per control and key.

use super::{Buffer, Driver, Gpu, Kernel};
use crate::Result;
use crate::compute::backend::{Carry, Control};

pub(super) fn run<D: Driver>(
    gpu: &Gpu<D>,
    controls: &Buffer<D, Control>,
    groups: &Buffer<D, [u32; 2]>,
    settings: Carry,
    state: f32,
) -> Result<Buffer<D, Control>> {
    let (width, keys) = (groups.length, controls.length / groups.length);
    let carried = gpu.allocate(controls.length)?;
    let scalars = [
        keys as u32,
        width as u32,
        state.to_bits(),
        settings.reach.to_bits(),
        settings.tolerance.to_bits(),
        Carry::MOST_DONORS as u32,
    ];
    let buffers = [&controls.memory, &groups.memory, &carried.memory];
    gpu.launch(Kernel::Carry, &scalars, &buffers, [width, keys])?;
    Ok(carried)
}
