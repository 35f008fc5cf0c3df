//! Where something is, and which way it goes.

use nalgebra::Vector3;
use serde_json::json;

use super::cast::Cast;
use super::inquiry::{Found, Inquiry, decline, longest};
use super::vocabulary::{Action, Ask, Aspect};
use crate::agent::{AnswerKind, AnswerValue};
use crate::geometry::{Span, Timestep};
use crate::scene::{Kind, Object};
use crate::tools::Moving;

/// An offset under this share of the whole is too slight to call a side.
const MINOR_OFFSET: f32 = 0.2;

/// A movement up to where it has got farthest: one that returns would add up to nothing.
fn outward(moving: &Moving, movement: Span) -> Span {
    let (mut travelled, mut farthest) = (Vector3::zeros(), (0.0, movement.last));
    for timestep in movement.timesteps() {
        let velocity =
            Vector3::from(moving.scope.at(&moving.velocities, timestep).unwrap_or([0.0; 3]));
        let reach = (travelled + velocity / 2.0).norm();
        if reach > farthest.0 {
            farthest = (reach, timestep);
        }
        travelled += velocity;
    }
    Span { last: farthest.1, ..movement }
}

impl<'a> Inquiry<'a> {
    pub(super) fn where_is(&mut self, cast: &Cast<'a>) -> Found<AnswerValue> {
        use Action::*;
        let meets = self.sentence.does(&[Touch, Release, Energy, Closest]);
        let moves = self.sentence.does(&[Move, Drive, Force, Descend, Ascend]) && !meets;
        let is_open = self.timestep.is_none() && self.expects != Some(AnswerKind::Point);
        if self.sentence.has(Aspect::Not) {
            return decline("it asks where something does not happen");
        }
        // "Where does it move?" over a stretch of time asks for a way.
        if self.sentence.has(Aspect::Relative)
            || (moves && is_open && (self.range.is_some() || cast.all.len() == 1))
        {
            return self.which_way(cast);
        }
        match cast.all[..] {
            [one] if !meets => self.place_of(one),
            [one] if one.kind == Kind::Instrument && self.timestep.is_some() => self.place_of(one),
            [_, _] if self.sentence.actions.is_empty() => self.wrong_cast(cast, "one object"),
            _ => {
                let [a, b] = self.pair(cast)?;
                self.meeting_place(a, b)
            }
        }
    }

    fn point(
        &mut self,
        pixel: [f32; 2],
        position: Option<[f32; 3]>,
        timestep: Timestep,
    ) -> AnswerValue {
        (self.answer.position, self.answer.timestep) = (position, Some(timestep));
        if self.timestep.is_none() {
            self.note(format!("This is at timestep {timestep}; --timestep chooses another."));
        }
        AnswerValue::Point(pixel)
    }

    fn place_of(&mut self, object: &Object) -> Found<AnswerValue> {
        let (scope, pixels, positions, hidden) = if object.kind == Kind::Instrument {
            let tips = self.tip(object)?;
            (tips.scope, tips.pixels, tips.positions, tips.hidden)
        } else {
            let arguments = json!({"object": object.name, "range": self.range});
            let path = self.record(
                "trajectory",
                arguments,
                self.toolbox.trajectory(object.id, self.range),
            )?;
            let hidden = path.scope.runs(&path.observed, |share| *share == 0.0);
            (path.scope, path.pixels, path.positions, hidden)
        };
        let wanted =
            |(timestep, _): &(Timestep, [f32; 2])| self.timestep.is_none_or(|t| t == *timestep);
        let mut known = scope.known(&pixels).filter(wanted);
        let at_end = self.sentence.has(Aspect::Last) || self.sentence.has(Aspect::Stop);
        let Some((timestep, pixel)) = (if at_end { known.next_back() } else { known.next() })
        else {
            return decline(format!("{} is out of view at that time", object.name));
        };
        if hidden.iter().any(|span| span.contains(timestep)) {
            self.note("It is hidden then, so this is an estimate.");
        }
        Ok(self.point(pixel, scope.at(&positions, timestep), timestep))
    }

