//! `events`: each grip, and how far it moved the tissue.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::displacement::Travel;
use super::measure::GRIP_RADIUS;
use super::registry::{Pair, Tool};
use super::{Contacts, Near, ObjectRef, Output, Scope, Toolbox};
use crate::geometry::{Span, Timestep};
use crate::scene::{Kind, Object};
use crate::{Error, Result};

/// A touch that is out of view for up to this many timesteps, half a second, is still one grip.
const LONGEST_LAPSE: usize = 3;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Request(Pair);

impl Tool for Request {
    const NAME: &'static str = "events";
    const DESCRIPTION: &'static str = "Each grip of tissue b by instrument a: start and end in \
        seconds, and how far (excursion) and which way it moved the gripped patch. Use it for how \
        often, how long and how far. b may be \"tissue\" for any.";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.events(self.0.a, self.0.b, self.0.range.0)?)
    }
}

/// The result of [`Toolbox::events`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Events {
    /// The range looked at, and the units.
    #[serde(flatten)]
    pub scope: Scope,
    /// How many grips there are.
    pub count: usize,
    /// The grips in order.
    pub events: Vec<Event>,
    /// When either object is out of view, so that a grip may be missed.
    pub unknown: Vec<Span>,
}

/// One grip or touch.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// The time of its first timestep, in seconds.
    pub start: f64,
    /// The time of its last timestep, in seconds.
    pub end: f64,
    /// Its timesteps.
    pub timesteps: Span,
    /// The farthest that the gripped patch gets from where it was gripped.
    pub excursion: Option<f32>,
    /// When that is.
    pub peak_timestep: Option<Timestep>,
    /// Which way, as signs in the camera's axes at the start.
    pub direction: Option<[i8; 3]>,
    /// The excursion that noise alone would give.
    pub noise_floor: Option<f32>,
    /// The mean share of the patch that was seen up to the peak.
    pub observed: f32,
}

fn grips(contacts: &Contacts, segments: &[Span]) -> Vec<Span> {
    let mut grips: Vec<Span> = Vec::new();
    for &touch in &contacts.ranges {
        let continues = |grip: &&mut Span| {
            let lapse = Span::new(grip.last.0 + 1, touch.first.0.saturating_sub(1));
            lapse.count() <= LONGEST_LAPSE
                && contacts.unknown.contains(&lapse)
                && segments.iter().any(|s| s.contains(grip.last) && s.contains(touch.first))
        };
        match grips.last_mut().filter(continues) {
            Some(grip) => grip.last = touch.last,
            None => grips.push(touch),
        }
    }
    grips
}

impl Toolbox {
    /// Each time that an instrument grips or touches an object, in either order. Two tissues
    /// are bad input.
    pub fn events(
        &self,
        a: impl Into<ObjectRef>,
        b: impl Into<ObjectRef>,
        range: Option<Span>,
    ) -> Result<Events> {
        let (holder, held) = self.contact_pair(a.into(), b.into())?;
        if holder.kind != Kind::Instrument {
            let cause = format!(
                "neither {} nor {} is an instrument",
                held.unwrap_or(holder).name,
                holder.name
            );
            return Err(Error::bad_input("a and b", cause, "Name one, or call `contacts`"));
        }
        let contacts = self.contacts_of(holder, held, range)?;
        let events = grips(&contacts, &self.segments()).into_iter();
        let events =
            events.map(|grip| self.event(holder, held, grip)).collect::<Result<Vec<_>>>()?;
        Ok(Events { scope: contacts.scope, count: events.len(), events, unknown: contacts.unknown })
    }

    fn event(&self, holder: &Object, held: Option<&Object>, grip: Span) -> Result<Event> {
        let over = || {
            self.find(
                self.tip(holder.id, Some(grip)).ok()?.over.into_iter().flatten().next()?.as_str(),
            )
            .ok()
        };
        let near = Near::Object(holder.id.into());
        let patch = held
            .or_else(over)
            .map(|held| self.patch_near(held, &near, grip, GRIP_RADIUS))
            .transpose()?
            .flatten();
        let motion = patch.map(|patch| self.motion(patch, self.widened(grip))).transpose()?;
        let peak = motion.and_then(|motion| {
            let (steps, noise) = (motion.within(grip), motion.noise());
            let travels =
                (1..=steps.len()).map_while(|k| Some((k, Travel::of(&steps[..k], noise, 0.0)?)));
            let seen = travels.filter(|(_, travel)| travel.observed > 0.0);
            seen.max_by(|a, b| a.1.vector.norm().total_cmp(&b.1.vector.norm()))
        });
        Ok(Event {
            start: self.scene.time_s(grip.first),
            end: self.scene.time_s(grip.last),
            timesteps: grip,
            excursion: peak.map(|(_, travel)| travel.vector.norm()),
            peak_timestep: peak.map(|(k, _)| Timestep(grip.first.0 + k)),
            direction: peak.map(|(_, travel)| travel.direction),
            // The largest of some twenty draws lies about two deviations out.
            noise_floor: peak.map(|(_, travel)| 2.0 * travel.noise.norm()),
            observed: peak.map_or(0.0, |(_, travel)| travel.observed),
        })
    }
}
