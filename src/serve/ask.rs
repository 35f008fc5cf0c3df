//! Questions from the page, and examples of them.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use super::Settings;
use super::scene::ShownScene;
use crate::agent::{Question, ask_model, ask_rules};
use crate::monitor::lock;
use crate::scene::Kind;
use crate::tools::Toolbox;
use crate::view::{self, Marks};
use crate::{Error, Result};

const MOST_EXAMPLES: usize = 6;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Asked {
    question: String,
    /// Set if it is about one moment.
    frame: Option<usize>,
    by_model: bool,
}

/// Adds the answer to the scene's.
pub(super) fn answer(shown: &ShownScene, asked: Asked, settings: &Settings) -> Result<()> {
    if asked.question.trim().is_empty() {
        return Err(Error::bad_input(
            "The question",
            "it is empty",
            "Type one, or choose an example",
        ));
    }
    let outside = || Error::bad_input("This frame", "it is not in the scene", "Go to one that is");
    let (toolbox, mut question) = (&shown.toolbox, Question::new(asked.question));
    question.timestep =
        asked.frame.map(|frame| shown.timestep_near(frame).ok_or_else(outside)).transpose()?;
    let answer = match settings.client.as_ref().filter(|_| asked.by_model) {
        Some(client) => ask_model(toolbox, &question, client, &settings.agent)?,
        None => ask_rules(toolbox, &question)?,
    };
    let marks = (!answer.declined).then(|| Marks::of(toolbox, &question, &answer)).transpose()?;
    let mut answers = lock(&shown.answers);
    answers.push(json!({
        "question": question.text,
        "words": for_the_page(view::in_words(shown.scene(), &answer)),
        "remarks": view::remarks(&answer).map(for_the_page).collect::<Vec<_>>(),
        "evidence": answer.calls.iter().map(view::call_in_words).collect::<Vec<_>>(),
        "method": answer.method,
        "is_doubtful": answer.doubtful,
        "marks": marks,
    }));
    shown
        .answers_file
        .as_ref()
        .map_or(Ok(()), |path| crate::media::atomic::write_json(path, &*answers))
}

/// Without the advice on flags, which the page does not have.
fn for_the_page(text: String) -> String {
    static ADVICE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[;.] [^;.]*--(timestep|range|endpoint)\b[^;.]*").expect("it is valid")
    });
    ADVICE.replace_all(&text, "").into_owned()
}

/// Questions about this scene's objects that the rules answer.
pub(super) fn examples(toolbox: &Toolbox) -> Result<Vec<String>> {
    let of_kind = |kind| toolbox.scene().objects().iter().filter(move |it| it.kind == kind);
    let mut pairs = Vec::new();
    for (tool, tissue) in
        of_kind(Kind::Instrument).flat_map(|a| of_kind(Kind::Tissue).map(move |b| (a, b)))
    {
        let ranges = toolbox.contacts(tool.id, tissue.id, None)?.ranges;
        pairs.push((ranges.iter().map(|it| it.count()).sum::<usize>(), &tool.name, &tissue.name));
    }
    let mut questions = Vec::new();
    if let Some((_, tool, tissue)) = pairs.into_iter().max_by_key(|it| it.0) {
        questions.push(format!("When is the {tool} touching the {tissue}?"));
        questions.push(format!("Where does the {tool} touch the {tissue}?"));
        questions.push(format!("Which way does the {tissue} move?"));
    }
    for name in of_kind(Kind::Instrument).take(2).map(|it| &it.name) {
        questions.push(format!("Where is the tip of the {name} at the end?"));
        questions.push(format!("Which way does the {name} move?"));
    }
    questions
        .extend(of_kind(Kind::Tissue).take(2).map(|it| format!("When does the {} move?", it.name)));
    let is_answered =
        |text: &String| ask_rules(toolbox, &Question::new(text)).is_ok_and(|it| !it.declined);
    Ok(questions.into_iter().filter(is_answered).take(MOST_EXAMPLES).collect())
}
