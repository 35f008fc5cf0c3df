//! One clause: its verb, its objects, and the words that modify it.

use super::super::inquiry::{Found, decline};
use super::super::query::{Clause, Number, Phrase};
use super::super::tokens::Token;
use super::super::words::{Ask, Glue, Mark, Measure, Verb, Word};
use super::phrase::{Part, parts};
use super::refuse;
use crate::scene::Object;

/// These say where something is, so they may pick an object out with no "that".
const PLACES: [Verb; 3] = [Verb::Near, Verb::Lie, Verb::Hover];

/// Two verbs that stand together and say one thing: "move toward", "pull taut".
fn merged(a: Verb, b: Verb) -> Option<Verb> {
    use Verb::*;
    match (a, b) {
        _ if a == b => Some(a),
        (Move, Drive | Approach | Recede | Near | Lie | Hover | Touch)
        | (Drive, Stretch | Force) => Some(b),
        (Drive | Force | Approach | Recede, Move) => Some(a),
        (Hover, Lie | Near) => Some(Hover),
        (Touch, Force) => Some(Force),
        (Show, _) => Some(b),
        _ => None,
    }
}

/// How many parts after a phrase pick its object out: "that holds the liver", "next to the hook".
fn picker_length(rest: &[Part], ask: Ask, is_vague: bool) -> Option<usize> {
    let is = |at: usize, word: Word| rest.get(at).is_some_and(|it| it.word() == word);
    let has_that = is(0, Glue::That.into());
    let is_small = |it: &Part| {
        matches!(
            it.word(),
            Word::Mark(_)
                | Word::Nth(_)
                | Word::Measure(_)
                | Word::Glue(Glue::That | Glue::To | Glue::In)
        ) || has_that && matches!(it.word(), Word::Glue(Glue::Be | Glue::Do))
    };
    // In "that the grasper holds" the other object comes first.
    let is_turned = has_that && is(1, Word::Noun);
    let at = (0..rest.len()).find(|&at| !(is_small(&rest[at]) || is_turned && at == 1))?;
    let Part::Token(token @ Token { word: Word::Verb(verb), .. }) = &rest[at] else { return None };
    let trails = |it: &&Part| {
        matches!(
            it.word(),
            Word::Side(_)
                | Word::Nth(_)
                | Word::Mark(Mark::Most | Mark::Least | Mark::Compared | Mark::Last)
                | Word::Measure(_)
                | Word::Glue(Glue::To | Glue::Of | Glue::From)
        )
    };
    let mut end = at + 1 + rest[at + 1..].iter().take_while(trails).count();
    end += usize::from(is(end, Word::Noun) && !is_turned);
    let is_attribute = PLACES.contains(verb)
        || *verb == Verb::Show && !is(0, Mark::Start.into()) && !is(0, Mark::Stop.into())
        || token.text.split(' ').next()?.ends_with("ing")
        || token.text.starts_with("in ")
        || matches!(rest.get(at + 1), Some(Part::Token(it)) if it.text == "by");
    let is_main = |it: &Part| match it.word() {
        Word::Verb(_) if is(end, Glue::Be.into()) => true,
        Word::Verb(verb) if PLACES.contains(&verb) => has_that,
        Word::Verb(verb) => verb != Verb::Approach && verb != Verb::Recede,
        _ => false,
    };
    let has_main = rest[end..].iter().take_while(|it| it.word() != Glue::That.into()).any(is_main)
        && (has_that || end > at + 1 || is(0, Mark::Not.into()));
    let needs_no_verb = matches!(ask, Ask::Where | Ask::Amount | Ask::Summary | Ask::Flank)
        && (has_that
            || PLACES.contains(verb)
                && rest[..at].iter().all(|it| matches!(it.word(), Word::Glue(_)))
                && is_vague);
    (has_main && (has_that || is_attribute) || needs_no_verb).then_some(end)
}

