//! Where something is, and which way it goes.

use nalgebra::Vector3;
use serde_json::json;

use super::inquiry::{Found, Inquiry, decline, longest, only, unseen};
use super::query::Clause;
use super::referents::{Actor, CONTACTS, by_kind, wrong_referents};
use super::times::{is_change, main_event};
use super::words::{Mark, Verb};
use crate::agent::{AnswerKind, AnswerValue};
use crate::geometry::{Span, Timestep};
use crate::scene::Kind;
use crate::tools::Moving;

/// An offset under this share of the whole is too slight to call a side.
const MINOR_OFFSET: f32 = 0.2;

/// An axis whose sign is less likely than this puts a direction in doubt.
const SURE: f32 = 0.9;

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

/// The same clause about what geometry shows of it: current and force need a touch.
pub(super) fn as_touch(clause: &Clause) -> Clause {
    Clause {
        verb: if clause.does(&[Verb::Energy, Verb::Force]) {
            Some(Verb::Touch)
        } else {
            clause.verb
        },
        ..clause.clone()
    }
}

impl<'a> Inquiry<'a> {
    /// The moment at which a clause is best seen: a change, a peak, or the middle of its longest spell.
    fn moment(&mut self, clause: &Clause, actors: &[Actor<'a>]) -> Found<Option<Timestep>> {
        let events = self.events(clause, &actors.iter().map(|&it| vec![it]).collect())?;
        Ok(main_event(&events).map(|it| match clause.order() {
            _ if clause.has(Mark::Stop) => it.spell.last,
            Some(order) if order == Mark::Last.into() => it.at.last,
            Some(_) => it.at.first,
            None => Timestep(it.at.first.0.midpoint(it.at.last.0)),
        }))
    }

    pub(super) fn where_is(&mut self, clause: &Clause, actors: &[Actor<'a>]) -> Found<AnswerValue> {
        let is_open = self.span().count() > 1
            && self.question.expects != Some(AnswerKind::Point)
            && !is_change(clause);
        // "Where does it move?" over a stretch of time asks for a way.
        let moves = clause.does(&[Verb::Move, Verb::Drive])
            && is_open
            && (self.range().is_some() || clause.roles.len() == 1);
        if moves
            || clause.has(Mark::Relative)
            || self.question.expects == Some(AnswerKind::Direction)
        {
            return self.which_way(clause, actors);
        }
        let given = Some(self.span().first).filter(|_| self.span().count() == 1);
        let meets = (clause.does(&CONTACTS) || clause.does(&[Verb::Near]))
            && !clause.has(Mark::Not)
            && !actors.contains(&Actor::Camera);
        match *actors {
            [one, _]
                if meets
                    && clause.roles.len() == 1
                    && given.is_some()
                    && one.is(Kind::Instrument)
                    && clause.modifiers.is_empty() =>
            {
                self.place_of(one, given)
            }
            [a, b] if meets => self.meeting_place(clause, a, b, given),
            [one] if clause.verb.is_none() && clause.modifiers.is_empty() => {
                self.place_of(one, given)
            }
            [one] if clause.verb.is_none() && clause.uses(Mark::Stop) => {
                let last = self.aside().presence(one, false)?.ranges().pop().map(|it| it.last);
                self.place_of(one, last)
            }
            [one] if clause.verb.is_none() && clause.uses(Mark::Start) => self.place_of(one, given),
            [one, ..] if clause.verb.is_some() || actors.len() == 1 => {
                match self.moment(clause, actors)? {
                    Some(timestep) => self.place_of(one, Some(timestep)),
                    None => decline("that is never seen to happen"),
                }
            }
            _ => wrong_referents(actors, "one object"),
        }
    }

    fn point(
        &mut self,
        pixel: [f32; 2],
        position: Option<[f32; 3]>,
        timestep: Timestep,
    ) -> AnswerValue {
        (self.answer.position, self.answer.timestep) = (position, Some(timestep));
        if self.span().count() > 1 {
            self.note(format!("This is at timestep {timestep}; --timestep chooses another."));
        }
        AnswerValue::Point(pixel)
    }

    /// At `wanted`, or else when it is first there.
    fn place_of(&mut self, actor: Actor, wanted: Option<Timestep>) -> Found<AnswerValue> {
        let Actor::Object(object) = actor else { return wrong_referents(&[actor], "an object") };
        let (scope, pixels, positions, hidden) = if object.kind == Kind::Instrument {
            let tips = self.tip(&object.name)?;
            (tips.scope, tips.pixels, tips.positions, tips.hidden)
        } else {
            let path = self.trajectory(&object.name)?;
            let hidden = path.scope.runs(&path.observed, |share| *share == 0.0);
            (path.scope, path.pixels, path.positions, hidden)
        };
        let is_wanted =
            |it: &(Timestep, _)| wanted.map_or(self.counts(it.0), |wanted| wanted == it.0);
        let Some((timestep, pixel)) = scope.known(&pixels).find(is_wanted) else {
            return unseen(format!("{} is out of view at that time", object.name));
        };
        if hidden.iter().any(|span| span.contains(timestep)) {
            self.doubt("It is hidden then, so this is an estimate.");
        }
        Ok(self.point(pixel, scope.at(&positions, timestep), timestep))
    }

    fn meeting_place(
        &mut self,
        clause: &Clause,
        a: Actor<'a>,
        b: Actor<'a>,
        given: Option<Timestep>,
    ) -> Found<AnswerValue> {
        let [a, b] = if a.is(Kind::Tissue) { [b, a] } else { [a, b] };
        if a == Actor::Unseen {
            return unseen("that place is out of view");
        }
        let timestep = match given {
            // At a given moment these only say what is going on.
            Some(timestep) => {
                clause.either([Mark::Start, Mark::Stop]);
                timestep
            }
            None => match self.moment(clause, &[a, b])? {
                Some(timestep) => timestep,
                None => {
                    let distances = self.distances(a, b, false)?;
                    let known = self
                        .span()
                        .timesteps()
                        .zip(distances)
                        .filter_map(|(at, it)| Some((at, it?)))
                        .filter(|it| self.counts(it.0));
                    known.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(self.span().first, |it| it.0)
                }
            },
        };
        let (a, b) = (a.name(), b.name());
        let touches = self.contacts(a, b)?.ranges;
        let found = self.record(
            "contact_point",
            json!({"a": a, "b": b, "timestep": timestep}),
            self.toolbox.contact_point(a, b, timestep),
        )?;
        let Some(pixel) = found.pixel else {
            return found.note.map_or(unseen("that place is out of view"), decline);
        };
        if !touches.iter().any(|touch| touch.contains(timestep)) && !clause.does(&[Verb::Near]) {
            self.doubt("They are not seen to touch then; this is where they come closest.");
        }
        Ok(self.point(pixel, found.position, timestep))
    }

    pub(super) fn which_way(
        &mut self,
        clause: &Clause,
        actors: &[Actor<'a>],
    ) -> Found<AnswerValue> {
        match *actors {
            [subject, ..] if clause.uses(Mark::Relative) => {
                let (referents, _) = self.with_compared(clause, &vec![vec![subject]])?;
                return self.offset(clause, actors, referents[0][0]);
            }
            [subject, reference] if clause.verb.is_none() => {
                return self.offset(clause, &[subject], reference);
            }
            _ if clause.verb.is_none() && !is_change(clause) => {
                return decline("it does not say what moves");
            }
            _ => {}
        }
        let (mover, moved) = mover(clause, actors)?;
        let span = self.span_of_movement(clause, actors)?;
        self.answer.range = Some(span);
        // An instrument drives what it holds, so either shows the way if the other is hidden.
        let mut found = self.displacement(mover.name(), span, None)?;
        if let (None, Some(moved)) = (found.direction, moved) {
            found = self.displacement(moved.name(), span, Some(mover.name()))?;
        }
        if found.direction.is_none() {
            let moving = self.toolbox.moving(mover.name(), Some(span))?;
            if let Some(seen) = longest(&moving.scope.runs(&moving.speeds, Option::is_some))
                .filter(|it| *it != span && it.count() > 1)
            {
                self.note(format!(
                    "{} is only in view from timestep {} to {}.",
                    mover.name(),
                    seen.first,
                    seen.last
                ));
                self.answer.range = Some(seen);
                found = self.displacement(mover.name(), seen, None)?;
            }
        }
        let Some((direction, confidence)) = found.direction.zip(found.confidence) else {
            return decline(found.note.unwrap_or_default());
        };
        if (0..3).any(|axis| direction[axis] != 0 && confidence[axis] < SURE) {
            self.doubt("The sign of an axis is close to the noise.");
        }
        Ok(AnswerValue::Direction(direction))
    }

    /// The stretch that was asked about; else that of the clause's longest pull or movement.
    pub(super) fn span_of_movement(
        &mut self,
        clause: &Clause,
        actors: &[Actor<'a>],
    ) -> Found<Span> {
        let ((mover, moved), given) =
            (mover(clause, actors)?, longest(&self.times).unwrap_or(self.span()));
        let is_plain = clause.modifiers.iter().all(|it| it.1.get())
            && (clause.does(&[Verb::Move]) || self.question.range.is_some());
        let mut span = given;
        if given.count() > 1
            && !(is_plain && (self.range().is_some() || self.question.range.is_some()))
        {
            let referents = actors.iter().map(|&it| vec![it]).collect();
            let mut spells: Vec<Span> = self
                .events(clause, &referents)?
                .iter()
                .map(|it| {
                    if is_change(clause) && !clause.does(&[Verb::Move, Verb::Drive]) {
                        self.around(Span::new(
                            it.at.first.0 + usize::from(!clause.has(Mark::Stop)),
                            it.at.first.0 + 1,
                        ))
                    } else {
                        it.spell
                    }
                })
                .collect();
            if let (true, Some(moved)) = (spells.is_empty(), moved) {
                self.doubt(format!(
                    "{} is not seen to move {} then; this is its own motion.",
                    mover.name(),
                    moved.name()
                ));
                spells = self.moving(mover.name(), [0; 3])?.ranges;
            }
            let moving = self.toolbox.moving(mover.name(), None)?;
            span = longest(&spells.into_iter().map(|it| outward(&moving, it)).collect::<Vec<_>>())
                .filter(|it| it.count() > 1)
                .unwrap_or(given);
            self.note(format!(
                "This is from timestep {} to {}; --range chooses others.",
                span.first, span.last
            ));
        } else if given.count() == 1 {
            clause.either([Mark::Start, Mark::Stop]);
            span = self.around(given);
        }
        if span.count() > 1 { Ok(span) } else { decline("the scene is a single moment") }
    }

    /// On which side of `reference` the first actor is, in the camera's axes.
    fn offset(
        &mut self,
        clause: &Clause,
        actors: &[Actor<'a>],
        reference: Actor<'a>,
    ) -> Found<AnswerValue> {
        let moves = clause.does(&[Verb::Move, Verb::Drive]);
        if self.question.range.is_some() || self.question.timestep.is_some() {
            clause.either([Mark::Start, Mark::Stop]);
        } else if !moves && (clause.verb.is_some() || !clause.modifiers.iter().all(|it| it.1.get()))
        {
            let Some(timestep) = self.moment(clause, actors)? else {
                return decline("that is never seen to happen");
            };
            self.times = vec![only(timestep)];
        }
        self.comparable(&self.toolbox.scope(self.range())?)?;
        let pairs = self
            .places(actors[0])?
            .into_iter()
            .zip(self.places(reference)?)
            .zip(self.span().timesteps());
        let known: Vec<_> =
            pairs.filter(|it| self.counts(it.1)).filter_map(|((a, b), _)| Some(a? - b?)).collect();
        let (Some(first), Some(last)) = (known.first(), known.last()) else {
            return decline(format!(
                "{} and {} are not in view together then",
                actors[0].name(),
                reference.name()
            ));
        };
        let offset: Vector3<f32> = if moves { last - first } else { known.iter().sum() };
        let sign = |part: f32| {
            if part.abs() > MINOR_OFFSET * offset.norm() { part.signum() as i8 } else { 0 }
        };
        self.answer.range = Some(self.span());
        Ok(AnswerValue::Direction([offset.x, offset.y, offset.z].map(sign)))
    }

    /// The side of the picture that an instrument comes in from, or that an object is on.
    pub(super) fn flank(&mut self, clause: &Clause, actors: &[Actor<'a>]) -> Found<AnswerValue> {
        let &[one] = actors else { return self.which_way(clause, actors) };
        if clause.does(&[Verb::Move, Verb::Drive]) {
            return self.which_way(clause, actors);
        }
        let is_entry = one.is(Kind::Instrument)
            && (clause.uses(Mark::Start) || self.question.text.to_lowercase().contains("from"));
        let ways: Vec<Vector3<f32>> = match is_entry {
            true => self
                .tip(one.name())?
                .axes
                .into_iter()
                .flatten()
                .map(|axis| -Vector3::from(axis))
                .collect(),
            false => self.places(one)?.into_iter().flatten().collect(),
        };
        let Some(way) = ways.into_iter().reduce(|a, b| a + b) else {
            return unseen(format!("{} is out of view then", one.name()));
        };
        let across = if way.x < 0.0 { "left" } else { "right" };
        let up = if way.y.abs() < way.x.abs() / 2.0 {
            ""
        } else if way.y < 0.0 {
            "upper "
        } else {
            "lower "
        };
        Ok(AnswerValue::Text(format!("{} the {up}{across}.", if is_entry { "From" } else { "On" })))
    }
}

/// What moves, and the tissue that it moves if it is an instrument.
pub(super) fn mover<'a>(
    clause: &Clause,
    actors: &[Actor<'a>],
) -> Found<(Actor<'a>, Option<Actor<'a>>)> {
    match (actors, by_kind(actors).each_ref().map(Vec::as_slice)) {
        (&[one], _) if one != Actor::Unseen => Ok((one, None)),
        (_, [[Actor::Unseen], &[tissue]]) => Ok((tissue, None)),
        // "The gallbladder snaps away from the grasper": the tissue moves by itself.
        (&[tissue, _], [[_], [_]]) if clause.has(Mark::Stop) && tissue.is(Kind::Tissue) => {
            Ok((tissue, None))
        }
        (_, [&[instrument], &[tissue]]) => Ok((instrument, Some(tissue))),
        (&[one, _], _) if clause.does(&[Verb::Approach, Verb::Recede]) => Ok((one, None)),
        _ => wrong_referents(actors, "one object, or an instrument and a tissue"),
    }
}
