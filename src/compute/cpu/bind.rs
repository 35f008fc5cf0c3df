//! Ties dense points to their nearest controls, with inverse-square weights.

use rayon::prelude::*;

use super::search::Nearest;
use super::{Cpu, zeros};
use crate::compute::Tree;
use crate::compute::backend::{Batch, Bind, Binding, Control, Eye, NEIGHBOURS, Seed, Steadied};

const BLOCK: usize = 1024;

pub(super) fn run(
    seeds: &[Seed],
    batches: &[Batch],
    steadied: &Steadied<Cpu>,
    parts: &[u32],
    eyes: &[Eye],
    settings: Bind,
) -> Vec<Binding> {
    let (all, gains, width) = (&*steadied.controls, &*steadied.gains, steadied.width);
    let mut bindings = zeros(seeds.len());
    let mut rest = &mut bindings[..];
    let pieces: Vec<&mut [Binding]> =
        batches.iter().filter_map(|batch| rest.split_off_mut(..batch.seeds.len())).collect();
    pieces.into_par_iter().zip(batches).for_each(|(bindings, batch)| {
        let row = Row {
            controls: &all[batch.key * width..][..width],
            gains: &gains[batch.key * width..][..width],
            parts: parts.get(batch.parts_row * width..).unwrap_or_default(),
            first: batch.controls.start as u32,
            eye: &eyes[batch.frame],
            settings,
        };
        let tree = Tree::new(row.controls[batch.controls.clone()].iter().map(|control| {
            if control.state >= Control::HIDDEN { control.position } else { [f32::NAN; 3] }
        }));
        let camera = row.eye.camera();
        let blocks =
            bindings.par_chunks_mut(BLOCK).zip(seeds[batch.seeds.clone()].par_chunks(BLOCK));
        blocks.for_each(|(bindings, seeds)| {
            let points: Vec<[f32; 3]> =
                seeds.iter().map(|seed| camera.unproject(seed.pixel, seed.depth)).collect();
            tree.search(&points, f32::MAX, |at, nearest| {
                bindings[at] = row.bind(&seeds[at], nearest)
            });
        });
    });
    bindings
}

/// The controls at one batch's key.
struct Row<'a> {
    controls: &'a [Control],
    gains: &'a [f32],
    parts: &'a [u32],
    /// The control that the tree numbers 0.
    first: u32,
    eye: &'a Eye,
    settings: Bind,
}

impl Row<'_> {
    #[inline(always)]
    fn bind(&self, seed: &Seed, nearest: Nearest<NEIGHBOURS>) -> Binding {
        let found = nearest.squared.map(|squared| squared < f32::MAX);
        let controls: [u32; NEIGHBOURS] =
            std::array::from_fn(
                |rank| if found[rank] { self.first + nearest.indices[rank] } else { 0 },
            );
        let allowed: [bool; NEIGHBOURS] = std::array::from_fn(|rank| {
            found[rank]
                && (seed.part == 0 || [0, seed.part].contains(&self.parts[controls[rank] as usize]))
        });
        let allowed = if allowed.contains(&true) { allowed } else { found };
        let mut weights: [f32; NEIGHBOURS] = std::array::from_fn(|rank| {
            if allowed[rank] {
                1.0 / (nearest.squared[rank] + self.settings.softening)
            } else {
                0.0
            }
        });
        let total: f32 = weights.iter().sum();
        if total > 0.0 {
            weights = weights.map(|weight| weight / total);
        }
        if !self.settings.anchored {
            return Binding { controls, weights, offset: [0.0; 3] };
        }

        // The flicker that smoothing found in the controls is in this pixel's depth too.
        let (mut gain, mut blend) = (1.0, [0.0; 3]);
        for (control, weight) in controls.into_iter().zip(weights) {
            let position = self.controls[control as usize].position;
            gain += weight * (self.gains[control as usize] - 1.0);
            blend = [0, 1, 2].map(|axis| blend[axis] + weight * position[axis]);
        }
        let start = self.eye.camera().unproject(seed.pixel, seed.depth * gain);
        Binding { controls, weights, offset: [0, 1, 2].map(|axis| start[axis] - blend[axis]) }
    }
}
