//! How often, how long, how far and how fast.

use serde_json::json;

use super::inquiry::{Found, Inquiry, count, decline, shared, unseen};
use super::places::mover;
use super::query::{Clause, Query};
use super::referents::{Actor, Referents, by_kind, wrong_referents};
use super::times::{is_change, main_event};
use super::words::{Link, Mark, Measure, Unit, Verb};
use crate::agent::AnswerValue;
use crate::geometry::{Point, Span, Timestep, Units};
use crate::scene::Kind;

/// A number and its unit.
type Quantity = (f32, String);

impl<'a> Inquiry<'a> {
    pub(super) fn number(&mut self, (value, unit): Quantity) -> AnswerValue {
        if unit.starts_with("relative") {
            self.note("In relative units: one camera does not tell millimetres.");
        }
        self.answer.unit = Some(unit);
        // Through text, which leaves out the digits that widening would add.
        AnswerValue::Number(value.to_string().parse().unwrap_or(value.into()))
    }

    pub(super) fn how_much(
        &mut self,
        query: &Query,
        referents: &Referents<'a>,
    ) -> Found<AnswerValue> {
        let clause = &query.clause;
        let measure = clause.measure().unwrap_or(Measure::Count);
        if measure == Measure::Duration
            && is_change(clause)
            && query.times.iter().any(|it| it.link == Link::Before)
        {
            let Some(event) = self.events(clause, referents)?.pop() else {
                return decline("that is never seen to happen then");
            };
            let time =
                self.seconds(&[Span { first: event.at.first, ..self.span() }], clause.unit())?;
            return Ok(self.number(time));
        }
        let is_each = referents.len() > 1
            && !clause.has(Mark::Not)
            && by_kind(&referents.concat())[1].is_empty()
            && clause.does(&[Verb::Move])
            && measure != Measure::Duration;
        if !is_each {
            return self
                .amount(measure, clause.unit(), clause, referents)
                .map(|it| self.number(it));
        }
        let mut each = Vec::new();
        for role in referents {
            let (value, unit) = self.amount(measure, clause.unit(), clause, &vec![role.clone()])?;
            each.push(format!("{}: {value:.3} {unit}", role[0].name()));
        }
        Ok(AnswerValue::Text(each.join("; ")))
    }

    pub(super) fn share(
        &mut self,
        clause: &Clause,
        referents: &Referents<'a>,
    ) -> Found<AnswerValue> {
        let spans: Vec<Span> = self.events(clause, referents)?.iter().map(|it| it.at).collect();
        let (scale, unit) = if self.question.text.to_lowercase().contains("cent") {
            (100.0, "per cent")
        } else {
            (1.0, "of the time")
        };
        Ok(self.number((scale * count(&spans) as f32 / count(&self.times) as f32, unit.into())))
    }

    fn seconds(&self, spans: &[Span], unit: Option<Unit>) -> Found<Quantity> {
        let seconds = spans
            .iter()
            .flat_map(|it| it.timesteps())
            .fold(0.0, |sum, it| sum + self.toolbox.duration(it)) as f32;
        Ok(match unit {
            None | Some(Unit::Seconds) => (seconds, "seconds".into()),
            Some(Unit::Minutes) => (seconds / 60.0, "minutes".into()),
            Some(unit) => (
                count(spans) as f32 / self.steps((1.0, unit))? as f32,
                format!("{unit:?}s").to_lowercase(),
            ),
        })
    }

    fn length(&self, length: f32, unit: Option<Unit>, per: &str) -> Found<Quantity> {
        let (scale, name) = match (self.scene.units(), unit) {
            (Units::Relative, None) => (1.0, "relative units".into()),
            (Units::Relative, _) => {
                return decline(
                    "its lengths are relative; reconstruct it with --shaft-diameter for \
                     millimetres",
                );
            }
            (units, None | Some(Unit::Millimetres)) => (1.0, units.to_string()),
            (units, Some(Unit::Centimetres)) => (0.1, units.to_string().replace("mm", "cm")),
            _ => return decline("that is no unit of length"),
        };
        Ok((scale * length, name + per))
    }

