//! M3CoTBench: whether reasoning step by step helps on medical images, and how sound the steps are.

mod data;
mod measures;
mod replies;
mod saved;
mod score;

use std::path::PathBuf;

use self::replies::{Asking, Replies};
use self::score::{Prompts, Scorer};
use super::cases;
use super::judge::Rulings;
use super::pictures::{self, THUMBNAIL_SIDE};
use super::report::{Cell, Picture, Report, Table};
use super::run::{ANSWERS, Finished, Item, Run, RunOptions};
use super::scores::{Scores, Tally};
use super::texts::{Texts, built_in};
use crate::llm::Client;
use crate::{Error, Result};

const TEXTS: &[(&str, &str)] = built_in!("m3cot":
    "cot.txt", "direct.txt", "judge-accuracy.txt", "judge-recall.txt", "judge-precision.txt",
    "judge-path.txt",
);
/// Whatever is given by mode is in this order.
const MODES: [&str; 2] = ["cot", "direct"];

pub(crate) struct Options {
    pub data: PathBuf,
    pub types: Option<PathBuf>,
    pub images: Option<PathBuf>,
    /// Saved predictions by mode. With either, no model is asked.
    pub predictions: [Option<PathBuf>; 2],
    pub summary: Option<PathBuf>,
    pub paths: Vec<PathBuf>,
    pub set_recipe: bool,
    pub image_side: usize,
    pub texts: Option<PathBuf>,
    pub model: Option<Client>,
    pub judge: Option<Client>,
    pub second_judge: Option<Client>,
    pub run: RunOptions,
}

pub(crate) fn evaluate(options: &Options) -> Result<Finished> {
    let texts = Texts::load(TEXTS, options.texts.as_deref(), options.run.scored_run())?;
    let sheet = data::read(&options.data, options.types.as_deref())?;
    let questions = &sheet[..options.run.limit.map_or(sheet.len(), |limit| limit.min(sheet.len()))];
    let saved_paths =
        options.paths.iter().map(|path| saved::paths(path)).collect::<Result<Vec<_>>>()?;
    if questions.iter().any(|q| q.task.is_none())
        && !(saved_paths.is_empty() && options.second_judge.is_none())
    {
        return Err(Error::bad_input(
            "consistency",
            "it is scored within each task",
            "Add --types FILE",
        ));
    }
    let is_saved = options.predictions.iter().any(Option::is_some);
    let saved = is_saved.then(|| replies::read(options, &sheet, questions.len())).transpose()?;
    if let Some(folder) = options.images.as_ref().filter(|_| !is_saved && !options.run.score_only) {
        questions.iter().try_for_each(|q| pictures::check(&replies::image(folder, q), &q.place))?;
    }

    let mut run = Run::open(&options.run, "m3cot")?;
    let runs = match saved {
        Some(saved) => vec![saved],
        None => {
            let runs = replies::ask(&mut run, options, questions, &texts)?;
            replies::export(run.folder(), questions, &runs[0])?;
            runs
        }
    };
    let prompts_of = |replies: &Replies| -> Result<Vec<Prompts>> {
        questions
            .iter()
            .enumerate()
            .map(|(at, q)| Prompts::new(q, replies.texts(at), &texts))
            .collect()
    };
    let prompts = runs.iter().map(prompts_of).collect::<Result<Vec<_>>>()?;
    let all =
        prompts.iter().flatten().flat_map(|prompts| prompts.of_mode(0).chain(prompts.of_mode(1)));
    let on_paths = prompts.iter().flatten().filter_map(|prompts| prompts.path.as_ref());
    let scorer = Scorer {
        questions,
        judge: Rulings::obtain(&mut run, "judge", options.judge.as_ref(), &texts, all)?,
        second_judge: Rulings::obtain(
            &mut run,
            "second judge",
            options.second_judge.as_ref(),
            &texts,
            on_paths,
        )?,
        saved_paths,
        times_fit: !is_saved || questions.len() == sheet.len(),
    };

    let (mut scores, mut cases) = (Scores(Vec::new()), Vec::new());
    for (number, (replies, prompts)) in runs.iter().zip(&prompts).enumerate() {
        let (mut of_run, scored) = scorer.score(replies, prompts, number);
        if options.set_recipe {
            of_run["set_recipe"] = scorer.set_recipe(&runs, number);
        }
        scores.0.push(of_run);
        cases.extend(scored);
    }
    let mut report = Report {
        title: "M3CoTBench".to_owned(),
        tables: tables(&scores, options.set_recipe),
        notes: notes(&scorer, options),
        ..Report::default()
    };
    cases::list(&mut report, cases.iter().collect(), |case, card| {
        let (at, mode) = (case.index / MODES.len(), case.index % MODES.len());
        if !is_saved {
            card.transcript =
                run.transcript(ANSWERS, &Asking { question: &questions[at], mode }.id(), case.run)?;
        }
        for (judge, prompt) in
            prompts[case.run][at].of_mode(mode).filter_map(|p| Some((scorer.judge.as_ref()?, p)))
        {
            card.transcript.extend(judge.transcript(&run, prompt)?);
        }
        // A run can be scored where its images are not.
        let path = options.images.as_ref().map(|folder| replies::image(folder, &questions[at]));
        let thumbnail = path.and_then(|path| pictures::read(&path, THUMBNAIL_SIDE).ok());
        card.pictures.extend(thumbnail.map(|image| Picture::new("", &image)));
        Ok(())
    })?;
    let mut metrics = scores.metrics();
    metrics["scored_by"] = if scorer.judge.is_some() { "judge" } else { "rule" }.into();
    texts.save_in(run.folder())?;
    run.finish(metrics, &report)
}

