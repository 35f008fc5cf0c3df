//! How often, how far, how long, whether, and what.

use serde_json::json;

use super::cast::Cast;
use super::inquiry::{Found, Inquiry, decline, in_words};
use super::vocabulary::{Action, Aspect};
use crate::agent::AnswerValue;
use crate::geometry::Units;
use crate::scene::{Kind, Object};
use crate::tools::ANY_TISSUE;
use crate::tools::Events;

/// A measured `f32` without the digits that widening would add.
fn number(value: f32) -> AnswerValue {
    AnswerValue::Number(value.to_string().parse().unwrap_or(value.into()))
}

impl<'a> Inquiry<'a> {
    fn events(&mut self, a: &Object, b: &Object) -> Found<Events> {
        let arguments = json!({"a": a.name, "b": b.name, "range": self.range});
        let found =
            self.record("events", arguments, self.toolbox.events(a.id, b.id, self.range))?;
        if found.unknown == [found.scope.range] {
            return decline(format!("{} and {} are not in view together", a.name, b.name));
        }
        Ok(found)
    }

    fn length(&mut self, length: f32) -> AnswerValue {
        self.note(match self.toolbox.scene().units() {
            Units::Relative => "In relative units: one camera does not tell millimetres.".into(),
            units => format!("In {units}."),
        });
        number(length)
    }

    pub(super) fn how_often(&mut self, cast: &Cast<'a>) -> Found<AnswerValue> {
        let is_plain_touch = self.sentence.actions.iter().all(|action| *action == Action::Touch);
        if self.sentence.actions.is_empty() && self.sentence.mentions.iter().any(|m| m.noun.plural)
        {
            let arguments = json!({"range": self.span()});
            let listed =
                self.record("objects", arguments, self.toolbox.objects(Some(self.span())))?.objects;
            let present = cast.all.iter().filter(|object| !listed[object.id].present.is_empty());
            return Ok(number(present.count() as f32));
        }
        if self.sentence.does(&[Action::Touch])
            && is_plain_touch
            && cast.all.len() <= 2
            && cast.tissues.len() < 2
            && !cast.any_tissue
            && self.during.is_none()
            && !self.sentence.has(Aspect::Not)
        {
            let [a, b] = self.pair(cast)?;
            // For its note on what is unsure.
            self.contacts(a, b)?;
            return Ok(number(self.events(a, b)?.count as f32));
        }
        let state = self.state(cast)?;
        let ends = self.sentence.has(Aspect::Stop)
            || self.sentence.does(&[Action::Release, Action::Vanish]);
        let counted =
            state.ranges().into_iter().filter(|range| !ends || range.last < state.scope.range.last);
        Ok(number(counted.count() as f32))
    }

    pub(super) fn how_long(&mut self, cast: &Cast<'a>) -> Found<AnswerValue> {
        if self.sentence.does(&[Action::Release, Action::Closest, Action::Farthest]) {
            return decline("that is a moment, which has no length");
        }
        let ranges = self.state(cast)?.ranges();
        let timesteps = || ranges.iter().flat_map(|range| range.timesteps());
        self.note(format!("In seconds, over {} timesteps.", timesteps().count()));
        let seconds = timesteps().fold(0.0, |sum, timestep| sum + self.toolbox.duration(timestep));
        Ok(number(seconds as f32))
    }

