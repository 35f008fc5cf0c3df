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
    let at_once =
        (gpu.piece_bytes / (points * size_of::<[f32; 3]>())).min(keys).clamp(1, MOST_KEYS);
    let (positions, flags) = (gpu.allocate(at_once * points)?, gpu.allocate(points)?);
    let mut moved = Moved {
        positions: bytemuck::zeroed_vec(keys * points),
        observed: Vec::with_capacity(keys * points),
    };
    let mut words = vec![0u32; points];
    for (piece, rows) in moved.positions.chunks_mut(at_once * points).enumerate() {
        let count = rows.len() / points;
        let scalars = [points, steadied.width, piece * at_once, count].map(|value| value as u32);
        let buffers =
            [&bindings.memory, &steadied.controls.memory, &positions.memory, &flags.memory];
        gpu.launch(Kernel::Blend, &scalars, &buffers, [points, 1])?;
        gpu.read(&positions, rows)?;
        gpu.read(&flags, &mut words)?;
        for key in 0..count {
            moved.observed.extend(words.iter().map(|word| word >> key & 1 == 1));
        }
    }
    Ok(moved)
}
