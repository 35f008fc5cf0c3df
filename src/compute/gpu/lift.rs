//! Launches lifting, one thread per track.

use super::{Buffer, Driver, Gpu, Kernel};
use crate::Result;
use crate::compute::backend::{Control, Eye, Lift};

pub(super) fn run<D: Driver>(
    gpu: &Gpu<D>,
    pixels: &Buffer<D, [f32; 2]>,
    visibilities: &Buffer<D, u8>,
    depths: &Buffer<D, f32>,
    eyes: &Buffer<D, Eye>,
    settings: Lift,
) -> Result<Buffer<D, Control>> {
    let (paths, tracks) = (gpu.allocate(pixels.length)?, pixels.length / eyes.length);
    let scalars = [
        eyes.length as u32,
        tracks as u32,
        settings.jump.to_bits(),
        settings.forgiving.into(),
        Lift::GROWTH.to_bits(),
        Lift::MOST_GROWTH.to_bits(),
    ];
    let buffers =
        [&pixels.memory, &visibilities.memory, &depths.memory, &eyes.memory, &paths.memory];
    gpu.launch(Kernel::Lift, &scalars, &buffers, [tracks, 1])?;
    Ok(paths)
}
