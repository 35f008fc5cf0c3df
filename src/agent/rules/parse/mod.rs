//! From tokens to a [`Query`]. A word that finds no place in it is refused.

mod clause;
mod phrase;
mod time;

use super::inquiry::{Found, decline};
use super::query::{Anchor, Clause, Number, Query, Time};
use super::tokens::Token;
use super::words::{Ask, Glue, Link, Mark, Measure, Verb, Word};
use crate::scene::{Kind, Object};

pub(super) fn refuse<T>(word: &str) -> Found<T> {
    decline(format!("the rules cannot use \"{word}\" in this question"))
}

fn is_ask(token: &Token) -> bool {
    matches!(token.word, Word::Ask(_))
}

fn is_auxiliary(token: &Token) -> bool {
    token.is_any(&[Glue::Be, Glue::Do])
}

/// The link by which the token at `at` opens a clause of time, if it does.
fn link_at(tokens: &[Token], at: usize, is_in_between: bool) -> Option<Link> {
    let (before, token, after) = (&tokens[..at], &tokens[at], &tokens[at + 1..]);
    let is_small =
        |it: &&Token| matches!(it.word, Word::Mark(_) | Word::Nth(_) | Word::Glue(Glue::Of));
    // "During the pull", "at the start of the grip", "during the grasper's pull".
    let is_event = after.iter().find(|it| !is_small(it)).is_some_and(|it| {
        it.is_verb() && (after[0].lead.article || token.is(Glue::At) || token.text == "during")
    }) || token.text == "during"
        && after.iter().any(Token::is_verb)
        && !after.first().is_some_and(is_ask);
    let has_verb =
        |tokens: &[Token]| tokens.iter().take_while(|it| !it.is(Glue::And)).any(Token::is_verb);
    match token.word {
        Word::Link(link) => Some(link),
        Word::Ask(Ask::When) if token.text == "when" => {
            let is_asked_later = after.iter().any(|it| {
                is_ask(it) && !it.is(Ask::What) || it.lead.comma && (is_auxiliary(it) || is_ask(it))
            });
            let opens = !after.first().is_some_and(is_auxiliary) && is_asked_later;
            (before.iter().any(|it| is_ask(it) && !it.is(Ask::Command))
                && !before.last().is_some_and(is_ask)
                || before.first().is_some_and(is_auxiliary)
                || at == 0 && opens)
                .then_some(Link::While)
        }
        Word::Glue(Glue::At | Glue::In)
            if is_event
                && !after[0].is(Verb::Level)
                && !after.get(1).is_some_and(|it| it.is(Mark::Most))
                && before.iter().all(|it| {
                    !it.is(Verb::Touch) || token.text == "during" || token.is(Glue::At)
                }) =>
        {
            Some(Link::While)
        }
        Word::Glue(Glue::Between)
            if has_verb(after)
                && after.iter().skip_while(|it| !it.is(Glue::And)).skip(1).any(Token::is_verb) =>
        {
            Some(Link::Since)
        }
        Word::Glue(Glue::And) if is_in_between => Some(Link::Until),
        Word::Glue(Glue::And) if before.iter().any(Token::is_verb) && has_verb(after) => {
            Some(Link::While)
        }
        _ => None,
    }
}

/// Takes out the clauses of time, each with its link and that link's token.
fn subordinates(tokens: &mut Vec<Token>) -> Vec<(Link, Token, Vec<Token>)> {
    let (mut all, mut at) = (Vec::<(Link, Token, _)>::new(), 0);
    while at < tokens.len() {
        let is_in_between = all.last().is_some_and(|it| it.1.is(Glue::Between));
        let Some(link) = link_at(tokens, at, is_in_between) else {
            at += 1;
            continue;
        };
        let is_between = tokens[at].is(Glue::Between);
        let ends = |&end: &usize| {
            let (own, token) = (&tokens[at + 1..end], &tokens[end]);
            let has_verb = own.iter().any(Token::is_verb);
            link_at(tokens, end, is_between).is_some_and(|_| {
                has_verb || !own.is_empty() && !token.is_any(&[Glue::In, Glue::At, Glue::And])
            }) || has_verb
                && (token.lead.comma
                    || is_ask(token)
                    || is_auxiliary(token) && own.iter().all(|it| !it.is(Glue::That)))
        };
        let end = (at + 1..tokens.len()).find(ends).unwrap_or(tokens.len());
        let mut own = tokens.drain(at..end);
        all.extend(own.next().map(|first| (link, first, own.collect())));
    }
    all
}

