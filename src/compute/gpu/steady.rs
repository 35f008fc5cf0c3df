//! Launches smoothing, one thread per control and key.

use super::{Buffer, Driver, Gpu, Kernel};
use crate::Result;
use crate::compute::backend::{Control, Eye, Steadied, Steady};

pub(super) fn run<D: Driver>(
    gpu: &Gpu<D>,
    paths: &Buffer<D, Control>,
    given: &Buffer<D, Control>,
    keys: &Buffer<D, u32>,
    eyes: &Buffer<D, Eye>,
    settings: Steady,
) -> Result<Steadied<Gpu<D>>> {
    let (tracks, extra) = (paths.length / eyes.length, given.length / keys.length);
    let width = tracks + extra;
    let (controls, gains) =
        (gpu.allocate(keys.length * width)?, gpu.allocate(keys.length * width)?);
    let scalars = [
        eyes.length as u32,
        tracks as u32,
        extra as u32,
        settings.across_ray.to_bits(),
        settings.along_ray.to_bits(),
    ];
    let buffers =
        [&paths.memory, &given.memory, &keys.memory, &eyes.memory, &controls.memory, &gains.memory];
    gpu.launch(Kernel::Steady, &scalars, &buffers, [width, keys.length])?;
    Ok(Steadied { controls, gains, width })
}
