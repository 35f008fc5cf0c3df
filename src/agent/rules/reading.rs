//! How a question was read, in plain words.

use super::inquiry::{Found, Inquiry};
use super::query::Clause;
use super::referents::{CONTACTS, Referents, names};
use super::times::{denies_change, is_change};
use super::words::{Ask, Mark, Measure, Verb, Word};
use crate::scene::Kind;

pub(super) fn asked(ask: Ask, clause: &Clause) -> &'static str {
    let measures = [
        (Measure::Duration, "for how long"),
        (Measure::Speed, "how fast"),
        (Measure::Distance, "how far"),
    ];
    match ask {
        Ask::Where | Ask::Point | Ask::Flank | Ask::Command => "where",
        Ask::When | Ask::Moment | Ask::During => "when",
        Ask::Way | Ask::How => "which way",
        Ask::Whether => "whether",
        Ask::Sooner => "whether before or after",
        Ask::What => "for which object",
        Ask::Many => "for how many objects",
        Ask::Share => "for what share of the time",
        Ask::Summary => "what happens",
        Ask::Amount if is_change(clause) && clause.has(Measure::Duration) => "how long until",
        Ask::Amount => {
            measures.into_iter().find(|it| clause.has(it.0)).map_or("how often", |it| it.1)
        }
    }
}

/// What follows "is".
fn doing(clause: &Clause, is_pair: bool) -> String {
    let sides = clause
        .modifiers
        .iter()
        .filter_map(|it| if let Word::Side(side) = it.0.word { Some(side as usize) } else { None });
    let told =
        |words: [&str; 6]| sides.clone().map(|side| words[side]).collect::<Vec<_>>().join(" and ");
    let plain = match clause.verb {
        None | Some(Verb::Show) => "in view",
        Some(Verb::Touch | Verb::Energy) => "touching",
        Some(Verb::Drive | Verb::Force | Verb::Move) => {
            return format!("moving {}", told(["left", "right", "up", "down", "nearer", "away"]))
                .trim_end()
                .into();
        }
        Some(Verb::Stretch) => {
            if is_pair {
                "stretching"
            } else {
                "stretched"
            }
        }
        Some(Verb::Hide) => "hidden",
        Some(Verb::Near)
            if clause.has(Measure::Distance)
                && !clause.has(Mark::Most)
                && !clause.has(Mark::Least) =>
        {
            "from"
        }
        Some(Verb::Near) => "near",
        Some(Verb::Approach) => "approaching",
        Some(Verb::Recede) => "moving away from",
        Some(Verb::Hover) => {
            if is_pair {
                "hovering over"
            } else {
                "hovering"
            }
        }
        Some(Verb::Lie) if is_pair => {
            return told(["left of", "right of", "above", "below", "in front of", "behind"]);
        }
        Some(Verb::Lie) => {
            return told([
                "on the left",
                "on the right",
                "at the top",
                "at the bottom",
                "in front",
                "at the back",
            ]);
        }
        Some(Verb::Level) => "as deep as",
        Some(Verb::Open) => "open",
    };
    plain.into()
}

impl<'a> Inquiry<'a> {
    /// As in "grasper stops touching gallbladder (time 1)".
    pub(super) fn reading(
        &mut self,
        ask: Ask,
        clause: &Clause,
        referents: &Referents<'a>,
    ) -> Found<String> {
        let mut roles: Vec<_> = referents.iter().collect();
        if clause.does(&CONTACTS) || clause.does(&[Verb::Hover, Verb::Stretch]) {
            roles.sort_by_key(|role| !role[0].is(Kind::Instrument));
        }
        let is_unary = clause.verb.is_none()
            || clause.does(&[Verb::Show, Verb::Open])
            || clause.does(&[Verb::Move]) && roles.iter().all(|it| it[0].is(Kind::Instrument));
        let (subjects, objects) = roles.split_at(if is_unary {
            roles.len()
        } else {
            roles.len().saturating_sub(1).max(1).min(roles.len())
        });
        let [subjects, objects] = [subjects, objects].map(|all| {
            all.iter().map(|role| names(role, " or ")).collect::<Vec<_>>().join(" and ")
        });
        if subjects.is_empty() {
            return Ok("the scene lasts".into());
        }
        let is_placed =
            clause.verb.is_none() && matches!(ask, Ask::Where | Ask::Point | Ask::Way | Ask::Flank);
        let doing = if is_placed { String::new() } else { doing(clause, !objects.is_empty()) };
        let is_denied = clause.modifiers.iter().filter(|it| it.0.is(Mark::Not)).count() % 2 == 1;
        let being = if doing.split(' ').next().is_some_and(|it| it.ends_with("ing")) {
            ""
        } else {
            " being"
        };
        let verb = match (
            [(Mark::Start, "start"), (Mark::Stop, "stop")].into_iter().find(|it| clause.has(it.0)),
            is_denied,
        ) {
            (Some((_, change)), true) if denies_change(clause) => {
                format!("does not {change}{being}")
            }
            (Some((_, change)), _) => {
                format!("{change}s{}{being}", if is_denied { " not" } else { "" })
            }
            (None, true) => "is not".into(),
            (None, false) => "is".into(),
        };
        let detail = |word: Word| match word {
            Word::Nth(number) => {
                Some(["first", "second", "third", "fourth"][number - 1].to_owned())
            }
            Word::Mark(Mark::Always | Mark::Ever) if ask != Ask::Whether => None,
            Word::Mark(
                Mark::Not | Mark::Start | Mark::Stop | Mark::Compared | Mark::Than | Mark::Relative,
            ) => None,
            Word::Mark(mark) => Some(format!("{mark:?}").to_lowercase()),
            _ => None,
        };
        let mut details: Vec<String> =
            clause.modifiers.iter().filter_map(|it| detail(it.0.word)).collect();
        if let Some(compared) = &clause.compared {
            details.push(format!(
                "compared with {}",
                names(&self.aside().candidates(compared, clause)?, " or ")
            ));
        }
        let details =
            if details.is_empty() { String::new() } else { format!("({})", details.join(", ")) };
        Ok([subjects, verb, doing, objects, details]
            .into_iter()
            .filter(|it| !it.is_empty())
            .collect::<Vec<_>>()
            .join(" "))
    }
}
