//! The probability of touch, from motion and from a gap in depth that is weighed by its error.
//!
//! A hidden Markov model follows the true gap. The measured gap differs from it by an error that
//! changes slowly. So where the tissue shows a touch, that error is learnt, and the gap then tells
//! touch from hovering at other times; and a gap within the error overrules nothing.

use super::evidence::{Flow, Motion, Tissue};
use super::knob;
use crate::geometry::Pixel;
use crate::geometry::stats::bell;
use crate::scene::InstrumentState;

/// The states are holding the tissue, pressing or gliding on it, and then free by one step of
/// `GRID`, by two, and so on. Gaps are in log depth.
const HELD: usize = 0;
const PRESSED: usize = 1;
const STATES: usize = 42;
const GRID: f32 = 0.015;
/// With no evidence, a tip in view touches this often, and is otherwise about this far off.
const USUALLY_TOUCHING: f32 = 0.55;
const USUAL_GAP: f32 = 0.15;
/// A touch lasts about this long while the tip moves.
const SPELL_S: f32 = 1.0;
/// Even exact depth puts a touching tip this far from the tissue that is seen beside it, and
/// this much of that is new at every step.
const GAP_NOISE: [f32; 2] = [0.02, 0.012];
/// A source's error is another one this share of the picture's side away.
const ERROR_REACH: f32 = 0.5;
/// The noise of a shift, as a share of the picture's side: about half a pixel.
const SHIFT_NOISE: f32 = 0.001;
/// No one step is surer than this ratio, since tracks fail now and then.
const SUREST: f32 = 20.0;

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
    state.saturating_sub(PRESSED) as f32 * GRID
}

/// Student's t with four degrees of freedom, up to a constant, in one or two dimensions.
fn density(miss: f32, sigma: f32, dimensions: i32) -> f32 {
    (1.0 + (miss / sigma).powi(2) / 4.0).powf(-(4 + dimensions) as f32 / 2.0)
        / sigma.powi(dimensions)
}

/// How much likelier one tissue's motion is if it is held, and if it is pressed, than if it is free.
pub(super) fn likelihoods(motion: &Motion, [near, far]: [Flow; 2]) -> [f32; 2] {
    // The density of `flow`, if it goes this share of the way from `beyond` toward the tip's motion.
    let following = |flow: Flow, beyond: Flow, own: f32, share: f32| {
        let pull = motion.tip - beyond.shift;
        let noise = knob("SN", 0.0004).hypot(knob("SC", 0.7) * beyond.scatter).hypot(own);
        let spread = (knob("FV", 0.015) + knob("HS", 0.4) * share) * pull.norm();
        let sigma = noise.hypot(spread).hypot(share * knob("ST", 0.3) * motion.sigma_tip);
        density((flow.shift - beyond.shift - pull * share).norm(), sigma, 2)
    };
    let swaying = (far.shift - motion.rest.shift).norm();
    let [free, glided, pushed, held] = [0.0, knob("A1", 0.1), knob("A2", 0.35), knob("A3", 0.8)]
        .map(|share| following(near, far, knob("FF", 0.3) * swaying, share));
    let [swayed, dragged] = [knob("OS", 0.7) * swaying, 0.0]
        .map(|own| following(far, motion.rest, own, if own > 0.0 { 0.0 } else { knob("A4", 0.5) }));
    let mix = |a: f32, b: f32, w: f32| a * (1.0 - w) + b * w;
    let organ = mix(1.0, dragged / swayed, knob("OW", 0.3));
    [mix(held, pushed, knob("M1", 0.3)) / free * organ, mix(pushed, glided, knob("M2", 0.6)) / free]
        .map(|ratio| {
            ratio.powf(knob("TEMP", 0.8)).clamp(1.0 / knob("SURE0", SUREST), knob("SURE", SUREST))
        })
}

impl Moment {
    /// The same for whichever of its tissues is touched.
    fn likelihoods(&self) -> [f32; 2] {
        let Some(motion) = self.motion.as_ref() else { return [1.0; 2] };
        let (mut sums, mut total) = ([0.0; 2], 0.0);
        for tissue in &self.tissues {
            if let Some(&flows) = motion.tissues.get(&tissue.label) {
                let own = likelihoods(motion, flows);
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
        let change = knob("C0", 0.001) + knob("C1", 0.7) * sinking + knob("C2", 0.3) * travel;
        let leaving = (prior.step_s / knob("SPELL", SPELL_S)
            * (change / knob("C3", 0.005)).min(3.0))
        .min(0.5);
        let switching = (prior.step_s / knob("SW", 0.5)).min(0.5);

        let whole = prior.gap_error.hypot(GAP_NOISE[0]);
        let moved = prior.tissue_error * (2.0 * travel / knob("ER", ERROR_REACH)).sqrt();
        let unsure = knob("UN", 1.0) * self.depth.1 * (2.0 * prior.step_s).sqrt();
        let fresh = knob("GN", GAP_NOISE[1]).hypot(moved).hypot(unsure).min(whole);
        let kept = (1.0 - (fresh / whole).powi(2)).sqrt();
        // One camera barely sees tissue follow a tip along the line of sight.
        let unseen = knob("US", 1.0) * sinking * (prior.tissue_error / 0.06).min(1.0);
        let seen = |from: usize, to: usize| match (self.gap, next.gap) {
            (Some(before), Some(after)) => {
                let sigma = if from.max(to) <= PRESSED { fresh.hypot(unseen) } else { fresh };
                density(after - gap_of(to) - kept * (before - gap_of(from)), sigma, 1) * fresh
            }
            (None, Some(after)) => density(after - gap_of(to), whole, 1) * whole,
            (_, None) => 1.0,
        };
        let [held, pressed] = self.likelihoods();
        let touching = [held, pressed];
        let row = |from: usize| {
            let step = |to: f32| (-(to - gap_of(from)).abs() / change).exp();
            let mut row: Weights = std::array::from_fn(|to| step(gap_of(to)));
            if from <= PRESSED {
                let away: Weights =
                    std::array::from_fn(
                        |to| if to > PRESSED { step(gap_of(to) - GRID) } else { 0.0 },
                    );
                row = normalised(away).map(|share| share * leaving);
                (row[from], row[1 - from]) =
                    ((1.0 - leaving) * (1.0 - switching), (1.0 - leaving) * switching);
            } else {
                // All that would go beyond the tissue ends on it.
                let landing = knob("LAND", 1.0) * row[HELD] / (1.0 - (-GRID / change).exp()) / 2.0;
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
    let touching =
        prior.touching.map_or(knob("P0", USUALLY_TOUCHING), |before| before.clamp(0.05, 0.95));
    let start = normalised(std::array::from_fn(|state| {
        let usual = match state {
            HELD | PRESSED => touching / 2.0,
            _ => (1.0 - touching) * GRID / USUAL_GAP * (-gap_of(state) / USUAL_GAP).exp(),
        };
        let whole = prior.gap_error.hypot(GAP_NOISE[0]);
        usual * first.gap.map_or(1.0, |gap| density(gap - gap_of(state), whole, 1))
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
    let odds = density(apart, sigma, 1) / density(apart, sigma.hypot(USUAL_GAP), 1);
    Some((adjacent * odds / (1.0 + odds), tip.depth * apart.hypot(beside / focal)))
}
