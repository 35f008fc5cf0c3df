//! How an instrument's working end moves.

use super::{Body, Motion, Sighting, Step, Vec2, Vec3, nearest_in_picture};
use crate::Result;
use crate::geometry::{Span, Timestep};
use crate::scene::ObjectId;
use crate::tools::Toolbox;

/// The step of the tracked points on the working end; without a tip in view, of the whole body.
pub(crate) fn tracked_step(
    body: &Body,
    tip: Option<&Sighting>,
    timestep: Timestep,
) -> Option<Step> {
    let at_tip = tip.and_then(|tip| {
        nearest_in_picture(body, timestep, tip.jaw, 2.0 * tip.width).step(timestep)
    });
    at_tip.or_else(|| body.step(timestep))
}

/// The step of the outline's end, which needs no tracks.
pub(crate) fn outline_step(before: &Sighting, after: &Sighting) -> Option<Step> {
    let (from, to, camera) = (before.position()?, after.position()?, before.camera);
    let [near, far] = [from, to].map(|at| Vec3::from(camera.camera_from_world.apply(at.into())));
    let slide: Vec2 = far.xy() / far.z - near.xy() / near.z;
    let recede = (far.z / near.z).ln();
    let step = Step { vector: to - from, slide, recede, depth: near.z, observed: 1.0, camera };
    (!before.covered && !after.covered && recede.is_finite()).then_some(step)
}

/// One step from both. The outline's end jumps as jaws open and tracks slide on a smooth shaft, so
/// their mean is steadier. Depth is the tip's own, which is fitted along the shaft.
fn combined(tip: &Sighting, outline: Step, tracked: Step) -> Step {
    let (camera, slide) = (outline.camera, (outline.slide + tracked.slide) / 2.0);
    let ray = Vec3::from(camera.intrinsics.unproject(tip.pixel.into(), 1.0));
    let reached = (ray + slide.push(0.0)) * outline.recede.exp();
    let vector = camera.camera_from_world.rotation().transpose() * (reached - ray) * outline.depth;
    Step { vector, slide, ..outline }
}

impl Toolbox {
    pub(in crate::tools) fn stroke(&self, instrument: ObjectId, range: Span) -> Result<Motion> {
        let mut steps = self.joined(range, |part| {
            let body = Body::of(&part.window, instrument);
            let tips = self.sightings(part.index, instrument)?;
            let tip = |t: usize| tips.get(t - part.window.span().first.0)?.as_ref();
            let step = |t: Timestep| {
                let outline = tip(t.0).zip(tip(t.0 + 1)).and_then(|(a, b)| outline_step(a, b));
                match (tip(t.0), outline, tracked_step(&body, tip(t.0), t)) {
                    (Some(tip), Some(outline), Some(tracked)) => {
                        Some(combined(tip, outline, tracked))
                    }
                    (_, outline, tracked) => outline.or(tracked),
                }
            };
            Ok(part.span.timesteps().map(step).collect())
        })?;
        steps.pop();
        Ok(Motion { range, steps })
    }
}
