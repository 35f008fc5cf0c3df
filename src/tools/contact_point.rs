//! `contact_point`: where two objects meet.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tool;
use super::measure::{Body, Observation, Vec3};
use super::{ObjectRef, Output, Toolbox};
use crate::Result;
use crate::geometry::{Timestep, Units};
use crate::scene::{Kind, Object, Shaft, Shape};

/// Jaws hold tissue this many shaft widths behind their tip.
const BITE: f32 = 0.35;
/// Masks often lack a hook's wire, and tissue hides it once it is hooked in: about this many
/// shaft widths of it.
const WIRE: f32 = 0.35;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    a: ObjectRef,
    b: ObjectRef,
    timestep: Timestep,
}

impl Tool for Request {
    const NAME: &'static str = "contact_point";
    const DESCRIPTION: &'static str = "Where objects a and b meet, or come closest, at one \
        timestep: 3D position, pixel, and their distance. Use it for where something is gripped.";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.contact_point(self.a, self.b, self.timestep)?)
    }
}

/// The result of [`Toolbox::contact_point`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ContactPoint {
    /// The unit of length.
    pub units: Units,
    /// Where an instrument's tip lies against the other object. Without such a tip, and by the
    /// paper's preset, the mean of the points behind `distance`.
    pub position: Option<[f32; 3]>,
    /// Where the picture shows it.
    pub pixel: Option<[f32; 2]>,
    /// As [`Toolbox::distance`] gives it.
    pub distance: Option<f32>,
    /// Why there is no position, or why it may be no contact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Toolbox {
    /// Where two objects meet, or come closest, at one timestep.
    pub fn contact_point(
        &self,
        a: impl Into<ObjectRef>,
        b: impl Into<ObjectRef>,
        timestep: Timestep,
    ) -> Result<ContactPoint> {
        let [a, b] = self.find_pair(a.into(), b.into())?;
        let units = self.scene.units();
        let mut found =
            ContactPoint { units, position: None, pixel: None, distance: None, note: None };
        let Some(window) = self.scene.window_at(self.checked("timestep", timestep)?)? else {
            found.note = Some(format!("the scene has no geometry at timestep {timestep}"));
            return Ok(found);
        };
        let bodies = [a, b].map(|object| Body::of(&window, object.id));
        let closest = self.closest(&bodies, timestep)?;
        let mut position = closest.as_ref().map(|closest| Vec3::from(closest.position));
        if !self.scene.is_paper() {
            let at_tips = [self.at_tip(a, b, timestep)?, self.at_tip(b, a, timestep)?];
            let at_tip = at_tips.into_iter().flatten().min_by(|a, b| a.0.total_cmp(&b.0));
            if at_tip.is_none() && (a.kind == Kind::Instrument || b.kind == Kind::Instrument) {
                found.note =
                    Some("no tip is seen at this place; it is where the two come closest".into());
            }
            position = at_tip.map(|(_, position)| position).or(position);
        }
        if position.is_none() {
            let missing = if bodies[0].is_seen(timestep) { b } else { a };
            found.note =
                Some(format!("{} is hidden or absent at timestep {timestep}", missing.name));
        }
        found.distance = closest.map(|closest| closest.distance);
        found.pixel = position.and_then(|position| bodies[0].pixel(timestep, position));
        found.position = position.map(Vec3::into);
        Ok(found)
    }

    /// The gap in the picture and the place, if `instrument`'s working end is next to `other`.
    fn at_tip(
        &self,
        instrument: &Object,
        other: &Object,
        timestep: Timestep,
    ) -> Result<Option<(f32, Vec3)>> {
        if instrument.kind != Kind::Instrument {
            return Ok(None);
        }
        let Some(Observation { state, touch, camera }) =
            self.observation(instrument.id, timestep)?
        else {
            return Ok(None);
        };
        let (tip, width) = (state.tip, state.shaft.width);
        let bite = match Shape::of(&instrument.name, &instrument.class) {
            Shape::Jaws => tip + (state.wrist - tip).cap_magnitude(BITE * width),
            Shape::Hook => tip + state.shaft.heading * WIRE * width,
            Shape::Rod => tip,
        };
        let nearest = if other.kind == Kind::Instrument {
            self.observation(other.id, timestep)?.map(|other| other.state.nearest(tip))
        } else {
            let neighbours = touch.into_iter().flat_map(|touch| touch.neighbours);
            neighbours.filter(|it| it.object == Some(other.id)).map(|it| it.pixel).next()
        };
        let nearest = nearest.filter(|pixel| (pixel - tip).norm() < Shaft::WORKING_END * width);
        Ok(nearest.zip(state.place).map(|(pixel, place)| {
            // Across a small gap the two meet halfway.
            let gap = (pixel - tip).norm();
            let towards =
                (pixel - bite).cap_magnitude((gap - BITE * width).clamp(0.0, width) / 2.0);
            (gap, camera.unproject((bite + towards).into(), place.depth).into())
        }))
    }
}
