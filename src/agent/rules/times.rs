//! When and whether something happens.

use super::inquiry::{Found, Inquiry, Stop, count, decline, in_words, only, shared};
use super::query::{Clause, Query};
use super::referents::{Referents, by_kind, names};
use super::state::State;
use super::words::{Ask, Mark, Measure, Unit, Verb, Word};
use crate::agent::{AnswerKind, AnswerValue};
use crate::geometry::{Span, Timestep};

/// "The most" lasts while a quantity stays this far up between its least and its peak.
const NEAR_PEAK: f32 = 0.8;

pub(super) const NEVER: &str = "That is never seen to happen.";

/// What a clause picks out: a spell, or its start, its end or its peak.
#[derive(Debug, Clone, Copy)]
pub(super) struct Event {
    pub at: Span,
    pub spell: Span,
}

pub(super) fn is_change(clause: &Clause) -> bool {
    clause.has(Mark::Start) || clause.has(Mark::Stop)
}

pub(super) fn is_extreme(clause: &Clause) -> bool {
    (clause.has(Mark::Most) || clause.has(Mark::Least)) && !clause.has(Mark::Than)
}

/// Whether a "not" denies the change, as in "never lets go", and not the state that changes.
pub(super) fn denies_change(clause: &Clause) -> bool {
    let change = clause.place(Mark::Start).or(clause.place(Mark::Stop));
    clause.place(Mark::Not).zip(change).is_some_and(|(not, change)| not < change)
}

/// Of the longest spell; of equals, the first.
pub(super) fn main_event(events: &[Event]) -> Option<Event> {
    events.iter().rev().copied().max_by_key(|it| it.spell.count())
}

impl<'a> Inquiry<'a> {
    /// 1 for "most" and "more", -1 for "least" and "less".
    pub(super) fn sign(&self, clause: &Clause) -> Option<f32> {
        clause.uses(Mark::Compared);
        clause.either([Mark::Most, Mark::Least]).map(|it| if it == Mark::Most { 1.0 } else { -1.0 })
    }

    /// The referents, with the compared object in the place of the one that it is compared with.
    pub(super) fn with_compared(
        &mut self,
        clause: &Clause,
        referents: &Referents<'a>,
    ) -> Found<(Referents<'a>, usize)> {
        let Some(phrase) = &clause.compared else {
            return decline("it does not say what to compare with");
        };
        let mut rivals = self.candidates(phrase, clause)?;
        rivals.retain(|it| !referents.concat().contains(it));
        let is_alike =
            |role: &Vec<_>| by_kind(role)[0].is_empty() == by_kind(&rivals)[0].is_empty();
        let (mut other, role) =
            (referents.clone(), referents.iter().position(is_alike).unwrap_or(0));
        match (other.get_mut(role), &rivals[..]) {
            (Some(own), [_]) => *own = rivals,
            _ => return decline(format!("\"{}\" is not one other object", phrase.text)),
        }
        Ok((other, role))
    }

    /// The clause's state with its comparison and its negation, and a timestep to spare for a change.
    fn full_state(&mut self, clause: &Clause, referents: &Referents<'a>) -> Found<State> {
        let times = self.times.clone();
        if is_change(clause) {
            self.times = vec![self.around(self.span())];
        }
        let state = self.state(clause, referents).and_then(|mut state| {
            if clause.uses(Mark::Than) {
                let (other, _) = self.with_compared(clause, referents)?;
                let (other, sign) =
                    (self.state(clause, &other)?.degree, self.sign(clause).unwrap_or(1.0));
                let lead = state
                    .degree
                    .iter()
                    .zip(other)
                    .map(|(own, other)| Some(sign * ((*own)? - other?)));
                state = State::by_degree(state.range, lead.collect(), 0.0);
            }
            Ok(state)
        });
        self.times = times;
        let state = state?;
        // A state's degree is a distance or a speed.
        _ = clause.does(&[Verb::Near]) && clause.uses(Measure::Distance);
        _ = clause.does(&[Verb::Move, Verb::Drive])
            && (is_extreme(clause) || clause.has(Mark::Than))
            && clause.uses(Measure::Speed);
        clause.uses(Mark::Ever);
        if ["withdr", "retreat", "advanc", "extend", "recoil"]
            .iter()
            .any(|it| clause.said.starts_with(it))
            && clause.does(&[Verb::Move])
        {
            self.doubt(format!("\"{}\" was read as any movement.", clause.said));
        }
        let unknown = shared(&state.runs(|it| it.is_none()), &self.times);
        if state.holds.is_empty() || unknown == self.times {
            return Err(Stop::Unseen("what it asks about is out of view all that time".into()));
        } else if !unknown.is_empty() {
            self.note(format!("Out of view, so unknown, at timesteps {}.", in_words(&unknown)));
        }
        Ok(if !denies_change(clause) && clause.is_negated() { state.negated() } else { state })
    }

