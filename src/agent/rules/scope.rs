//! The timesteps that a question's words and flags leave.

use super::inquiry::{Found, Inquiry, decline, in_words, only, shared};
use super::parse::refuse;
use super::query::{Amount, Anchor, Instant, Query, Time};
use super::words::{Ask, Link, Mark, Measure, Unit, Verb};
use crate::geometry::{Span, Timestep};

/// Motion "at the start" is that of this share of the clip, and of no more than these timesteps.
const MOMENT: (f64, usize) = (0.15, 12);

impl Inquiry<'_> {
    /// An amount of time, in timesteps.
    pub(super) fn steps(&self, (number, unit): Amount) -> Found<f64> {
        let (frames, fps) = (self.scene.stride() as f64, self.scene.fps());
        match unit {
            Unit::Timestep => Ok(number),
            Unit::Frame => Ok(number / frames),
            Unit::Seconds => Ok(number * fps / frames),
            Unit::Minutes => Ok(number * 60.0 * fps / frames),
            _ => decline(format!("{number} {unit:?} is no time").to_lowercase()),
        }
    }

    /// With `is_start`, a share that falls between two timesteps takes the later.
    fn timestep(&self, instant: Instant, is_start: bool) -> Found<Timestep> {
        let last = self.whole().last.0 as f64;
        let at = match instant {
            Instant::Share(share) if is_start => (share * last).ceil(),
            Instant::Share(share) => (share * last).floor(),
            Instant::FromStart((number, Unit::Timestep | Unit::Frame))
            | Instant::FromEnd((number, Unit::Timestep | Unit::Frame))
                if number == 1.0 =>
            {
                if is_start {
                    last
                } else {
                    0.0
                }
            }
            Instant::FromStart(amount) => (self.steps(amount)?.ceil() - 1.0).clamp(0.0, last),
            Instant::FromEnd(amount) => (last + 1.0 - self.steps(amount)?.floor()).clamp(0.0, last),
            Instant::At((number, unit @ (Unit::Seconds | Unit::Minutes))) => {
                let seconds = number * if unit == Unit::Minutes { 60.0 } else { 1.0 };
                let off = |k: &Timestep| (self.scene.time_s(*k) - seconds).abs();
                let nearest = self.whole().timesteps().min_by(|a, b| off(a).total_cmp(&off(b)));
                nearest
                    .filter(|k| off(k) <= 1.01 * self.toolbox.duration(*k))
                    .map_or(f64::NAN, |k| k.0 as f64)
            }
            Instant::At((frame, Unit::Frame)) if frame < self.scene.frames() as f64 => {
                self.steps((frame, Unit::Frame))?.round().min(last)
            }
            Instant::At(amount) => self.steps(amount)?,
        };
        if at <= last && at.fract() == 0.0 {
            Ok(Timestep(at as usize))
        } else {
            decline(format!("that time is outside the scene, whose timesteps are 0 to {last}"))
        }
    }

    /// When a time's anchor is, and whether it is a change, which belongs to what comes after it.
    fn anchor(&mut self, time: &Time, is_motion: bool) -> Found<(Vec<Span>, bool, String)> {
        match &time.anchor {
            &Anchor::Stretch(from, to) => {
                let (first, last) = (self.timestep(from, true)?, self.timestep(to, from == to)?);
                let mut span = Span { first: first.min(last), last: first.max(last) };
                if let (Instant::Share(share), true) =
                    (from, from == to && is_motion && time.link == Link::While)
                {
                    let (last, length) = (
                        self.whole().last.0,
                        ((MOMENT.0 * self.whole().count() as f64) as usize).min(MOMENT.1),
                    );
                    let first = (share * last.saturating_sub(length) as f64) as usize;
                    span = Span::new(first, last.min(first + length));
                }
                Ok((vec![span], false, String::new()))
            }
            Anchor::Clause(clause) => {
                let referents = self.referents(clause, false)?;
                let events = self.events(clause, &referents)?;
                clause.uses(Mark::Always);
                if let Some(word) = clause.unused() {
                    return refuse(word);
                }
                let words =
                    format!(", {:?} {}", time.link, self.reading(Ask::When, clause, &referents)?)
                        .to_lowercase();
                let spans: Vec<Span> = events.iter().map(|it| it.at).collect();
                if spans.is_empty() {
                    return decline("what gives its time is never seen to happen");
                }
                self.note(format!("The clause holds at timesteps {}.", in_words(&spans)));
                Ok((spans, events.iter().all(|it| it.at != it.spell), words))
            }
        }
    }

    /// Narrows `times` to the query's, and returns them in words.
    pub(super) fn narrow(&mut self, query: &Query) -> Found<String> {
        let (whole, clause) = (self.whole(), &query.clause);
        let is_measured = matches!(query.ask, Ask::Way | Ask::How)
            || query.ask == Ask::Amount
                && !clause.has(Measure::Duration)
                && !clause.has(Measure::Count)
                && !clause.does(&[Verb::Near, Verb::Open]);
        let is_motion = clause.does(&[Verb::Move, Verb::Drive, Verb::Approach, Verb::Recede])
            || is_measured && clause.verb.is_some();
        // A movement runs from the timestep that it leaves to the one that it reaches.
        let gap =
            i64::from(!(is_measured || is_motion && matches!(query.ask, Ask::When | Ask::During)));
        let (mut times, mut words) = (vec![whole], String::new());
        for time in &query.times {
            let (spans, is_change, said) = self.anchor(time, is_motion)?;
            let (start, end) = (spans[0].first.0 as i64, spans[0].last.0 as i64);
            let shift =
                time.offset.map(|it| self.steps(it)).transpose()?.map(|it| it.round() as i64);
            let is_fixed = matches!(time.anchor, Anchor::Stretch(..));
            let [first, last] = match (time.link, shift) {
                (Link::While, _) => {
                    (times, words) = (shared(&times, &spans), words + &said);
                    continue;
                }
                (Link::Before, Some(shift)) => [start.saturating_sub(shift); 2],
                (Link::Since, Some(shift)) => [start.saturating_add(shift); 2],
                (_, Some(shift)) => [end.saturating_add(shift); 2],
                (Link::Until, _) if is_fixed => [0, end],
                (Link::Before | Link::Until, _) => [0, start - gap],
                (Link::Since, _) => [start, i64::MAX],
                (Link::After, _) => [end + if is_change { 0 } else { gap }, i64::MAX],
            };
            let own = (last >= 0).then(|| Span::new(first.max(0) as usize, last as usize));
            (times, words) = (shared(&times, own.as_slice()), words + &said);
        }
        let given = self.question.range.or(self.question.timestep.map(only));
        self.times = shared(&times, &[given.unwrap_or(whole)]);
        match given {
            _ if !self.times.is_empty() => {}
            Some(given) if query.times.iter().all(|it| matches!(it.anchor, Anchor::Clause(_))) => {
                self.doubt("The time that was given was used in place of the clause's.");
                self.times = vec![given];
            }
            _ => {
                self.times = vec![whole];
                return decline(if given.is_some() {
                    "the words give one time, and --timestep or --range another"
                } else {
                    "no timestep of the scene lies in that time"
                });
            }
        }
        Ok(match &self.times[..] {
            [span] if *span == whole => format!("{words}, over the whole scene"),
            [span] if span.count() == 1 => format!("{words}, at timestep {}", span.first),
            spans => format!("{words}, in timesteps {}", in_words(spans)),
        })
    }
}
