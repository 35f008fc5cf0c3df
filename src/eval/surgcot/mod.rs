//! SurgCoT: staged questions on surgical video, with and without knowledge and clues.

mod check;
mod data;
mod protocol;
mod score;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use self::data::{Entry, Form};
use self::protocol::{Asking, Viewer};
use self::score::Marks;
use super::cases::{self, CARDS_WITH_FRAMES, Case};
use super::evidence;
use super::judge::Rulings;
use super::pictures::{FRAMES_PER_CARD, Still, THUMBNAIL_SIDE};
use super::report::Report;
use super::run::{Finished, Item, Outcome, Phase, Run, RunOptions};
use super::scores::{Scores, Verdict};
use super::texts::{Texts, built_in};
use crate::llm::Client;
use crate::{Error, Result};

const TEXTS: &[(&str, &str)] =
    built_in!("surgcot": "question.txt", "chat.txt", "evidence.txt", "judge.txt");

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(crate) enum Setting {
    /// Baseline: the video and the main question
    Bl,
    /// Knowledge-enhanced: the stages first, with their knowledge
    Ke,
    /// Full context: their clues too
    Fc,
}

impl Setting {
    fn name(self) -> &'static str {
        ["bl", "ke", "fc"][self as usize]
    }
}

#[derive(Clone)]
pub(crate) struct Options {
    pub data: PathBuf,
    pub videos: PathBuf,
    /// Empty for all that the data allow.
    pub settings: Vec<Setting>,
    pub frames: usize,
    pub image_side: usize,
    pub scene: Option<PathBuf>,
    pub texts: Option<PathBuf>,
    pub model: Option<Client>,
    pub judge: Option<Client>,
    pub run: RunOptions,
}

pub(crate) fn evaluate(options: &Options) -> Result<Finished> {
    let texts = Texts::load(TEXTS, options.texts.as_deref(), options.run.scored_run())?;
    let entries = options.run.limited(data::read(&options.data)?);
    let is_chat = entries.iter().any(|entry| matches!(entry.form, Form::Chat { .. }));
    let settings = settings(options, is_chat)?;
    let scenes =
        if options.run.score_only { None } else { check::inputs(options, &entries, is_chat)? };
    let in_each_setting = |entry| settings.iter().map(move |&setting| Asking { entry, setting });
    let jobs: Vec<Asking> = entries.iter().flat_map(in_each_setting).collect();

    let mut run = Run::open(&options.run, "surgcot")?;
    let phase = Phase::answers(
        options.model.as_ref(),
        json!({
            "settings": settings.iter().map(|setting| setting.name()).collect::<Vec<_>>(),
            "frames": options.frames, "image_side": options.image_side,
            "scene": scenes, "texts": texts.digest(false),
        }),
    );
    run.depends_on(&jobs, |job| {
        let videos = job.entry.videos.iter().map(|video| options.videos.join(video));
        let scene = |video: PathBuf| {
            evidence::locate(options.scene.as_deref()?, &evidence::name_of(&video), 1).ok()
        };
        videos.clone().chain(videos.filter_map(scene)).collect()
    })?;
    let mut viewer = Viewer::new(options);
    let replies = run.answer_prepared(
        &phase,
        &jobs,
        |job| viewer.views(job),
        |job, views, calls| protocol::ask(job, views, &texts, calls),
    )?;
    // Runs follow each other in these lists.
    let answered: Vec<_> = replies.iter().flat_map(|replies| jobs.iter().zip(replies)).collect();
    let prompts = answered.iter().map(|(job, replies)| judge_prompt(job.entry, replies, &texts));
    let prompts = prompts.collect::<Result<Vec<_>>>()?;
    let judge = options.judge.as_ref().filter(|_| is_chat);
    let rulings = Rulings::obtain(&mut run, "judge", judge, &texts, prompts.iter().flatten())?;

    let (mut marks, mut cases) = (Vec::new(), Vec::new());
    for (index, ((job, replies), prompt)) in answered.iter().zip(&prompts).enumerate() {
        let is_right = prompt.as_ref().map(|prompt| rulings.as_ref()?.is_right(prompt));
        let marked = mark(job, replies, is_right);
        let (id, run, facts) =
            (job.entry.id.clone(), index / jobs.len(), facts(job, replies, &marked));
        cases.push(Case { id, run, index, verdict: marked.main, facts });
        marks.push(marked);
    }
    let of_run = |run: usize| -> Value {
        let marks = marks.iter().skip(run * jobs.len()).take(jobs.len());
        let within = |setting| marks.clone().filter(|m| m.setting == setting).collect::<Vec<_>>();
        settings
            .iter()
            .map(|&setting| (setting.name(), score::of_setting(&within(setting))))
            .collect()
    };
    let scores = Scores((0..replies.len()).map(of_run).collect());

    let label = if run.setting(&phase, "scene").is_null() { "" } else { "+scene" };
    let note = match is_chat {
        true => {
            "Chat records are graded by a judge, and cannot be compared with the paper's table."
        }
        false => "The paper's rows come from its own items and prompts, which are not published.",
    };
    let mut report = Report {
        title: "SurgCoT".to_owned(),
        tables: score::tables(&scores, &settings, label, is_chat),
        notes: [note]
            .into_iter()
            .chain((!label.is_empty()).then_some(evidence::NOTE))
            .map(Into::into)
            .collect(),
        ..Report::default()
    };
    let small = Options {
        frames: FRAMES_PER_CARD,
        image_side: THUMBNAIL_SIDE,
        scene: None,
        ..options.clone()
    };
    let (mut viewer, mut illustrated) = (Viewer::new(&small), 0..CARDS_WITH_FRAMES);
    cases::list(&mut report, cases.iter().collect(), |case, card| {
        let job = answered[case.index].0;
        card.transcript = run.transcript(phase.name, &job.id(), case.run)?;
        if let Some((rulings, prompt)) = rulings.as_ref().zip(prompts[case.index].as_ref()) {
            card.transcript.extend(rulings.transcript(&run, prompt)?);
        }
        // A run can be scored where its videos are not.
        let whole = Asking { setting: Setting::Bl, ..*job };
        let views = illustrated.next().and_then(|_| viewer.views(&whole).ok()).unwrap_or_default();
        card.pictures = views.iter().flat_map(|view| &view.stills).map(Still::picture).collect();
        Ok(())
    })?;

    let mut metrics = scores.metrics();
    if is_chat {
        metrics["accuracy"] = metrics["bl"]["pooled"].clone();
    }
    metrics["n"] = entries.len().into();
    metrics["method"] = format!("model{label}").into();
    texts.save_in(run.folder())?;
    run.finish(metrics, &report)
}