    /// Each time that a clause holds within the question's time, in order.
    pub(super) fn events(
        &mut self,
        clause: &Clause,
        referents: &Referents<'a>,
    ) -> Found<Vec<Event>> {
        let state = self.full_state(clause, referents)?;
        self.events_in(clause, &state)
    }

    fn events_in(&mut self, clause: &Clause, state: &State) -> Found<Vec<Event>> {
        if is_extreme(clause) {
            let sign = self.sign(clause).unwrap_or(1.0);
            let degrees =
                state.degrees(&self.times).into_iter().map(|(timestep, it)| (timestep, sign * it));
            let peak = degrees
                .clone()
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .filter(|_| !clause.does(&[Verb::Touch]));
            let Some((timestep, peak)) = peak else {
                return decline("geometry does not show how much that holds");
            };
            let least = degrees.clone().map(|it| it.1).fold(peak, f32::min);
            let near = Span::runs(
                degrees.filter(|it| it.1 >= least + NEAR_PEAK * (peak - least)).map(|it| it.0),
            );
            let spell = near.into_iter().find(|it| it.contains(timestep)).unwrap_or(only(timestep));
            return Ok(vec![Event { at: only(timestep), spell }]);
        }
        let (change, order) = (clause.either([Mark::Start, Mark::Stop]), clause.order());
        let spells =
            if change.is_some() || order.is_some() { state.spells() } else { state.ranges() };
        let spells = if change.is_some() { spells } else { shared(&spells, &self.times) };
        let event = |(index, &spell): (usize, &Span)| {
            // A state that the scene opens or closes on is not seen to change there.
            let at = match change {
                Some(Mark::Stop) => {
                    Some(only(Timestep(spell.last.0 + 1))).filter(|_| spell.last < state.range.last)
                }
                Some(_) => Some(only(spell.first))
                    .filter(|_| spell.first > state.range.first || order == Some(Word::Nth(1))),
                None => Some(spell),
            };
            let is_new = order != Some(Mark::Again.into())
                || spell.first > self.span().first
                    && (index > 0 || self.span().first > self.whole().first);
            at.filter(|it| is_new && self.counts(it.first)).map(|at| Event { at, spell })
        };
        let events: Vec<Event> = spells.iter().enumerate().filter_map(event).collect();
        let events = match order {
            Some(Word::Nth(n)) if change == Some(Mark::Start) && n > 1 => {
                events.into_iter().filter(|it| spells.get(n - 1) == Some(&it.spell)).collect()
            }
            Some(Word::Nth(n)) => events.get(n - 1).into_iter().copied().collect(),
            Some(Word::Mark(Mark::Last)) => events.last().into_iter().copied().collect(),
            _ => events,
        };
        if !(denies_change(clause) && clause.is_negated()) {
            return Ok(events);
        }
        let changes: Vec<Span> = events.iter().map(|it| it.at).collect();
        let rest = shared(&State::of(self.span(), &changes, &[]).negated().ranges(), &self.times);
        Ok(rest.into_iter().map(|at| Event { at, spell: at }).collect())
    }

    /// Whether "at what point" asks for a moment rather than a place.
    pub(super) fn means_moment(&self, clause: &Clause) -> bool {
        match self.question.expects {
            Some(kind) => matches!(kind, AnswerKind::Timestep | AnswerKind::Ranges),
            None => {
                self.span().count() > 1
                    && (!clause.modifiers.is_empty()
                        || !clause.does(&[Verb::Touch]) && clause.verb.is_some())
            }
        }
    }

