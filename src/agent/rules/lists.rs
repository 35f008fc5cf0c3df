//! Which objects do something, which does it most, and what happens at all.

use super::inquiry::{Found, Inquiry, Stop, count, decline, in_words, optional, unseen};
use super::query::{Clause, Phrase};
use super::referents::{Actor, CONTACTS, Referents, names};
use super::words::{Ask, Mark, Measure, Verb, Word};
use crate::agent::AnswerValue;
use crate::geometry::Span;
use crate::geometry::stats::median;
use crate::scene::{Kind, Object};
use crate::tools::CAMERA;

/// Two amounts within this share of each other may be in the other order.
const CLOSE: f32 = 0.1;

/// The clause with a phrase for "what", where no noun is asked for.
pub(super) fn with_asked(clause: &Clause, objects: &[Object]) -> Clause {
    let mut clause = clause.clone();
    let is_unary = clause.verb.is_none() || clause.does(&[Verb::Show, Verb::Open, Verb::Hide]);
    let choice = clause
        .roles
        .iter()
        .position(|it| it.is_asked)
        .or(clause.roles.iter().position(|it| !it.others.is_empty()));
    match choice.or((is_unary && !clause.roles.is_empty()).then_some(0)) {
        // "Which instrument is nearer, the hook or the grasper?" is about those two, first.
        Some(role) => match clause
            .roles
            .iter()
            .rposition(|it| !it.others.is_empty())
            .filter(|&it| it != role || clause.is_asked_first)
        {
            Some(named) => {
                let named = Phrase { is_asked: true, ..clause.roles.remove(named) };
                let asked = clause
                    .roles
                    .iter()
                    .position(|it| it.is_asked)
                    .inspect(|&it| _ = clause.roles.remove(it));
                clause.roles.insert(asked.unwrap_or(0), named);
            }
            None => clause.roles[role].is_asked = true,
        },
        None => {
            let kind = clause
                .roles
                .first()
                .and_then(Phrase::kind)
                .filter(|_| clause.does(&CONTACTS) || clause.does(&[Verb::Hover]));
            let kind =
                kind.map(|it| if it == Kind::Tissue { Kind::Instrument } else { Kind::Tissue });
            // "What is being pulled?"
            let kind = kind.or((clause.does(&CONTACTS)
                && (clause.said.ends_with("ed") || clause.said == "held"))
                .then_some(Kind::Tissue));
            let place = if clause.is_asked_first { 0 } else { clause.roles.len() };
            clause.roles.insert(
                place,
                Phrase {
                    is_asked: true,
                    ..Phrase::general(
                        kind.filter(|_| {
                            !clause.does(&[Verb::Touch])
                                || kind == Some(Kind::Instrument)
                                || clause.roles.is_empty()
                        }),
                        objects,
                    )
                },
            );
        }
    }
    clause
}

impl<'a> Inquiry<'a> {
    /// How much a clause holds, for comparing actors.
    fn score(&mut self, clause: &Clause, referents: &Referents<'a>) -> Found<f32> {
        let plain = clause.without_extreme();
        let score = match (plain.measure(), plain.verb) {
            (
                None | Some(Measure::Distance),
                Some(Verb::Near | Verb::Lie | Verb::Open | Verb::Stretch),
            ) => {
                let degrees =
                    self.state(&plain, referents)?.degrees(&self.times).into_iter().map(|it| it.1);
                let best = if plain.does(&[Verb::Open, Verb::Stretch]) {
                    degrees.reduce(f32::max)
                } else {
                    median(degrees)
                };
                best.map_or(unseen("that is out of view then"), Ok)?
            }
            (None, Some(Verb::Move | Verb::Drive)) => {
                self.amount(Measure::Distance, None, &plain, referents)?.0
            }
            (measure, _) => {
                self.amount(measure.unwrap_or(Measure::Duration), None, &plain, referents)?.0
            }
        };
        clause.adopt(&plain);
        Ok(score)
    }

    /// The actors of one role of whom a clause holds, and when; or the one of whom it holds most or first.
    pub(super) fn select(
        &mut self,
        clause: &Clause,
        referents: &Referents<'a>,
        role: usize,
        wants_best: bool,
    ) -> Found<Vec<(Actor<'a>, Vec<Span>)>> {
        let sign = self.sign(clause).or(wants_best.then_some(1.0));
        let order = [(Word::Nth(1), -1.0), (Mark::Last.into(), 1.0)]
            .into_iter()
            .find(|it| clause.has(it.0))
            .map(|it| it.1);
        let (mut scored, mut refusal) = (Vec::new(), None);
        for &actor in referents[role].iter().filter(|it| {
            referents.iter().enumerate().all(|(n, other)| n == role || other != &[**it])
        }) {
            let mut own = referents.clone();
            own[role] = vec![actor];
            let found = match sign {
                Some(sign) => {
                    self.score(clause, &own).map(|score| Some((sign * score, Vec::new())))
                }
                None => self.verdict(clause, &own).map(|(is_so, spans)| {
                    let start = spans.first().map_or(0.0, |it| it.first.0 as f32);
                    is_so.then_some((order.unwrap_or(0.0) * start, spans))
                }),
            };
            match found {
                Ok(found) => scored.push(found.map(|(score, spans)| (score, actor, spans))),
                Err(Stop::Declined(why)) => refusal = Some(why),
                Err(Stop::Unseen(_)) => refusal = None,

                Err(failure) => return Err(failure),
            }
        }
        if let Some(why) = refusal.filter(|_| scored.is_empty()) {
            return decline(why);
        }
        let mut scored: Vec<_> = scored.into_iter().flatten().collect();
        if sign.or(order).is_some() {
            scored.sort_by(|a, b| b.0.total_cmp(&a.0));
            if let [best, next, ..] = &scored[..]
                && best.0 - next.0 <= CLOSE * best.0.abs().max(next.0.abs())
            {
                self.doubt(format!("{} comes close.", next.1.name()));
            }
            scored.truncate(1);
        }
        Ok(scored.into_iter().map(|it| (it.1, it.2)).collect())
    }

