//! Answers without a language model: a small grammar maps a question to tool calls.
//!
//! [`tokens`] gives the words their meanings and [`parse`] makes one [`query`] of them. [`scope`]
//! finds its time and [`referents`] its objects. [`verbs`] says what holds at each timestep, and
//! [`times`], [`places`], [`amounts`] and [`lists`] answer from that.

mod amounts;
mod inquiry;
mod lists;
mod parse;
mod places;
mod query;
mod reading;
mod referents;
mod scope;
mod state;
#[cfg(test)]
mod tests;
mod times;
mod tokens;
mod verbs;
mod vocabulary;
mod words;

use self::inquiry::{Found, Inquiry, Leaning, Stop, count, decline, shared};
use self::query::{Anchor, Query};
use self::words::{Ask, Measure, Verb};
use super::{Answer, AnswerValue, Question};
use crate::tools::Toolbox;
use crate::{Error, Result};

const MOST_CHARACTERS: usize = 1000;

/// Answers a question by its form, in milliseconds.
///
/// What the rules do not understand, or geometry cannot tell, gives an answer that is
/// [`Answer::declined`] and says why. A timestep outside the scene is an error.
pub fn ask_rules(toolbox: &Toolbox, question: &Question) -> Result<Answer> {
    if question.text.trim().is_empty() {
        let remedy = "Ask something like \"When is the grasper touching the gallbladder?\"";
        return Err(Error::bad_input("the question", "it is empty", remedy));
    }
    toolbox.scope(question.range)?;
    question.timestep.map(|timestep| toolbox.checked("timestep", timestep)).transpose()?;
    let (mut answer, has_leant) = attempt(toolbox, question, Leaning::Likely)?;
    if has_leant {
        let (strict, lenient) = (
            attempt(toolbox, question, Leaning::Strict)?.0,
            attempt(toolbox, question, Leaning::Lenient)?.0,
        );
        let is_none =
            |it: &Answer| it.declined || it.value == AnswerValue::Text(times::NEVER.into());
        // What is possible but unsure gets its likeliest answer.
        if is_none(&answer) && !is_none(&lenient) {
            answer = Answer { doubtful: true, ..lenient };
            answer.remark("It is less likely than not that this happens at all.");
        } else if !answer.declined
            && [strict, lenient]
                .iter()
                .any(|other| differ(&answer, other, toolbox.scene().size().side()))
        {
            answer.doubtful = true;
            answer.remark("The answer depends on evidence that is near a threshold.");
        }
    }
    Ok(answer)
}

/// Whether a reader would take two answers for different ones.
fn differ(own: &Answer, other: &Answer, side: f32) -> bool {
    use AnswerValue::*;
    let gist = |text: &str| {
        text.split(|it: char| !it.is_alphabetic())
            .filter(|it| !["", "to"].contains(it))
            .take(if text.starts_with("Yes") || text.starts_with("No") { 1 } else { usize::MAX })
            .collect::<String>()
    };
    match (&own.value, &other.value) {
        (Point(a), Point(b)) => (a[0] - b[0]).hypot(a[1] - b[1]) > 0.04 * side,
        (Timestep(a), Timestep(b)) => a.0.abs_diff(b.0) > 1,
        (Ranges(a), Ranges(b)) => 17 * count(&shared(a, b)) < 7 * (count(a) + count(b)),
        (Direction(a), Direction(b)) => a.iter().zip(b).any(|(a, b)| a * b < 0),
        (Number(a), Number(b)) => (a - b).abs() > 0.2 * a.abs(),
        (Text(a), Text(b)) => gist(a) != gist(b),
        _ => true,
    }
}

/// The answer, and whether another leaning could change it.
fn attempt(toolbox: &Toolbox, question: &Question, leaning: Leaning) -> Result<(Answer, bool)> {
    let mut inquiry = Inquiry::new(toolbox, question, leaning);
    let answer = match read(toolbox, &question.text).and_then(|query| inquiry.reply(query)) {
        Ok(value) => Answer { value, ..inquiry.answer },
        Err(Stop::Failed(error)) => return Err(error),
        Err(Stop::Declined(reason) | Stop::Unseen(reason)) => {
            let text = format!(
                "Not answered: {reason}. A multimodal model can take any wording and look at the \
                 frames: add --endpoint URL --model NAME."
            );
            Answer {
                declined: true,
                calls: inquiry.answer.calls,
                ..Answer::new(AnswerValue::Text(text), "rules")
            }
        }
    };
    Ok((answer, inquiry.has_leant))
}

