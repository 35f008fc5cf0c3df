//! The probability of touch, from motion and from a gap in depth that is weighed by its error.
//!
//! A hidden Markov model follows the true gap. The measured gap differs from it by an error that
//! changes slowly. So where the tissue shows a touch, that error is learnt, and the gap then tells
//! touch from hovering at other times; and a gap within the error overrules nothing.

use super::drag;
use super::evidence::{Motion, Tissue};
use super::tuning::touch::*;
use crate::geometry::stats::{bell, student};
use crate::scene::InstrumentState;

/// The states are holding the tissue, pressing or gliding on it, and then free by `LEAST_GAP`,
/// by one step of `GRID` more, and so on. Gaps are in log depth.
const HELD: usize = 0;
const PRESSED: usize = 1;
const STATES: usize = 42;
const GRID: f32 = 0.015;

/// What is known at one moment.
pub(super) struct Moment {
    pub tissues: Vec<Tissue>,
    /// How far the tip seems to be in front of the tissue.
    pub gap: Option<f32>,
    /// The tip's log depth up to a constant, and its standard deviation.
    pub depth: (f32, f32),
    /// Up to the next moment.
    pub motion: Option<Motion>,
}

/// What is known beforehand.
pub(super) struct Prior {
    /// The standard deviation of the gap's error, and of the part that changes across the picture.
    pub gap_error: f32,
    pub tissue_error: f32,
    /// The probability of touch at the first moment, if the window before has one.
    pub touching: Option<f32>,
    pub step_s: f32,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Belief {
    pub touching: f32,
    /// The mean of the true gap.
    pub gap: f32,
}

type Weights = [f32; STATES];

fn gap_of(state: usize) -> f32 {
    if state > PRESSED { LEAST_GAP + (state - PRESSED - 1) as f32 * GRID } else { 0.0 }
}

impl Moment {
    /// The same for whichever of its tissues is touched.
    fn likelihoods(&self) -> [f32; 2] {
        let Some(motion) = self.motion.as_ref() else { return [1.0; 2] };
        let (mut sums, mut total) = ([0.0; 2], 0.0);
        for tissue in &self.tissues {
            if let Some(&flows) = motion.tissues.get(&tissue.label) {
                let own = drag::likelihoods(motion, flows);
                sums = [0, 1].map(|n| sums[n] + tissue.share * own[n]);
                total += tissue.share;
            }
        }
        sums.map(|sum| if total > 0.0 { (sum / total).powf(total) } else { 1.0 })
    }

