//! What each verb means, as a [`State`] read from the tools.

use serde_json::json;

use super::inquiry::{Found, Inquiry, Leaning, decline, longest, optional};
use super::query::Clause;
use super::referents::{Actor, Referents, by_kind, wrong_referents};
use super::state::State;
use super::words::{Mark, Side, Verb};
use crate::geometry::{Point, Span, Timestep};
use crate::scene::Kind;
use crate::tools::Near;

// Each threshold is strict, likely and lenient. Lengths are shares of the scene's depth.
const NEAR: [f32; 3] = [0.06, 0.12, 0.25];
/// About a shaft's width.
const LEVEL: [f32; 3] = [0.04, 0.06, 0.1];
const ASIDE: [f32; 3] = [0.02, 0.0, -0.02];
/// In a second.
const APPROACHING: [f32; 3] = [0.08, 0.04, 0.02];
/// Errors of depth alone stretch tissue by a few per cent.
const STRETCHED: [f32; 3] = [1.07, 1.05, 1.03];
/// Shut jaws read up to 0.2, which is their own thickness.
const OPEN: [f32; 3] = [0.55, 0.4, 0.27];

type Series<T = f32> = Vec<Option<T>>;

fn combined<A: Copy, B: Copy, T>(
    a: &[Option<A>],
    b: &[Option<B>],
    join: impl Fn(A, B) -> T,
) -> Series<T> {
    a.iter().zip(b).map(|(a, b)| Some(join((*a)?, (*b)?))).collect()
}

fn mapped<T: Copy>(series: &[Option<T>], value: impl Fn(T) -> f32) -> Series {
    series.iter().map(|it| it.map(&value)).collect()
}

