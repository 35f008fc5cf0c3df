//! Answers without a language model: a small grammar maps a question's form to tool calls.
//!
//! [`tokens`] gives the words their meanings, [`sentence`] and [`clauses`] find the form, [`cast`]
//! decides which objects are meant, and [`places`], [`times`] and [`amounts`] call the tools and
//! read the results.

mod amounts;
mod cast;
mod clauses;
mod inquiry;
mod places;
mod sentence;
#[cfg(test)]
mod tests;
mod times;
mod tokens;
mod vocabulary;

use inquiry::{Inquiry, Stop};
use vocabulary::Ask;

use super::{Answer, AnswerKind, AnswerValue, Question};
use crate::tools::Toolbox;
use crate::{Error, Result};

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
    let mut answer = Answer::new(AnswerValue::Text(String::new()), "rules");
    match reply(toolbox, question, &mut answer) {
        Ok(value) => answer.value = value,
        Err(Stop::Failed(error)) => return Err(error),
        Err(Stop::Declined(reason)) => {
            answer.declined = true;
            answer.value = AnswerValue::Text(format!(
                "Not answered: {reason}. A multimodal model can take any wording and look at the \
                 frames: add --endpoint URL --model NAME."
            ));
        }
    }
    Ok(answer)
}

fn reply(toolbox: &Toolbox, question: &Question, answer: &mut Answer) -> Result<AnswerValue, Stop> {
    let mut inquiry = Inquiry::open(toolbox, question, answer)?;
    inquiry.drop_third_of_relative();
    let cast = inquiry.cast()?;
    match (inquiry.sentence.ask, question.expects) {
        (Ask::Way | Ask::How, _) | (Ask::Where, Some(AnswerKind::Direction)) => {
            inquiry.which_way(&cast)
        }
        (Ask::Point, _) if inquiry.means_moment() => inquiry.when(&cast),
        (Ask::Where | Ask::Point, _) => inquiry.where_is(&cast),
        (Ask::When | Ask::Moment | Ask::During, _) => inquiry.when(&cast),
        (Ask::Often, _) => inquiry.how_often(&cast),
        (Ask::Far, _) => inquiry.how_far(&cast),
        (Ask::Long, _) => inquiry.how_long(&cast),
        (Ask::Whether, _) => inquiry.whether(&cast),
        (Ask::What, _) => inquiry.what(&cast),
    }
}
