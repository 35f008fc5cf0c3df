//! The replies to be scored: asked of a model, or read from saved predictions.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::data::Question;
use super::{MODES, Options, saved};
use crate::eval::pictures;
use crate::eval::run::{Item, Outcome, Phase, Run};
use crate::eval::texts::Texts;
use crate::llm::Part;
use crate::media::atomic;
use crate::{Error, Result};

/// One run's.
pub(super) struct Replies {
    /// One per question, or `None` if this mode was not given.
    pub by_mode: [Option<Vec<Outcome<String>>>; 2],
    /// What each mode's successful requests took.
    pub seconds: [Option<f64>; 2],
}

impl Replies {
    /// A question's reply in each mode; empty if there is none.
    pub(super) fn texts(&self, at: usize) -> [&str; 2] {
        self.by_mode.each_ref().map(|replies| {
            replies.as_ref().and_then(|replies| replies[at].as_deref().ok()).unwrap_or_default()
        })
    }
}

pub(super) struct Asking<'a> {
    pub question: &'a Question,
    pub mode: usize,
}

impl Item for Asking<'_> {
    fn id(&self) -> String {
        format!("{} {}", self.question.index, MODES[self.mode])
    }

    fn asked(&self) -> Value {
        self.question.text.as_str().into()
    }
}

#[derive(Serialize, Deserialize)]
struct Timed {
    reply: String,
    seconds: f64,
}

/// `INDEX.png`, or whichever other kind there is.
pub(super) fn image(folder: &Path, question: &Question) -> PathBuf {
    let named = |extension: &str| folder.join(format!("{}.{extension}", question.index));
    let kinds = ["png", "jpg", "jpeg", "webp", "PNG", "JPG", "JPEG"];
    kinds.into_iter().map(named).find(|path| path.exists()).unwrap_or_else(|| named("png"))
}

pub(super) fn ask(
    run: &mut Run,
    options: &Options,
    questions: &[Question],
    texts: &Texts,
) -> Result<Vec<Replies>> {
    let jobs: Vec<Asking> = questions
        .iter()
        .flat_map(|question| [0, 1].map(|mode| Asking { question, mode }))
        .collect();
    let settings = json!({"image_side": options.image_side, "texts": texts.digest(false)});
    let folder = options.images.clone().unwrap_or_default();
    run.depends_on(&jobs, |job| vec![image(&folder, job.question)])?;
    let runs =
        run.answer(&Phase::answers(options.model.as_ref(), settings), &jobs, |job, calls| {
            let image = pictures::read(&image(&folder, job.question), options.image_side)?;
            let prompt = texts.render(
                &format!("{}.txt", MODES[job.mode]),
                json!({"question": job.question.text}),
            )?;
            let reply = calls.ask(vec![Part::Image(image), Part::Text(prompt)])?;
            Ok(Timed { reply: reply.text, seconds: reply.seconds })
        })?;
    let replies = |outcomes: &Vec<Outcome<Timed>>| {
        let of_mode = |mode: usize| outcomes.iter().skip(mode).step_by(MODES.len());
        let text = |outcome: &Outcome<Timed>| {
            outcome.as_ref().map(|t| t.reply.clone()).map_err(Clone::clone)
        };
        Replies {
            by_mode: [0, 1].map(|mode| Some(of_mode(mode).map(text).collect())),
            seconds: [0, 1]
                .map(|mode| Some(of_mode(mode).flatten().map(|timed| timed.seconds).sum())),
        }
    };
    Ok(runs.iter().map(replies).collect())
}

/// Writes a run's replies as the authors' code does, for their scripts to score.
pub(super) fn export(folder: &Path, questions: &[Question], replies: &Replies) -> Result<()> {
    let mut summary = json!({});
    for ((name, replies), seconds) in MODES.into_iter().zip(&replies.by_mode).zip(replies.seconds) {
        let record = |(question, reply): (&Question, &Outcome<String>)| {
            Some(json!({"index": question.index.to_string(), "prediction": reply.as_ref().ok()?}))
        };
        let records: Vec<Value> =
            questions.iter().zip(replies.iter().flatten()).filter_map(record).collect();
        atomic::write_json(&folder.join(format!("predictions_{name}.json")), &records)?;
        summary[name] = json!({
            "total_item_count": questions.len(),
            "successful_item_count": records.len(),
            "failed_item_count": questions.len() - records.len(),
            "total_successful_time_s": seconds,
        });
    }
    atomic::write_json(&folder.join("predictions_summary.json"), &summary)
}

/// `all` is the whole sheet, of which the first `count` questions are scored.
pub(super) fn read(options: &Options, all: &[Question], count: usize) -> Result<Replies> {
    let of_file = |path: &PathBuf| {
        let mut predictions = saved::predictions(path)?;
        let given = predictions.len();
        let replies: Vec<_> =
            all.iter().map(|question| predictions.remove(&question.index)).collect();
        if given > 0 && predictions.len() == given {
            let remedy = "Name the predictions that were made for this sheet";
            return Err(Error::bad_file(path, "none of its indices is in the sheet", remedy));
        }
        let missing = replies.iter().take(count).filter(|reply| reply.is_none()).count();
        if missing + predictions.len() > 0 {
            log::warn!(
                "{}: {missing} questions have no prediction and count as wrong; {} predictions \
                 have no question",
                path.display(),
                predictions.len()
            );
        }
        Ok(replies.into_iter().take(count).map(|reply| Ok(reply.unwrap_or_default())).collect())
    };
    let [cot, direct] =
        options.predictions.each_ref().map(|path| path.as_ref().map(of_file).transpose());
    let beside = || saved::summary_beside(options.predictions[0].as_ref()?);
    let seconds = options.summary.clone().or_else(beside).map(|summary| saved::seconds(&summary));
    Ok(Replies { by_mode: [cot?, direct?], seconds: seconds.transpose()?.unwrap_or_default() })
}
