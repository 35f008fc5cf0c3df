//! When an instrument holds tissue, judged from the picture alone: the tissue at its tip goes where
//! the tip goes.

use std::f32::consts::TAU;

use super::motion::Pixel;
use super::poses::Scenery;
use super::shafts::{Shaft, Tool};
use super::smooth::ramp;
use crate::geometry::Camera;
use crate::geometry::stats::quantile;

/// Motion is compared over this long before and after a frame.
const REACH_S: f32 = 0.12;
/// Travel in that time that says nothing, and that says all, as shares of the picture's side.
const TRAVEL: [f32; 2] = [0.004, 0.014];
/// Tissue that follows less than the first share of the tip's travel is free; from the second on
/// it is held. It is measured beside the jaws, where it already lags.
const FOLLOWING: [f32; 2] = [0.15, 0.6];
/// A grip begins or ends only for this many seconds of clear evidence.
const SWITCH_S: f32 = 0.12;
/// While nothing moves, a grip is a little more likely to last than to end.
const PERSISTENCE: f32 = 0.01;

pub(super) struct Grip {
    /// Per frame, from -1 (the tip moves freely) to 1 (tissue moves with it).
    pub evidence: Vec<f32>,
    pub holding: Vec<bool>,
}

impl Grip {
    /// The evidence for it, in frames.
    pub(super) fn shown(&self) -> f32 {
        self.evidence.iter().zip(&self.holding).map(|(e, &held)| e * f32::from(held)).sum()
    }
}

/// Eight pixels around a tip.
pub(super) fn ring(shaft: &Shaft, radius: f32) -> [Pixel; 8] {
    std::array::from_fn(|n| {
        let (sin, cos) = (n as f32 * TAU / 8.0).sin_cos();
        shaft.tip + Pixel::new(cos, sin) * radius
    })
}

pub(super) fn grip(tool: &Tool, scenery: &Scenery, cameras: &[Camera]) -> Grip {
    let judge = |frame| evidence(tool, frame, scenery, cameras).unwrap_or(0.0);
    let evidence: Vec<f32> = (0..cameras.len()).map(judge).collect();
    let gains = evidence.iter().zip(&tool.shafts).map(|(evidence, shaft)| match shaft {
        Some(_) => evidence + PERSISTENCE,
        None => -1.0,
    });
    let mut holding = best_runs(&gains.collect::<Vec<_>>(), SWITCH_S * scenery.fps);
    holding.iter_mut().zip(&tool.shafts).for_each(|(held, shaft)| *held &= shaft.is_some());
    let mut grip = Grip { evidence, holding };
    if grip.shown() < SWITCH_S * scenery.fps {
        grip.holding.fill(false);
    }
    grip
}

fn evidence(tool: &Tool, frame: usize, scenery: &Scenery, cameras: &[Camera]) -> Option<f32> {
    let reach = ((REACH_S * scenery.fps).round() as usize).max(1);
    let (first, last) = (frame.saturating_sub(reach), (frame + reach).min(cameras.len() - 1));
    let (before, after) = (tool.shafts[first]?, tool.shafts[last]?);
    let travel = |from: Pixel, to: Pixel| {
        let point = cameras[first].unproject(from.into(), (scenery.depth)(first, from.into()));
        Some(to - Pixel::from(cameras[last].project(point)?))
    };
    let tip = travel(before.tip, after.tip)?;
    let radius = scenery.motion.block_px() + 0.5 * before.tip_width;
    let tissue = ring(&before, radius).map(|at| travel(at, scenery.motion.follow(first..last, at)));
    let side = scenery.side();
    let telling = |travel: f32| ramp(travel / side, TRAVEL[0], TRAVEL[1]);
    // Held tissue may lie on one side of the tip only.
    let share = |tissue: &Pixel| 1.0 - (tissue - tip).norm() / tip.norm().max(1e-3);
    let following = quantile(tissue.iter().flatten().map(share), 0.85)?;
    let agreement = 2.0 * ramp(following, FOLLOWING[0], FOLLOWING[1]) - 1.0;
    // Tissue that leaves a resting tip has been let go.
    let leaving = quantile(tissue.iter().flatten().map(|tissue| (tissue - tip).norm()), 0.0)?;
    let moving = telling(tip.norm());
    Some(moving * agreement - (1.0 - moving) * telling(leaving / 2.0))
}

/// The frames whose gains sum highest when every start and every end of a run has a cost.
fn best_runs(gains: &[f32], cost: f32) -> Vec<bool> {
    let mut totals = vec![[0.0f32; 2]];
    for gain in gains {
        let [free, held] = totals[totals.len() - 1];
        totals.push([free.max(held - cost), held.max(free - cost) + gain]);
    }
    let mut states = vec![false; gains.len()];
    let mut lead = 0.0;
    for (state, [free, held]) in states.iter_mut().zip(&totals[1..]).rev() {
        *state = held + lead > *free;
        lead = if *state { cost } else { -cost };
    }
    states
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grip_outlasts_a_doubt_and_a_blip_starts_none() {
        let gains = [-1.0, -1.0, 1.0, -1.0, -1.0, 1.0, 1.0, 1.0, -1.0, 1.0, 1.0, -1.0, -1.0];
        let held: Vec<_> = best_runs(&gains, 1.5).into_iter().map(u8::from).collect();
        assert_eq!(held, [0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0]);
    }
}