    pub(super) fn amount(
        &mut self,
        measure: Measure,
        unit: Option<Unit>,
        clause: &Clause,
        referents: &Referents<'a>,
    ) -> Found<Quantity> {
        let actors: Vec<Actor> = referents.iter().map(|role| role[0]).collect();
        match (measure, clause.verb) {
            (Measure::Duration, None) if referents.is_empty() => self.seconds(&self.times, unit),
            (Measure::Duration, _) => {
                // "The longest grip" is one spell.
                let sign = clause.has(Mark::Most).then(|| self.sign(clause)).flatten();
                let plain = clause.without_extreme();
                let events = self.events(&plain, referents)?;
                clause.adopt(&plain);
                let events =
                    if sign.is_some() { main_event(&events).into_iter().collect() } else { events };
                let spans: Vec<Span> = match (events.first(), is_change(clause)) {
                    (None, true) => return decline("that is never seen to happen then"),
                    // "How long does it take to" ends where the change is.
                    (Some(event), true) => {
                        Span::runs(self.span().timesteps().filter(|&it| it < event.at.first))
                    }
                    _ => events.iter().map(|it| it.at).collect(),
                };
                self.seconds(&spans, unit)
            }
            (Measure::Count, _) if unit.is_none_or(|it| it == Unit::Times) => {
                let events = self.events(clause, referents)?;
                // A touch that goes out of view and comes back is one.
                let spells = if is_change(clause) || clause.has(Mark::Not) {
                    events.len()
                } else {
                    events.len().min(
                        shared(&self.aside().state(clause, referents)?.spells(), &self.times).len(),
                    )
                };
                Ok((spells as f32, "times".into()))
            }
            (Measure::Distance, Some(verb @ (Verb::Near | Verb::Open | Verb::Stretch))) => {
                let degrees = self.state(clause, referents)?.degrees(&self.times);
                let value = self.typical(clause, &degrees, true)?;
                match verb {
                    Verb::Near => self.length(-value, unit, ""),
                    Verb::Open => Ok((value, "of the jaws' length".into())),
                    _ => Ok((value, "times its size at the start".into())),
                }
            }
            (_, Some(Verb::Force)) => {
                decline("geometry shows how far something moves, but not with what force")
            }
            (Measure::Distance, Some(Verb::Move | Verb::Drive)) => {
                self.travel(clause, &actors).and_then(|it| self.length(it, unit, ""))
            }
            (Measure::Speed, Some(_)) => {
                let (mover, spans) = self.spells_of_motion(clause, &actors)?;
                let moving = self.moving(mover.name(), [0; 3])?;
                self.comparable(&moving.scope)?;
                let speeds: Vec<_> = moving
                    .scope
                    .known(&moving.speeds)
                    .filter(|it| spans.iter().any(|span| span.contains(it.0)))
                    .collect();
                let speed = self.typical(clause, &speeds, false)?;
                self.length(speed, unit, " a second")
            }
            _ => decline("it asks for neither a distance between two objects nor a movement"),
        }
    }

    /// The mean or an extreme, as the clause asks.
    fn typical(
        &mut self,
        clause: &Clause,
        values: &[(Timestep, f32)],
        prefers_peak: bool,
    ) -> Found<f32> {
        let sign = if clause.uses(Mark::Mean) {
            None
        } else {
            self.sign(clause).or(prefers_peak.then_some(1.0))
        };
        let Some(&(timestep, peak)) = values
            .iter()
            .max_by(|a, b| (a.1 * sign.unwrap_or(1.0)).total_cmp(&(b.1 * sign.unwrap_or(1.0))))
        else {
            return unseen("that is out of view then");
        };
        if values.len() > 1 {
            self.note(sign.map_or("This is the mean.".into(), |sign| {
                format!(
                    "This is at its {}, at timestep {timestep}.",
                    if sign > 0.0 { "greatest" } else { "least" }
                )
            }));
        }
        Ok(sign.map_or(values.iter().map(|it| it.1).sum::<f32>() / values.len() as f32, |_| peak))
    }

