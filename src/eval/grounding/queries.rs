//! The benchmark's questions and labels, in the layout that Surg4D released them in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::agent::{AnswerKind, Question};
use crate::geometry::{Span, Timestep};
use crate::media::is_same_name;
use crate::media::{atomic, json, suggest};
use crate::{Error, Result};

/// The folders of an annotation or prediction set.
pub(super) const TASKS: [&str; 3] = ["spatial", "temporal", "directional"];

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Query {
    pub clip: String,
    pub id: String,
    pub text: String,
    pub label: Label,
    /// The clip's length.
    pub timesteps: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Label {
    /// The depth, if known, is in multiples of the scene's median depth.
    Point {
        pixel: [f64; 2],
        timestep: Timestep,
        depth: Option<f64>,
    },
    Moment(Timestep),
    Ranges(Vec<Span>),
    /// A near miss: it never happens. Among the intervals it would be an easy IoU of 1.
    Never,
    Direction {
        axes: [i8; 3],
        range: Span,
    },
}

impl Query {
    pub(super) fn task(&self) -> &'static str {
        match self.label {
            Label::Point { .. } => TASKS[0],
            Label::Moment(_) | Label::Ranges(_) | Label::Never => TASKS[1],
            Label::Direction { .. } => TASKS[2],
        }
    }

    /// All that a method is told.
    pub(super) fn question(&self) -> Question {
        let mut question = Question::new(&self.text);
        let kind = match self.label {
            Label::Point { timestep, .. } => {
                question.timestep = Some(timestep);
                AnswerKind::Point
            }
            Label::Moment(_) => AnswerKind::Timestep,
            Label::Ranges(_) | Label::Never => AnswerKind::Ranges,
            Label::Direction { range, .. } => {
                question.range = Some(range);
                AnswerKind::Direction
            }
        };
        question.expects = Some(kind);
        question
    }

    /// The latest timestep that the label mentions.
    pub(super) fn last_timestep(&self) -> Option<Timestep> {
        match &self.label {
            Label::Point { timestep, .. } | Label::Moment(timestep) => Some(*timestep),
            Label::Ranges(spans) => spans.iter().map(|span| span.last).max(),
            Label::Never => None,
            Label::Direction { range, .. } => Some(range.last),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct File {
    annotations: Vec<Entry>,
}

/// One annotation of any task. The released files have further keys, which repeat these.
#[derive(Default, Serialize, Deserialize)]
struct Entry {
    id: String,
    query: String,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<Temporal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timestep: Option<Timestep>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pil_coords: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    depth: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ranges: Option<Vec<Span>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    direction: Option<Axes>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Temporal {
    Pit,
    Range,
    Never,
}

#[derive(Serialize, Deserialize)]
struct Axes {
    x: i8,
    y: i8,
    z: i8,
}

impl Entry {
    fn label(&self, task: &str) -> Result<Label, String> {
        let missing = |key: &str| format!("`{key}` is missing");
        let timestep = || self.timestep.ok_or_else(|| missing("timestep"));
        if self.ranges.iter().flatten().chain(&self.range).any(|span| span.first > span.last) {
            return Err("a range ends before it starts".to_owned());
        }
        Ok(match (task, self.kind) {
            ("spatial", _) => {
                let pixel = self.pil_coords.ok_or_else(|| missing("pil_coords"))?;
                Label::Point { pixel, timestep: timestep()?, depth: self.depth }
            }
            ("temporal", None) => return Err(missing("type")),
            ("temporal", Some(Temporal::Pit)) => Label::Moment(timestep()?),
            ("temporal", Some(Temporal::Never)) => Label::Never,
            ("temporal", Some(Temporal::Range)) => {
                Label::Ranges(self.ranges.clone().ok_or_else(|| missing("ranges"))?)
            }
            _ => {
                let &Axes { x, y, z } =
                    self.direction.as_ref().ok_or_else(|| missing("direction"))?;
                if [x, y, z].iter().any(|axis| !(-1..=1).contains(axis)) {
                    return Err("each axis of `direction` must be -1, 0 or 1".to_owned());
                }
                Label::Direction {
                    axes: [x, y, z],
                    range: self.range.ok_or_else(|| missing("range"))?,
                }
            }
        })
    }

    fn of(query: &Query) -> Self {
        let plain = Self { id: query.id.clone(), query: query.text.clone(), ..Self::default() };
        match query.label.clone() {
            Label::Point { pixel, timestep, depth } => {
                Self { pil_coords: Some(pixel), timestep: Some(timestep), depth, ..plain }
            }
            Label::Moment(at) => Self { kind: Some(Temporal::Pit), timestep: Some(at), ..plain },
            Label::Ranges(all) => Self { kind: Some(Temporal::Range), ranges: Some(all), ..plain },
            Label::Never => Self { kind: Some(Temporal::Never), ..plain },
            Label::Direction { axes: [x, y, z], range } => {
                Self { direction: Some(Axes { x, y, z }), range: Some(range), ..plain }
            }
        }
    }
}

/// The names and paths in a folder, without the hidden ones.
fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let listed = std::fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let listed = listed.map_err(|error| Error::reading(folder, error))?.into_iter();
    let named = listed.map(|it| (it.file_name().to_string_lossy().into_owned(), it.path()));
    Ok(named.filter(|(name, _)| !name.starts_with('.')).collect())
}

/// Every `TASK/CLIP.json` in `folder` as (task, clip, path), by clip.
pub(super) fn files_in(folder: &Path) -> Result<Vec<(&'static str, String, PathBuf)>> {
    let mut files = BTreeMap::new();
    for (name, inner) in entries(folder)?.into_iter().filter(|(_, path)| path.is_dir()) {
        let Some(task) = TASKS.iter().position(|task| task.eq_ignore_ascii_case(&name)) else {
            if let Some(meant) = suggest(&name, TASKS) {
                let remedy = format!("Rename it to {meant}, or move it away");
                return Err(Error::bad_file(&inner, "there is no task of this name", remedy));
            }
            continue;
        };
        for (name, path) in entries(&inner)? {
            let named = name.rsplit_once('.').filter(|(_, end)| end.eq_ignore_ascii_case("json"));
            let Some((clip, _)) = named else { continue };
            if let Some((other, _)) =
                files.keys().find(|(it, _): &&(String, _)| it != clip && is_same_name(it, clip))
            {
                let cause = format!("another file spells this clip {other}");
                return Err(Error::bad_file(&path, cause, "Spell both alike"));
            }
            if let Some(other) = files.insert((clip.to_owned(), task), path) {
                let cause = "another file is about the same clip and task";
                return Err(Error::bad_file(&other, cause, "Keep one"));
            }
        }
    }
    if files.is_empty() {
        let remedy = "Name the folder that holds spatial/, temporal/ and directional/";
        return Err(Error::bad_file(folder, "there is no TASK/CLIP.json file in it", remedy));
    }
    Ok(files.into_iter().map(|((clip, task), path)| (TASKS[task], clip, path)).collect())
}

/// All queries, by clip, each taken to be `timesteps` long.
pub(crate) fn read(folder: &Path, timesteps: usize) -> Result<Vec<Query>> {
    let mut queries = Vec::new();
    for (task, clip, path) in files_in(folder)? {
        let mut ids = BTreeSet::new();
        for entry in json::read::<File>(&path)?.annotations {
            let refuse = |cause: &str| {
                let remedy = "Correct it; docs/grounding.md shows each kind of question";
                Error::bad_file(&path, format!("annotation {:?}: {cause}", entry.id), remedy)
            };
            if !ids.insert(entry.id.clone()) {
                return Err(refuse("another one has the same id"));
            }
            if entry.query.trim().is_empty() {
                return Err(refuse("`query` is empty"));
            }
            let label = entry.label(task).map_err(|cause| refuse(&cause))?;
            queries.push(Query {
                clip: clip.clone(),
                id: entry.id,
                text: entry.query,
                label,
                timesteps,
            });
        }
    }
    if queries.is_empty() {
        return Err(Error::bad_file(folder, "its files hold no annotation", "Add some"));
    }
    Ok(queries)
}

/// Writes queries, which are in order of clip, so that [`read`] gives them back.
pub(super) fn write(folder: &Path, queries: &[Query]) -> Result<()> {
    for of_clip in queries.chunk_by(|a, b| a.clip == b.clip) {
        for task in TASKS {
            let annotations = of_clip.iter().filter(|q| q.task() == task).map(Entry::of).collect();
            let path = folder.join(task).join(format!("{}.json", of_clip[0].clip));
            atomic::write_json(&path, &File { annotations })?;
        }
    }
    Ok(())
}