fn settings(options: &Options, is_chat: bool) -> Result<Vec<Setting>> {
    let chosen: BTreeSet<Setting> = options.settings.iter().copied().collect();
    if is_chat && chosen.iter().any(|&setting| setting != Setting::Bl) {
        let cause = "chat records have no knowledge or clues to add, so ke and fc do not apply";
        return Err(Error::bad_file(&options.data, cause, "Leave out --setting"));
    }
    Ok(match (is_chat, chosen.is_empty()) {
        (true, _) => vec![Setting::Bl],
        (false, true) => vec![Setting::Bl, Setting::Ke, Setting::Fc],
        (false, false) => chosen.into_iter().collect(),
    })
}

/// `None` unless this is a chat record with a reply.
fn judge_prompt(
    entry: &Entry,
    replies: &Outcome<Vec<String>>,
    texts: &Texts,
) -> Result<Option<String>> {
    let Form::Chat { questions, reference, .. } = &entry.form else { return Ok(None) };
    let reply = replies.as_ref().ok().and_then(|replies| replies.last()).filter(|r| !r.is_empty());
    let context =
        |reply| json!({"question": questions.last(), "reference": reference, "reply": reply});
    reply.map(|reply| texts.render("judge.txt", context(reply))).transpose()
}

/// `is_right` is the judge's verdict, if it was asked for one.
fn mark(job: &Asking, replies: &Outcome<Vec<String>>, is_right: Option<Option<bool>>) -> Marks {
    let verdict = |(at, question): (usize, &data::Question)| match replies {
        Err(_) => Verdict::Failed,
        Ok(replies) => {
            Verdict::of(replies.get(at).and_then(|r| question.choices.one(r)), question.answer)
        }
    };
    let mut stages: Vec<Verdict> = job.questions().iter().enumerate().map(verdict).collect();
    let (dimension, main) = match (&job.entry.form, is_right) {
        (Form::Staged { dimension, .. }, _) => (Some(*dimension), stages.pop()),
        (_, Some(is_right)) => (None, is_right.map(|is_right| Verdict::of(Some(is_right), true))),
        (_, None) => {
            (None, Some(if replies.is_ok() { Verdict::Unparsable } else { Verdict::Failed }))
        }
    };
    Marks { setting: job.setting, dimension, stages, main }
}

fn facts(
    job: &Asking,
    replies: &Outcome<Vec<String>>,
    marks: &Marks,
) -> Vec<(&'static str, String)> {
    let reply =
        replies.as_ref().ok().and_then(|replies| replies.last()).cloned().unwrap_or_default();
    let (question, gold, answer) = match (&job.entry.form, job.questions().last()) {
        (Form::Chat { questions, reference, .. }, _) => {
            (questions.last().cloned(), Some(reference.clone()), None)
        }
        (_, main) => (
            main.map(|main| main.text.clone()),
            main.map(|main| main.choices.describe(main.answer)),
            main.and_then(|main| Some(main.choices.describe(main.choices.one(&reply)?))),
        ),
    };
    vec![
        ("setting", job.setting.name().to_owned()),
        (
            "video",
            job.entry.videos.first().map(|video| evidence::name_of(video)).unwrap_or_default(),
        ),
        ("dimension", marks.dimension.unwrap_or_default().to_owned()),
        ("question", question.unwrap_or_default()),
        ("gold", gold.unwrap_or_default()),
        ("answer", answer.unwrap_or_default()),
        ("stages", marks.stages.iter().map(|stage| stage.name()).collect::<Vec<_>>().join(", ")),
        ("reply", reply),
        ("failure", replies.as_ref().err().cloned().unwrap_or_default()),
    ]
}
