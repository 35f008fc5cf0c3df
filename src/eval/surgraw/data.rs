//! SurgCoTBench's rows, from CSV or xlsx.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::eval::choice::Choices;
use crate::eval::run::Item;
use crate::eval::statement::words;
use crate::media::atomic::folder_of;
use crate::media::table::Table;
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Task {
    ActionPrediction,
    SurgicalOutcome,
    PatientDetail,
    ActionRecognition,
    InstrumentRecognition,
}

impl Task {
    /// The first of each stream is where an unusable routing reply leads.
    pub(super) const COGNITIVE: [Self; 3] =
        [Self::ActionPrediction, Self::SurgicalOutcome, Self::PatientDetail];
    pub(super) const VISUAL: [Self; 2] = [Self::ActionRecognition, Self::InstrumentRecognition];

    pub(super) fn all() -> impl Iterator<Item = Self> + Clone {
        Self::COGNITIVE.into_iter().chain(Self::VISUAL)
    }

    pub(super) fn key(self) -> &'static str {
        match self {
            Self::ActionPrediction => "action_prediction",
            Self::SurgicalOutcome => "surgical_outcome",
            Self::PatientDetail => "patient_detail",
            Self::ActionRecognition => "action_recognition",
            Self::InstrumentRecognition => "instrument_recognition",
        }
    }

    pub(super) fn name(self) -> String {
        self.key().replace('_', " ")
    }

    /// By any name that the paper has for it, in any case and punctuation.
    fn named(text: &str) -> Option<Self> {
        let text = words(text).concat();
        match text.trim_end_matches('s') {
            "surgicalplan" => Some(Self::ActionPrediction),
            "outcome" | "outcomeassessment" => Some(Self::SurgicalOutcome),
            "patientdetailextraction" => Some(Self::PatientDetail),
            text => Self::all().find(|task| task.key().replace('_', "") == text),
        }
    }
}

/// The user's own names for columns.
#[derive(Debug, Clone, Default)]
pub(crate) struct Columns {
    pub image: Option<String>,
    pub task: Option<String>,
    pub question: Option<String>,
    pub answer: Option<String>,
}

pub(super) struct Row {
    /// From 0. A frame has several questions, so nothing else tells rows apart.
    pub position: usize,
    /// Its file and line.
    pub place: String,
    image: String,
    pub task: Task,
    pub question: String,
    pub choices: Choices,
    pub gold: Option<char>,
}

impl Item for Row {
    fn id(&self) -> String {
        self.position.to_string()
    }

    fn asked(&self) -> Value {
        json!([self.image, self.task.key(), self.question])
    }
}

impl Row {
    /// Under `images`, or else beside the table or one folder up, as in the released layout.
    pub(super) fn image(&self, table: &Path, images: Option<&Path>) -> PathBuf {
        let beside = folder_of(table).join(&self.image);
        let above = folder_of(table).join("..").join(&self.image);
        match images {
            Some(root) => root.join(&self.image),
            None if !beside.exists() && above.exists() => above,
            None => beside,
        }
    }
}

pub(super) fn read(path: &Path, columns: &Columns) -> Result<Vec<Row>> {
    fn names<'a>(own: &'a Option<String>, released: &[&'a str]) -> Vec<&'a str> {
        own.as_deref().map_or(released.to_vec(), |own| vec![own])
    }
    let image = names(&columns.image, &["image_path"]);
    let task = names(&columns.task, &["COT_Process", "task"]);
    let question = names(&columns.question, &["question_mcq", "question"]);
    let answer = names(&columns.answer, &["ground_truth", "answer"]);
    let table = Table::read(path, &[&image[..], &task, &question, &answer].concat())?;
    let (image, task, question) =
        (table.require(&image)?, table.require(&task)?, table.require(&question)?);
    let answer = match table.require(&answer) {
        Err(error) if columns.answer.is_some() => return Err(error),
        Err(missing) => {
            log::warn!("{missing} Until then the answers are saved but not scored.");
            None
        }
        Ok(column) => Some(column),
    };
    if table.rows().len() == 0 {
        return Err(Error::bad_file(path, "there are no questions", "Add rows below the header"));
    }

    let mut rows = Vec::new();
    for (position, row) in table.rows().enumerate() {
        let tasks = || {
            format!("Use one of: {}", Task::all().map(Task::name).collect::<Vec<_>>().join(", "))
        };
        let task =
            Task::named(row.text(task)).ok_or_else(|| row.error(task, "is not a task", tasks()))?;
        let choices = Choices::in_question(row.text(question));
        if choices.0.is_empty() {
            return Err(row.error(
                question,
                "has no options",
                "Write them into it as (a) .. (b) ..",
            ));
        }
        if row.text(image).is_empty() {
            return Err(row.error(image, "names no image", "Give its path"));
        }
        let gold = answer.filter(|&answer| !row.text(answer).is_empty()).map(|answer| {
            let unknown = || row.error(answer, "is not one of the options", "Give its letter");
            choices.gold(row.text(answer)).ok_or_else(unknown)
        });
        rows.push(Row {
            position,
            place: format!("{}: line {}", path.display(), row.line()),
            image: row.text(image).replace('\\', "/"),
            task,
            question: row.text(question).to_owned(),
            gold: gold.transpose()?,
            choices,
        });
    }
    Ok(rows)
}
