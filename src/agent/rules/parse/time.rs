//! Times and amounts that numbers and words give.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::super::query::{Amount, Anchor, Instant, Time};
use super::super::tokens::Token;
use super::super::words::{Glue, Link, Mark, Measure, Unit, Word};

/// "Early" and "late" are this share of the clip.
const EARLY: f64 = 0.25;

/// "More than twice", "for at least 2 seconds", "three times".
pub(super) fn take_bound(tokens: &mut Vec<Token>) -> Option<(Vec<Ordering>, Amount)> {
    use {
        Mark::*,
        Word::{Mark as M, Number, Unit as U},
    };
    let words: Vec<Word> = tokens.iter().map(|it| it.word).collect();
    let (at, (length, bound)) = (0..words.len()).find_map(|at| {
        let skipped = usize::from(words[at] == Measure::Duration.into());
        let (length, bound) = match words[at + skipped..] {
            [M(Most), M(Compared), M(Than), Number(n), U(unit), ..] => {
                (5, (vec![Greater], (n, unit)))
            }
            [M(Least), M(Compared), M(Than), Number(n), U(unit), ..] => {
                (5, (vec![Less], (n, unit)))
            }
            [M(Most), M(Than), Number(n), U(unit), ..] => (4, (vec![Greater, Equal], (n, unit))),
            [Number(n), U(Unit::Times), ..] => (2, (vec![Equal], (n, Unit::Times))),
            _ => return None,
        };
        Some((at, (skipped + length, bound)))
    })?;
    tokens.drain(at..at + length);
    Some(bound)
}

/// The stretch that `words` start with, and their number. `before` is the word before them.
fn stretch_at(
    words: &[Word],
    before: Option<Word>,
    has_article: bool,
) -> Option<(usize, Instant, Instant)> {
    use {
        Instant::*,
        Word::{Glue as G, Mark as M, Nth, Number as N, Unit as U},
    };
    let joins = |word: Word| match word {
        G(Glue::And) => before == Some(G(Glue::Between)),
        word => word == G(Glue::To) || word == Link::Until.into(),
    };
    let part = |word: Word| {
        [G(Glue::Half), Nth(3), G(Glue::Quarter)]
            .iter()
            .position(|it| *it == word)
            .map(|it| it as f64 + 2.0)
    };
    let is_noun = (has_article || before == Some(G(Glue::At)))
        && !matches!(words.get(1), Some(G(Glue::Of) | Word::Verb(_)));
    let moment = |share| Some((1, Share(share), Share(share)));
    match *words {
        [U(u), N(a), j, U(v), N(b), ..] | [N(a), U(u), j, N(b), U(v), ..] if joins(j) => {
            Some((5, At((a, u)), At((b, v))))
        }
        [U(u), N(a), j, N(b), ..] | [N(a), j, N(b), U(u), ..] if joins(j) => {
            Some((4, At((a, u)), At((b, u))))
        }
        [U(u), N(a), N(b), ..] | [N(a), N(b), U(u), ..] => Some((3, At((a, u)), At((b, u)))),
        [U(u), N(a), ..] | [N(a), U(u), ..] => Some((2, At((a, u)), At((a, u)))),
        [Nth(1), N(n), U(u), ..] => Some((3, Share(0.0), FromStart((n, u)))),
        [Nth(1), U(u), ..] => Some((2, Share(0.0), FromStart((1.0, u)))),
        [M(Mark::Last), N(n), U(u), ..] => Some((3, FromEnd((n, u)), Share(1.0))),
        [M(Mark::Last), U(u), ..] => Some((2, FromEnd((1.0, u)), Share(1.0))),
        [Nth(1), G(Glue::Half), U(u), ..] => Some((3, Share(0.0), FromStart((0.5, u)))),
        [M(Mark::Last), G(Glue::Half), U(u), ..] => Some((3, FromEnd((0.5, u)), Share(1.0))),
        [Nth(n), of, ..] if part(of) >= Some(n as f64) => {
            part(of).map(|parts| (2, Share((n - 1) as f64 / parts), Share(n as f64 / parts)))
        }
        [M(Mark::Last), of, ..] if part(of).is_some() => {
            part(of).map(|parts| (2, Share(1.0 - 1.0 / parts), Share(1.0)))
        }
        [G(Glue::Middle), Nth(3), ..] => Some((2, Share(1.0 / 3.0), Share(2.0 / 3.0))),
        [G(Glue::Middle), ..] if words.get(1) != Some(&G(Glue::Of)) => moment(0.5),
        [G(Glue::Early), ..] => Some((1, Share(0.0), Share(EARLY))),
        [G(Glue::Late), ..] => Some((1, Share(1.0 - EARLY), Share(1.0))),
        [G(Glue::Opening), ..] => moment(0.0),
        [G(Glue::Closing), ..] => moment(1.0),
        [M(Mark::Start), ..] if is_noun => moment(0.0),
        [M(Mark::Stop), ..] if is_noun => moment(1.0),
        _ => None,
    }
}

/// Takes out the times that need no clause, and the offset of one that does.
pub(super) fn take_stretches(tokens: &mut Vec<Token>) -> (Vec<Time>, Option<Amount>) {
    let (mut times, mut offset, mut at) = (Vec::<Time>::new(), None, 0);
    while at < tokens.len() {
        let (words, before) = (
            tokens[at..].iter().take(5).map(|it| it.word).collect::<Vec<_>>(),
            tokens[..at].last(),
        );
        if let [Word::Number(n), Word::Unit(unit), Word::Link(Link::Before | Link::After), ..] =
            words[..]
        {
            offset = Some((n, unit));
            tokens.drain(at..at + 2);
            continue;
        }
        let Some((length, from, to)) =
            stretch_at(&words, before.map(|it| it.word), tokens[at].lead.article)
        else {
            at += 1;
            continue;
        };
        let is_open = times.last().is_some_and(|it| it.link == Link::Since);
        let after = tokens.get(at + length).map(|it| it.word);
        let is_alone = from == Instant::Share(0.0)
            && ![Glue::To.into(), Link::Until.into()].map(Some).contains(&after);
        let link = before.and_then(|before| match before.word {
            // "It is there from the start."
            Word::Glue(Glue::From) if is_alone => Some(Link::While),
            Word::Link(link) => Some(link),
            Word::Glue(Glue::From | Glue::Between) if from == to => Some(Link::Since),
            Word::Glue(Glue::To | Glue::And) if is_open || before.text == "by" => Some(Link::Until),
            Word::Glue(Glue::At | Glue::In | Glue::From | Glue::Between) => Some(Link::While),
            _ => (before.text == "when" && at > 1).then_some(Link::While),
        });
        at -= usize::from(link.is_some());
        tokens.drain(at..at + length + usize::from(link.is_some()));
        let link = link.unwrap_or(Link::While);
        times.push(Time {
            link,
            offset: offset.take_if(|_| link != Link::While),
            anchor: Anchor::Stretch(from, to),
        });
    }
    (times, offset)
}
