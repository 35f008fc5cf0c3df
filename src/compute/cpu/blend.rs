//! Moves the dense points with their controls. Writing the result takes most of the time.

use rayon::prelude::*;

use super::{strips, zeros};
use crate::compute::backend::{Binding, Control, Moved};

/// Points per task: their bindings stay in the second cache while the keys go by.
const STRIP: usize = 8192;

pub(super) fn run(bindings: &[Binding], controls: &[Control], width: usize, keys: usize) -> Moved {
    let points = bindings.len();
    let mut moved = Moved { positions: zeros(keys * points), observed: zeros(keys * points) };
    let controls: &[[f32; 4]] = bytemuck::cast_slice(controls);
    let positions = strips(&mut moved.positions, points, STRIP);
    let observed = strips(&mut moved.observed, points, STRIP);
    let work = positions.into_par_iter().zip(observed).zip(bindings.par_chunks(STRIP));
    work.for_each(|((positions, observed), bindings)| {
        let rows = positions.into_iter().zip(observed).zip(controls.chunks(width));
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for ((positions, observed), controls) in rows {
                    for ((position, observed), binding) in
                        positions.iter_mut().zip(observed).zip(bindings)
                    {
                        let [x, y, z, seen] = mix(binding, controls);
                        (*position, *observed) = ([x, y, z], seen >= 0.5);
                    }
                }
            },
        );
    });
    moved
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