fn tables(scores: &Scores, set_recipe: bool) -> Vec<Table> {
    let mut main =
        Table::new("Scores", ["measure", "this run", "paper: Gemini 2.5 Pro", "paper: GPT-5"]);
    for (key, name, published) in [
        ("accuracy_cot", "accuracy, step by step (%)", Some([60.06, 58.29])),
        ("accuracy_direct", "accuracy, direct (%)", Some([60.24, 58.76])),
        ("impact", "impact (points)", Some([-0.18, -0.47])),
        ("precision", "precision (%)", Some([62.48, 64.15])),
        ("recall", "recall (%)", Some([70.10, 48.34])),
        ("f1", "F1 (%)", Some([66.07, 55.13])),
        ("efficiency", "efficiency (steps per second)", Some([0.10, 0.06])),
        ("latency", "latency (ratio)", Some([1.52, 1.10])),
        ("consistency", "consistency (%)", Some([82.00, 65.39])),
        ("empty_paths", "empty paths (%)", None),
        ("step_judge_failures", "judge failures on steps", None),
    ] {
        main.push(
            [name.into(), scores.cell(&[key])]
                .into_iter()
                .chain(published.into_iter().flatten().map(Cell::from)),
        );
    }
    let table = |caption: &str, columns: &[&str], rows: &[&str]| {
        let mut table = Table::new(caption, [""].iter().chain(columns));
        for &row in rows {
            table.push(
                [row.replace('_', " ").into()]
                    .into_iter()
                    .chain(columns.iter().map(|key| scores.cell(&[row, key]))),
            );
        }
        table
    };
    let answers = table("Answers", &[&Tally::COLUMNS[..], &["unscored"]].concat(), &MODES);
    let caption = "Judge-free set recipe (%), not comparable with the paper";
    let sets = set_recipe
        .then(|| table(caption, &["precision", "recall", "f1", "consistency"], &["set_recipe"]));
    [main, answers].into_iter().chain(sets).collect()
}

fn notes(scorer: &Scorer, options: &Options) -> Vec<String> {
    let is_timed_under_load = options.model.is_some() && options.run.concurrency > 1;
    let notes = [
        (
            scorer.judge.is_none(),
            "No judge: closed questions are scored by rule, and the others are unscored. Add \
             --judge-model for those and for the steps.",
        ),
        (
            scorer.judge.is_some(),
            "The judge's prompts are lap4d's own, so expect some drift from the paper. Unscored \
             answers are those on which the judge failed.",
        ),
        (scorer.questions.iter().any(|q| q.task.is_none()), "Consistency needs --types."),
        (
            !scorer.times_fit,
            "Efficiency is not scored, because the saved times cover more than --limit.",
        ),
        (
            is_timed_under_load,
            "Requests overlapped, which lengthens their times. For efficiency and latency, use \
             --concurrency 1.",
        ),
    ];
    notes.into_iter().filter(|note| note.0).map(|note| note.1.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::equipment;

    #[test]
    fn the_released_types_and_predictions_are_read() {
        let Some(folder) = equipment::shared("data/evaluators/m3cotbench") else { return };
        let types = data::read_types(&folder.join("type.xlsx")).unwrap();
        assert_eq!((types.len(), &*types[&1], &*types[&1079]), (1079, "Treatment", "Diagnosis"));
        for (task, count) in [
            ("Diagnosis", 453),
            ("Recognition", 193),
            ("Treatment", 135),
            ("Localization", 81),
            ("Cause", 72),
            ("Modality", 40),
            ("Function", 31),
            ("Refering Recognition", 22),
            ("Prediction", 18),
            ("Grading", 13),
            ("Counting", 9),
            ("Image Quality", 7),
            ("Symptom", 5),
        ] {
            assert_eq!(types.values().filter(|name| *name == task).count(), count, "{task}");
        }

        let [cot, direct] = MODES.map(|mode| {
            saved::predictions(&folder.join(format!("predictions_{mode}.json"))).unwrap()
        });
        for replies in [&cot, &direct] {
            let missing: Vec<_> = (1..=400).filter(|index| !replies.contains_key(index)).collect();
            assert_eq!((replies.len(), missing), (395, vec![168, 382, 383, 384, 385]));
            assert!(replies.values().all(|reply| !reply.is_empty()));
        }
        assert_eq!(cot.iter().filter(|(index, reply)| direct[index] == **reply).count(), 112);
        assert_eq!(cot.values().filter(|reply| reply.contains('\n')).count(), 126);
        assert_eq!(cot.values().filter(|reply| !reply.is_ascii()).count(), 6);
        assert_eq!(direct[&1], "C");
    }
}
