//! Keeps neighbouring controls from scattering, and leaves small departures as they are.

use rayon::prelude::*;

use crate::compute::backend::{Control, Stencil};

pub(super) fn run(
    controls: &[Control],
    stencils: &[Stencil],
    width: usize,
    tolerance: f32,
) -> Vec<Control> {
    let mut relaxed = controls.to_vec();
    let rows: Vec<&[[f32; 4]]> = bytemuck::cast_slice(controls).chunks(width).collect();
    relaxed.par_chunks_mut(width).zip(&rows).for_each(|(relaxed, now)| {
        for (index, (control, stencil)) in relaxed.iter_mut().zip(stencils).enumerate() {
            let home = rows[stencil.home as usize];
            let motion = |of: usize| [0, 1, 2, 3].map(|axis| now[of][axis] - home[of][axis]);
            let (own, mut pull) = (motion(index), [0.0f32; 4]);
            for (other, weight) in stencil.controls.into_iter().zip(stencil.weights) {
                let theirs = motion(other as usize);
                let weight = if now[other as usize][3] >= Control::HIDDEN { weight } else { 0.0 };
                pull = [0, 1, 2, 3].map(|axis| pull[axis] + weight * (theirs[axis] - own[axis]));
            }
            if control.state >= Control::HIDDEN {
                let squared: f32 = pull[..3].iter().map(|value| (value / tolerance).powi(2)).sum();
                let share = 1.0 - 1.0 / (1.0 + squared);
                control.position =
                    [0, 1, 2].map(|axis| control.position[axis] + share * pull[axis]);
            }
        }
    });
    relaxed
}
