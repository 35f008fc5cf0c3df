//! Whether a reply says yes or no, in the words that suit the question.

use regex::Regex;
use serde_json::Value;

use super::statement::{self, Place, pattern, words};

/// What was asked.
#[derive(Debug, Clone, Copy)]
pub(super) enum Whether {
    /// A statement is true.
    True,
    /// A clip shows a surgical error.
    Error,
    /// A graded reply is right.
    Right,
}

impl Whether {
    /// `None` unless the reply commits itself.
    pub(super) fn said_in(self, reply: &str) -> Option<bool> {
        let read = |passage: &str, place| self.read(passage, place);
        // A judge quotes the answer that it grades, marker and all, before its own last word.
        statement::closing(reply, read)
            .or_else(|| statement::json_values(reply).iter().find_map(|json| self.in_json(json)))
            .or_else(|| statement::answer(reply, read))
    }

    /// Whole phrases, in plain words, that mean yes (the group of that name) or no.
    fn phrases(self) -> &'static Regex {
        match self {
            Self::True => pattern!(r"^((the|this) (statement|claim) is )(?:(?P<yes>true)|false)$"),
            Self::Error => pattern!(r"^(none|normal|(there (is|are|was) )?(no |(?P<yes>(an? )?))"
                r"(surgical |technical )?errors?( (is|was|has been))?"
                r"( (detected|present|found|observed|seen|occurs|occurred))?( in (the|this) clip)?)$"),
            Self::Right => pattern!(r"^((it|the (reply|answer|response|prediction)) )?(is )?"
                r"((?P<yes>correct|right|match|matched|matches|equivalent)"
                r"|incorrect|wrong|unmatched|mismatch|no match|not (correct|right|equivalent))$"),
        }
    }

    fn meaning(self, phrase: &str) -> Option<bool> {
        match words(phrase).join(" ").as_str() {
            "yes" | "true" | "1" => Some(true),
            "no" | "false" | "0" => Some(false),
            plain => Some(self.phrases().captures(plain)?.name("yes").is_some()),
        }
    }

    /// Whether these words announce a verdict as the question itself, as in "Error detected: no".
    fn is_asked_by(self, label: &str) -> bool {
        let plain = words(label).join(" ");
        let found = self.phrases().captures(plain.trim_start_matches("has "));
        found.is_some_and(|found| found.name("yes").is_some())
    }

    fn read(self, passage: &str, place: Place) -> Option<bool> {
        let (head, rest) = clause(passage.trim_start_matches([' ', '(', '[', '#']));
        if let Some(value) = rest.strip_prefix([':', '='])
            && (self.is_asked_by(head) || names_a_verdict(head))
        {
            let value = value.trim_start();
            let (said, more) = clause(value);
            let is_alone = !more.contains(char::is_alphanumeric);
            return self.meaning(said).filter(|_| is_alone || place != Place::Closing);
        }
        // "1. First I look at .." numbers a step, and "Error?" only asks.
        let is_alone = !rest.contains(char::is_alphanumeric);
        let may_go_on = match place {
            Place::Announced => true,
            Place::Opening => head.contains(char::is_alphabetic),
            Place::Closing => false,
        };
        self.meaning(head).filter(|_| (is_alone || may_go_on) && !head.contains('?'))
    }

    fn in_json(self, json: &Value) -> Option<bool> {
        let fields = json.as_object()?;
        let under = |is_key: &dyn Fn(&str) -> bool| {
            let mut values = fields.iter().filter(|(key, _)| is_key(key)).map(|field| field.1);
            values.find_map(|value| self.meaning(&value.to_string()))
        };
        under(&|key| self.is_asked_by(key)).or_else(|| under(&names_a_verdict))
    }
}

/// The first clause, and the rest.
fn clause(text: &str) -> (&str, &str) {
    let stop = pattern!(r"[\n,;!(:=]|\.(\s|$)| [-–—] |\b(because|since)\b").find(text);
    text.split_at(stop.map_or(text.len(), |stop| stop.start()))
}

fn names_a_verdict(label: &str) -> bool {
    let names = pattern!(r"^((final|overall) )?(answer|verdict|result|decision|judge?ment|"
        r"conclusion|assessment|classification|prediction|label|vote|score)$");
    names.is_match(&words(label).join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_said(whether: Whether, [yes, no, neither]: [&[&str]; 3]) {
        for (replies, expected) in [(yes, Some(true)), (no, Some(false)), (neither, None)] {
            for reply in replies {
                assert_eq!(whether.said_in(reply), expected, "{reply}");
            }
        }
    }

    #[test]
    fn yes_and_no_count_only_where_they_are_the_answer() {
        let yes = [
            "True",
            "Yes, it can. No treatment is needed.",
            "No slip at first. Then it drops.\n**Answer:** yes",
            "The statement is true. It shows a stone.",
        ];
        let no = [
            "false.",
            "0",
            "Answer: yes\nOn reflection it is normal.\nFinal answer: no, it is fine",
        ];
        let neither = [
            "1. I look at the needle.\n2. It is held well.",
            "No needle is visible in the first frame, so",
            "It is true that the image is dark.",
            "Answer: yes or no",
            "Answer: 0.5",
            "Score: 0.5",
            "Error",
            "",
        ];
        assert_said(Whether::True, [&yes, &no, &neither]);
    }

    #[test]
    fn an_error_is_reported_in_many_ways() {
        let yes = [
            "ERROR",
            "An error occurred. The needle falls.",
            "It slips.\nError detected: yes",
            "Final decision: 1",
            r#"{"reason": "no grip", "has_error": true}"#,
        ];
        let no = [
            "The needle stays in view.\n\nNo error",
            "There is no error in this clip.",
            "Error: no",
            "ERROR_DETECTED = 0",
            "```json\n{\"error\": 0}\n```",
        ];
        let neither =
            ["Error: the image did not load", "No errors at first, and then it", "Error?"];
        assert_said(Whether::Error, [&yes, &no, &neither]);
    }

    #[test]
    fn a_judge_grades_in_many_ways() {
        let yes = [
            "Correct",
            "Verdict: correct",
            "The answer is correct.",
            "The final answer is B.\nYes",
        ];
        let no = [
            "Incorrect. It names the wrong duct.",
            "Final answer: True\nAnswer: no",
            r#"{"answer": "True", "is_correct": false}"#,
        ];
        assert_said(Whether::Right, [&yes, &no, &["B", "Error", "It is partly correct."]]);
    }
}
