//! What a tissue's motion says about touch: a tip drags what it holds or presses, and leaves the
//! rest alone. The constants are round values that suit the development data.

use super::evidence::{Flow, Motion};
use crate::geometry::stats::student;

/// Tissue at a tip goes this share of the tip's way if the tip glides on it, pushes it or holds it.
const GLIDED: f32 = 0.1;
const PUSHED: f32 = 0.3;
const HELD: f32 = 0.7;
/// A hold drags no more than a push in this share of the steps, and a press only glides in that.
const SLACK: f32 = 0.4;
const GLIDING: f32 = 0.5;
/// A held organ comes along as a whole in this share of the steps.
const LOOSE: f32 = 0.5;
/// The noise of a shift, as a share of the picture's side, and as a share of the scatter of the
/// tracks that it is compared with.
const SHIFT_NOISE: f32 = 0.0004;
const SCATTER_NOISE: f32 = 0.5;
/// A tip's way is misjudged by this share of its own uncertainty.
const TIP_NOISE: f32 = 0.2;
/// A drag is off by this share of the tip's way, and by that share of itself.
const WAY_SPREAD: f32 = 0.015;
const DRAG_SPREAD: f32 = 0.2;
/// An organ that sways against the rest of the picture bends at the tip by this share of the sway.
/// A sway of its own is up to that many times the one that is seen.
const BENDING: f32 = 0.5;
const SWAYING: f32 = 2.0;
/// Steps share their tracks' errors, so each counts this much.
const STEP_WEIGHT: f32 = 0.8;
/// No one step is surer than these ratios, against and for, since tracks fail now and then.
const SUREST: [f32; 2] = [20.0, 11.0];

/// How much likelier one tissue's motion is if it is held, and if it is pressed, than if it is free.
pub(super) fn likelihoods(motion: &Motion, [near, far]: [Flow; 2]) -> [f32; 2] {
    // The density of `flow`, if it goes this share of the way from `beyond` toward the tip's motion.
    let following = |flow: Flow, beyond: Flow, own: f32, share: f32| {
        let pull = motion.tip - beyond.shift;
        let noise = SHIFT_NOISE.hypot(SCATTER_NOISE * beyond.scatter).hypot(own);
        // Tracks that disagree follow a thread, a shadow or an edge, and no sheet of tissue.
        let noise = noise.hypot(flow.scatter);
        let spread = (WAY_SPREAD + DRAG_SPREAD * share) * pull.norm();
        // A tip that seems to rest most likely does, so that resting says nothing either way.
        let unsure = (TIP_NOISE * motion.sigma_tip).min(pull.norm());
        let sigma = noise.hypot(spread).hypot(share * unsure);
        student((flow.shift - beyond.shift - pull * share).norm(), sigma, 2)
    };
    let sway = (far.shift - motion.rest.shift).norm();
    let [free, glided, pushed, held] =
        [0.0, GLIDED, PUSHED, HELD].map(|share| following(near, far, BENDING * sway, share));
    let swayed = following(far, motion.rest, SWAYING * sway, 0.0);
    let towed = following(far, motion.rest, 0.0, HELD);
    let mix = |a: f32, b: f32, share: f32| a * (1.0 - share) + b * share;
    [mix(held, pushed, SLACK) * mix(1.0, towed / swayed, LOOSE), mix(pushed, glided, GLIDING)]
        .map(|touched| (touched / free).powf(STEP_WEIGHT).clamp(1.0 / SUREST[0], SUREST[1]))
}
