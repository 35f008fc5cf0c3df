//! How an instrument's working end moves.

use super::{Body, Motion, Observation, Step, Vec2, Vec3, nearest_in_picture};
use crate::Result;
use crate::geometry::{Span, Timestep};
use crate::scene::ObjectId;
use crate::tools::Toolbox;

/// The step of the tip, which needs no tracks.
fn tip_step(before: &Observation, after: &Observation) -> Option<Step> {
    let (from, to, camera) = (before.position()?, after.position()?, before.camera);
    let [near, far] = [from, to].map(|at| Vec3::from(camera.camera_from_world.apply(at.into())));
    let slide: Vec2 = far.xy() / far.z - near.xy() / near.z;
    let recede = (far.z / near.z).ln();
    let step = Step { vector: to - from, slide, recede, depth: near.z, observed: 1.0, camera };
    (!before.state.hidden && !after.state.hidden && recede.is_finite()).then_some(step)
}

impl Toolbox {
    pub(in crate::tools) fn tip_motion(&self, instrument: ObjectId, range: Span) -> Result<Motion> {
        let mut steps = self.joined(range, |part| {
            let body = Body::of(&part.window, instrument);
            let tips = self.observations(part.index, instrument)?;
            let tip = |t: usize| tips.get(t - part.window.span().first.0)?.as_ref();
            let step = |t: Timestep| {
                let seen = tip(t.0).zip(tip(t.0 + 1)).and_then(|(a, b)| tip_step(a, b));
                // While the tip is hidden, the points nearest to it show how it moves.
                let near = |tip: &Observation| {
                    nearest_in_picture(&body, t, tip.jaw(), 2.0 * tip.state.shaft.width).step(t)
                };
                seen.or_else(|| near(tip(t.0)?)).or_else(|| body.step(t))
            };
            Ok(part.span.timesteps().map(step).collect())
        })?;
        steps.pop();
        Ok(Motion { range, steps })
    }
}