    pub(super) fn when(
        &mut self,
        ask: Ask,
        clause: &Clause,
        referents: &Referents<'a>,
    ) -> Found<AnswerValue> {
        let state = self.full_state(clause, referents)?;
        let mut events = self.events_in(clause, &state)?;
        let (is_last, must_guess) =
            (clause.has(Mark::Last), self.question.expects == Some(AnswerKind::Timestep));
        let is_moment = match self.question.expects {
            Some(AnswerKind::Ranges) => false,
            _ if denies_change(clause) => false,
            _ => {
                must_guess
                    || matches!(ask, Ask::Moment | Ask::Point)
                    || is_change(clause)
                    || is_extreme(clause)
                    || is_last
                    || clause.has(Word::Nth(1))
            }
        };
        let is_in_frames = clause.uses(Unit::Frame);
        _ = [Unit::Seconds, Unit::Timestep].map(|unit| clause.uses(unit));
        let all = shared(&state.spells(), &self.times);
        if !is_moment {
            let after = || shared(&state.clone().negated().ranges(), &self.times);
            let spans =
                events.iter().map(|it| if denies_change(clause) { it.at } else { it.spell });
            return Ok(AnswerValue::Ranges(if clause.has(Mark::Stop) && !denies_change(clause) {
                after()
            } else {
                spans.collect()
            }));
        }
        let peak = state
            .degrees(&self.times)
            .into_iter()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|it| it.0);
        if let Some(timestep) =
            peak.filter(|_| clause.does(&[Verb::Level]) && clause.modifiers.is_empty())
        {
            if all.is_empty() {
                self.note("They are never level; this is when they come nearest to it.");
            }
            return Ok(AnswerValue::Timestep(timestep));
        }
        if events.is_empty() && clause.order().is_none() && (must_guess || !clause.has(Mark::Stop))
        {
            let end = |spell: Span| if clause.has(Mark::Stop) { spell.last } else { spell.first };
            events = all.iter().map(|&spell| Event { at: only(end(spell)), spell }).collect();
            events.iter().for_each(|_| {
                self.note(
                    "No change is seen: it holds from the start, or to the end, of that time.",
                )
            });
        }
        let timestep = match (main_event(&events), peak.filter(|_| must_guess)) {
            (Some(Event { at, .. }), _) => {
                if is_last {
                    at.last
                } else {
                    at.first
                }
            }
            (None, Some(timestep)) => {
                self.doubt("It is never seen to happen; this is when it comes nearest.");
                timestep
            }
            _ if all.is_empty() || !clause.has(Mark::Stop) || clause.order().is_some() => {
                return Ok(AnswerValue::Text(NEVER.into()));
            }
            _ => return Ok(AnswerValue::Text("Never: it lasts to the end.".into())),
        };
        if all.len() > 1 && !is_extreme(clause) || all == self.times {
            self.note(format!("It holds at timesteps {}.", in_words(&all)));
        }
        if events.len() > 1 {
            self.doubt(
                "It happens more than once, and this is of the longest spell; say \"first\" or \
                 \"last\".",
            );
        }
        if is_in_frames {
            self.note(format!("That is frame {}.", timestep.0 * self.scene.stride()));
        }
        Ok(AnswerValue::Timestep(timestep))
    }

    /// When it holds, if that answers yes. What is denied must hold throughout, unless "ever" is asked.
    pub(super) fn verdict(
        &mut self,
        clause: &Clause,
        referents: &Referents<'a>,
    ) -> Found<(bool, Vec<Span>)> {
        let state = self.full_state(clause, referents)?;
        let spans: Vec<Span> = self.events_in(clause, &state)?.iter().map(|it| it.at).collect();
        let is_universal = clause.uses(Mark::Always)
            || clause.is_negated()
                && !clause.has(Mark::Ever)
                && (denies_change(clause) || !is_change(clause));
        // To "stay" in view is to be so from the first time on.
        let only_stays = clause.modifiers.iter().all(|it| {
            ["stay", "remain", "keep", "kept"].iter().any(|word| it.0.text.starts_with(word))
        });
        let since = spans
            .first()
            .filter(|_| only_stays)
            .map_or(self.span(), |it| Span { first: it.first, ..self.span() });
        let known = count(&shared(&shared(&state.runs(|it| it.is_some()), &self.times), &[since]));
        let margin = if is_universal { known.saturating_sub(count(&spans)) } else { count(&spans) };
        let is_rough = !clause.does(&[Verb::Show]) && clause.verb.is_some() && !is_change(clause);
        // Where one thing gives way to another is only known to a timestep, at each end.
        let slack =
            if is_universal && is_rough && !denies_change(clause) && !clause.does(&[Verb::Touch]) {
                2.min(known / 6)
            } else {
                0
            };
        if (1..=slack.max(1)).contains(&margin) && known > 2 && is_rough {
            self.doubt("A timestep or two decide it.");
        }
        Ok((is_universal == (margin <= slack), spans))
    }

    pub(super) fn whether(
        &mut self,
        query: &Query,
        referents: &Referents<'a>,
    ) -> Found<AnswerValue> {
        let clause = &query.clause;
        let said = |is_so: bool, why: String| {
            Ok(AnswerValue::Text(format!("{}{why}.", if is_so { "Yes" } else { "No" })))
        };
        if let Some((orders, (number, unit))) = &query.bound {
            let measure = match unit {
                Unit::Times => Measure::Count,
                Unit::Millimetres | Unit::Centimetres => Measure::Distance,
                _ => Measure::Duration,
            };
            let (found, name) = self.amount(measure, Some(*unit), clause, referents)?;
            return said(
                orders.contains(&f64::from(found).total_cmp(number)),
                format!(": {found} {name}"),
            );
        }
        if clause.has(Mark::Than)
            || is_extreme(clause)
            || clause.has(Word::Nth(1))
            || clause.has(Mark::Last)
        {
            return self.comparison(clause, referents);
        }
        let (is_so, spans) = match self.verdict(clause, referents) {
            Err(Stop::Unseen(_)) if !clause.has(Mark::Not) => {
                self.doubt("It is out of view all that time.");
                return said(false, ", not in view".into());
            }
            found => found?,
        };
        if clause.said.contains(" or ") {
            let words =
                if clause.does(&[Verb::Open]) { ["Closed", "Open"] } else { ["Still", "Moving"] };
            let when = if is_so && spans != self.times {
                format!(" at timesteps {}", in_words(&spans))
            } else {
                String::new()
            };
            return Ok(AnswerValue::Text(format!("{}{when}.", words[usize::from(is_so)])));
        }
        if is_so && clause.said.starts_with("push") {
            self.doubt("Pushing is not told from pulling.");
        }
        let choice = referents
            .iter()
            .position(|role| role.len() > 1)
            .filter(|_| is_so && !clause.has(Mark::Not));
        let who =
            choice.map(|role| self.aside().select(clause, referents, role, false)).transpose()?;
        let who = who.map_or(String::new(), |all| {
            format!(": {}", names(&all.iter().map(|it| it.0).collect::<Vec<_>>(), ", "))
        });
        let only = if is_so { "" } else { " only" };
        said(
            is_so,
            if spans.is_empty()
                || self.span().count() == 1
                || is_so && clause.has(Mark::Not) && !clause.has(Mark::Ever)
            {
                who
            } else {
                format!(
                    "{who},{only} at timestep{} {}",
                    if count(&spans) > 1 { "s" } else { "" },
                    in_words(&spans)
                )
            },
        )
    }

    /// "Before or after": the question's time is that before.
    pub(super) fn sooner(
        &mut self,
        clause: &Clause,
        referents: &Referents<'a>,
    ) -> Found<AnswerValue> {
        let before = self.times.clone();
        self.times = vec![self.whole()];
        let text = match self.events(clause, referents)?.first() {
            Some(Event { at, .. }) => format!(
                "{}, at timestep {}.",
                if shared(&[only(at.first)], &before).is_empty() { "After" } else { "Before" },
                at.first
            ),
            None => NEVER.into(),
        };
        Ok(AnswerValue::Text(text))
    }
}
