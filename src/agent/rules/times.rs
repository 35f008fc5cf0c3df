//! When something happens.

use serde_json::json;

use super::cast::Cast;
use super::inquiry::{Found, Inquiry, decline, in_words, longest};
use super::vocabulary::{Action, Ask, Aspect, Side};
use crate::agent::{AnswerKind, AnswerValue};
use crate::geometry::{Span, Timestep, Units};
use crate::scene::{Kind, Object};
use crate::tools::{ANY_TISSUE, Near, Scope};

/// Two tips are level within this share of their depth: about a shaft's width.
const LEVEL: f32 = 0.06;
/// Motion counts as going a way if this share of its speed does: within 70 degrees.
const ALONG_HEADING: f32 = 0.35;
/// Tissue counts as stretched from this ratio on; depth errors alone reach a few per cent.
const STRETCHED: f32 = 1.05;
/// "The most" lasts while a quantity stays this far up between its least and its peak.
const NEAR_PEAK: f32 = 0.8;

/// Whether something holds at each timestep, with `None` for unknown.
pub(super) struct State {
    pub scope: Scope,
    pub holds: Vec<Option<bool>>,
    /// How strongly, where it is a matter of degree.
    degree: Vec<Option<f32>>,
}

impl State {
    fn of(scope: Scope, ranges: &[Span], unknown: &[Span]) -> Self {
        let mut holds = vec![Some(false); scope.range.count()];
        for (spans, value) in [(unknown, None), (ranges, Some(true))] {
            for timestep in spans.iter().flat_map(|span| span.timesteps()) {
                holds[timestep.0 - scope.range.first.0] = value;
            }
        }
        Self { scope, holds, degree: Vec::new() }
    }

    fn by_degree(scope: Scope, degree: Vec<Option<f32>>, least: f32) -> Self {
        Self { scope, holds: degree.iter().map(|d| d.map(|d| d >= least)).collect(), degree }
    }

    fn and(mut self, other: &Self) -> Self {
        for (own, &other) in self.holds.iter_mut().zip(&other.holds) {
            *own = if *own == Some(false) || other == Some(false) {
                Some(false)
            } else {
                own.and(other)
            };
        }
        self
    }

    fn negated(self) -> Self {
        Self { holds: self.holds.iter().map(|holds| holds.map(|holds| !holds)).collect(), ..self }
    }

    fn only(mut self, times: &[Span]) -> Self {
        let allowed = Self::of(self.scope.clone(), times, &[]);
        for (degree, allowed) in self.degree.iter_mut().zip(&allowed.holds) {
            *degree = degree.filter(|_| *allowed == Some(true));
        }
        self.and(&allowed)
    }

    /// The ranges, joined where only unknown timesteps lie between them: going out of view is no change.
    fn spells(&self) -> Vec<Span> {
        let open = self.scope.runs(&self.holds, |holds| *holds != Some(false));
        let holds = |timestep: &Timestep| self.scope.at(&self.holds, *timestep) == Some(true);
        let spell = |open: Span| {
            let (first, last) = (open.timesteps().find(holds)?, open.timesteps().rfind(holds)?);
            Some(Span { first, last })
        };
        open.into_iter().filter_map(spell).collect()
    }

    pub(super) fn ranges(&self) -> Vec<Span> {
        self.scope.runs(&self.holds, |holds| *holds == Some(true))
    }

