//! Launches the depth-gradient filter. Depth passes through one buffer, as many maps as fit.

use super::{Buffer, Driver, Gpu, Kernel};
use crate::Result;
use crate::compute::backend::Filter;
use crate::geometry::Grid;

pub(super) fn run<D: Driver>(
    gpu: &Gpu<D>,
    maps: &[&Grid<f32>],
    pixels: &Buffer<D, [f32; 2]>,
    settings: Filter,
) -> Result<Buffer<D, f32>> {
    let (size, points) = (maps[0].size(), pixels.length / maps.len());
    let depths = gpu.allocate(pixels.length)?;
    if points == 0 {
        return Ok(depths);
    }
    let at_once = (gpu.piece_bytes / size_of_val(maps[0].values())).clamp(1, maps.len());
    let mut on_device = gpu.allocate::<f32>(at_once * size.area())?;
    for (piece, maps) in maps.chunks(at_once).enumerate() {
        let bytes: Vec<&[u8]> = maps.iter().map(|map| bytemuck::cast_slice(map.values())).collect();
        gpu.write(&mut on_device, &bytes)?;
        let scalars = [
            size.width as u32,
            size.height as u32,
            points as u32,
            (piece * at_once) as u32,
            settings.limit.to_bits(),
            settings.limit_per_depth.to_bits(),
            settings.subpixel.into(),
        ];
        let buffers = [&on_device.memory, &pixels.memory, &depths.memory];
        gpu.launch(Kernel::Filter, &scalars, &buffers, [points, maps.len()])?;
    }
    Ok(depths)
}
