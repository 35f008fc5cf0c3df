//! The likeliest history of touch, given each timestep's evidence.
//!
//! Scores are log odds of touching against not touching, so they add up.

use super::evidence::{Evidence, Slip};
use crate::geometry::stats::quantile;
use crate::tools::measure::jitter;

/// What taking hold or letting go costs: a touch lasts a second or so, which is six timesteps.
const SWITCH: f32 = 2.0;
/// A mask may lack a hook's wire or a jaw's end: this much of a shaft width.
const MISSING_END: f32 = 0.75;
/// The side of a jaw that the camera sees lies this share of depth in front of what it touches.
const JAW_THICKNESS: f32 = 0.03;
/// What moving as one is worth per timestep.
const TOGETHER: f32 = 3.0;
/// Free tissue follows less than the first share of a tip's motion. Held tissue stretches, so the
/// patch around the tip follows no more than the second.
const FOLLOWING: [f32; 2] = [0.3, 0.7];
/// Motion under this many focal lengths a timestep, about two pixels, shows little.
const LEAST_MOTION: f32 = 0.004;
/// A tip that slides by this share of its shaft's width is sliding, however its outline wobbles.
const SURE_SLIDE: f32 = 0.2;
/// What open jaws cost per timestep, and from how many shaft widths on they cost all of it.
const OPEN_JAWS: [f32; 2] = [2.5, 0.5];

/// What one timestep's evidence comes to.
#[derive(Debug, Clone, Copy)]
pub(super) struct Verdict {
    pub touching: bool,
    pub gap: Option<f32>,
    /// 1 when they move as one, -1 when one moves alone, and towards 0 as both come to rest.
    pub together: Option<f32>,
}

/// What is usual for one pair over one segment.
struct Baseline {
    /// The depth gap that says nothing, as a share of depth.
    tolerance: f32,
    /// How much the outline's end jumps against the tissue, in focal lengths.
    wobble: f32,
    /// The opening of the jaws when shut, which may be round thick tissue.
    shut: f32,
}

impl Baseline {
    fn of(series: &[Option<Evidence>], depth_error: f32) -> Self {
        let in_front = |entry: &Option<Evidence>| entry.and_then(|evidence| evidence.in_front);
        let changes: Vec<_> =
            series.windows(2).map(|w| Some(in_front(&w[1])? - in_front(&w[0])?)).collect();
        let wobble = |axis: usize| {
            let slip =
                |entry: &Option<Evidence>| (*entry)?.slips[0].map(|s| (s.tip - s.tissue)[axis]);
            jitter(&series.iter().map(slip).collect::<Vec<_>>())
        };
        let gapes = series.iter().flatten().filter(|e| e.beside.is_finite()).map(|e| e.gape);
        Self {
            tolerance: JAW_THICKNESS + depth_error + 3.0 * jitter(&changes),
            wobble: wobble(0).hypot(wobble(1)),
            shut: quantile(gapes, 0.25).unwrap_or(0.0),
        }
    }

    /// The score for touching at one timestep, from where the tip is and how its jaws stand.
    fn place(&self, evidence: &Evidence) -> f32 {
        let reach = if evidence.covered { 3.0 * MISSING_END } else { MISSING_END };
        let adjacency = (0.5 - 2.0 * (evidence.beside / reach).powi(2)).max(-8.0);
        // A jaw may be buried in what it grips, so being behind counts for much less.
        let gap = evidence.in_front.map(|gap| gap.max(-gap / 4.0) / self.tolerance);
        let level = gap.map_or(0.0, |gap| (0.5 * (1.0 - gap.powi(2))).max(-2.0));
        let open = ((evidence.gape - self.shut) / OPEN_JAWS[1]).clamp(0.0, 1.0);
        adjacency + level - OPEN_JAWS[0] * open
    }

    /// Whether anything tells touch from hovering: overlap in the picture alone does not.
    fn decides(&self, evidence: &Evidence) -> bool {
        evidence.in_front.is_some()
            || self.place(evidence) < 0.0
            || self.together(evidence).is_some_and(|together| together.abs() >= 0.5)
    }

