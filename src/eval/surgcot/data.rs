//! SurgCoT's two forms: the paper's five-tuple items, and the released chat records.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::eval::choice::Choices;
use crate::eval::records::{self, Record};
use crate::eval::statement::words;
use crate::{Error, Result};

/// Each dimension's abbreviation and name.
pub(super) const DIMENSIONS: [(&str, &str); 5] = [
    ("CAO", "causal action ordering"),
    ("CAA", "cue action alignment"),
    ("AM", "affordance mapping"),
    ("MTL", "micro transition localisation"),
    ("AOT", "anomaly onset tracking"),
];
/// A clue that is one moment is shown with this much before and after it.
const AROUND_A_MOMENT_S: f64 = 1.0;

pub(super) struct Entry {
    pub id: String,
    /// Its file and line.
    pub place: String,
    /// Relative to `--videos`.
    pub videos: Vec<PathBuf>,
    pub form: Form,
}

pub(super) enum Form {
    /// The stages, and then the main question.
    Staged {
        dimension: &'static str,
        questions: Vec<Question>,
    },
    Chat {
        system: Option<String>,
        questions: Vec<String>,
        reference: String,
    },
}

pub(super) struct Question {
    pub text: String,
    pub choices: Choices,
    pub knowledge: Option<String>,
    pub clue: Clue,
    pub answer: char,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Clue {
    pub time: Option<f64>,
    pub window: Option<[f64; 2]>,
    pub region: Option<Region>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a name, or a box [x, y, width, height]")]
pub(super) enum Region {
    Name(String),
    Box([f64; 4]),
}

impl Clue {
    pub(super) fn seconds(&self) -> Option<[f64; 2]> {
        let around = |time: f64| [(time - AROUND_A_MOMENT_S).max(0.0), time + AROUND_A_MOMENT_S];
        self.window.or(self.time.map(around))
    }
}

impl Entry {
    /// All that a prompt can hold, and so no answer.
    pub(super) fn asked(&self) -> Value {
        let question = |q: &Question| json!([q.text, q.choices.0, q.knowledge, q.clue]);
        let form: Value = match &self.form {
            Form::Staged { questions, .. } => questions.iter().map(question).collect(),
            Form::Chat { system, questions, .. } => json!([system, questions]),
        };
        json!([self.videos, form])
    }
}

/// An item or one of its stages, which have only the five last keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    id: Option<Value>,
    video: Option<String>,
    dimension: Option<String>,
    #[serde(default)]
    stages: Vec<Written>,
    question: String,
    options: Option<Options>,
    knowledge: Option<String>,
    clue: Option<Clue>,
    answer: String,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of texts, or texts by letter")]
enum Options {
    Listed(Vec<String>),
    Lettered(BTreeMap<String, String>),
}

#[derive(Deserialize)]
struct Chat {
    messages: Vec<ChatMessage>,
    videos: Vec<String>,
}

#[derive(Deserialize)]
struct ChatMessage {
    role: String,
    content: String,
}

pub(super) fn read(path: &Path) -> Result<Vec<Entry>> {
    let records = records::read(path)?;
    let is_chat = |record: &Record| record.value.get("messages").is_some();
    let (mut entries, mut ids) = (Vec::new(), HashSet::new());
    for (position, record) in records.iter().enumerate() {
        if is_chat(record) != is_chat(&records[0]) {
            let remedy = "Keep each form in a file of its own";
            return Err(record.error("chat records and five-tuple items are mixed", remedy));
        }
        let entry =
            if is_chat(record) { chat(record, position) } else { staged(record, position) }?;
        if !ids.insert(entry.id.clone()) {
            return Err(record.error(format!("the id {} is used twice", entry.id), "Rename one"));
        }
        entries.push(entry);
    }
    Ok(entries)
}

fn staged(record: &Record, position: usize) -> Result<Entry> {
    let item: Written = record.parse()?;
    let video =
        item.video.as_deref().ok_or_else(|| record.error("no video is named", "Add `video`"))?;
    let given = item.dimension.as_deref().unwrap_or_default();
    let plain = words(given).join(" ").replace("localization", "localisation");
    let is_meant = |(short, long): &(&str, &str)| plain == short.to_lowercase() || plain == *long;
    let Some((dimension, _)) = DIMENSIONS.into_iter().find(is_meant) else {
        return Err(
            record.error(format!("{given:?} is not a dimension"), "Use CAO, CAA, AM, MTL or AOT")
        );
    };
    let numbered =
        item.stages.iter().enumerate().map(|(at, stage)| (format!("stage {}", at + 1), stage));
    let questions = numbered.chain([("the main question".to_owned(), &item)]);
    let questions =
        questions.map(|(name, written)| question(&format!("{}, {name}", record.place), written));
    let form = Form::Staged { dimension, questions: questions.collect::<Result<_>>()? };
    let id = match &item.id {
        Some(Value::String(id)) => id.clone(),
        id => id.as_ref().map_or(position.to_string(), Value::to_string),
    };
    Ok(Entry { id, place: record.place.clone(), videos: vec![relative(video)], form })
}

fn question(place: &str, written: &Written) -> Result<Question> {
    let error = |cause: &str, remedy: &str| Error::bad_input(place, cause, remedy);
    let choices = Choices(match &written.options {
        None => Vec::new(),
        Some(Options::Listed(texts)) => {
            // Options that bring their own letters must not get a second set.
            let lettered = Choices::in_question(&texts.join("\n")).0;
            if lettered.len() == texts.len() { lettered } else { texts.clone() }
        }
        Some(Options::Lettered(texts)) => {
            if !texts
                .keys()
                .zip('A'..='Z')
                .all(|(key, letter)| key.to_uppercase() == letter.to_string())
            {
                return Err(error(
                    "the options are not lettered A, B, C in turn",
                    "Letter them so",
                ));
            }
            texts.values().cloned().collect()
        }
    });
    if !(2..=26).contains(&choices.0.len()) {
        return Err(error(&format!("there are {} options", choices.0.len()), "Give 2 to 26"));
    }
    let Some(answer) = choices.gold(&written.answer) else {
        let cause = format!("the answer {:?} is not one of the options", written.answer);
        return Err(error(&cause, "Give its letter"));
    };
    let clue = written.clue.clone().unwrap_or_default();
    let is_backwards = clue.seconds().is_some_and(|[start, end]| !(0.0..=end).contains(&start));
    if is_backwards || clue.time.is_some_and(|time| time < 0.0) {
        return Err(error(
            "the clue's time is negative or runs backwards",
            "Give seconds from the start",
        ));
    }
    let knowledge = written.knowledge.clone().filter(|knowledge| !knowledge.trim().is_empty());
    Ok(Question { text: written.question.clone(), choices, knowledge, clue, answer })
}

fn chat(record: &Record, position: usize) -> Result<Entry> {
    let Chat { messages, videos } = record.parse()?;
    let said_by = |role: &'static str| {
        let turns = messages.iter().filter(move |message| message.role == role);
        turns.map(|message| message.content.replace("<video>", "").trim().to_owned())
    };
    let turns = messages.iter().map(|message| &message.role).skip_while(|role| *role == "system");
    let alternate = turns.clone().zip(["user", "assistant"].iter().cycle()).all(|(a, b)| a == b);
    let reference = said_by("assistant").next_back().filter(|reference| !reference.is_empty());
    let Some(reference) = reference.filter(|_| alternate && turns.count().is_multiple_of(2)) else {
        let remedy = "Alternate user and assistant turns, and end with the reference answer";
        return Err(record.error("the messages are not questions with their answers", remedy));
    };
    if videos.is_empty() {
        return Err(record.error("no video is named", "Add one to `videos`"));
    }
    let form = Form::Chat {
        system: said_by("system").next(),
        questions: said_by("user").collect(),
        reference,
    };
    let videos = videos.iter().map(|video| relative(video)).collect();
    Ok(Entry { id: position.to_string(), place: record.place.clone(), videos, form })
}

/// The released paths are absolute on the authors' machine.
fn relative(video: &str) -> PathBuf {
    let video = video.replace('\\', "/");
    video.split_once("GeneralSurg/").map_or(video.as_str(), |(_, rest)| rest).into()
}
