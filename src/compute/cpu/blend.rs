//! Moves the dense points with their controls. Writing the result takes most of the time.

use rayon::prelude::*;

use super::{Cpu, zeros};
use crate::compute::backend::{Binding, Moved, Steadied};

/// Points per task. Tasks follow the table's order, so that no two threads fault in the same page.
const TASK: usize = 32_768;
/// Points per pass. Sums that are stored whole are added as one vector.
const BLOCK: usize = 256;

pub(super) fn run(bindings: &[Binding], steadied: &Steadied<Cpu>, keys: usize) -> Moved {
    let (controls, width) = (&steadied.controls[..], steadied.width);

    let points = bindings.len();
    let mut moved = Moved { positions: zeros(keys * points), observed: zeros(keys * points) };
    let controls: &[[f32; 4]] = bytemuck::cast_slice(controls);
    let rows = moved.positions.par_chunks_mut(points).zip(moved.observed.par_chunks_mut(points));
    rows.zip(controls.par_chunks(width)).for_each(|((positions, observed), controls)| {
        let tasks = positions.par_chunks_mut(TASK).zip(observed.par_chunks_mut(TASK));
        tasks.zip(bindings.par_chunks(TASK)).for_each(|((positions, observed), bindings)| {
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || blend(bindings, controls, positions, observed),
            );
        });
    });
    moved
}

#[inline(always)]
fn blend(
    bindings: &[Binding],
    controls: &[[f32; 4]],
    positions: &mut [[f32; 3]],
    observed: &mut [bool],
) {
    let mut sums = [[0.0f32; 4]; BLOCK];
    let blocks = positions.chunks_mut(BLOCK).zip(observed.chunks_mut(BLOCK));
    for ((positions, observed), bindings) in blocks.zip(bindings.chunks(BLOCK)) {
        for (sum, binding) in sums.iter_mut().zip(bindings) {
            *sum = mix(binding, controls);
        }
        for ((position, observed), &[x, y, z, seen]) in
            positions.iter_mut().zip(observed).zip(&sums)
        {
            (*position, *observed) = ([x, y, z], seen >= 0.5);
        }
    }
}

#[inline(always)]
fn mix(binding: &Binding, controls: &[[f32; 4]]) -> [f32; 4] {
    let [x, y, z] = binding.offset;
    let mut sum = [x, y, z, 0.0];
    for (control, weight) in binding.controls.into_iter().zip(binding.weights) {
        for (sum, value) in sum.iter_mut().zip(controls[control as usize]) {
            *sum += weight * value;
        }
    }
    sum
}