    /// "Does it move more than the hook?", "Is it the first to enter?"
    pub(super) fn comparison(
        &mut self,
        clause: &Clause,
        referents: &Referents<'a>,
    ) -> Found<AnswerValue> {
        let (mut both, role) = match referents.first().map(Vec::as_slice) {
            _ if clause.uses(Mark::Than) => self.with_compared(clause, referents)?,
            Some(&[Actor::Object(own)]) if self.range().is_none() => {
                ([&[self.every(own.kind)], &referents[1..]].concat(), 0)
            }
            _ => return decline("it is better asked with \"when\" or \"which\""),
        };
        both[role].retain(|it| !referents[role].contains(it));
        both[role].extend(&referents[role]);
        let Some((best, _)) = self.select(clause, &both, role, false)?.pop() else {
            return decline("that is never seen to happen");
        };
        let is_so = referents[role].contains(&best);
        Ok(AnswerValue::Text(if is_so {
            "Yes.".into()
        } else {
            format!("No: that is {}.", best.name())
        }))
    }

    pub(super) fn which(
        &mut self,
        ask: Ask,
        clause: &Clause,
        referents: &Referents<'a>,
    ) -> Found<AnswerValue> {
        let asked = clause.roles.iter().position(|it| it.is_asked).unwrap_or(0);
        // A plural before it has become several roles.
        let role = referents
            .iter()
            .rposition(|it| it.len() > 1)
            .filter(|_| asked > 0)
            .unwrap_or(asked)
            .min(referents.len() - 1);
        let mut found = self.select(clause, referents, role, false)?;
        if ask == Ask::Many {
            return Ok(self.number((found.len() as f32, clause.roles[asked].text.clone())));
        }
        let is_touch = clause.does(&[Verb::Touch]) && clause.modifiers.is_empty();
        let (instrument, mut others) = (referents[0][0], referents.clone());
        // Tissue without a label is the answer only if no other is.
        if found.is_empty()
            && is_touch
            && role == 1
            && instrument.is(Kind::Instrument)
            && referents[1].iter().any(|it| it.is(Kind::Tissue))
            && clause.roles[asked].others.is_empty()
        {
            others[1] = vec![Actor::Tissue];
            found = self.select(clause, &others, 1, false)?;
        }
        let sentence = |(actor, spans): &(Actor, Vec<Span>)| {
            let other = referents
                .get(1 - role.min(1))
                .filter(|it| is_touch && referents.len() == 2 && it.len() == 1)
                .map(|it| it[0]);
            let pair = other.map(|other| {
                if other.is(Kind::Instrument) { [other, *actor] } else { [*actor, other] }
            });
            pair.map_or(actor.name().to_owned(), |pair| {
                format!("{} at timesteps {}", names(&pair, " touches "), in_words(spans))
            })
        };
        let text = found.iter().map(sentence).collect::<Vec<_>>().join("; ");
        Ok(AnswerValue::Text(if text.is_empty() { "None is seen.".into() } else { text }))
    }

    /// What these objects do, or all.
    pub(super) fn summary(&mut self, actors: &[Actor<'a>]) -> Found<AnswerValue> {
        let all =
            [self.every(Kind::Instrument), self.every(Kind::Tissue), vec![Actor::Camera]].concat();
        let (mut sentences, seconds) =
            (Vec::new(), count(&self.times) as f64 * self.scene.stride() as f64 / self.scene.fps());
        for &actor in all.iter().filter(|it| actors.is_empty() || actors.contains(it)) {
            let mut deeds = vec![
                ("is in view".to_owned(), Verb::Show, vec![actor]),
                ("moves".to_owned(), Verb::Move, vec![actor]),
            ];
            for &other in all.iter().filter(|it| {
                **it != Actor::Camera
                    && actor != Actor::Camera
                    && it.is(Kind::Tissue) != actor.is(Kind::Tissue)
                    && (actor.is(Kind::Instrument) || !actors.is_empty())
            }) {
                deeds.push((
                    format!(
                        "{} {}",
                        if actor.is(Kind::Tissue) { "is touched by" } else { "touches" },
                        other.name()
                    ),
                    Verb::Touch,
                    vec![actor, other],
                ));
            }
            let mut told = Vec::new();
            for (words, verb, actors) in deeds {
                let (clause, mut aside) =
                    (Clause { verb: Some(verb), ..Clause::default() }, self.aside());
                let events = optional(
                    aside.events(&clause, &actors.into_iter().map(|it| vec![it]).collect()),
                )?
                .unwrap_or_default();
                let spans: Vec<Span> = events.iter().map(|it| it.at).collect();
                if !spans.is_empty() && (verb != Verb::Show || actor.is(Kind::Instrument)) {
                    told.push(if spans == self.times {
                        format!("{words} throughout")
                    } else {
                        format!("{words} at timesteps {}", in_words(&spans))
                    });
                    self.answer.calls.append(&mut aside.answer.calls);
                }
            }
            let rest = if actor.is(Kind::Instrument) { "is not in view" } else { "keeps still" };
            let name = if actor == Actor::Camera {
                format!("the {CAMERA}")
            } else {
                actor.name().to_owned()
            };
            sentences.push(format!(
                "{name} {}",
                if told.is_empty() { rest.to_owned() } else { told.join(" and ") }
            ));
        }
        Ok(AnswerValue::Text(format!("In {seconds:.1} s: {}.", sentences.join("; "))))
    }
}