fn assemble(mut parts: Vec<Part>, ask: Ask) -> Found<Clause> {
    let (mut clause, mut before, mut is_tip, mut is_apart) =
        (Clause::default(), Word::Unknown, false, false);
    parts.reverse();
    while let Some(part) = parts.pop() {
        let token = match part {
            Part::Token(token) => token,
            Part::Phrase(mut phrase) => {
                let rest: Vec<Part> = parts.iter().rev().cloned().collect();
                if let Some(length) = picker_length(
                    &rest,
                    ask,
                    phrase.noun.as_ref().is_some_and(|it| it.objects.len() > 1)
                        && phrase.number == Number::One,
                )
                .filter(|_| phrase.noun.is_some() && !phrase.is_asked)
                {
                    let own = [Part::Phrase(Phrase::default())]
                        .into_iter()
                        .chain(parts.drain(parts.len() - length..).rev());
                    phrase.picker = Some(assemble(own.collect(), Ask::What)?.into());
                }
                let is_compared = clause.compared.is_none()
                    && (clause.has(Mark::Than) || clause.has(Mark::Relative));
                // "Is the grasper on the liver?"
                let kinds = (clause.roles.last().and_then(Phrase::kind), phrase.kind());
                if clause.verb.is_none()
                    && before == Glue::In.into()
                    && matches!(kinds, (Some(a), Some(b)) if a != b)
                    && parts.iter().all(|it| !matches!(it.word(), Word::Verb(_)))
                {
                    clause.verb = Some(Verb::Touch);
                }
                match clause.roles.last_mut() {
                    _ if before == Glue::Or.into() && phrase.is_pronoun() => return refuse("or"),
                    Some(last) if before == Glue::Or.into() => last.others.push(phrase),
                    _ if is_compared => clause.compared = Some(phrase),
                    _ => clause.roles.push(phrase),
                }
                (before, is_apart) = (Word::Noun, clause.verb.is_some());
                continue;
            }
        };
        match token.word {
            // "Touch or grip" is one thing; any other choice is only between objects.
            word if before == Glue::Or.into()
                && !matches!(word, Word::Glue(_))
                && (word != Verb::Touch.into() || clause.verb != Some(Verb::Touch)) =>
            {
                return refuse("or");
            }
            Word::Glue(_) if before == Glue::Or.into() => continue,
            Word::Mark(Mark::Not) if before == Glue::And.into() && clause.verb.is_some() => {
                return refuse(&token.text);
            }
            Word::Glue(Glue::Both) if token.text.starts_with('e') => return refuse(&token.text),
            Word::Verb(verb) => {
                let both = clause.verb.map_or(Some(verb), |known| {
                    merged(known, verb).filter(|_| {
                        !is_apart || known == verb || verb == Verb::Force || known == Verb::Show
                    })
                });
                let Some(both) = both else {
                    return refuse(&token.text);
                };
                clause.is_asked_first |= clause.roles.is_empty();
                (clause.verb, clause.said) = (Some(both), token.text.clone());
            }

            Word::Mark(_) | Word::Nth(_) | Word::Measure(_) | Word::Side(_) | Word::Unit(_) => {
                clause.is_asked_first |=
                    clause.roles.is_empty() && matches!(token.word, Word::Measure(_));
                clause.modifiers.push((token.clone(), false.into()));
            }
            Word::Glue(Glue::Tip) => is_tip = true,
            Word::Glue(Glue::Do)
                if ask == Ask::What && !clause.roles.is_empty() && parts.is_empty() =>
            {
                clause.said = "do".into()
            }
            Word::Glue(
                Glue::Be
                | Glue::Do
                | Glue::Of
                | Glue::At
                | Glue::In
                | Glue::To
                | Glue::From
                | Glue::Between
                | Glue::That
                | Glue::And
                | Glue::Or
                | Glue::Any
                | Glue::Both,
            ) => {}
            Word::Number(number) => {
                return decline(format!("it is not clear what {number} counts"));
            }
            Word::Unknown if token.lead.article => {
                return decline(format!(
                    "the scene has no \"{}\", or the rules do not know the word",
                    token.text
                ));
            }
            _ => return refuse(&token.text),
        }
        before = token.word;
    }
    clause.roles.iter_mut().for_each(|role| role.is_tip |= is_tip);
    // "How deep is the hook?" names the camera first.
    clause.roles.sort_by_key(|role| role.noun.is_none() && !role.text.is_empty());
    for role in clause.roles.iter_mut().filter(|it| !it.others.is_empty()) {
        role.number = Number::Any;
    }
    Ok(normalised(clause, ask))
}

