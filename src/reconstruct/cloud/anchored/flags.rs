//! Removes the positions of absent objects, and flags the points that the camera does not see.

use rayon::prelude::*;

use super::body::Body;
use super::outlines::LabelSet;
use super::project::{BLOCK, nearest, projected};
use super::{Patch, Workspace};
use crate::compute::Moved;
use crate::geometry::Size;
use crate::reconstruct::cloud::tuning::flags::*;

/// Without `tissue_tracked`, tissue is observed only at the timestep that it was taken from.
pub(super) fn apply(
    job: &Workspace,
    rigid: &LabelSet,
    bodies: &[Body],
    tissue_tracked: bool,
    patches: &[Patch],
    moved: &mut Moved,
) {
    let points = (moved.positions.len() / job.frames.len()).max(1);
    let rows = moved.positions.par_chunks_mut(points).zip(moved.observed.par_chunks_mut(points));
    rows.enumerate().for_each(|(key, (positions, observed))| {
        let mut end = 0;
        for patch in patches {
            let own = end..end + patch.seeds.len();
            end = own.end;
            let (positions, observed) = (&mut positions[own.clone()], &mut observed[own]);
            let body = bodies.iter().find(|body| body.label() == patch.label);
            if key == patch.key {
                observed.fill(true);
            } else if !body
                .map_or_else(|| has_tissue(job, patch.label, key), |body| body.is_present(key))
            {
                positions.fill([f32::NAN; 3]);
                observed.fill(false);
            } else if body.is_none() && !tissue_tracked {
                observed.fill(false);
            } else {
                if let Some(body) = body {
                    body.keep_on_mask(job, key, positions);
                }
                look(job, rigid, patch.label, job.frames[key], positions, observed);
            }
        }
    });
}

/// Tissue does not come and go: between its first and last observation it is only hidden.
fn has_tissue(job: &Workspace, label: u8, key: usize) -> bool {
    let shown = |frames: &[usize]| frames.iter().any(|&frame| job.outlines.shows(frame, label));
    label == 0 || (shown(&job.frames[..=key]) && shown(&job.frames[key..]))
}

fn look(
    job: &Workspace,
    rigid: &LabelSet,
    own: u8,
    frame: usize,
    positions: &[[f32; 3]],
    observed: &mut [bool],
) {
    let (mask, depth) = (&job.inputs.masks.frames[frame], &job.inputs.geometry.depth[frame]);
    let (camera, field) = (job.inputs.geometry.cameras[frame], &job.inputs.clip.field);
    let (is_rigid, least) = (rigid.has(own), 1.0 - job.flicker.allowing(BEHIND));
    let shows_it = LabelSet::of(|label| {
        label == own || (!is_rigid && !rigid.has(label) && (label == 0 || own == 0))
    });
    let Size { width, height } = mask.size();
    let (labels, depths, inside) = (mask.values(), depth.values(), field.values());
    // A point on its object's outline may land one pixel outside it.
    let beside = |at: usize| {
        let (x, y) = ((at % width) as f32, (at / width) as f32);
        let around = [[x - 1.0, y], [x + 1.0, y], [x, y - 1.0], [x, y + 1.0]];
        around.into_iter().any(|at| mask.nearest(at) == Some(own))
    };
    // Projecting a block first lets the cache misses in the maps overlap.
    for (positions, observed) in positions.chunks(BLOCK).zip(observed.chunks_mut(BLOCK)) {
        let spots = projected(&camera, positions, |[x, y], z| {
            let shown =
                (x > -0.5) & (y > -0.5) & (x < width as f32 - 0.5) & (y < height as f32 - 0.5);
            (if shown { (nearest(y) * width as i32 + nearest(x)) as u32 } else { u32::MAX }, z)
        });
        for (observed, &(at, z)) in observed.iter_mut().zip(&spots) {
            let at = at as usize;
            *observed = at < labels.len() && {
                let in_front = is_rigid | (depths[at] == 0.0) | (depths[at] >= least * z);
                inside[at] & in_front & (shows_it.has(labels[at]) || beside(at))
            };
        }
    }
}
