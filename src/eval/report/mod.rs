//! The one report: tables for the terminal and CSV, and a page that works offline.
//!
//! Everything in it is plain text, which the template escapes. Put no path in it.

mod table;

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::table::{Cell, Table};
use super::template;
use crate::llm::{Image, Message, Reply};
use crate::media::atomic;
use crate::{Error, Result};

const PAGE: &str = include_str!("../../../assets/report.html");

#[derive(Debug, Default)]
pub(crate) struct Report {
    pub title: String,
    /// The first also goes to `scores.csv`.
    pub tables: Vec<Table>,
    /// What a reader must know before quoting the tables. They are printed too.
    pub notes: Vec<String>,
    pub timelines: Vec<Timeline>,
    /// Says which items the cards show, and in what order.
    pub cards_heading: String,
    pub cards: Vec<Card>,
    /// One row per item, for `items.csv` only.
    pub items: Option<Table>,
}

/// One item, with its evidence.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Card {
    pub title: String,
    /// A word or two, such as "wrong object".
    pub verdict: String,
    pub tone: Tone,
    /// Names and values.
    pub facts: Vec<(String, String)>,
    pub pictures: Vec<Picture>,
    pub transcript: Vec<Turn>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Tone {
    #[default]
    Plain,
    Good,
    Doubtful,
    Bad,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Picture {
    caption: String,
    url: String,
}

impl Picture {
    pub(crate) fn new(caption: impl Into<String>, image: &Image) -> Self {
        Self { caption: caption.into(), url: image.data_url().to_owned() }
    }
}

/// Lanes of bars from 0 to `end_s`.
#[derive(Debug, Serialize)]
pub(crate) struct Timeline {
    pub caption: String,
    pub end_s: f64,
    pub lanes: Vec<(String, Vec<Bar>)>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Bar {
    pub start_s: f64,
    pub end_s: f64,
    pub tone: Tone,
    /// The index of the card that it links to.
    pub card: Option<usize>,
}

/// One message of a transcript. The journal stores these.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub role: String,
    pub text: String,
}

impl Turn {
    pub(crate) fn of_message(message: &Message) -> Self {
        let (role, text) = message.transcribed();
        Self { role: role.to_owned(), text }
    }

    pub(crate) fn of_reply(reply: &Reply) -> Vec<Self> {
        let mut said = Self::of_message(&Message::Assistant(reply.clone()));
        if reply.cut_off {
            said.text += "\n[cut off by the token limit]";
        }
        let thought = Self { role: "reasoning".to_owned(), text: reply.reasoning.clone() };
        (!reply.reasoning.is_empty()).then_some(thought).into_iter().chain([said]).collect()
    }
}

impl Report {
    /// Writes `report.html`, whose path it returns, `scores.csv` and `items.csv`.
    pub(crate) fn write(
        &self,
        folder: &Path,
        settings: &Value,
        cost: Option<&String>,
    ) -> Result<PathBuf> {
        let csvs = [("scores.csv", self.tables.first()), ("items.csv", self.items.as_ref())];
        for (name, table) in csvs {
            table.map(|table| table.write_csv(&folder.join(name))).transpose()?;
        }
        let table = |table: &Table| {
            let rows = table.rows.iter().map(|row| {
                let cells: Vec<String> = row.cells.iter().map(Cell::to_string).collect();
                json!({"cells": cells, "is_reference": row.is_reference})
            });
            json!({
                "caption": table.caption, "columns": table.columns,
                "numeric": table.numeric_columns(), "rows": rows.collect::<Value>(),
            })
        };
        let context = json!({
            "title": self.title,
            "tables": self.tables.iter().map(table).collect::<Value>(),
            "notes": self.notes,
            "timelines": self.timelines,
            "cards_heading": self.cards_heading,
            "cards": self.cards,
            "settings": flattened("", settings),
            "cost": cost,
            "version": env!("CARGO_PKG_VERSION"),
        });
        let path = folder.join("report.html");
        // The name's ending is what switches escaping on.
        let page = template::environment()
            .render_named_str("report.html", PAGE, template::value(&context))
            .map_err(|error| Error::failed(path.display(), error, "Report this as a bug"))?;
        atomic::write(&path, page.as_bytes())?;
        Ok(path)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tables.iter().try_for_each(|table| writeln!(f, "{table}"))?;
        self.notes
            .iter()
            .try_for_each(|note| writeln!(f, "{}", note.replace(char::is_control, " ")))
    }
}

/// Such as "1 reply" and "2 replies".
pub(crate) fn counted(count: usize, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}

/// Dotted names and their values, without those that are not set.
fn flattened(name: &str, value: &Value) -> Vec<(String, String)> {
    match value {
        Value::Null => Vec::new(),
        Value::Object(fields) => {
            let dot = if name.is_empty() { "" } else { "." };
            fields
                .iter()
                .flat_map(|(key, field)| flattened(&format!("{name}{dot}{key}"), field))
                .collect()
        }
        Value::String(text) => vec![(name.to_owned(), text.clone())],
        other => vec![(name.to_owned(), other.to_string())],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_on_the_page_in_csv_and_in_the_terminal() {
        let text = "=1+1, \"x\"\n</pre><script>{{ 7*7 }}</script>\u{1b}[2J";
        let mut table = Table::new(text, [text, "score"]);
        table.push([text.into(), (-0.125).into()]);
        let card = Card {
            title: text.into(),
            verdict: text.into(),
            facts: vec![(text.into(), text.into())],
            pictures: vec![Picture::new(text, &Image::new(&image::RgbImage::new(2, 2)).unwrap())],
            transcript: vec![Turn { role: text.into(), text: text.into() }],
            ..Card::default()
        };
        let bar = Bar { start_s: 1.0, end_s: 2.0, tone: Tone::Bad, card: Some(0) };
        let lanes = vec![(text.into(), vec![bar])];
        let report = Report {
            title: text.into(),
            tables: vec![table],
            notes: vec![text.into()],
            timelines: vec![Timeline { caption: text.into(), end_s: 4.0, lanes }],
            cards: vec![card],
            ..Report::default()
        };
        let folder = tempfile::tempdir().unwrap();
        let page = report.write(folder.path(), &json!({"model": text}), None).unwrap();
        let page = std::fs::read_to_string(page).unwrap();
        assert!(!page.contains("<script") && page.contains("&lt;script&gt;{{ 7*7 }}"));
        assert!(page.contains("left:25.0%;width:25.0%") && !page.contains("://"));

        let mut csv = csv::Reader::from_path(folder.path().join("scores.csv")).unwrap();
        let row = csv.records().next().unwrap().unwrap();
        assert_eq!((&row[0], &row[1]), (format!("'{text}").as_str(), "-0.125"));
        assert!(!report.to_string().contains('\u{1b}'));
    }

    #[test]
    fn numbers_line_up_and_no_score_is_not_zero() {
        let mut table = Table::new("", ["method", "n", "score"]);
        table.push(["ours".into(), 120usize.into(), Cell::Spread(63.0, 3.606)]);
        table.push_reference(["none".into(), 0usize.into(), None.into()]);
        let expected =
            "method    n         score\nours    120  63.00 ± 3.61\nnone      0             -\n";
        assert_eq!(table.to_string(), expected);
    }
}
