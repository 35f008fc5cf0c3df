//! The camera's motion, from tissue far from any instrument's tip.
//!
//! A pulled organ can look just like a moving camera. But a scope pivots about its port, so when it
//! moves, everything in the picture moves. The camera is taken to be still whenever a part of the
//! picture keeps still, no rigid motion explains the quieter half, or the tissue at a tip leads.

use std::ops::Range;

use nalgebra::{Matrix2x3, Matrix3, Matrix3x6, Matrix6, Rotation3, Vector3, Vector6};
use rayon::prelude::*;

use super::inputs::DepthInputs;
use super::motion::Motion;
use super::tuning::poses::*;
use crate::geometry::stats::{ramp, weighted_quantile};
use crate::geometry::{Grid, Intrinsics, Pixel, Pose, Scaling};

/// A patch of tissue through one interval.
struct Patch {
    /// In the camera's axes at the start.
    point: Vector3<f32>,
    /// Its pixel in each frame, the first included.
    path: Vec<Pixel>,
    weight: f32,
}

impl Patch {
    fn shift(&self) -> Pixel {
        self.path[self.path.len() - 1] - self.path[0]
    }

    fn travel(&self) -> f32 {
        self.shift().norm()
    }

    fn error(&self, pose: &Pose, lens: Intrinsics, step: usize) -> Option<Pixel> {
        Some(self.path[step] - Pixel::from(lens.project(pose.apply(self.point.into()))?))
    }
}

/// What the estimate is made from.
pub(super) struct PoseInputs<'a> {
    pub job: &'a DepthInputs<'a>,
    pub motion: &'a Motion,
    /// Coarse cells over the frame, set where graphics are burnt in.
    pub overlay: Option<Grid<bool>>,
    /// One per frame.
    pub lenses: &'a [Intrinsics],
    /// The depth at a frame's pixel; 0 where unknown.
    pub depth: &'a (dyn Fn(usize, [f32; 2]) -> f32 + Sync),
}

impl PoseInputs<'_> {
    /// Each frame's camera from the first frame's.
    pub(super) fn poses(&self) -> Vec<Pose> {
        let steps = self.lenses.len() - 1;
        let intervals =
            (steps as f32 / (INTERVAL_S * self.job.fps)).round().clamp(1.0, steps.max(1) as f32);
        let boundary = |n: usize| n * steps / intervals as usize;
        let intervals = (0..intervals as usize).into_par_iter();
        let moves: Vec<_> =
            intervals.map(|n| self.interval(boundary(n)..boundary(n + 1))).collect();
        let mut poses = vec![Pose::IDENTITY];
        for interval in moves {
            let start = poses[poses.len() - 1];
            poses.extend(interval.iter().map(|pose| pose.after(&start)));
        }
        poses
    }

    /// The camera after each of these steps, from the camera before the first.
    fn interval(&self, steps: Range<usize>) -> Vec<Pose> {
        let patches = self.patches(steps.clone());
        let Some(weights) = self.rigid_part(&patches, steps.clone()) else {
            return vec![Pose::IDENTITY; steps.len()];
        };
        let mut pose = Pose::IDENTITY;
        let fit_step = |step| {
            for _ in 0..3 {
                pose = improve(&patches, &weights, pose, self.lenses[steps.start + step], step);
            }
            pose
        };
        (1..=steps.len()).map(fit_step).collect()
    }

    /// How much each patch belongs to what only the camera moves; `None` if the camera is still.
    fn rigid_part(&self, patches: &[Patch], steps: Range<usize>) -> Option<Vec<f32>> {
        if patches.len() < FEWEST_PATCHES {
            return None;
        }
        let noise = NOISE * self.side();
        let travel =
            |share| weighted_quantile(patches.iter().map(|p| (p.travel(), p.weight)), share);
        let (quietest, usual) = (travel(0.1)?, travel(0.5)?);
        log::debug!(
            "frames {steps:?}: the quietest tissue moves {quietest:.2} px, most {usual:.2}"
        );
        if quietest < noise.max(EVENNESS * usual) {
            return None;
        }
        let (lens, last) = (self.lenses[steps.end], steps.len());
        let mut weights: Vec<f32> =
            patches.iter().map(|patch| patch.weight * f32::from(patch.travel() <= usual)).collect();
        let (mut pose, mut typical) = (Pose::IDENTITY, f32::INFINITY);
        for _ in 0..8 {
            pose = improve(patches, &weights, pose, lens, last);
            let miss =
                |patch: &Patch| patch.error(&pose, lens, last).map_or(f32::MAX, |e| e.norm());
            typical = weighted_quantile(patches.iter().map(|p| (miss(p), p.weight)), 0.4)?;
            let tolerance = noise + 2.0 * typical;
            let agreement = |patch| (1.0 + (miss(patch) / tolerance).powi(2)).powi(-2);
            weights = patches.iter().map(|patch| patch.weight * agreement(patch)).collect();
        }
        log::debug!("frames {steps:?}: a rigid motion misses by {typical:.2} px");
        let rigid = typical < UNEXPLAINED * usual;
        (rigid && !self.is_dragged(patches, &steps, &pose, usual)).then_some(weights)
    }

    /// Whether the tissue at a tip goes ahead of `pose`, and so may be dragging the rest along.
    fn is_dragged(&self, patches: &[Patch], steps: &Range<usize>, pose: &Pose, usual: f32) -> bool {
        let reach = LEAD_REACH * self.side();
        let around = |tip: Pixel| patches.iter().filter(move |p| (p.path[0] - tip).norm() < reach);
        let leads = |tip: Pixel| {
            let (mut shift, mut ahead, mut count) = (Pixel::zeros(), Pixel::zeros(), 0.0f32);
            for patch in around(tip) {
                shift += patch.shift();
                ahead += patch.error(pose, self.lenses[steps.end], steps.len()).unwrap_or_default();
                count += 1.0;
            }
            let rigid = shift - ahead;
            log::debug!(
                "frames {steps:?}: tissue at {:.0?} moves {:.1?} and the rigid motion {:.1?}",
                tip.as_slice(),
                (shift / count).as_slice(),
                (rigid / count).as_slice()
            );
            let least = (LEAD * rigid.norm()).max(LEAD_COSINE * ahead.norm());
            ahead.dot(&rigid) > least * rigid.norm() && shift.norm() > (1.0 + LEAD) * usual * count
        };
        // Without masks, an instrument may be anywhere.
        if self.job.has_masks() {
            return self.tips(steps).into_iter().any(leads);
        }
        let busy = |patch: &Patch| around(patch.path[0]).map(Patch::travel).sum::<f32>();
        let places = patches.iter().map(|patch| (busy(patch), patch.path[0]));
        places.max_by(|a, b| a.0.total_cmp(&b.0)).is_some_and(|(_, busiest)| leads(busiest))
    }

    /// Tracks beside an overlay are held back by it too.
    fn is_near_overlay(&self, pixel: [f32; 2]) -> bool {
        self.overlay.as_ref().is_some_and(|cells| {
            let [x, y] =
                Scaling { input: self.job.clip.size(), working: cells.size() }.to_working(pixel);
            (0..9).any(|at| {
                cells.nearest([x + (at % 3 - 1) as f32, y + (at / 3 - 1) as f32]) == Some(true)
            })
        })
    }

    fn side(&self) -> f32 {
        self.job.clip.size().side()
    }

    /// Where the tips are at the start and at the end.
    fn tips(&self, steps: &Range<usize>) -> Vec<Pixel> {
        let ends = self
            .job
            .instruments
            .iter()
            .flat_map(|it| [it.states[steps.start], it.states[steps.end]]);
        ends.flatten().map(|state| state.tip).collect()
    }

    fn patches(&self, steps: Range<usize>) -> Vec<Patch> {
        let (side, tips) = (self.side(), self.tips(&steps));
        let grid = Scaling::within(self.job.clip.size(), PATCHES);
        let patch = |x: usize, y: usize| {
            let start = grid.to_input([x as f32, y as f32]);
            if self.is_near_overlay(start) {
                return None;
            }
            let depth = Some((self.depth)(steps.start, start)).filter(|&depth| depth > 0.0)?;
            let (mut path, mut measured) = (vec![Pixel::from(start)], 0);
            for frame in steps.clone() {
                let at = path[path.len() - 1];
                measured += usize::from(self.motion.is_measured(frame, at));
                path.push(self.motion.next(frame, at));
            }
            let to_tip = tips.iter().map(|tip| (tip - path[0]).norm()).fold(f32::MAX, f32::min);
            let weight = ramp(to_tip / side, GRIP_REACH[0], GRIP_REACH[1]).powi(2).max(1e-3);
            let point = self.lenses[steps.start].unproject(start, depth).into();
            (4 * measured > 3 * steps.len()).then_some(Patch { point, path, weight })
        };
        let cells =
            (0..grid.working.height).flat_map(|y| (0..grid.working.width).map(move |x| (x, y)));
        cells.filter_map(|(x, y)| patch(x, y)).collect()
    }
}

