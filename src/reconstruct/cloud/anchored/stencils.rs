//! Each control's neighbours on its own surface, with the weights of a plane through their motion.
//!
//! Unlike a mean, a plane does not hold back the rim of an organ that stretches or turns.

use nalgebra::{Matrix2, Vector2};
use rayon::prelude::*;

use super::Workspace;
use super::ownership::Ownership;
use crate::compute::{Stencil, Tree, Visibility};
use crate::reconstruct::cloud::tuning::stencils::*;

/// One for each control, from the timestep nearest the middle that shows it.
pub(super) fn of(job: &Workspace, ownership: &Ownership) -> Vec<Stencil> {
    let (geometry, width) = (job.inputs.geometry, ownership.controls());
    let mut keys: Vec<usize> = (0..job.frames.len()).collect();
    keys.sort_by_key(|key| key.abs_diff(job.frames.len() / 2));
    let depth = |key: usize, control: usize| {
        let (frame, cell) = (job.frames[key], job.frames[key] * width + control);
        let seen = ownership.visibilities[cell] == Visibility::SEEN;
        seen.then(|| geometry.depth[frame].nearest(ownership.pixels[cell]))?.filter(|&z| z > 0.0)
    };
    let pixel = |key: usize, control: usize| ownership.pixels[job.frames[key] * width + control];

    let groups: Vec<_> = ownership.groups().collect();
    let stencils = groups.into_par_iter().flat_map_iter(|group| {
        let mut stencils: Vec<Option<Stencil>> = vec![None; group.len()];
        for &key in &keys {
            let lens = geometry.cameras[job.frames[key]].intrinsics;
            let place =
                |control: usize| Some(lens.unproject(pixel(key, control), depth(key, control)?));
            let waiting = group.clone().filter(|control| stencils[control - group.start].is_none());
            let (controls, places): (Vec<_>, Vec<_>) =
                waiting.filter_map(|control| Some((control, place(control)?))).unzip();
            if controls.is_empty() {
                continue;
            }
            let tree =
                Tree::new(group.clone().map(|control| place(control).unwrap_or([f32::NAN; 3])));
            for (control, found) in controls.into_iter().zip(tree.neighbours(&places)) {
                let around =
                    found.map(|other| other.map_or(control, |at| group.start + at as usize));
                let own = Vector2::from(pixel(key, control));
                let weights = plane(around.map(|other| Vector2::from(pixel(key, other)) - own));
                let controls = around.map(|other| other as u32);
                stencils[control - group.start] =
                    Some(Stencil { home: key as u32, controls, weights });
            }
        }
        stencils.into_iter().map(|stencil| stencil.unwrap_or_else(bytemuck::Zeroable::zeroed))
    });
    stencils.collect()
}

/// The weights that give a least-squares plane's value at the origin from its samples'.
fn plane(offsets: [Vector2<f32>; Stencil::SIZE]) -> [f32; Stencil::SIZE] {
    let share = 1.0 / Stencil::SIZE as f32;
    let centre = share * offsets.iter().sum::<Vector2<f32>>();
    let offsets = offsets.map(|offset| offset - centre);
    let spread: Matrix2<f32> = offsets.iter().map(|offset| offset * offset.transpose()).sum();
    let spread = spread + Matrix2::identity() * (RIDGE * spread.trace() + 1.0);
    let slope = spread.try_inverse().unwrap_or_default() * centre;
    offsets.map(|offset| share - slope.dot(&offset))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slope_is_followed_to_the_rim() {
        let offsets =
            std::array::from_fn(|at| 8.0 * Vector2::new((at % 4) as f32, (at / 4) as f32));
        let weights = plane(offsets);
        let at_origin: f32 = weights.iter().zip(offsets).map(|(weight, at)| weight * at.x).sum();
        assert!((weights.iter().sum::<f32>() - 1.0).abs() < 1e-5);
        assert!(at_origin.abs() < 1.2, "a mean would give 12, and this gives {at_origin}");
    }
}