    fn peak(&self) -> Option<(Timestep, f32)> {
        self.scope.known(&self.degree).max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

impl<'a> Inquiry<'a> {
    /// The state that the question is about: touch, motion, depth order, stretch or presence.
    pub(super) fn state(&mut self, cast: &Cast<'a>) -> Found<State> {
        use Action::*;
        let sentence = self.sentence.clone();
        // "When is the hook there?"
        let is_bare = sentence.actions.is_empty()
            && !matches!(sentence.ask, Ask::Long | Ask::Often)
            && sentence.headings.is_empty()
            && sentence.mentions.iter().all(|mention| mention.sides.is_empty());
        let state = if sentence.does(&[Energy]) {
            return decline("geometry shows touch, but not whether current flows or tissue is cut");
        } else if sentence.does(&[Level, Nearer, Deeper, NearestToCamera, FarthestFromCamera]) {
            self.depth_order(cast)?
        } else if sentence.does(&[Closest, Farthest]) {
            let [a, b] = self.pair(cast)?;
            self.nearness(a, b, sentence.does(&[Farthest]))?
        } else if (sentence.does(&[Appear, Vanish, Show]) || is_bare) && cast.all.len() == 1 {
            self.presence(cast.all[0])?
        } else if sentence.does(&[Stretch]) && cast.instruments.len() < 2 {
            self.stretch(cast)?
        } else if sentence.does(&[Drive, Move, Descend, Ascend, Rest]) && !sentence.does(&[Release])
        {
            self.motion(cast)?
        } else if sentence.does(&[Touch, Release, Stretch, Vanish, Force]) {
            self.touch(cast)?
        } else {
            return decline("it names no touch, motion or distance that the rules know");
        };
        if state.holds.iter().all(Option::is_none) {
            return decline("what it asks about is out of view all that time");
        }
        let unknown = state.scope.runs(&state.holds, Option::is_none);
        if !unknown.is_empty() {
            self.note(format!("Out of view, so unknown, at timesteps {}.", in_words(&unknown)));
        }
        let is_denied = sentence.has(Aspect::Not) != sentence.does(&[Rest]);
        let state = if is_denied { state.negated() } else { state };
        Ok(match &self.during {
            Some(times) => state.only(times),
            None => state,
        })
    }

    fn touch_of(&mut self, a: &Object, b: &str) -> Found<State> {
        let contacts = self.contacts_with(a, b)?;
        let degree = contacts.gaps.iter().map(|gap| gap.map(|gap| -gap)).collect();
        Ok(State { degree, ..State::of(contacts.scope, &contacts.ranges, &contacts.unknown) })
    }

    fn touch(&mut self, cast: &Cast<'a>) -> Found<State> {
        let tissue = match cast.tissues[..] {
            [tissue] => Some(tissue.name.as_str()),
            _ => cast.any_tissue.then_some(ANY_TISSUE),
        };
        if let ([first, others @ ..], Some(tissue)) = (&cast.instruments[..], tissue) {
            let mut state = self.touch_of(first, tissue)?;
            for other in others {
                state = state.and(&self.touch_of(other, tissue)?);
            }
            return Ok(state);
        }
        let [a, b] = self.pair(cast)?;
        self.touch_of(a, &b.name)
    }

    fn motion(&mut self, cast: &Cast<'a>) -> Found<State> {
        // "When is it pulled?" leaves out what pulls it.
        let is_passive = cast.instruments.is_empty() && self.sentence.does(&[Action::Drive]);
        let holder = match cast.tissues[..] {
            [tissue] if is_passive => self.partner(tissue)?,
            _ => None,
        };
        let (subjects, drivers) = match (&cast.instruments[..], &cast.tissues[..]) {
            ([], [_]) => (&cast.tissues, holder.as_slice()),
            (drivers, [_]) => (&cast.tissues, drivers),
            ([_, ..], []) | ([], [_, _, ..]) => (&cast.all, &[][..]),
            _ => return self.wrong_cast(cast, "what moves, and at most what moves it"),
        };
        let mut state = self.motion_of(subjects[0])?;
        for other in &subjects[1..] {
            state = state.and(&self.motion_of(other)?);
        }
        for driver in drivers {
            let mut touch = self.touch_of(driver, &subjects[0].name)?;
            // A tip buried in what it pulls is out of view, and may well be pulling.
            touch.holds.iter_mut().for_each(|holds| *holds = holds.or(Some(true)));
            state = state.and(&touch);
            // Tissue that springs back leaves from the last timestep of the touch.
            for lone in state.ranges().into_iter().filter(|range| range.count() == 1) {
                let at = lone.first.0 - state.scope.range.first.0;
                state.holds[at] = Some(state.holds.len() == 1);
            }
        }
        Ok(state)
    }

    fn motion_of(&mut self, object: &Object) -> Found<State> {
        let moving = self.moving(object)?;
        let mut headings = self.sentence.headings.clone();
        headings.extend(self.sentence.does(&[Action::Descend]).then_some(Side::Bottom));
        headings.extend(self.sentence.does(&[Action::Ascend]).then_some(Side::Top));
        let mut state = State::of(moving.scope, &moving.ranges, &moving.unknown);
        for ((holds, velocity), speed) in
            state.holds.iter_mut().zip(&moving.velocities).zip(&moving.speeds)
        {
            let goes = |side: &Side| {
                let (axis, sign) = side.axis();
                velocity
                    .zip(*speed)
                    .is_some_and(|(v, speed)| v[axis] * sign >= ALONG_HEADING * speed)
            };
            *holds = holds.map(|moves| moves && headings.iter().all(goes));
        }
        Ok(State { degree: moving.speeds, ..state })
    }

    fn stretch(&mut self, cast: &Cast<'a>) -> Found<State> {
        let [tissue] = cast.tissues[..] else { return self.wrong_cast(cast, "one tissue") };
        let near = cast.instruments.first();
        let arguments =
            json!({"object": tissue.name, "near": near.map(|o| &o.name), "range": self.range});
        let near = near.map(|near| Near::Object(near.id.into()));
        let found = self.record(
            "deformation",
            arguments,
            self.toolbox.deformation(tissue.id, near, self.range),
        )?;
        Ok(State::by_degree(found.scope, found.stretch, STRETCHED))
    }

    pub(super) fn peak_stretch(&mut self, cast: &Cast<'a>) -> Found<(Timestep, f32)> {
        self.stretch(cast)?.peak().map_or_else(|| decline("that tissue is out of view"), Ok)
    }

    fn presence(&mut self, object: &Object) -> Found<State> {
        let arguments = json!({"object": object.name, "range": self.range});
        let path =
            self.record("trajectory", arguments, self.toolbox.trajectory(object.id, self.range))?;
        Ok(State::by_degree(
            path.scope,
            path.observed.into_iter().map(Some).collect(),
            f32::MIN_POSITIVE,
        ))
    }

    fn nearness(&mut self, a: &Object, b: &Object, farthest: bool) -> Found<State> {
        let arguments = json!({"a": a.name, "b": b.name, "range": self.range});
        let found =
            self.record("distance", arguments, self.toolbox.distance(a.id, b.id, self.range))?;
        if !found.scope.segments.is_empty() && found.scope.units == Units::Relative {
            return decline(
                "lengths cannot be compared across a cut; choose a --range without one",
            );
        }
        let sign = if farthest { 1.0 } else { -1.0 };
        let degree = found.distances.iter().map(|distance| distance.map(|d| d * sign)).collect();
        Ok(State::by_degree(found.scope, degree, f32::MIN))
    }

    /// When two objects are closest, or farthest, and their distance then.
    pub(super) fn extreme_distance(
        &mut self,
        a: &Object,
        b: &Object,
        farthest: bool,
    ) -> Found<(Timestep, f32)> {
        match self.nearness(a, b, farthest)?.peak() {
            Some((timestep, degree)) => Ok((timestep, degree.abs())),
            None => decline(format!("{} and {} are not in view together then", a.name, b.name)),
        }
    }

    fn depth_order(&mut self, cast: &Cast<'a>) -> Found<State> {
        use Action::*;
        let sign = if self.sentence.does(&[Deeper, FarthestFromCamera]) { -1.0 } else { 1.0 };
        match cast.all[..] {
            [one]
                if one.kind == Kind::Instrument
                    && self.sentence.does(&[NearestToCamera, FarthestFromCamera]) =>
            {
                let tips = self.tip(one)?;
                let degree =
                    tips.depths.iter().map(|depth| depth.map(|depth| -sign * depth)).collect();
                Ok(State::by_degree(tips.scope, degree, f32::MIN))
            }
            [a, b] if cast.tissues.is_empty() => {
                let (a, b) = (self.tip(a)?, self.tip(b)?);
                let leads =
                    a.depths.iter().zip(&b.depths).map(|(a, b)| Some(sign * ((*b)? / (*a)?).ln()));
                Ok(if self.sentence.does(&[Level]) {
                    State::by_degree(
                        a.scope,
                        leads.map(|lead| lead.map(|lead| -lead.abs())).collect(),
                        -LEVEL,
                    )
                } else {
                    State::by_degree(a.scope, leads.collect(), 0.0)
                })
            }
            _ => self.wrong_cast(cast, "two instruments"),
        }
    }

    /// Whether "at what point" asks for a moment rather than a place.
    pub(super) fn means_moment(&self) -> bool {
        use Action::*;
        match self.expects {
            Some(kind) => matches!(kind, AnswerKind::Timestep | AnswerKind::Ranges),
            None if self.timestep.is_some() => false,
            None => {
                !self.sentence.aspects.is_empty()
                    || self.sentence.does(&[Release, Appear, Vanish, Closest, Farthest, Level])
            }
        }
    }

    pub(super) fn when(&mut self, cast: &Cast<'a>) -> Found<AnswerValue> {
        use Action::*;
        let state = self.state(cast)?;
        let sentence = self.sentence.clone();
        let ends = sentence.has(Aspect::Stop) || sentence.does(&[Release, Vanish]);
        let begins = sentence.has(Aspect::Start) || sentence.does(&[Appear]);
        let extreme = sentence.has(Aspect::Most)
            || sentence.does(&[Closest, Farthest, NearestToCamera, FarthestFromCamera]);
        let one_moment = match (self.expects, sentence.ask) {
            (Some(AnswerKind::Ranges), _) => false,
            (Some(AnswerKind::Timestep), _) | (_, Ask::Moment | Ask::Point) => true,
            _ => {
                ends || begins
                    || extreme
                    || sentence.has(Aspect::First)
                    || sentence.has(Aspect::Last)
            }
        };
        if extreme {
            let is_pressure = sentence.does(&[Touch, Release])
                || (sentence.does(&[Drive, Force]) && !cast.instruments.is_empty());
            let Some((timestep, peak)) = state.peak().filter(|_| !is_pressure) else {
                return decline(
                    "geometry shows motion, but not how hard something presses or pulls",
                );
            };
            let least =
                state.scope.known(&state.degree).map(|(_, degree)| degree).fold(peak, f32::min);
            let near_peak = |degree: &Option<f32>| {
                degree.is_some_and(|d| d >= least + NEAR_PEAK * (peak - least))
            };
            let ranges = state.scope.runs(&state.degree, near_peak);
            return Ok(if one_moment {
                AnswerValue::Timestep(timestep)
            } else {
                AnswerValue::Ranges(ranges)
            });
        }
        if one_moment
            && sentence.does(&[Level])
            && sentence.aspects.is_empty()
            && let Some((timestep, degree)) = state.peak()
        {
            if degree < -LEVEL {
                self.note("They are never level; this is when they come nearest to it.");
            }
            return Ok(AnswerValue::Timestep(timestep));
        }
        if one_moment {
            return self.moment(&state, ends);
        }
        Ok(AnswerValue::Ranges(if ends { state.negated().ranges() } else { state.ranges() }))
    }

    /// The first timestep of a state, or the first after it.
    fn moment(&mut self, state: &State, ends: bool) -> Found<AnswerValue> {
        let (all, whole) = (state.spells(), state.scope.range);
        let (first, last) = (self.sentence.has(Aspect::First), self.sentence.has(Aspect::Last));
        // A state that the scene opens or closes on is not seen to change there.
        let changes = |range: &Span| {
            if ends { range.last < whole.last } else { first || range.first > whole.first }
        };
        let mut ranges: Vec<Span> = all.iter().copied().filter(changes).collect();
        let must_guess = self.expects == Some(AnswerKind::Timestep);
        if ranges.is_empty() && (must_guess || !ends) {
            ranges.clone_from(&all);
        }
        let chosen = if first {
            ranges.first().copied()
        } else if last {
            ranges.last().copied()
        } else {
            longest(&ranges)
        };
        let Some(chosen) = chosen else {
            if let Some((timestep, _)) = state.peak().filter(|_| must_guess) {
                self.note("It is never seen to happen; this is when it comes nearest.");
                return Ok(AnswerValue::Timestep(timestep));
            }
            let text = if all.is_empty() {
                "That is never seen to happen."
            } else {
                "It lasts to the end."
            };
            return Ok(AnswerValue::Text(text.into()));
        };
        if all.len() > 1 || chosen == whole {
            self.note(format!("It holds at timesteps {}.", in_words(&all)));
        }
        Ok(AnswerValue::Timestep(if ends {
            Timestep(chosen.last.0 + 1).min(whole.last)
        } else if last && !self.sentence.has(Aspect::Start) {
            chosen.last
        } else {
            chosen.first
        }))
    }
}
