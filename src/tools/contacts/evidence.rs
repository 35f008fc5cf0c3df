//! What each timestep shows about two objects touching.

use crate::Result;
use crate::geometry::Timestep;
use crate::scene::ObjectId;
use crate::tools::Toolbox;
use crate::tools::measure::{
    Body, GRIP_RADIUS, Sighting, Step, Vec2, Vec3, depth_of, nearest_in_picture, outline_step,
    tracked_step,
};
use crate::tools::scope::Part;

/// Tracks and outlines wobble by this many focal lengths, about a pixel, from one timestep to the next.
const WOBBLE: f32 = 0.002;

/// One timestep's measurements. All but `gap` are free of the scene's scale.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Evidence {
    /// The length between the two.
    pub gap: Option<f32>,
    /// The gap in the picture, in shaft widths; infinite if they are nowhere near.
    pub beside: f32,
    /// How far the tip is in front of what lies next to it, as a share of depth; negative behind.
    pub in_front: Option<f32>,
    /// Whether another instrument may hide the real tip.
    pub covered: bool,
    /// Their motion up to the next timestep.
    pub slip: Option<Slip>,
}

/// How a tip and the tissue next to it move across the picture, in focal lengths.
#[derive(Debug, Clone, Copy)]
pub(super) struct Slip {
    pub tip: Vec2,
    pub tissue: Vec2,
}

impl Slip {
    /// 1 when they move as one, -1 when one moves alone, and towards 0 as both come to rest.
    pub(super) fn together(self) -> f32 {
        let motion = self.tip.norm().max(self.tissue.norm());
        let clarity = motion.powi(2) / (motion.powi(2) + (2.0 * WOBBLE).powi(2));
        let slip = (self.tip - self.tissue).norm() / motion.max(f32::MIN_POSITIVE);
        clarity * (1.0 - 2.0 * slip.min(1.0))
    }
}

fn seen(step: Option<Step>) -> Option<Vec2> {
    step.filter(|step| step.observed > 0.0).map(|step| step.slide)
}

impl Toolbox {
    pub(super) fn evidence_at_tip(
        &self,
        part: &Part,
        instrument: ObjectId,
        other: ObjectId,
    ) -> Result<Vec<Option<Evidence>>> {
        let [tool, body] = [instrument, other].map(|id| Body::of(&part.window, id));
        let tips = self.sightings(part.index, instrument)?;
        let tip_at = |t: usize| tips.get(t - part.window.span().first.0).and_then(Option::as_ref);
        let measure = |timestep: Timestep| {
            let tip: &Sighting = tip_at(timestep.0)?;
            let patch = nearest_in_picture(&body, timestep, tip.jaw, tip.width);
            let Some(neighbour) = tip.neighbour(other) else {
                let nearest = patch.centroid(timestep)?;
                let gap = tip.position().map(|tip| (tip - nearest).norm());
                return Some(Evidence { gap, beside: f32::INFINITY, ..Evidence::default() });
            };
            let depths = neighbour.depth.zip(tip.depth);
            let gap = depths.map(|(other, own)| {
                (neighbour.gap / tip.camera.intrinsics.fx * own).hypot(other - own)
            });
            // Tracks slide along a smooth shaft and an outline's end jumps as jaws open. Neither
            // error is likely to match the tissue's motion, so the closer match is the truer.
            let outline = tip_at(timestep.0 + 1).and_then(|next| outline_step(tip, next));
            let strokes = [seen(outline), seen(tracked_step(&tool, Some(tip), timestep))];
            let slip = seen(patch.step(timestep)).and_then(|tissue| {
                let slips = strokes.into_iter().flatten().map(|tip| Slip { tip, tissue });
                slips.max_by(|a, b| a.together().total_cmp(&b.together()))
            });
            log::trace!(
                "{timestep} tip {:.0?} w {:.0} beside {:.2} front {:.3?} covered {} strokes {:.3?} tissue {:.3?}",
                tip.pixel.as_slice(),
                tip.width,
                neighbour.gap / tip.width,
                depths.map(|(other, own)| (other / own).ln()),
                tip.covered,
                strokes.map(|s| s.map(<[f32; 2]>::from)),
                slip.map(|s| <[f32; 2]>::from(s.tissue))
            );
            Some(Evidence {
                gap,
                beside: neighbour.gap / tip.width,
                in_front: depths.map(|(other, own)| (other / own).ln()),
                covered: tip.covered,
                slip,
            })
        };
        Ok(part.span.timesteps().map(measure).collect())
    }

    /// For two tissues, which have no tip: their nearest parts in space.
    pub(super) fn evidence_between(
        &self,
        part: &Part,
        pair: [ObjectId; 2],
    ) -> Result<Vec<Option<Evidence>>> {
        let bodies = pair.map(|id| Body::of(&part.window, id));
        let measure = |timestep: Timestep| {
            let closest = self.closest(&bodies, timestep)?.zip(part.window.camera(timestep));
            Ok(closest.map(|(closest, camera)| {
                let depth = depth_of(camera, closest.position).abs();
                let slide = |body: &Body| {
                    let pixel = body.pixel(timestep, Vec3::from(closest.position))?.into();
                    let margin = GRIP_RADIUS * camera.intrinsics.fx;
                    seen(nearest_in_picture(body, timestep, pixel, margin).step(timestep))
                };
                // Organs glide on one another, so only moving as one says anything.
                let slip = slide(&bodies[0])
                    .zip(slide(&bodies[1]))
                    .map(|(tip, tissue)| Slip { tip, tissue });
                Evidence {
                    gap: Some(closest.distance),
                    beside: closest.distance / (GRIP_RADIUS * depth),
                    in_front: Some(0.0),
                    covered: false,
                    slip: slip.filter(|slip| slip.together() >= 0.0),
                }
            }))
        };
        part.span.timesteps().map(measure).collect()
    }
}