    pub(super) fn how_far(&mut self, cast: &Cast<'a>) -> Found<AnswerValue> {
        use Action::*;
        if self.sentence.does(&[Stretch]) {
            let (timestep, stretch) = self.peak_stretch(cast)?;
            self.note(format!(
                "The peak stretch, at timestep {timestep}, as a ratio to the start."
            ));
            return Ok(number(stretch));
        }
        if !self.sentence.does(&[Drive, Force, Move, Descend, Ascend]) {
            if self.sentence.does(&[Touch, Energy]) || cast.all.len() != 2 {
                return decline(
                    "it asks for neither a distance between two objects nor a movement",
                );
            }
            self.range = Some(self.span());
            let farthest = self.sentence.does(&[Farthest]) || self.sentence.has(Aspect::Most);
            let (timestep, distance) = self.extreme_distance(cast.all[0], cast.all[1], farthest)?;
            if self.span().count() > 1 {
                self.note(format!(
                    "At their {}, at timestep {timestep}.",
                    if farthest { "farthest" } else { "closest" }
                ));
            }
            return Ok(self.length(distance));
        }
        if self.sentence.does(&[Force]) {
            return decline("geometry shows how far something moves, but not with what force");
        }
        let (mover, moved) = match cast.all[..] {
            // "How far is it pulled?" is about the spot that is held.
            [one] if one.kind == Kind::Tissue && self.sentence.does(&[Drive]) => {
                self.pair(cast).map(|[instrument, tissue]| (instrument, Some(tissue)))?
            }
            _ => self.mover(cast)?,
        };
        if let Some(moved) = moved {
            // For its note on what is unsure.
            self.contacts(mover, moved)?;
            let found = self.events(mover, moved)?;
            if !found.scope.segments.is_empty() && found.scope.units == Units::Relative {
                return decline(
                    "lengths cannot be compared across a cut; choose a --range without one",
                );
            }
            let Some(peak) =
                found.events.iter().filter_map(|event| event.excursion).reduce(f32::max)
            else {
                return decline(format!("{} is not seen to hold {}", mover.name, moved.name));
            };
            self.note("The gripped patch's greatest excursion.");
            return Ok(self.length(peak));
        }
        let span = self.span_of_movement(mover, None)?;
        let found = self.displacement(mover, span, None)?;
        match found.vector {
            Some([x, y, z]) => Ok(self.length(x.hypot(y).hypot(z))),
            None => decline(found.note.unwrap_or_default()),
        }
    }

    pub(super) fn whether(&mut self, cast: &Cast<'a>) -> Found<AnswerValue> {
        use Action::*;
        let sentence = &self.sentence;
        if sentence.aspects.iter().any(|aspect| *aspect != Aspect::Start)
            || sentence.does(&[Release, Vanish, Appear, Closest, Farthest])
        {
            return decline("it is better asked with \"when\"");
        }
        self.range = Some(self.span());
        let ranges = self.state(cast)?.ranges();
        Ok(AnswerValue::Text(match (ranges.is_empty(), self.span().count()) {
            (true, _) => "No.".into(),
            (false, 1) => "Yes.".into(),
            (false, _) => format!("Yes, at timesteps {}.", in_words(&ranges)),
        }))
    }

    /// "Which objects are there?", "What does the hook touch?", "Which instrument holds the liver?"
    pub(super) fn what(&mut self, cast: &Cast<'a>) -> Found<AnswerValue> {
        let (objects, span) = (self.toolbox.scene().objects(), self.span());
        let mentions = self.sentence.mentions.clone();
        let is_plain = |action| {
            self.sentence.actions.iter().all(|other| *other == action)
                && self.sentence.aspects.is_empty()
        };
        let mut found = Vec::new();
        if is_plain(Action::Show)
            && mentions.iter().all(|mention| mention.noun.plural)
            && !mentions.is_empty()
        {
            let listed = self
                .record("objects", json!({"range": span}), self.toolbox.objects(Some(span)))?
                .objects;
            let present = cast.all.iter().filter(|object| !listed[object.id].present.is_empty());
            found.extend(present.map(|object| object.name.clone()));
        } else if is_plain(Action::Touch)
            && self.sentence.does(&[Action::Touch])
            && !cast.all.is_empty()
        {
            self.range = Some(span);
            let every =
                |kind| objects.iter().filter(|object| object.kind == kind).collect::<Vec<_>>();
            let instruments = if cast.instruments.is_empty() {
                every(Kind::Instrument)
            } else {
                cast.instruments.clone()
            };
            let tissues =
                if cast.tissues.is_empty() { every(Kind::Tissue) } else { cast.tissues.clone() };
            for a in instruments {
                let known = found.len();
                for b in tissues.iter().map(|it| it.name.as_str()).chain([ANY_TISSUE]) {
                    // Tissue without a label is the answer only if no other is.
                    if b == ANY_TISSUE && (found.len() > known || !cast.tissues.is_empty()) {
                        break;
                    }
                    let ranges = self.contacts_with(a, b)?.ranges;
                    if !ranges.is_empty() {
                        found.push(format!(
                            "{} touches {b} at timesteps {}",
                            a.name,
                            in_words(&ranges)
                        ));
                    }
                }
            }
        } else {
            return decline(
                "of what and which, the rules only answer what is there and what touches what",
            );
        }
        Ok(AnswerValue::Text(if found.is_empty() {
            "None is seen.".into()
        } else {
            found.join("; ")
        }))
    }
}