/// Takes out the words that say what is asked. The noun that "which" asks for keeps its question word.
fn take_ask(tokens: &mut Vec<Token>) -> Found<Ask> {
    let leads_to_noun = |at: usize| {
        let is_small = |it: &&Token| {
            matches!(it.word, Word::Side(_) | Word::Unknown)
                || it.is_any(&[Glue::Of, Glue::Both, Glue::Other, Glue::Any])
        };
        let noun = tokens[at + 1..].iter().find(|it| !is_small(it));
        // In "the time in which the hook" and "what's the hook's speed" it leads elsewhere.
        noun.is_some_and(|it| it.noun.is_some() || it.text == "one" || it.is(Glue::Tip))
            && !(tokens[at + 1].lead.article && tokens[at].text.starts_with("wh"))
    };
    let asked = (0..tokens.len())
        .find(|&at| (tokens[at].is(Ask::What) || tokens[at].is(Ask::Many)) && leads_to_noun(at));
    let mut asks: Vec<Ask> = tokens
        .iter()
        .filter_map(|it| if let Word::Ask(ask) = it.word { Some(ask) } else { None })
        .collect();
    let is_command = asks.contains(&Ask::Command);
    asks.retain(|&ask| {
        ask != Ask::Command && (ask != Ask::How || !tokens.iter().any(|it| it.is(Ask::Way)))
    });
    // "What is the direction", "the grasper which is left", "the moment where the gap is least".
    if asks.iter().any(|&ask| ask != Ask::What) && asked.is_none() {
        asks.retain(|&ask| ask != Ask::What);
    }
    let is_time = |ask: &Ask| matches!(ask, Ask::When | Ask::Moment | Ask::During | Ask::Point);
    asks.dedup_by(|later, ask| {
        later == ask
            || *later == Ask::What
            || is_time(ask) && (is_time(later) || *later == Ask::Where)
    });
    let measure = tokens.iter().find(|it| matches!(it.word, Word::Measure(_)));
    let is_choice = asked.is_some()
        || tokens.iter().any(|it| it.is(Glue::Or))
        || measure.is_some_and(|it| it.text.ends_with("er") || it.text.ends_with("est"))
            && tokens.iter().all(|it| !it.text.starts_with("how "));
    let ask = match asks[..] {
        _ if asks.contains(&Ask::Summary) => Ask::Summary,
        [Ask::When | Ask::During] if tokens[0].is(Glue::Be) || tokens[0].text.starts_with("do") => {
            return decline("it asks both whether and when");
        }
        _ if tokens.windows(2).any(|it| it[0].is(Glue::And) && is_ask(&it[1])) => {
            return decline("it asks more than one thing");
        }
        [] if tokens
            .iter()
            .find(|it| !it.is(Glue::In))
            .is_some_and(|it| is_auxiliary(it) || it.text == "any") =>
        {
            Ask::Whether
        }
        [] | [Ask::What] if measure.is_some() && !is_choice => Ask::Amount,
        [] if is_command => {
            if tokens.iter().any(Token::is_verb) {
                Ask::When
            } else {
                Ask::Where
            }
        }
        [Ask::Many] if asked.is_none() => Ask::Amount,
        [ask] => ask,
        [] => return decline("it does not ask where, when, which way, which, whether or how much"),
        _ => return decline("it asks more than one thing"),
    };
    let (mut at, mut has_noun) = (0, false);
    tokens.retain_mut(|token| {
        at += 1;
        match token.word {
            Word::Glue(Glue::It) if ask == Ask::Summary => return false,
            _ if Some(at - 1) == asked => {}
            Word::Ask(Ask::Many) => token.word = Measure::Count.into(),
            Word::Ask(Ask::What) if has_noun && token.text == "which" => {
                token.word = Glue::That.into()
            }
            Word::Ask(_) => return false,
            _ => has_noun |= token.noun.is_some(),
        }
        true
    });
    Ok(ask)
}