/// Gives a clause the verb that its other words imply.
fn normalised(mut clause: Clause, ask: Ask) -> Clause {
    let swap = |clause: &mut Clause, from: Word, to: Word| {
        clause.modifiers.iter_mut().filter(|it| it.0.word == from).for_each(|it| it.0.word = to)
    };
    let has_side = clause.modifiers.iter().any(|it| matches!(it.0.word, Word::Side(_)));
    let is_pair = clause.roles.len() > 1 || clause.roles.iter().any(|it| it.number == Number::All);
    if clause.verb == Some(Verb::Recede)
        && clause.has(Measure::Distance)
        && clause.said == "away from"
    {
        clause.verb = None;
    }
    // Ways and depths are told in the camera's axes anyway.
    let is_in_axes = matches!(ask, Ask::Way | Ask::Where) || clause.does(&[Verb::Level, Verb::Lie]);
    if is_in_axes
        && clause.has(Mark::Relative)
        && clause.compared.take_if(|it| it.noun.is_none()).is_some()
    {
        clause.modifiers.retain(|it| !it.0.is(Mark::Relative));
    }
    match clause.verb {
        // A distance at its least is two things at their nearest.
        None if clause.has(Measure::Distance) && (is_pair || ask == Ask::What) => {
            let [most, least] = [Mark::Most, Mark::Least].map(Word::from);
            [(most, Word::Unknown), (least, most), (Word::Unknown, least)]
                .into_iter()
                .for_each(|(from, to)| swap(&mut clause, from, to));
            clause.verb = Some(Verb::Near);
        }
        None | Some(Verb::Touch)
            if clause.has(Measure::Speed)
                && (clause.verb.is_none() || clause.said.starts_with("reach")) =>
        {
            clause.verb = Some(Verb::Move)
        }
        None if ask == Ask::Way && !is_pair && clause.modifiers.is_empty() => {
            clause.verb = Some(Verb::Move)
        }
        Some(Verb::Level) => clause.roles.retain(|it| it.noun.is_some()),
        None if has_side => clause.verb = Some(Verb::Lie),
        // "When does the grasper stop?"
        None if clause.has(Mark::Stop) && ask != Ask::Where => clause.verb = Some(Verb::Move),
        _ => {}
    }
    let is_alone = !clause.has(Mark::Than)
        && ask != Ask::What
        && clause.roles.iter().all(|it| it.others.is_empty());
    if clause.verb == Some(Verb::Near) && clause.has(Mark::Compared) && is_alone {
        clause.verb = Some(if clause.has(Mark::Most) { Verb::Approach } else { Verb::Recede });
        clause.modifiers.retain(|it| {
            !matches!(
                it.0.word,
                Word::Mark(Mark::Most | Mark::Least | Mark::Compared)
                    | Word::Measure(Measure::Distance)
            )
        });
    }
    clause
}

pub(super) fn read(tokens: Vec<Token>, ask: Ask, objects: &[Object]) -> Found<Clause> {
    let has_predicate = tokens.iter().any(|it| it.is_verb() || matches!(it.word, Word::Measure(_)))
        || !matches!(ask, Ask::Whether | Ask::When | Ask::During | Ask::What | Ask::Many);
    // "When do the jaws open?" asks for a change, and "When are they open?" does not.
    let is_act = tokens.iter().any(|it| it.is(Glue::Do) && it.text.starts_with('d'))
        && tokens.iter().all(|it| {
            !it.is(Mark::Start) && !it.is(Mark::Stop) && !it.is(Mark::Not) && !it.is(Mark::Most)
        });
    let opens = tokens
        .iter()
        .find(|it| {
            it.is(Verb::Open) && is_act && matches!(ask, Ask::When | Ask::Moment | Ask::Point)
        })
        .cloned();
    let mut clause = assemble(parts(&tokens, has_predicate, objects), ask)?;
    clause
        .modifiers
        .extend(opens.map(|token| (Token { word: Mark::Start.into(), ..token }, false.into())));
    Ok(clause)
}
