//! A question about a scene, and its typed answer with the evidence.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::geometry::{Span, Timestep};
use crate::llm::Usage;

/// A question in words, with the moment or stretch of time that it is about.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct Question {
    /// The question itself.
    pub text: String,
    /// The moment meant, as in "where is the tip?".
    pub timestep: Option<Timestep>,
    /// The stretch meant, as in "which way does it move?".
    pub range: Option<Span>,
    /// The kind of answer wanted, where the words leave it open.
    pub expects: Option<AnswerKind>,
}

impl Question {
    /// A question about the whole scene.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The same question about one moment.
    pub fn at(self, timestep: Timestep) -> Self {
        Self { timestep: Some(timestep), ..self }
    }

    /// The same question about a stretch of time.
    pub fn over(self, range: Span) -> Self {
        Self { range: Some(range), ..self }
    }
}

/// The shapes that an answer can have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum AnswerKind {
    /// A pixel.
    Point,
    /// One moment.
    Timestep,
    /// Stretches of time.
    Ranges,
    /// Signs along three axes.
    Direction,
    /// A count, a length or a duration.
    Number,
    /// Plain words.
    Text,
}

/// What an answer says. In JSON it is the keys `kind` and `answer`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "answer", rename_all = "lowercase")]
#[non_exhaustive]
pub enum AnswerValue {
    /// A pixel of the input, as x and y.
    Point([f32; 2]),
    /// One moment.
    Timestep(Timestep),
    /// Stretches of time; none means never.
    Ranges(Vec<Span>),
    /// -1, 0 or 1 along the camera's axes: right, down and away.
    Direction([i8; 3]),
    /// A count, a length or a duration.
    Number(f64),
    /// Plain words.
    Text(String),
}

impl AnswerValue {
    /// Which shape this is.
    pub fn kind(&self) -> AnswerKind {
        match self {
            Self::Point(_) => AnswerKind::Point,
            Self::Timestep(_) => AnswerKind::Timestep,
            Self::Ranges(_) => AnswerKind::Ranges,
            Self::Direction(_) => AnswerKind::Direction,
            Self::Number(_) => AnswerKind::Number,
            Self::Text(_) => AnswerKind::Text,
        }
    }
}

/// One tool call made on the way to an answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub arguments: Value,
    /// What it gave back.
    pub result: Value,
}

/// An answer and how it was reached. It serialises as `lap4d ask --json` prints it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answer {
    /// What it says.
    #[serde(flatten)]
    pub value: AnswerValue,
    /// What gave it, such as `rules`.
    pub method: String,
    /// Whether the question was turned down; the value is then a text that says why.
    #[serde(default)]
    pub declined: bool,
    /// Whether the evidence leaves room for another answer; the note says why.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub doubtful: bool,
    /// How the rules read the question.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reading: Option<String>,
    /// What a number from the rules counts or measures in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// What was assumed, a number's unit, and what else a reader should know.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// A point's position in world axes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<[f32; 3]>,
    /// The moment at which a point is meant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timestep: Option<Timestep>,
    /// The stretch over which a direction is meant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<Span>,
    /// What a language model spent on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tokens: Option<Usage>,
    /// The evidence, in the order in which it was gathered.
    pub calls: Vec<Call>,
}

impl Answer {
    pub(crate) fn new(value: AnswerValue, method: impl Into<String>) -> Self {
        Self {
            value,
            method: method.into(),
            declined: false,
            doubtful: false,
            reading: None,
            unit: None,
            note: None,
            position: None,
            timestep: None,
            range: None,
            tokens: None,
            calls: Vec::new(),
        }
    }

    /// Adds a sentence to the note, once.
    pub(crate) fn remark(&mut self, remark: &str) {
        match &mut self.note {
            Some(note) if note.contains(remark) => {}
            Some(note) => *note += &format!(" {remark}"),
            None => self.note = Some(remark.to_owned()),
        }
    }
}