impl<'a> Inquiry<'a> {
    /// Holds where it does for any choice of actors. A choice that cannot be judged is passed over.
    pub(super) fn state(&mut self, clause: &Clause, referents: &Referents<'a>) -> Found<State> {
        let extended = |all: Referents<'a>, role: &Vec<Actor<'a>>| {
            let fresh = |chosen: &Vec<Actor<'a>>| {
                role.iter()
                    .filter(|it| !chosen.contains(it))
                    .map(|&it| [&chosen[..], &[it]].concat())
                    .collect::<Vec<_>>()
            };
            all.iter().flat_map(fresh).collect()
        };
        let choices = referents.iter().fold(vec![Vec::new()], extended);
        let mut states = Vec::new();
        for actors in &choices {
            states.extend(optional(self.state_of(clause, actors))?);
        }
        match (states.into_iter().reduce(|a, b| a.or(&b)), choices.first()) {
            (Some(state), _) => Ok(state),
            (None, Some(actors)) => self.state_of(clause, actors),
            (None, None) => decline("it names one object twice"),
        }
    }

    fn state_of(&mut self, clause: &Clause, actors: &[Actor<'a>]) -> Found<State> {
        let (span, [instruments, tissues]) = (self.span(), by_kind(actors));
        let is_tip = clause.roles.iter().any(|it| it.is_tip);
        match (clause.verb.unwrap_or(Verb::Show), actors, &instruments[..], &tissues[..]) {
            (_, [], ..) => {
                decline("it names no object of the scene, and nothing that the rules know of one")
            }
            (Verb::Energy, ..) => {
                decline("geometry shows touch, but not whether current flows or tissue is cut")
            }
            (Verb::Force, ..) => {
                decline("geometry shows motion, but not with what force something presses or pulls")
            }
            (Verb::Touch | Verb::Drive, _, [Actor::Unseen], &[tissue]) => {
                self.by_unseen(clause, tissue)
            }
            (Verb::Touch, _, [_, ..], &[tissue]) => {
                self.for_all(&instruments, |it, one| it.touch(one, tissue))
            }
            (Verb::Touch, _, &[one], [_, ..]) => {
                self.for_all(&tissues, |it, tissue| it.touch(one, tissue))
            }
            (Verb::Touch, &[a @ Actor::Object(_), b @ Actor::Object(_)], ..) => self.touch(a, b),
            (Verb::Drive | Verb::Move, _, [_, ..], &[tissue @ Actor::Object(_)])
                if clause.does(&[Verb::Drive]) || actors[0] != tissue =>
            {
                self.driven(clause, &instruments, tissue)
            }
            (Verb::Move, ..) | (Verb::Drive, _, _, []) => {
                self.for_all(actors, |it, one| it.motion(one, &clause.sides()))
            }
            (Verb::Stretch, _, _, &[tissue]) => {
                let (object, near, range) =
                    (tissue.name(), instruments.first().map(|it| it.name()), self.range());
                let found =
                    self.toolbox.deformation(object, near.map(|it| Near::Object(it.into())), range);
                let found = self.record(
                    "deformation",
                    json!({"object": object, "near": near, "range": range}),
                    found,
                )?;
                let stretched = State::by_degree(span, found.stretch, self.lean(STRETCHED));
                instruments
                    .iter()
                    .try_fold(stretched, |state, &one| Ok(state.and(&self.touch(one, tissue)?)))
            }
            (Verb::Show, ..) => self.for_all(actors, |it, one| it.presence(one, is_tip)),
            (Verb::Hide, &[one], ..) => Ok(self.presence(one, true)?.negated()),
            (Verb::Open, _, [_, ..], []) => self.for_all(actors, |it, one| {
                let openings = it.tip(one.name())?.jaw_openings;
                if openings.iter().all(Option::is_none) {
                    return decline(format!("no jaws of {} are seen then", one.name()));
                }
                Ok(State::by_degree(span, openings, it.lean(OPEN)))
            }),
            (Verb::Near, &[a, b], ..) => {
                let distances = mapped(&self.distances(a, b, is_tip)?, |it| -it);
                let is_graded = clause.has(Mark::Most) || clause.has(Mark::Least);
                Ok(State::by_degree(
                    span,
                    distances,
                    if is_graded { f32::MIN } else { -self.lean(NEAR) * self.depth() },
                ))
            }
            (verb @ (Verb::Approach | Verb::Recede), &[a, b], ..) => {
                let (distances, sign) =
                    (self.distances(a, b, true)?, if verb == Verb::Approach { 1.0 } else { -1.0 });
                let step = self.scene.stride() as f32 / self.scene.fps() as f32 * self.depth();
                let mut closing =
                    combined(&distances, &distances[1..], |now, next| sign * (now - next) / step);
                closing.push(closing.last().copied().flatten());
                Ok(State::by_degree(span, closing, self.lean(APPROACHING)))
            }
            (Verb::Level, &[a, b], ..) => {
                let depths =
                    combined(&self.places(a)?, &self.places(b)?, |a, b| -(a.z / b.z).ln().abs());
                Ok(State::by_degree(span, depths, -self.lean(LEVEL)))
            }
            (Verb::Hover, _, &[one], [] | [_]) => {
                clause.sides();
                let free =
                    self.touch(one, Actor::Tissue)?.negated().and(&self.presence(one, false)?);
                tissues
                    .iter()
                    .try_fold(free, |state, &tissue| Ok(state.and(&self.over(one, tissue)?)))
            }
            (Verb::Lie, [_] | [_, _], ..) => self.lying(actors, &clause.sides()),
            _ => wrong_referents(actors, "other objects"),
        }
    }

    fn for_all(
        &mut self,
        actors: &[Actor<'a>],
        state: impl Fn(&mut Self, Actor<'a>) -> Found<State>,
    ) -> Found<State> {
        let first = state(self, actors[0])?;
        actors[1..].iter().try_fold(first, |all, &one| Ok(all.and(&state(self, one)?)))
    }

    pub(super) fn depth(&self) -> f32 {
        let window = self.scene.window_index(self.span().first).unwrap_or(0);
        self.scene.manifest().windows.get(window).map_or(1.0, |it| it.scene_depth)
    }

    pub(super) fn touch(&mut self, a: Actor, b: Actor) -> Found<State> {
        let found = self.contacts(a.name(), b.name())?;
        let likely = State::of(self.span(), &found.ranges, &found.unknown);
        let unsure = State::of(self.span(), &found.unsure, &found.unknown);
        let state = match if found.unsure.is_empty() {
            Leaning::Likely
        } else {
            self.lean([Leaning::Strict, Leaning::Likely, Leaning::Lenient])
        } {
            Leaning::Strict => likely.and(&unsure.negated()),
            Leaning::Likely => likely,
            Leaning::Lenient => likely.or(&unsure),
        };
        Ok(State { degree: mapped(&found.gaps, |gap| -gap), ..state })
    }

    fn motion(&mut self, actor: Actor, headings: &[Side]) -> Found<State> {
        let mut direction = [0; 3];
        headings
            .iter()
            .map(|side| side.axis())
            .for_each(|(axis, sign)| direction[axis] = sign as i8);
        let moving = self.moving(actor.name(), direction)?;
        Ok(State {
            degree: moving.speeds,
            ..State::of(self.span(), &moving.ranges, &moving.unknown)
        })
    }

    fn driven(&mut self, clause: &Clause, drivers: &[Actor], tissue: Actor) -> Found<State> {
        let mut state = self.motion(tissue, &clause.sides())?;
        for &driver in drivers {
            let mut touch = self.touch(driver, tissue)?;
            // A tip buried in what it pulls is out of view, and may well be pulling.
            let present = self.aside().presence(driver, false)?.holds;
            touch
                .holds
                .iter_mut()
                .zip(present)
                .for_each(|(holds, present)| *holds = holds.or(present));
            state = state.and(&touch);
            // Tissue that springs back leaves from the last timestep of the touch.
            for lone in state.ranges().into_iter().filter(|range| range.count() == 1) {
                state.holds[lone.first.0 - state.range.first.0] = Some(state.holds.len() == 1);
            }
        }
        Ok(state)
    }

    /// An instrument outside the picture pulls what moves untouched, and has let go when that springs back.
    fn by_unseen(&mut self, clause: &Clause, tissue: Actor) -> Found<State> {
        self.doubt(format!(
            "The instrument is out of view, so this is read from the motion of {}.",
            tissue.name()
        ));
        let mut state = self.motion(tissue, &clause.sides())?;
        for visible in self.every(Kind::Instrument) {
            state = state.and(
                &State::of(self.span(), &self.aside().touch(visible, tissue)?.ranges(), &[])
                    .negated(),
            );
        }
        if clause.does(&[Verb::Drive]) {
            return Ok(state);
        }
        let fastest = state.degrees(&state.ranges()).into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
        let springing = state
            .ranges()
            .into_iter()
            .find(|it| fastest.is_some_and(|fastest| it.contains(fastest.0)));
        let Some(springing) = springing.or(longest(&state.ranges())) else {
            return decline(format!("{} is not seen to move by itself", tissue.name()));
        };
        Ok(State::of(self.span(), &[Span { last: springing.first, ..self.span() }], &[]))
    }

    pub(super) fn presence(&mut self, actor: Actor, is_tip: bool) -> Found<State> {
        let Actor::Object(object) = actor else { return wrong_referents(&[actor], "an object") };
        if is_tip && actor.is(Kind::Instrument) {
            let tips = self.tip(&object.name)?;
            let unseen = [tips.hidden, tips.scope.runs(&tips.pixels, Option::is_none)].concat();
            return Ok(State::of(self.span(), &unseen, &[]).negated());
        }
        let path = self.trajectory(&object.name)?;
        Ok(State::by_degree(
            self.span(),
            path.observed.into_iter().map(Some).collect(),
            f32::MIN_POSITIVE,
        ))
    }

    /// A tip or a tissue's centroid, in the camera's axes.
    pub(super) fn places(&mut self, actor: Actor) -> Found<Series<Point>> {
        self.places_of(actor, actor.is(Kind::Instrument))
    }

    fn places_of(&mut self, actor: Actor, is_tip: bool) -> Found<Series<Point>> {
        let positions = match actor {
            Actor::Object(object) if is_tip => self.tip(&object.name)?.positions,
            Actor::Object(object) => self.trajectory(&object.name)?.positions,
            _ => return wrong_referents(&[actor], "an object"),
        };
        let seen = |(timestep, position): (Timestep, Option<[f32; 3]>)| {
            let camera =
                self.scene.window_at(timestep)?.and_then(|window| window.camera(timestep).copied());
            Ok(camera
                .zip(position)
                .map(|(camera, position)| camera.camera_from_world.apply(position).into()))
        };
        self.span().timesteps().zip(positions).map(seen).collect()
    }

    /// How far it is towards these sides. Angles and the logarithm of depth are alike in size.
    pub(super) fn towards(&mut self, actor: Actor, sides: &[Side], is_tip: bool) -> Found<Series> {
        let depth = self.depth();
        let along = |at: Point, side: &Side| {
            [at.x / at.z, at.y / at.z, (at.z / depth).ln()][side.axis().0] * side.axis().1
        };
        Ok(mapped(&self.places_of(actor, is_tip && actor.is(Kind::Instrument))?, |at| {
            sides.iter().map(|side| along(at, side)).sum()
        }))
    }

    fn over(&mut self, instrument: Actor, tissue: Actor) -> Found<State> {
        let over = self.tip(instrument.name())?.over;
        let holds = over.iter().map(|it| Some(it.as_deref() == Some(tissue.name()))).collect();
        Ok(State { range: self.span(), holds, degree: Vec::new() })
    }

    fn lying(&mut self, actors: &[Actor], sides: &[Side]) -> Found<State> {
        let mut state = State::of(self.span(), &[self.span()], &[]);
        for &side in sides {
            let mut degree = self.towards(actors[0], &[side], true)?;
            if let Some(&other) = actors.get(1) {
                degree = combined(&degree, &self.towards(other, &[side], true)?, |own, other| {
                    own - other
                });
            }
            let mut own = State::by_degree(self.span(), degree, self.lean(ASIDE));
            // Surgeons also say "above" and "below" of what a tip is over.
            let is_over = matches!(side, Side::Front | Side::Top) == actors[0].is(Kind::Instrument);
            if let ([one], [tissue]) = by_kind(actors).each_ref().map(Vec::as_slice).into()
                && is_over
                && side.axis().0 > 0
            {
                let over = self.over(*one, *tissue)?;
                own = match self.leaning {
                    _ if side.axis().0 == 2 => over,
                    Leaning::Lenient => own.or(&over),
                    _ => own,
                };
            }
            state = own.and(&state);
        }
        Ok(state)
    }

    /// Between nearest parts, or with `is_tip` from an instrument's tip.
    pub(super) fn distances(&mut self, a: Actor, b: Actor, is_tip: bool) -> Found<Series> {
        let (range, [instruments, _]) = (self.range(), by_kind(&[a, b]));
        self.comparable(&self.toolbox.scope(range)?)?;
        let arguments = json!({"a": a.name(), "b": b.name(), "range": range});
        Ok(match (a, b, instruments.len()) {
            (_, Actor::Camera, _) => mapped(&self.places(a)?, |at| at.z),
            (Actor::Object(_), Actor::Object(_), 1) if is_tip => {
                self.aside()
                    .contacts(a.name(), b.name())
                    .and_then(|it| self.record("contacts", arguments, Ok(it)))?
                    .gaps
            }
            (Actor::Object(a), Actor::Object(b), 2) if is_tip => {
                self.record(
                    "tip_distance",
                    arguments,
                    self.toolbox.tip_distance(a.id.into(), b.id.into(), range),
                )?
                .distances
            }
            (Actor::Object(a), Actor::Object(b), _) => {
                self.record("distance", arguments, self.toolbox.distance(a.id, b.id, range))?
                    .distances
            }
            _ => return wrong_referents(&[a, b], "two objects"),
        })
    }
}