/// One Gauss-Newton step on the error in pixels after `step` frames.
fn improve(patches: &[Patch], weights: &[f32], pose: Pose, lens: Intrinsics, step: usize) -> Pose {
    let depths = patches.iter().zip(weights).map(|(patch, &weight)| (patch.point.z, weight));
    // Shifts are solved for in units of this depth, so that the depth's own unit does not matter.
    let Some(unit) = weighted_quantile(depths, 0.5) else { return pose };
    let (mut normal, mut target) = (Matrix6::<f64>::zeros(), Vector6::<f64>::zeros());
    for (patch, &weight) in patches.iter().zip(weights) {
        let Some(error) = patch.error(&pose, lens, step) else { continue };
        let p = Vector3::from(pose.apply(patch.point.into())) / unit;
        let projection =
            Matrix2x3::new(lens.fx, 0.0, -lens.fx * p.x / p.z, 0.0, lens.fy, -lens.fy * p.y / p.z)
                / p.z;
        let mut motion = Matrix3x6::zeros();
        motion.fixed_columns_mut::<3>(0).copy_from(&-p.cross_matrix());
        motion.fixed_columns_mut::<3>(3).copy_from(&Matrix3::identity());
        let jacobian = (projection * motion).cast::<f64>();
        normal += jacobian.transpose() * jacobian * f64::from(weight);
        target += jacobian.transpose() * error.cast::<f64>() * f64::from(weight);
    }
    let cost = f64::from(weights.iter().sum::<f32>() * (SHIFT_COST * lens.fx).powi(2));
    for axis in 0..2 {
        normal[(3 + axis, 3 + axis)] += cost;
        target[3 + axis] -= cost * f64::from(pose.translation()[axis] / unit);
    }
    let Some(change) = normal.cholesky().map(|n| n.solve(&target).cast::<f32>()) else {
        return pose;
    };
    if !change.sum().is_finite() {
        return pose;
    }
    let turn = Rotation3::new(change.fixed_rows::<3>(0).into_owned());
    Pose::new(*turn.matrix(), change.fixed_rows::<3>(3) * unit).after(&pose)
}