    /// The weight of going from each state here to each state at `next`.
    fn transitions(&self, next: &Self, prior: &Prior) -> Vec<Weights> {
        let travel = self.motion.as_ref().map_or(0.0, |motion| motion.tip.norm());
        let sinking = (next.depth.0 - self.depth.0).abs();
        // A tip that keeps still keeps its gap, and its hold.
        let change = GAP_CHANGE[0] + GAP_CHANGE[1] * sinking + GAP_CHANGE[2] * travel;
        let leaving = (prior.step_s / SPELL_S * (change / BRISK).min(3.0)).min(0.5);
        let switching = (prior.step_s / SWITCH_S).min(0.5);

        let whole = prior.gap_error.hypot(GAP_NOISE[0]);
        let moved = prior.tissue_error * (2.0 * travel / ERROR_REACH).sqrt();
        let unsure = self.depth.1 * (2.0 * prior.step_s).sqrt();
        let fresh = GAP_NOISE[1].hypot(moved).hypot(unsure).min(whole);
        let kept = (1.0 - (fresh / whole).powi(2)).sqrt();
        // One camera barely sees tissue follow a tip along the line of sight.
        let unseen = sinking * (prior.tissue_error / BLIND_TO_DENTS).min(1.0);
        let seen = |from: usize, to: usize| match (self.gap, next.gap) {
            (Some(before), Some(after)) => {
                let sigma = if from.max(to) <= PRESSED { fresh.hypot(unseen) } else { fresh };
                student(after - gap_of(to) - kept * (before - gap_of(from)), sigma, 1) * fresh
            }
            (None, Some(after)) => student(after - gap_of(to), whole, 1) * whole,
            (_, None) => 1.0,
        };
        // A long step holds the evidence of several.
        let steps = (prior.step_s / STEP_S).max(1.0);
        let [held, pressed] = self.likelihoods().map(|ratio| ratio.powf(steps));
        let touching = [held, pressed];
        let row = |from: usize| {
            let step = |to: f32| (-(to - gap_of(from)).abs() / change).exp();
            let mut row: Weights = std::array::from_fn(|to| step(gap_of(to)));
            if from <= PRESSED {
                let away: Weights = std::array::from_fn(|to| {
                    if to > PRESSED { step(gap_of(to) - LEAST_GAP) } else { 0.0 }
                });
                row = normalised(away).map(|share| share * leaving);
                (row[from], row[1 - from]) =
                    ((1.0 - leaving) * (1.0 - switching), (1.0 - leaving) * switching);
            } else {
                // All that would go beyond the tissue ends on it.
                let landing = step(LEAST_GAP - GRID) / (1.0 - (-GRID / change).exp()) / 2.0;
                (row[HELD], row[PRESSED]) = (landing, landing);
                row = normalised(row);
            }
            let moves = |to: usize| match (touching.get(from), touching.get(to)) {
                (Some(&ratio), Some(_)) => ratio,
                (None, None) => 1.0,
                // It touches for a part of the step.
                _ => (1.0 + pressed) / 2.0,
            };
            std::array::from_fn(|to| (row[to] + 1e-9) * seen(from, to) * moves(to))
        };
        (0..STATES).map(row).collect()
    }
}

fn normalised(weights: Weights) -> Weights {
    let total: f32 = weights.iter().sum();
    weights.map(|weight| if total.is_normal() { weight / total } else { 1.0 / STATES as f32 })
}

/// One belief per moment, by a pass forward and a pass back.
pub(super) fn infer(moments: &[Moment], prior: &Prior) -> Vec<Belief> {
    let Some(first) = moments.first() else { return Vec::new() };
    let touching = prior.touching.map_or(USUALLY_TOUCHING, |before| before.clamp(0.05, 0.95));
    let start = normalised(std::array::from_fn(|state| {
        let usual = match state {
            HELD | PRESSED => touching / 2.0,
            _ => (1.0 - touching) * GRID / USUAL_GAP * (-gap_of(state) / USUAL_GAP).exp(),
        };
        let whole = prior.gap_error.hypot(GAP_NOISE[0]);
        usual * first.gap.map_or(1.0, |gap| student(gap - gap_of(state), whole, 1))
    }));
    let steps: Vec<_> =
        moments.windows(2).map(|pair| pair[0].transitions(&pair[1], prior)).collect();
    let mut forward = vec![start];
    for step in &steps {
        let before = forward[forward.len() - 1];
        forward.push(normalised(std::array::from_fn(|to| {
            (0..STATES).map(|from| before[from] * step[from][to]).sum()
        })));
    }
    let mut later = [1.0; STATES];
    let belief = |(n, earlier): (usize, &Weights)| {
        if let Some(step) = steps.get(n) {
            later = normalised(std::array::from_fn(|from| {
                (0..STATES).map(|to| step[from][to] * later[to]).sum()
            }));
        }
        let weights = normalised(std::array::from_fn(|state| earlier[state] * later[state]));
        let gap = weights.iter().enumerate().map(|(state, weight)| weight * gap_of(state)).sum();
        Belief { touching: (weights[HELD] + weights[PRESSED]).min(1.0), gap }
    };
    let mut beliefs: Vec<Belief> = forward.iter().enumerate().rev().map(belief).collect();
    beliefs.reverse();
    beliefs
}

/// The probability that `own` touches `other` with its tip, and the length between them.
pub(crate) fn clash(
    own: &InstrumentState,
    other: &InstrumentState,
    focal: f32,
) -> Option<(f32, f32)> {
    let (tip, place, nearest) = (own.place?, other.place?, other.nearest(own.tip));
    let nearness = other.shaft.nearness(nearest);
    let reach = (own.shaft.width / 2.0 + other.shaft.width * nearness) / 2.0;
    let beside = ((nearest - own.tip).norm() - reach).max(0.0);
    let adjacent = bell(beside, own.sigma_px.hypot(own.shaft.width / 4.0));
    let apart = (place.depth / nearness / tip.depth).ln();
    let sigma =
        (tip.sigma_depth / tip.depth).hypot(place.sigma_depth / place.depth).hypot(reach / focal);
    let odds = student(apart, sigma, 1) / student(apart, sigma.hypot(USUAL_GAP), 1);
    Some((adjacent * odds / (1.0 + odds), tip.depth * apart.hypot(beside / focal)))
}
