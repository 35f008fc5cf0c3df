//! What is shown and asked in each setting. Nothing here reads a gold answer.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::data::{Clue, Entry, Form, Question, Region};
use super::{Options, Setting};
use crate::Result;
use crate::eval::evidence::{self, Evidence};
use crate::eval::pictures::{self, Footage, Still};
use crate::eval::run::{Calls, Item};
use crate::eval::texts::Texts;
use crate::geometry::Size;
use crate::llm::{Message, Request};
use crate::media::{Input, ReadOptions};
use crate::monitor::Monitor;

pub(super) struct Asking<'a> {
    pub entry: &'a Entry,
    pub setting: Setting,
}

impl Item for Asking<'_> {
    fn id(&self) -> String {
        format!("{} {}", self.entry.id, self.setting.name())
    }

    fn asked(&self) -> Value {
        self.entry.asked()
    }
}

impl<'a> Asking<'a> {
    /// The questions that this setting asks, the main one last. None for a chat record.
    pub(super) fn questions(&self) -> &'a [Question] {
        match (&self.entry.form, self.setting) {
            (Form::Chat { .. }, _) => &[],
            (Form::Staged { questions, .. }, Setting::Bl) => &questions[questions.len() - 1..],
            (Form::Staged { questions, .. }, _) => questions,
        }
    }
}

/// What the model sees with one question.
#[derive(Default)]
pub(super) struct View {
    pub stills: Vec<Still>,
    evidence: Vec<String>,
    size: Option<Size>,
}

/// Keeps the last video open, since its questions tend to follow each other.
pub(super) struct Viewer<'a> {
    options: &'a Options,
    monitor: Monitor,
    open: Option<(PathBuf, Footage, Option<Evidence>)>,
}

impl<'a> Viewer<'a> {
    pub(super) fn new(options: &'a Options) -> Self {
        Self { options, monitor: Monitor::default(), open: None }
    }

    /// One view per question, and one in all for a chat record.
    pub(super) fn views(&mut self, job: &Asking) -> Result<Vec<View>> {
        let window =
            |question: &Question| question.clue.seconds().filter(|_| job.setting == Setting::Fc);
        let mut windows: Vec<_> = job.questions().iter().map(window).collect();
        windows.resize(windows.len().max(1), None);
        let mut view = |window| {
            let mut view = View::default();
            for video in &job.entry.videos {
                self.add_to(&mut view, video, window)?;
            }
            Ok(view)
        };
        windows.into_iter().map(&mut view).collect()
    }

    fn add_to(&mut self, view: &mut View, video: &Path, window: Option<[f64; 2]>) -> Result<()> {
        let (_, footage, evidence) = match self.open.take() {
            Some(open) if open.0 == video => self.open.insert(open),
            _ => {
                let path = self.options.videos.join(video);
                let reading =
                    pictures::reading_for(self.options.image_side, ReadOptions::default());
                let input = Input::open(&path, &reading, &self.monitor)?;
                let measure = |scenes: &PathBuf| {
                    Evidence::open(&evidence::locate(scenes, &evidence::name_of(&path), 1)?, &input)
                };
                let evidence = self.options.scene.as_ref().map(measure).transpose()?;
                let footage = Footage::new(input, self.options.image_side);
                self.open.insert((video.to_owned(), footage, evidence))
            }
        };
        let duration_s = footage.input.duration_s();
        let [start, end] = window.unwrap_or([0.0, duration_s]);
        let window = [start, end.min(duration_s)];
        view.stills.extend(footage.spread(window, self.options.frames)?);
        view.size = Some(footage.input.size());
        if let Some(evidence) = evidence {
            view.evidence.extend(evidence.between(window)?);
        }
        Ok(())
    }
}

/// The model's reply to each question, in order.
pub(super) fn ask(
    job: &Asking,
    views: &[View],
    texts: &Texts,
    calls: &Calls,
) -> Result<Vec<String>> {
    match (&job.entry.form, views.first()) {
        (Form::Chat { system, questions, .. }, Some(view)) => {
            chat(system, questions, view, texts, calls)
        }
        _ => stages(job, views, texts, calls),
    }
}

fn stages(job: &Asking, views: &[View], texts: &Texts, calls: &Calls) -> Result<Vec<String>> {
    let questions = job.questions();
    let mut replies: Vec<String> = Vec::new();
    for (at, (question, view)) in questions.iter().zip(views).enumerate() {
        // A stage gets its own help and the answer before it; the main question gets them all.
        let is_main = at + 1 == questions.len();
        let (helped_from, carried_from) = if is_main { (0, 0) } else { (at, at.saturating_sub(1)) };
        let help = questions[helped_from..=at].iter();
        let knowledge = help.clone().filter(|_| job.setting != Setting::Bl);
        let clues = help.filter(|_| job.setting == Setting::Fc);
        let earlier = questions.iter().zip(&replies).skip(carried_from).map(|(question, reply)| {
            let answer =
                question.choices.one(reply).and_then(|letter| question.choices.text(letter));
            json!({"question": question.text, "answer": answer})
        });
        let context = json!({
            "question": question.text,
            "options": question.choices.lettered().collect::<Vec<_>>(),
            "knowledge": knowledge.filter_map(|q| q.knowledge.clone()).collect::<Vec<_>>(),
            "clues": clues.filter_map(|q| in_words(&q.clue, view.size)).collect::<Vec<_>>(),
            "earlier": earlier.collect::<Vec<_>>(),
            "evidence": view.evidence,
        });
        let prompt = texts.render("question.txt", context)?;
        replies.push(calls.ask(pictures::prompt_with(&view.stills, prompt))?.text);
    }
    Ok(replies)
}

fn in_words(clue: &Clue, size: Option<Size>) -> Option<String> {
    let region = clue.region.as_ref().map(|region| match (region, size) {
        (Region::Name(name), _) => name.clone(),
        (Region::Box(sides), None) => format!("the box {sides:?}"),
        (Region::Box(sides), Some(size)) => {
            format!("the box {sides:?} (x, y, width, height in pixels of the {size} video)")
        }
    });
    let window = clue.window.map(|[start, end]| format!("from {start} to {end} s"));
    let parts = [window, clue.time.map(|time| format!("at {time} s")), region];
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
        .filter(|words| !words.is_empty())
}

/// Earlier turns are answered by the model too, so that no reference gets into a prompt.
fn chat(
    system: &Option<String>,
    questions: &[String],
    view: &View,
    texts: &Texts,
    calls: &Calls,
) -> Result<Vec<String>> {
    let mut request = Request::default();
    request.messages.extend(system.clone().map(Message::System));
    let mut replies = Vec::new();
    for question in questions {
        request.messages.push(if replies.is_empty() {
            let context = json!({"question": question, "evidence": view.evidence});
            Message::User(pictures::prompt_with(&view.stills, texts.render("chat.txt", context)?))
        } else {
            Message::user(question)
        });
        let reply = calls.client()?.chat(&request)?;
        request.messages.push(Message::Assistant(reply.clone()));
        replies.push(reply.text);
    }
    Ok(replies)
}
