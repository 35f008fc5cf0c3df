//! What a tissue's motion says about touch: a tip drags what it holds or presses, and leaves the
//! rest alone. The constants are round values that suit the development data.

use super::evidence::{Flow, Motion};
use super::tuning::drag::*;
use crate::geometry::stats::student;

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
