//! SurgCoT's two forms: the paper's five-tuple items, and the released chat records.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::eval::choice::Choices;
use crate::eval::records::{self, Record};
use crate::eval::statement::words;
use crate::media::json;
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

#[derive(Debug, Clone, Serialize)]
pub(super) struct Clue {
    pub time: Option<f64>,
    pub window: Option<[f64; 2]>,
    pub region: Option<Region>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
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
    /// A list of texts, or texts by letter.
    options: Value,
    knowledge: Option<String>,
    clue: Option<WrittenClue>,
    answer: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenClue {
    time: Option<f64>,
    window: Option<[f64; 2]>,
    /// A name, or a box.
    region: Option<Value>,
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
    // One of the released splits has no items.
    let is_blank = path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0);
    let records = if is_blank { Vec::new() } else { records::read(path)? };
    if records.is_empty() {
        log::warn!("{} holds no items, so there is nothing to score", path.display());
    }
    let is_chat = |record: &Record| record.get("messages").is_some();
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
    let choices = Choices(if written.options.is_object() {
        let texts: BTreeMap<String, String> = part(place, "options", &written.options)?;
        let is_in_turn = |(key, letter): (&String, char)| key.to_uppercase() == letter.to_string();
        if !texts.keys().zip('A'..='Z').all(is_in_turn) {
            return Err(error("the options are not lettered A, B, C in turn", "Letter them so"));
        }
        texts.into_values().collect()
    } else {
        let texts: Vec<String> = part(place, "options", &written.options)?;
        // Options that bring their own letters must not get a second set.
        let lettered = Choices::in_question(&texts.join("\n")).0;
        if lettered.len() == texts.len() { lettered } else { texts }
    });
    if !(2..=26).contains(&choices.0.len()) {
        return Err(error(&format!("there are {} options", choices.0.len()), "Give 2 to 26"));
    }
    let Some(answer) = choices.gold(&written.answer) else {
        let cause = format!("the answer {:?} is not one of the options", written.answer);
        return Err(error(&cause, "Give its letter"));
    };
    let WrittenClue { time, window, region } = written.clue.clone().unwrap_or_default();
    let region = region.map(|region| match region {
        Value::String(name) => Ok(Region::Name(name)),
        sides => part(place, "region", &sides).map(Region::Box),
    });
    let clue = Clue { time, window, region: region.transpose()? };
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

fn part<T: DeserializeOwned>(place: &str, key: &str, value: &Value) -> Result<T> {
    json::from_value(Path::new(&format!("{place}, `{key}`")), value.clone())
}

fn chat(record: &Record, position: usize) -> Result<Entry> {
    let Chat { messages, videos } = record.parse()?;
    // Turns of one role in a row, such as a clue and its question, are one turn.
    let turns = messages.chunk_by(|a, b| a.role.eq_ignore_ascii_case(&b.role)).map(|turn| {
        let lines: Vec<_> =
            turn.iter().map(|message| message.content.replace("<video>", "")).collect();
        (turn[0].role.to_lowercase(), lines.join("\n").trim().to_owned())
    });
    let mut turns = turns.peekable();
    let system = turns.next_if(|(role, _)| role == "system").map(|(_, text)| text);
    let (roles, texts): (Vec<_>, Vec<_>) = turns.unzip();
    let alternate = roles.chunks(2).all(|pair| pair == ["user", "assistant"]);
    let Some(reference) = texts.last().filter(|reference| alternate && !reference.is_empty())
    else {
        let remedy = "Alternate user and assistant turns, and end with the reference answer";
        return Err(record.error("the messages are not questions with their answers", remedy));
    };
    if videos.is_empty() {
        return Err(record.error("no video is named", "Add one to `videos`"));
    }
    let questions = texts.iter().step_by(2).cloned().collect();
    let form = Form::Chat { system, questions, reference: reference.clone() };
    let videos = videos.iter().map(|video| relative(video)).collect();
    Ok(Entry { id: position.to_string(), place: record.place.clone(), videos, form })
}

/// The released paths are absolute on the authors' machine.
fn relative(video: &str) -> PathBuf {
    let video = video.replace('\\', "/");
    video.split_once("GeneralSurg/").map_or(video.as_str(), |(_, rest)| rest).into()
}
