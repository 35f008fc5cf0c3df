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

/// Enough points for a whole organ's mean motion.
const ORGAN_POINTS: usize = 500;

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
    /// The shaft's width, in focal lengths.
    pub width: f32,
    /// How far its jaws stand open, in shaft widths.
    pub gape: f32,
    /// Their motion up to the next timestep: by the outline's end, and by the tracks.
    pub slips: [Option<Slip>; 2],
}

/// How a tip and the tissue next to it move across the picture, in focal lengths.
#[derive(Debug, Clone, Copy)]
pub(super) struct Slip {
    pub tip: Vec2,
    pub tissue: Vec2,
}

impl Slip {
    /// A tip that drives an organ does so where it holds it. If the `organ` moves more elsewhere,
    /// something else drives it, and a tip that happens to go the same way is judged against it.
    fn new(tip: Vec2, tissue: Vec2, organ: Option<Vec2>) -> Self {
        let own = organ.filter(|organ| organ.norm() > tissue.norm()).unwrap_or_else(Vec2::zeros);
        Self { tip: tip - own, tissue: tissue - own }
    }

    /// The share of the faster one's motion that the other follows, less what it strays sideways.
    pub(super) fn following(self) -> f32 {
        let faster = self.tip.norm_squared().max(self.tissue.norm_squared());
        let shared = self.tip.dot(&self.tissue) - self.tip.perp(&self.tissue).abs();
        (shared / faster.max(f32::MIN_POSITIVE)).max(0.0)
    }
}

fn seen(step: Option<Step>) -> Option<Vec2> {
    step.filter(|step| step.observed > 0.0).map(|step| step.slide)
}

impl Toolbox {
    /// A part's timesteps, less the one that the next window starts on and so has the motion from.
    fn judged(&self, part: &Part) -> impl Iterator<Item = Timestep> {
        let handed_on = self.scene.spans().get(part.index + 1).map(|next| next.first);
        part.span.timesteps().filter(move |&timestep| Some(timestep) != handed_on)
    }

    pub(super) fn evidence_at_tip(
        &self,
        part: &Part,
        instrument: ObjectId,
        other: ObjectId,
    ) -> Result<Vec<Option<Evidence>>> {
        let [tool, body] = [instrument, other].map(|id| Body::of(&part.window, id));
        let organ = Body::of(&part.window, other).thinned(ORGAN_POINTS);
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
            let outline = tip_at(timestep.0 + 1).and_then(|next| outline_step(tip, next));
            let strokes = [seen(outline), seen(tracked_step(&tool, Some(tip), timestep))];
            let [tissue, whole] = [&patch, &organ].map(|points| seen(points.step(timestep)));
            Some(Evidence {
                gap,
                beside: neighbour.gap / tip.width,
                in_front: depths.map(|(other, own)| (other / own).ln()),
                covered: tip.covered,
                width: tip.width / tip.camera.intrinsics.fx,
                gape: tip.gape,
                slips: strokes.map(|tip| Some(Slip::new(tip?, tissue?, whole))),
            })
        };
        Ok(self.judged(part).map(measure).collect())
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
                    slips: [slip.filter(|slip| slip.following() >= 0.5), None],
                    ..Evidence::default()
                }
            }))
        };
        self.judged(part).map(measure).collect()
    }
}