    /// Tracks slide along a smooth shaft and an outline's end jumps as jaws open. Neither error is
    /// likely to match the tissue's motion. So the closer match is the truer, and a mismatch needs
    /// more motion to count than a match does.
    fn together(&self, evidence: &Evidence) -> Option<f32> {
        let clarity = |motion: f32, noise: f32| motion.powi(2) / (motion.powi(2) + noise.powi(2));
        let judge = |slip: Slip| {
            let ([free, held], following) = (FOLLOWING, slip.following());
            let (tip, tissue) = (slip.tip.norm(), slip.tissue.norm());
            if following > free {
                ((following - free) / (held - free)).min(1.0)
                    * clarity(tip.min(tissue), LEAST_MOTION)
            } else {
                let noise = (3.0 * self.wobble).min(SURE_SLIDE * evidence.width).max(LEAST_MOTION);
                (following / free - 1.0) * clarity(tip.max(tissue), noise)
            }
        };
        evidence.slips.into_iter().flatten().map(judge).reduce(f32::max)
    }
}

/// Judges each timestep of one segment. `depth_error` is the share by which the depth may be off
/// without any jitter to show it.
pub(super) fn judge(series: &[Option<Evidence>], depth_error: f32) -> Vec<Option<Verdict>> {
    let baseline = Baseline::of(series, depth_error);
    let series: Vec<_> = series.iter().map(|entry| entry.filter(|e| baseline.decides(e))).collect();
    let score = |entry: &Option<Evidence>| {
        entry.map_or((0.0, 0.0), |evidence| {
            (baseline.place(&evidence), TOGETHER * baseline.together(&evidence).unwrap_or(0.0))
        })
    };
    let path = best_path(&series.iter().map(score).collect::<Vec<_>>());
    let verdict = |(entry, touching): (&Option<Evidence>, bool)| {
        entry.map(|evidence| Verdict {
            touching,
            gap: evidence.gap,
            together: baseline.together(&evidence),
        })
    };
    series.iter().zip(path).map(verdict).collect()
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
    use crate::tools::measure::Vec2;

    /// A tip at the tissue's depth that moves by `tip` pixels while the tissue moves by `tissue`.
    fn level(tip: f32, tissue: f32, gape: f32) -> Option<Evidence> {
        let slip = Slip { tip: Vec2::x() * tip / 400.0, tissue: Vec2::x() * tissue / 400.0 };
        let slips = [Some(slip), None];
        Some(Evidence { in_front: Some(0.0), width: 0.08, gape, slips, ..Evidence::default() })
    }

    fn touches(series: &[Option<Evidence>], depth_error: f32) -> String {
        let mark =
            |verdict: Option<Verdict>| verdict.map_or('?', |v| if v.touching { '#' } else { '.' });
        judge(series, depth_error).into_iter().map(mark).collect()
    }

    #[test]
    fn tissue_that_lags_is_held_and_tissue_that_rests_is_not() {
        let (slides, drags) = (level(12.0, 0.0, 0.0), level(12.0, 6.0, 0.0));
        assert_eq!(
            touches(&[slides, slides, drags, drags, None, drags, slides, slides, slides], 0.0),
            "..##?##.."
        );
    }

    #[test]
    fn jaws_at_rest_let_go_when_they_open() {
        let [shut, open] = [0.3, 0.9].map(|gape| level(0.0, 0.0, gape));
        assert_eq!(touches(&[shut, shut, shut, shut, open, open, open], 0.0), "####...");
    }

    #[test]
    fn without_depth_only_motion_tells() {
        let flat = |tip, tissue| level(tip, tissue, 0.0).map(|e| Evidence { in_front: None, ..e });
        let series = [flat(0.0, 0.0), flat(9.0, 9.0), flat(9.0, 9.0), flat(0.0, 0.0)];
        assert_eq!(touches(&series, 0.0), "?##?");
    }

    #[test]
    fn a_gap_counts_by_how_good_the_depth_is() {
        let hovers = [level(0.0, 0.0, 0.0).map(|e| Evidence { in_front: Some(0.07), ..e }); 4];
        assert_eq!([0.0, 0.04].map(|error| touches(&hovers, error)), ["....", "####"]);
    }

    #[test]
    fn one_odd_timestep_changes_nothing_but_a_slip_ends_a_grip() {
        let steady = [(1.0, 0.0), (1.0, 0.0), (1.0, 0.0), (-2.0, 0.0), (1.0, 0.0), (1.5, 0.0)];
        assert_eq!(best_path(&steady), [true; 6]);
        let slips = [(0.5, 2.0), (0.5, 2.0), (0.5, -2.5), (0.0, -2.5), (0.0, -2.5), (0.0, 0.0)];
        assert_eq!(best_path(&slips), [true, true, true, false, false, false]);
    }
}
