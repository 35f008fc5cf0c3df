//! Points are placed in several rounds. This joins them into one cloud within the point budget.

use rayon::prelude::*;

use super::super::assemble;
use super::{Patch, Workspace, evenly};
use crate::compute::{Moved, zeros};
use crate::scene::Cloud;

/// The points of one round.
pub(super) struct Layer {
    pub patches: Vec<Patch>,
    pub moved: Moved,
}

impl Layer {
    fn points(&self) -> usize {
        self.patches.iter().map(|patch| patch.seeds.len()).sum()
    }

    /// Each patch with its positions at one timestep.
    pub(super) fn at(&self, key: usize) -> impl Iterator<Item = (&Patch, &[[f32; 3]])> {
        let mut rest = &self.moved.positions[key * self.points()..];
        self.patches
            .iter()
            .filter_map(move |patch| Some((patch, rest.split_off(..patch.seeds.len())?)))
    }
}

/// The cloud, and each instance's label: one for every object that has points.
pub(super) fn join(job: &Workspace, layers: &[Layer]) -> (Cloud, Vec<u8>) {
    let patches = layers.iter().flat_map(|layer| &layer.patches);
    let all = patches.flat_map(|patch| patch.seeds.iter().map(move |seed| (patch, *seed)));
    let points: Vec<_> = evenly(&all.collect::<Vec<_>>(), job.inputs.options.max_points).collect();
    let moved = Moved {
        positions: side_by_side(job, layers, points.len(), |moved| &moved.positions),
        observed: side_by_side(job, layers, points.len(), |moved| &moved.observed),
    };

    let has_points = |label: &u8| points.iter().any(|(patch, _)| patch.label == *label);
    let (labels, without): (Vec<u8>, Vec<u8>) = job.labels().partition(has_points);
    for label in without.into_iter().filter_map(|label| job.inputs.masks.label(label)) {
        let name = label.name.as_ref().unwrap_or(&label.class);
        log::debug!("{name} has no points in this window: it is tiny, or its depth is unknown");
    }
    let instance = |label: u8| labels.binary_search(&label).map_or(-1, |index| index as i32);
    let instances = points.iter().map(|(patch, _)| instance(patch.label)).collect();
    let frames = points.iter().map(|(patch, _)| job.frames[patch.key] as u32).collect();
    let seeds: Vec<_> = points.iter().map(|&(_, seed)| seed).collect();
    (assemble(job.inputs.clip, &seeds, frames, moved, instances), labels)
}

/// One `[timestep][point]` table from those of the layers, thinned evenly to `points` columns.
fn side_by_side<T: bytemuck::Zeroable + Copy + Send + Sync>(
    job: &Workspace,
    layers: &[Layer],
    points: usize,
    table: impl Fn(&Moved) -> &Vec<T> + Sync,
) -> Vec<T> {
    let mut joined = zeros(job.frames.len() * points);
    let whole = layers.iter().map(Layer::points).sum::<usize>() == points;
    joined.par_chunks_mut(points.max(1)).enumerate().for_each(|(key, mut row)| {
        let pieces = layers
            .iter()
            .map(|layer| &table(&layer.moved)[key * layer.points()..][..layer.points()]);
        if whole {
            for piece in pieces {
                row.split_off_mut(..piece.len()).unwrap_or_default().copy_from_slice(piece);
            }
        } else {
            let all = pieces.collect::<Vec<_>>().concat();
            row.iter_mut().zip(evenly(&all, points)).for_each(|(kept, value)| *kept = value);
        }
    });
    joined
}