    /// What moves, and when: throughout, unless the clause says more than that it moves.
    fn spells_of_motion(
        &mut self,
        clause: &Clause,
        actors: &[Actor<'a>],
    ) -> Found<(Actor<'a>, Vec<Span>)> {
        let (mover, moved) = mover(clause, actors)?;
        if moved.is_none()
            && clause.does(&[Verb::Move])
            && clause.sides().is_empty()
            && clause.order().is_none()
        {
            return Ok((mover, self.times.clone()));
        }
        let plain = clause.without_extreme();
        let events = self.events(&plain, &actors.iter().map(|&it| vec![it]).collect())?;
        clause.adopt(&plain);
        Ok((
            mover,
            events
                .iter()
                .map(|it| if is_change(clause) { self.around(it.at) } else { it.at })
                .collect(),
        ))
    }

    fn travel(&mut self, clause: &Clause, actors: &[Actor<'a>]) -> Found<f32> {
        self.comparable(&self.toolbox.scope(self.range())?)?;
        let (mover, moved) = mover(clause, actors)?;
        if let Some(moved) =
            moved.filter(|_| clause.modifiers.iter().all(|it| it.1.get() || it.0.is(Mark::Most)))
        {
            let (a, b, range) = (mover.name(), moved.name(), self.range());
            clause.uses(Mark::Most);
            self.touch(mover, moved)?;
            let found = self.record(
                "events",
                json!({"a": a, "b": b, "range": range}),
                self.toolbox.events(a, b, range),
            )?;
            self.note("The gripped patch's greatest excursion.");
            let peak = found.events.iter().filter_map(|it| it.excursion).reduce(f32::max);
            return peak.map_or_else(|| decline(format!("{a} is not seen to hold {b}")), Ok);
        }
        let (is_net, sides) = (clause.uses(Mark::Net), clause.sides());
        let spans = match is_net {
            true => vec![self.span()],
            false if mover.is(Kind::Tissue) && sides.is_empty() => {
                vec![self.span_of_movement(clause, actors)?]
            }
            false => self.spells_of_motion(clause, actors)?.1,
        };
        let is_straight = is_net || mover.is(Kind::Tissue) || !sides.is_empty();
        self.note(if is_straight {
            "This is in a straight line."
        } else {
            "This is the length of its path."
        });
        let moving = self.toolbox.moving(mover.name(), self.range())?;
        let seen = shared(&spans, &moving.scope.runs(&moving.speeds, Option::is_some));
        let mut lengths = Vec::new();
        for span in seen.into_iter().filter(|it| it.count() > 1) {
            lengths.extend(match mover {
                Actor::Object(_) | Actor::Camera if is_straight => {
                    self.displacement(mover.name(), span, None)?.vector.map(|it| {
                        let along =
                            sides.iter().map(|side| it[side.axis().0].powi(2)).reduce(|a, b| a + b);
                        along.map_or(Point::from(it).norm(), f32::sqrt)
                    })
                }
                Actor::Object(_) | Actor::Camera => {
                    let found = self.record(
                        "motion",
                        json!({"range": span}),
                        self.toolbox.measures(Some(span)),
                    )?;
                    found.instruments.iter().find(|it| it.object == mover.name()).map_or(
                        found.camera.camera_path_length.filter(|_| mover == Actor::Camera),
                        |it| it.path_length,
                    )
                }
                _ => return wrong_referents(actors, "an object"),
            });
        }
        match lengths.into_iter().reduce(|a, b| a + b) {
            None if !spans.is_empty() => {
                decline(format!("{} is not in view for two timesteps then", mover.name()))
            }
            length => Ok(length.unwrap_or(0.0)),
        }
    }
}
