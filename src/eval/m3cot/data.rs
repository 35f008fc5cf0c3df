//! M3CoTBench's gold sheet and task types.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use crate::eval::choice::{Choices, Letters};
use crate::eval::statement;
use crate::eval::yes_no::Whether;
use crate::media::table::{Row, Table};
use crate::{Error, Result};

/// Each gold step's column, and what a judge is told that it is.
const STEPS: [(&str, &str); 4] = [
    ("modality", "modality"),
    ("feature", "image feature"),
    ("key_conclusion", "conclusion"),
    ("additional_analysis", "additional analysis"),
];
const DERIVED_STEPS: &str = "key_annotation_steps";
const TYPE: &str = "analysis_type";

pub(super) struct Question {
    pub index: usize,
    /// Its file and line.
    pub place: String,
    pub text: String,
    pub answer: String,
    pub kind: Kind,
    pub steps: Vec<Step>,
    pub task: Option<String>,
    choices: Choices,
    /// `None` if only a judge can score it.
    key: Option<Key>,
}

#[derive(Serialize)]
pub(super) struct Step {
    kind: &'static str,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Several,
    One,
    TrueOrFalse,
    Short,
}

/// The answer to a closed question.
#[derive(Debug, Clone, PartialEq)]
enum Key {
    Several(Letters),
    One(char),
    Truth(bool),
}

impl Kind {
    fn of(question: &str) -> Self {
        let question = question.to_lowercase();
        let phrases = [
            ("select all that apply", Self::Several),
            ("select one option", Self::One),
            ("true or false", Self::TrueOrFalse),
        ];
        phrases.into_iter().find(|phrase| question.contains(phrase.0)).map_or(Self::Short, |p| p.1)
    }
}

impl Key {
    /// A question without one of the three phrases is still closed if it has options, or a plain
    /// yes or no for an answer.
    fn of(kind: Kind, choices: &Choices, answer: &str) -> Option<Self> {
        let is_one_word = statement::words(answer).len() == 1;
        let truth = Whether::True.said_in(answer).map(Self::Truth);
        match kind {
            Kind::Several => choices.several(answer).map(Self::Several),
            Kind::One => choices.gold(answer).map(Self::One),
            Kind::TrueOrFalse => truth,
            Kind::Short if !choices.0.is_empty() => choices.gold(answer).map(Self::One),
            Kind::Short => truth.filter(|_| {
                is_one_word && answer.starts_with(['y', 'Y', 'n', 'N', 't', 'T', 'f', 'F'])
            }),
        }
    }
}

impl Question {
    pub(super) fn is_closed(&self) -> bool {
        self.key.is_some()
    }

    /// Whether a reply to a closed question is right; `None` if it holds no answer.
    pub(super) fn by_rule(&self, reply: &str) -> Option<bool> {
        Some(self.answer_in(reply)? == *self.key.as_ref()?)
    }

    /// The answer that the rule finds in a reply, for the report.
    pub(super) fn shown_answer(&self, reply: &str) -> Option<String> {
        Some(match self.answer_in(reply)? {
            Key::Several(letters) => {
                letters.iter().map(char::to_string).collect::<Vec<_>>().join(", ")
            }
            Key::One(letter) => self.choices.describe(letter),
            Key::Truth(truth) => truth.to_string(),
        })
    }

    fn answer_in(&self, reply: &str) -> Option<Key> {
        match self.key.as_ref()? {
            Key::Several(_) => self.choices.several(reply).map(Key::Several),
            Key::One(_) => self.choices.one(reply).map(Key::One),
            Key::Truth(_) => {
                // "True or false" may come as options A and B.
                let lettered =
                    || Whether::True.said_in(self.choices.text(self.choices.one(reply)?)?);
                Whether::True.said_in(reply).or_else(lettered).map(Key::Truth)
            }
        }
    }
}

pub(super) fn read(path: &Path, types: Option<&Path>) -> Result<Vec<Question>> {
    let headers =
        [&["index", "question", "answer", DERIVED_STEPS, TYPE][..], &STEPS.map(|s| s.0)].concat();
    let table = Table::read(path, &headers)?;
    let (index, text, answer) =
        (table.require(&["index"])?, table.require(&["question"])?, table.require(&["answer"])?);
    let tasks = types.map(read_types).transpose()?;
    let (mut questions, mut seen) = (Vec::new(), HashSet::new());
    for row in table.rows() {
        let number = unique_index(&row, index, |number| seen.insert(number))?;
        let place = format!("{}: line {}", path.display(), row.line());
        let (text, answer) = (filled(&row, text)?, filled(&row, answer)?);
        let task = match &tasks {
            Some(tasks) => Some(tasks.get(&number).cloned().ok_or_else(|| {
                row.error(index, "has no row in the file of types", "Add it there")
            })?),
            None => table.column(&[TYPE]).map(|column| filled(&row, column)).transpose()?,
        };
        let (kind, choices) = (Kind::of(&text), Choices::in_question(&text));
        let key = Key::of(kind, &choices, &answer);
        if key.is_none() && kind != Kind::Short {
            log::warn!(
                "{place}: the answer {answer:?} fits none of the options, so only a judge can \
                 score it"
            );
        }
        let steps = steps(&table, &row)?;
        questions.push(Question {
            index: number,
            place,
            text,
            answer,
            kind,
            steps,
            task,
            choices,
            key,
        });
    }
    if questions.is_empty() {
        return Err(Error::bad_file(path, "there are no questions", "Add rows below the header"));
    }
    Ok(questions)
}

fn steps(table: &Table, row: &Row) -> Result<Vec<Step>> {
    let columns = STEPS.map(|(name, _)| table.column(&[name]));
    let mut texts = columns.map(|column| column.map_or("", |column| row.text(column)).to_owned());
    let derived = table.column(&[DERIVED_STEPS]).filter(|&column| !row.text(column).is_empty());
    if let Some(column) = derived.filter(|_| texts.iter().all(String::is_empty)) {
        let solutions = serde_json::from_str(row.text(column)).ok().filter(Value::is_object);
        let remedy = "Write {\"solution1\": .., \"solution4\": ..}";
        let solutions =
            solutions.ok_or_else(|| row.error(column, "is not a JSON object", remedy))?;
        texts = [1, 2, 3, 4]
            .map(|n| solutions[format!("solution{n}")].as_str().unwrap_or("").trim().to_owned());
    }
    let steps = STEPS.into_iter().zip(texts).map(|((_, kind), text)| Step { kind, text });
    Ok(steps.filter(|step| !step.text.is_empty()).collect())
}

pub(super) fn read_types(path: &Path) -> Result<HashMap<usize, String>> {
    let table = Table::read(path, &["index", TYPE])?;
    let (index, task) = (table.require(&["index"])?, table.require(&[TYPE])?);
    let mut tasks = HashMap::new();
    for row in table.rows() {
        let number = unique_index(&row, index, |number| !tasks.contains_key(&number))?;
        tasks.insert(number, filled(&row, task)?);
    }
    Ok(tasks)
}

pub(super) fn unique_index(
    row: &Row,
    column: usize,
    is_new: impl FnOnce(usize) -> bool,
) -> Result<usize> {
    match row.whole(column)? {
        None => Err(row.error(column, "is empty", "Number every row")),
        Some(number) if is_new(number) => Ok(number),
        Some(_) => Err(row.error(column, "is used twice", "Keep one of the two rows")),
    }
}

fn filled(row: &Row, column: usize) -> Result<String> {
    match row.text(column) {
        "" => Err(row.error(column, "is empty", "Fill it in, or remove the row")),
        text => Ok(text.to_owned()),
    }
}
