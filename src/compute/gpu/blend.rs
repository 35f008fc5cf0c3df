//! Launches the dense points' motion and reads it back, as many keys at a time as fit.

use super::{Buffer, Driver, Gpu, Kernel};
use crate::Result;
use crate::compute::backend::{Binding, Moved, Steadied};

/// A point's flags for one launch are the bits of one word.
const MOST_KEYS: usize = u32::BITS as usize;

pub(super) fn run<D: Driver>(
    gpu: &Gpu<D>,
    bindings: &Buffer<D, Binding>,
    steadied: &Steadied<Gpu<D>>,
    keys: usize,
) -> Result<Moved> {
    let points = bindings.length;
    let at_once = ((gpu.piece_bytes / points).saturating_sub(4) / size_of::<[f32; 3]>())
        .min(keys)
        .clamp(1, MOST_KEYS);
    // The flags come back behind the positions, where the next piece overwrites them.
    let spare = points.div_ceil(3);
    let on_device = gpu.allocate::<[f32; 3]>(at_once * points + spare)?;
    let mut positions: Vec<[f32; 3]> = bytemuck::zeroed_vec(keys * points + spare);
    let mut observed = Vec::with_capacity(keys * points);
    for first in (0..keys).step_by(at_once) {
        let count = at_once.min(keys - first);
        let scalars = [points, steadied.width, first, count].map(|value| value as u32);
        let buffers = [&bindings.memory, &steadied.controls.memory, &on_device.memory];
        gpu.launch(Kernel::Blend, &scalars, &buffers, [points, 1])?;
        let piece = &mut positions[first * points..][..count * points + spare];
        gpu.read(&on_device, piece)?;
        let words = &piece[count * points..].as_flattened()[..points];
        for key in 0..count {
            observed.extend(words.iter().map(|word| word.to_bits() >> key & 1 == 1));
        }
    }
    positions.truncate(keys * points);
    Ok(Moved { positions, observed })
}