    /// The moment at which two objects meet: the start, end or middle of a touch, else their closest.
    fn moment_of_meeting(&mut self, a: &Object, b: &Object, touches: &[Span]) -> Found<Timestep> {
        let has = |aspect| self.sentence.has(aspect);
        let touch = if has(Aspect::First) { touches.first().copied() } else { longest(touches) };
        Ok(match touch {
            Some(touch) if has(Aspect::Start) || has(Aspect::First) => touch.first,
            Some(touch) if has(Aspect::Stop) || self.sentence.does(&[Action::Release]) => {
                touch.last
            }
            Some(touch) => Timestep(touch.first.0.midpoint(touch.last.0)),
            None => self.extreme_distance(a, b, false)?.0,
        })
    }

    fn meeting_place(&mut self, a: &Object, b: &Object) -> Found<AnswerValue> {
        let touches = self.contacts(a, b)?.ranges;
        let timestep = match self.timestep {
            Some(timestep) => timestep,
            None => self.moment_of_meeting(a, b, &touches)?,
        };
        let arguments = json!({"a": a.name, "b": b.name, "timestep": timestep});
        let found = self.record(
            "contact_point",
            arguments,
            self.toolbox.contact_point(a.id, b.id, timestep),
        )?;
        let Some(pixel) = found.pixel else {
            return decline(found.note.unwrap_or_else(|| "that place is out of view".into()));
        };
        if !touches.iter().any(|touch| touch.contains(timestep)) {
            self.note("They are not seen to touch then; this is where they come closest.");
        }
        Ok(self.point(pixel, found.position, timestep))
    }

    pub(super) fn which_way(&mut self, cast: &Cast<'a>) -> Found<AnswerValue> {
        if self.sentence.has(Aspect::Relative) && cast.all.len() == 2 {
            return self.offset(cast);
        }
        let moves = self.sentence.does(&[Action::Move, Action::Drive]);
        if self.sentence.has(Aspect::Not)
            || self.sentence.actions.is_empty()
            || (self.sentence.ask == Ask::How && !moves)
        {
            return decline("it does not say what moves");
        }
        let (mover, moved) = self.mover(cast)?;
        let span = self.span_of_movement(mover, moved)?;
        self.answer.range = Some(span);
        // An instrument drives what it holds, so either shows the way if the other is hidden.
        let mut found = self.displacement(mover, span, None)?;
        if let (None, Some(moved)) = (found.direction, moved) {
            found = self.displacement(moved, span, Some(mover))?;
        }
        if found.direction.is_none()
            && let Some(seen) = self.in_view(mover, span)?
        {
            self.note(format!(
                "{} is only in view from timestep {} to {}.",
                mover.name, seen.first, seen.last
            ));
            self.answer.range = Some(seen);
            found = self.displacement(mover, seen, None)?;
        }
        match found.direction {
            Some(direction) => Ok(AnswerValue::Direction(direction)),
            None => decline(found.note.unwrap_or_default()),
        }
    }

    /// What moves, and the tissue that it moves if it is an instrument.
    pub(super) fn mover(&self, cast: &Cast<'a>) -> Found<(&'a Object, Option<&'a Object>)> {
        match (&cast.instruments[..], &cast.tissues[..]) {
            // "The gallbladder snaps away from the grasper": the tissue moves by itself.
            ([_], &[tissue]) if self.sentence.does(&[Action::Release]) && cast.all[0] == tissue => {
                Ok((tissue, None))
            }
            (&[instrument], &[tissue]) => Ok((instrument, Some(tissue))),
            (&[one], []) | ([], &[one]) => Ok((one, None)),
            _ => self.wrong_cast(cast, "one object, or an instrument and a tissue"),
        }
    }

    /// The longest part of `span` in which an object can be followed, if that is not all of it.
    fn in_view(&self, object: &Object, span: Span) -> Found<Option<Span>> {
        let moving = self.toolbox.moving(object.id, Some(span))?;
        let seen = longest(&moving.scope.runs(&moving.speeds, Option::is_some));
        Ok(seen.filter(|seen| *seen != span && seen.count() > 1))
    }