fn read(toolbox: &Toolbox, text: &str) -> Found<Query> {
    if text.len() > MOST_CHARACTERS {
        return decline(format!("it is longer than {MOST_CHARACTERS} characters"));
    }
    let objects = toolbox.scene().objects();
    let mut query = parse::query(tokens::tokens(text, objects), objects)?;
    let (clause, is_choice) =
        (&query.clause, query.clause.roles.iter().any(|it| !it.others.is_empty()));
    // These fillers say nothing beside a verb, but alone they are all that is asked.
    let is_bare = clause.verb.is_none()
        && !matches!(query.ask, Ask::Where | Ask::Point | Ask::Way | Ask::Summary);
    let alone = ["apart", "together", "against", "with", "away", "centre", "center"];
    if let Some(word) = vocabulary::words(text).iter().find(|it| {
        is_bare
            && alone.contains(&it.as_str())
            && query.times.iter().all(|it| matches!(it.anchor, Anchor::Stretch(..)))
    }) {
        return parse::refuse(word);
    }
    query.ask = match query.ask {
        Ask::What if clause.said == "do" && clause.verb.is_none() => Ask::Summary,
        Ask::Whether if is_choice && times::is_extreme(clause) => Ask::What,
        ask => ask,
    };
    query.clause = match query.ask {
        Ask::What | Ask::Many => lists::with_asked(clause, objects),
        Ask::Where | Ask::Way | Ask::Point => places::as_touch(clause),
        _ => query.clause,
    };
    Ok(query)
}

impl Inquiry<'_> {
    fn reply(&mut self, query: Query) -> Found<AnswerValue> {
        let (time, clause) = (self.narrow(&query)?, &query.clause);
        let ask = if query.ask == Ask::Point && self.means_moment(clause) {
            Ask::Moment
        } else {
            query.ask
        };
        let is_length =
            ask == Ask::Amount && (clause.has(Measure::Distance) || clause.has(Measure::Speed));
        let is_single =
            is_length || matches!(ask, Ask::Where | Ask::Point | Ask::Way | Ask::How | Ask::Flank);
        if let (Ask::Whether, None | Some(Verb::Show), [role], []) =
            (ask, clause.verb, &clause.roles[..], &clause.modifiers[..])
            && role.noun.as_ref().is_some_and(|it| it.objects.is_empty())
        {
            self.doubt(
                "No object of the scene has that name; one that was not segmented would be missed.",
            );
            return Ok(AnswerValue::Text("No.".into()));
        }
        let referents = self.referents(clause, is_single)?;
        let actors = referents.concat();
        let value = match ask {
            Ask::How if !clause.does(&[Verb::Move, Verb::Drive]) => {
                decline("it does not say what moves")
            }
            Ask::Way | Ask::How => self.which_way(clause, &actors),
            Ask::Where | Ask::Point | Ask::Command => self.where_is(clause, &actors),
            Ask::Flank => self.flank(clause, &actors),
            Ask::When | Ask::Moment | Ask::During => self.when(ask, clause, &referents),
            Ask::Whether => self.whether(&query, &referents),
            Ask::Sooner => self.sooner(clause, &referents),
            Ask::What | Ask::Many => self.which(ask, clause, &referents),
            Ask::Amount => self.how_much(&query, &referents),
            Ask::Share => self.share(clause, &referents),
            Ask::Summary if clause.verb.is_some() && !clause.does(&[Verb::Move]) => {
                parse::refuse(&clause.said)
            }
            Ask::Summary => self.summary(&actors),
        }?;
        // Where no time is in question, "the whole clip" and "ever" say what is meant anyway.
        _ = ask != Ask::Whether
            && clause.uses(words::Mark::Always) | clause.uses(words::Mark::Ever);
        if let Some(word) = clause.unused() {
            return parse::refuse(word);
        }
        let ask = if matches!(value, AnswerValue::Direction(_)) { Ask::Way } else { ask };
        let what = if ask == Ask::Summary {
            referents::names(&actors, " and ")
        } else {
            self.reading(ask, clause, &referents)?
        };
        self.answer.reading =
            Some(format!("{} {what}", reading::asked(ask, clause)).trim_end().to_owned() + &time);
        Ok(value)
    }
}
