//! The likeliest history of touch, given each timestep's evidence.
//!
//! Scores are log odds of touching against not touching, so they add up.

use super::evidence::Evidence;
use crate::tools::measure::jitter;

/// What taking hold or letting go costs: a touch lasts a second or so, which is six timesteps.
const SWITCH: f32 = 2.0;
/// A mask may lack a hook's wire or a jaw's end: this much of a shaft width.
const MISSING_END: f32 = 0.75;
/// The side of a jaw that the camera sees lies this share of depth in front of what it touches.
const JAW_THICKNESS: f32 = 0.03;
/// What moving as one is worth per timestep.
const TOGETHER: f32 = 2.5;

fn adjacency(evidence: &Evidence) -> f32 {
    let reach = if evidence.covered { 3.0 * MISSING_END } else { MISSING_END };
    (0.5 - 2.0 * (evidence.beside / reach).powi(2)).max(-8.0)
}

fn depth_agreement(evidence: &Evidence, noise: f32) -> f32 {
    // A jaw may be buried in what it grips, so being behind counts for much less.
    let gap = evidence.in_front.map_or(0.0, |gap| gap.max(-gap / 4.0));
    (0.5 * (1.0 - (gap / (JAW_THICKNESS + 3.0 * noise)).powi(2))).max(-2.0)
}

/// Whether they touch at each timestep of one segment. Where there is no evidence, the verdict
/// only carries on from its neighbours.
pub(super) fn touching(series: &[Option<Evidence>]) -> Vec<bool> {
    let in_front = |entry: &Option<Evidence>| entry.and_then(|evidence| evidence.in_front);
    let changes: Vec<_> =
        series.windows(2).map(|w| Some(in_front(&w[1])? - in_front(&w[0])?)).collect();
    let noise = jitter(&changes);
    let score = |entry: &Option<Evidence>| {
        entry.map_or((0.0, 0.0), |evidence| {
            let onward = evidence.slip.map_or(0.0, |slip| TOGETHER * slip.together());
            (adjacency(&evidence) + depth_agreement(&evidence, noise), onward)
        })
    };
    best_path(&series.iter().map(score).collect::<Vec<_>>())
}

/// Viterbi over apart and touching. Each entry scores touching at its timestep, and touching all
/// the way to the next.
fn best_path(scores: &[(f32, f32)]) -> Vec<bool> {
    let (mut apart, mut touch, mut onward) = (0.0f32, 0.0f32, 0.0);
    let mut came_from = Vec::with_capacity(scores.len());
    for &(here, next) in scores {
        let (let_go, held) = (touch - SWITCH, touch + onward);
        came_from.push([let_go > apart, held >= apart - SWITCH]);
        (apart, touch, onward) = (apart.max(let_go), held.max(apart - SWITCH) + here, next);
    }
    let mut state = touch > apart;
    let back = |from: &[bool; 2]| {
        let before = from[usize::from(state)];
        std::mem::replace(&mut state, before)
    };
    let mut path: Vec<bool> = came_from.iter().rev().map(back).collect();
    path.reverse();
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_odd_timestep_changes_nothing_but_a_slip_ends_a_grip() {
        let steady = [(1.0, 0.0), (1.0, 0.0), (1.0, 0.0), (-2.0, 0.0), (1.0, 0.0), (1.5, 0.0)];
        assert_eq!(best_path(&steady), [true; 6]);
        let slips = [(0.5, 2.0), (0.5, 2.0), (0.5, -2.5), (0.0, -2.5), (0.0, -2.5), (0.0, 0.0)];
        assert_eq!(best_path(&slips), [true, true, true, false, false, false]);
    }
}