/// Gives a clause the objects that it leaves out or calls "it", from the clause that names them.
fn complete(clause: &mut Clause, other: &Clause, is_of_subject: bool) {
    let named = || other.roles.iter().filter(|it| !it.is_pronoun());
    let tissue = named().find(|it| it.kind() == Some(Kind::Tissue));
    if is_of_subject && let Some(subject) = named().next() {
        clause.roles.insert(0, subject.clone());
    }
    let own: Vec<_> = clause.roles.iter().map(|it| it.noun.clone()).collect();
    for (place, role) in clause.roles.iter_mut().enumerate().filter(|it| it.1.is_pronoun()) {
        let is_plural = role.text.starts_with("the");
        let mut fitting = tissue
            .filter(|_| place > 0)
            .into_iter()
            .chain(named())
            .filter(|it| !own.contains(&it.noun));
        if let Some(meant) = fitting.find(|it| !is_plural || it.number == Number::All) {
            *role = meant.clone();
        }
    }
}

pub(super) fn query(mut tokens: Vec<Token>, objects: &[Object]) -> Found<Query> {
    // "Tell me if it moves" asks whether.
    if let Some(first) = tokens.first_mut().filter(|it| it.text == "if") {
        first.word = Ask::Whether.into();
    }
    // "It lets go, right?"
    if let Some(tag) =
        tokens.pop_if(|it| it.lead.comma && ["right", "correct"].contains(&it.text.as_str()))
    {
        tokens.insert(0, Token { word: Ask::Whether.into(), ..tag });
    }
    // "Is there any moment when" asks whether ever.
    if let [first, any, time, rest @ ..] = &mut tokens[..]
        && first.is(Glue::Be)
        && any.is(Glue::Any)
        && matches!(time.word, Word::Ask(Ask::Moment | Ask::When))
    {
        time.word = Mark::Ever.into();
        rest.first_mut()
            .filter(|it| is_ask(it))
            .into_iter()
            .for_each(|it| it.word = Glue::That.into());
    }
    if let Some(token) = tokens.iter().find(|it| it.is(Glue::Beyond)) {
        return decline(format!("the rules cannot judge \"{}\"", token.text));
    }
    let bound = time::take_bound(&mut tokens);
    let (mut times, mut offset) = time::take_stretches(&mut tokens);
    let purpose =
        tokens.split_off(tokens.iter().position(|it| it.is(Glue::Purpose)).unwrap_or(tokens.len()));
    if let Some(token) = purpose.iter().find(|it| {
        matches!(it.word, Word::Link(_) | Word::Ask(_)) || it.is(Glue::At) || it.text == "during"
    }) {
        return refuse(&token.text);
    }
    let is_until = tokens.windows(2).any(|it| {
        it[0].is(Measure::Duration) && matches!(it[1].word, Word::Link(Link::Before | Link::After))
    });
    let subordinates = subordinates(&mut tokens);
    let is_perfect = tokens.first().is_some_and(|it| it.text.starts_with("ha"));
    let ask = take_ask(&mut tokens)?;
    let mut main = clause::read(tokens, ask, objects)?;
    // "How long after that does it touch" asks when it starts to.
    if let Some((token, _)) = main.modifiers.first().filter(|_| {
        is_until && main.verb.is_some() && !main.has(Mark::Start) && !main.has(Mark::Stop)
    }) {
        main.modifiers.push((Token { word: Mark::Start.into(), ..token.clone() }, false.into()));
    }
    // "How long is it until" is about nothing.
    if main.verb.is_none() && main.has(Measure::Duration) {
        main.roles.retain(|it| !it.is_pronoun());
    }
    for (link, first, tokens) in subordinates {
        if first.is(Glue::And)
            && link == Link::While
            && tokens.first().is_some_and(|it| is_auxiliary(it) || is_ask(it))
        {
            return decline("it asks more than one thing");
        }
        // "After letting go" is said of the subject, and "after the release" of any instrument.
        let verb = tokens.iter().position(|it| {
            it.is_verb() || it.noun.is_some() || it.is(Glue::It) || it.is(Glue::Camera)
        });
        let is_of_subject = verb.is_some_and(|at| {
            tokens[at].is_verb()
                && !tokens[0].lead.article
                && !tokens[0].is(Glue::Of)
                && !first.is_any(&[Glue::At, Glue::In])
        });
        let is_noun = verb.is_some_and(|at| tokens[at].is_verb()) && !is_of_subject;
        let mut clause = clause::read(tokens, Ask::When, objects)?;
        let has_edge = |it: &Clause| it.has(Mark::Start) || it.has(Mark::Stop);
        // "Does it leave and come back?" asks for one after the other.
        let is_sequence = first.is(Glue::And) && link == Link::While && has_edge(&clause);
        if clause.verb.is_none() && clause.roles.is_empty() || is_sequence && ask != Ask::Whether {
            return refuse(&first.text);
        }
        let link = if is_sequence { Link::Before } else { link };
        // "When it grips" is a moment, and "when it is holding" a stretch.
        let is_act = clause.said.ends_with('s') && !clause.said.starts_with("hold")
            || clause.has(Word::Nth(1));
        if link == Link::While
            && ["when", "at", "at moment", "at moment when"].contains(&first.text.as_str())
            && clause.does(&[Verb::Touch, Verb::Open])
            && is_act
            && !has_edge(&clause)
            && !clause.has(Mark::Not)
        {
            clause
                .modifiers
                .push((Token { word: Mark::Start.into(), ..first.clone() }, false.into()));
        }
        complete(&mut clause, &main, is_of_subject);
        // "Does the hook enter before the grasper?" leaves out the second verb.
        if clause.verb.is_none() && link != Link::While {
            clause.roles.extend(main.roles.iter().skip(1).cloned());
            (clause.verb, clause.modifiers) = (main.verb, main.modifiers.clone());
        }
        complete(&mut main, &clause, false);
        // "After it grips" counts from the grip's start, and "after the grip" from its end.
        let begins =
            clause.does(&[Verb::Touch, Verb::Show, Verb::Open]) && !is_noun && !has_edge(&clause);
        let link = if link == Link::After && begins { Link::Since } else { link };
        times.push(Time {
            link,
            offset: offset.take_if(|_| link != Link::While),
            anchor: Anchor::Clause(clause.into()),
        });
    }
    // "Which instruments appear?" takes in those that are there from the start.
    let is_ordered =
        main.modifiers.len() > 1 || times.iter().any(|it| matches!(it.anchor, Anchor::Clause(_)));
    if main.said.starts_with("appear")
        && matches!(ask, Ask::What | Ask::Many | Ask::Whether)
        && !is_ordered
    {
        main.modifiers.clear();
    }
    // "Has it let go at the end?" asks about all the time up to then.
    for time in times.iter_mut().filter(|it| {
        is_perfect && it.link == Link::While && (main.has(Mark::Start) || main.has(Mark::Stop))
    }) {
        if !matches!(time.anchor, Anchor::Stretch(from, to) if from != to) {
            time.link = Link::Until;
        }
    }
    if offset.is_some() || bound.is_some() && ask != Ask::Whether {
        return decline("it is not clear what its number counts");
    }
    Ok(Query { ask, clause: main, times, bound })
}
