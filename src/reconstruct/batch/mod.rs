//! Many clips in one run: each becomes a scene, and one that fails does not stop the rest.

mod companions;
mod search;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::str::FromStr;

use serde::Serialize;

pub(crate) use self::companions::{prompted, prompts_path};
pub(crate) use self::search::{Found, WORK_EXTENSION, find_cases, find_clips};
use super::pipeline::reconstruct_with;
use super::{Options, Report};
use crate::monitor::check_interrupt;
use crate::perceive::Resources;
use crate::scene::Scene;
use crate::{Error, Result};

const SUMMARY_FORMAT: u32 = 1;

/// Every `count`th clip from `index` on, so that machines share a folder without talking.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Shard {
    pub index: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard
            .filter(|shard| shard.index < shard.count)
            .ok_or("write I/N with I from 0 to N - 1, as in 0/4")
    }
}

/// How one clip of a batch ended.
#[derive(Debug, Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// Its scene was made.
    #[non_exhaustive]
    Done {
        /// Those of the scene.
        warnings: Vec<String>,
        /// What it took.
        report: Box<Report>,
    },
    /// Its scene was there already.
    Skipped,
    /// It has no new scene.
    #[non_exhaustive]
    Failed {
        /// The cause and the remedy.
        error: String,
        /// Whether only a change to its files can help, and not another try.
        bad_input: bool,
    },
}

#[derive(Debug, Serialize)]
pub(crate) struct Entry {
    pub name: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Debug, Serialize)]
pub(crate) struct Summary {
    format: u32,
    pub done: usize,
    pub skipped: usize,
    pub failed: usize,
    pub clips: Vec<Entry>,
}

/// Reconstructs each clip into `output/NAME`. Only what would fail every clip ends the run.
pub(crate) fn run(
    resources: &Resources,
    clips: &[Found],
    output: &Path,
    options: &Options,
) -> Result<Summary> {
    options.read.check()?;
    std::fs::create_dir_all(output).map_err(|error| Error::writing(output, error))?;
    let mut summary =
        Summary { format: SUMMARY_FORMAT, done: 0, skipped: 0, failed: 0, clips: Vec::new() };

    for (number, clip) in (1..).zip(clips) {
        check_interrupt()?;
        log::info!("[{number}/{}] {}", clips.len(), clip.name);
        let outcome =
            attempt(clip, || run_one(resources, clip, &output.join(&clip.name), options))?;
        let outcome = outcome.unwrap_or_else(|error| Outcome::Failed {
            error: error.to_string(),
            bad_input: matches!(error, Error::BadInput(_)),
        });
        *match outcome {
            Outcome::Done { .. } => &mut summary.done,
            Outcome::Skipped => &mut summary.skipped,
            Outcome::Failed { .. } => &mut summary.failed,
        } += 1;
        summary.clips.push(Entry { name: clip.name.clone(), outcome });
    }
    Ok(summary)
}

/// The options for a clip that was found otherwise, with its own files as a batch finds them.
pub(crate) fn options_of(name: &str, input: &Path, options: &Options) -> Result<Options> {
    let (stem, relative) = (input.with_file_name(name), name.into());
    let clip =
        Found { name: name.into(), input: input.into(), stem, relative, has_namesake: false };
    companions::options_for(&clip, options, &Default::default())
}

/// The outer error would fail every clip. The inner one is this clip's own, and has been reported.
pub(crate) fn attempt<T>(clip: &Found, work: impl FnOnce() -> Result<T>) -> Result<Result<T>> {
    let crashed = |_| Err(Error::failed(&clip.name, "lap4d crashed on it", "Report this"));
    match catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(crashed) {
        Err(error @ (Error::Interrupted | Error::Unavailable(_))) => Err(error),
        result => Ok(result.inspect_err(|error| log::error!("{error}"))),
    }
}

fn run_one(
    resources: &Resources,
    clip: &Found,
    scene: &Path,
    options: &Options,
) -> Result<Outcome> {
    let options = companions::options_for(clip, options, &resources.custom)?;
    if Scene::is_at(scene) && !options.force {
        super::inputs::check_kept(scene, &clip.input, &options, &resources.custom)?;
        return Ok(Outcome::Skipped);
    }
    let report = reconstruct_with(resources, &Default::default(), &clip.input, scene, &options)?;
    let warnings = Scene::open(scene)?.warnings().to_vec();
    Ok(Outcome::Done { warnings, report: Box::new(report) })
}