    /// The question's range; else the steps around its moment; else the longest pull or movement.
    pub(super) fn span_of_movement(
        &mut self,
        mover: &Object,
        moved: Option<&Object>,
    ) -> Found<Span> {
        let given = self.span();
        if given.count() == 1 {
            let last = self.toolbox.scene().timesteps() - 1;
            let around = Span::new(given.first.0.saturating_sub(1), last.min(given.last.0 + 1));
            return if last > 0 { Ok(around) } else { decline("the scene is a single moment") };
        }
        if self.range.is_some() {
            return Ok(given);
        }
        let mut pulls = Vec::new();
        if let Some(moved) = moved {
            let arguments = json!({"a": mover.name, "b": moved.name});
            let events = self
                .record("events", arguments, self.toolbox.events(mover.id, moved.id, None))?
                .events;
            pulls.extend(
                events.iter().filter_map(|e| Some(Span { last: e.peak_timestep?, ..e.timesteps })),
            );
        }
        if pulls.is_empty() {
            let moving = self.moving(mover)?;
            pulls.extend(moving.ranges.iter().map(|&movement| outward(&moving, movement)));
        }
        let span = longest(&pulls).filter(|span| span.count() > 1).unwrap_or(given);
        self.note(format!(
            "This is from timestep {} to {}; --range chooses others.",
            span.first, span.last
        ));
        Ok(span)
    }

    /// On which side of one object another is, in the camera's axes.
    fn offset(&mut self, cast: &Cast<'a>) -> Found<AnswerValue> {
        let [subject, reference] = if self.sentence.reference_first {
            [cast.all[1], cast.all[0]]
        } else {
            [cast.all[0], cast.all[1]]
        };
        self.range = Some(self.span());
        let (scope, offsets) = if cast.tissues.is_empty() {
            let (a, b) = (self.tip(subject)?, self.tip(reference)?);
            let between = |(a, b): (&Option<[f32; 3]>, &Option<[f32; 3]>)| {
                Some((Vector3::from((*a)?) - Vector3::from((*b)?)).into())
            };
            let offsets: Vec<Option<[f32; 3]>> =
                a.positions.iter().zip(&b.positions).map(between).collect();
            (a.scope, offsets)
        } else {
            let arguments = json!({"a": subject.name, "b": reference.name, "range": self.range});
            let found = self.toolbox.relative_motion(subject.id, reference.id, self.range);
            let found = self.record("relative_motion", arguments, found)?;
            (found.scope, found.offsets)
        };
        let known: Vec<(Timestep, [f32; 3])> = scope.known(&offsets).collect();
        let (Some(&(first, earliest)), Some(&(_, latest))) = (known.first(), known.last()) else {
            return decline(format!(
                "{} and {} are not in view together then",
                subject.name, reference.name
            ));
        };
        if !scope.segments.is_empty() {
            return decline("a cut lies in that time; choose a --range without one");
        }
        let moves = self.sentence.does(&[Action::Move, Action::Drive]);
        let offset: Vector3<f32> = if moves {
            Vector3::from(latest) - Vector3::from(earliest)
        } else {
            known.iter().map(|(_, offset)| Vector3::from(*offset)).sum()
        };
        let camera = self.toolbox.scene().window_at(first)?.and_then(|w| w.camera(first).copied());
        let offset = camera.map_or(offset, |camera| camera.camera_from_world.rotation() * offset);
        let sign = |part: f32| {
            if part.abs() > MINOR_OFFSET * offset.norm() { part.signum() as i8 } else { 0 }
        };
        self.answer.range = self.range;
        Ok(AnswerValue::Direction([offset.x, offset.y, offset.z].map(sign)))
    }

    /// "Where, relative to the grasper, does the hook touch the liver?" compares the first two.
    pub(super) fn drop_third_of_relative(&mut self) {
        if self.sentence.has(Aspect::Relative) && self.sentence.mentions.len() == 3 {
            let instruments =
                self.sentence.mentions.iter().filter(|m| m.noun.kind == Kind::Instrument);
            if instruments.count() == 2 {
                self.sentence.mentions.retain(|mention| mention.noun.kind == Kind::Instrument);
            }
        }
    }
}
