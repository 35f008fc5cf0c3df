//! A second clause that gives the time: "while the grasper holds it", "after the hook enters".

use super::inquiry::{Found, Inquiry, decline, in_words, longest};
use super::sentence::Sentence;
use super::tokens::{Sense, Token};
use super::vocabulary::{Ask, Glue, Meaning};
use crate::agent::AnswerValue;
use crate::geometry::Span;
use crate::scene::Kind;

fn link(token: &Token) -> Option<Glue> {
    let link = [Glue::While, Glue::Before, Glue::After].into_iter().find(|&glue| token.is(glue));
    link.or((token.text == "when").then_some(Glue::While))
}

fn is_action(token: &Token) -> bool {
    matches!(token.sense, Sense::Known(Meaning::Action(_)))
}

/// Whether this "and" stands between two things that happen, each with its verb.
fn joins_clauses(tokens: &[Token], at: usize) -> bool {
    let (before, after) = tokens.split_at(at);
    after[0].is(Glue::And)
        && before.iter().skip_while(|token| token.noun().is_none()).any(is_action)
        && before.last().is_some_and(|token| token.noun().is_some())
        && after.iter().any(is_action)
        && after.iter().all(|token| token.ask().is_none())
}

/// Takes the clause out of a question, and returns its link and its words as a question of its own.
pub(super) fn take(tokens: &mut Vec<Token>) -> Option<(Glue, Vec<Token>)> {
    let opens_question = |token: &Token| token.ask().is_some_and(|ask| ask != Ask::What);
    let question = tokens.iter().skip(1).position(opens_question).map(|at| at + 1);
    let place = match (tokens.first().and_then(link), question) {
        // "When the grasper lets go, where is the hook?"
        (Some(_), Some(at)) if !tokens[1].is(Glue::Auxiliary) => 0..at,
        _ => {
            let subject = tokens.iter().position(|token| token.noun().is_some())?;
            let asked = tokens.iter().position(|t| t.ask().is_some() || t.is(Glue::Auxiliary))?;
            let starts = |&at: &usize| link(&tokens[at]).is_some() || joins_clauses(tokens, at);
            (subject.max(asked + 1)..tokens.len()).find(starts)?..tokens.len()
        }
    };
    let mut clause: Vec<Token> = tokens.drain(place).collect();
    let link = link(&clause[0]).unwrap_or(Glue::While);
    clause[0].sense = Sense::Known(Meaning::Ask(Ask::When));

    // The clause may leave out its subject, and may call the question's tissue "it".
    let verb = clause.iter().position(is_action).unwrap_or(clause.len());
    let is_tissue = |token: &&Token| token.noun().is_some_and(|noun| noun.kind == Kind::Tissue);
    let pronoun = clause[verb..].iter_mut().find(|token| token.text == "it");
    if let Some((pronoun, tissue)) = pronoun.zip(tokens.iter().find(is_tissue)) {
        *pronoun = tissue.clone();
    }
    if let Some(subject) = tokens.iter().position(|token| token.noun().is_some())
        && clause[..verb].iter().all(|token| token.noun().is_none())
    {
        let sides = tokens[..subject].iter().rev().take_while(|token| token.side().is_some());
        clause.splice(1..1, tokens[subject - sides.count()..=subject].iter().cloned());
    }
    Some((link, clause))
}

impl Inquiry<'_> {
    /// Answers the clause first, and narrows the question's time to what it gives.
    pub(super) fn narrow(&mut self, link: Glue, clause: Sentence) -> Found<()> {
        let is_about_one_time = matches!(self.sentence.ask, Ask::Where | Ask::Way | Ask::Far);
        if self.timestep.is_some() || (is_about_one_time && self.range.is_some()) {
            self.note("The time that was given was used in place of the clause's.");
            return Ok(());
        }
        let question = (std::mem::replace(&mut self.sentence, clause), self.expects.take());
        let cast = self.cast()?;
        let times = match self.when(&cast)? {
            AnswerValue::Timestep(timestep) => vec![Span { first: timestep, last: timestep }],
            AnswerValue::Ranges(ranges) => ranges,
            _ => Vec::new(),
        };
        (self.sentence, self.expects) = question;
        let Some(main) = longest(&times) else {
            return decline("what gives its time is never seen to happen");
        };
        self.note(format!("The clause holds at timesteps {}.", in_words(&times)));
        match link {
            Glue::Before => self.range = Some(Span { last: main.first, ..self.span() }),
            Glue::After => self.range = Some(Span { first: main.last, ..self.span() }),
            _ if is_about_one_time && main.count() == 1 => self.timestep = Some(main.first),
            _ if is_about_one_time => self.range = Some(main),
            _ => self.during = Some(times),
        }
        Ok(())
    }
}
