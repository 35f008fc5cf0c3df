//! `run.json`: what kind of run a folder holds, and under which settings.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::media::atomic;
use crate::{Error, Result};

/// The version of `run.json`, `journal.jsonl` and the answers in it.
const FORMAT: u64 = 1;
const FILE: &str = "run.json";
const ANOTHER_FOLDER: &str = "Choose another folder with -o";

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Manifest {
    format: u64,
    benchmark: String,
    /// The version that began the run.
    lap4d: String,
    /// By phase.
    pub settings: Map<String, Value>,
}

impl Manifest {
    /// The folder's manifest or, unless it `must_exist`, a new one.
    pub(super) fn read(folder: &Path, benchmark: &str, must_exist: bool) -> Result<Self> {
        let path = folder.join(FILE);
        if !path.exists() {
            if must_exist {
                let remedy = "Name the folder of an earlier run, or leave out --score-only";
                return Err(Error::bad_file(folder, "there is no run to score", remedy));
            }
            if folder.join(super::journal::FILE).metadata().is_ok_and(|m| m.len() > 0) {
                let cause = format!("it holds results but no {FILE}, so it cannot be resumed");
                return Err(Error::bad_file(folder, cause, ANOTHER_FOLDER));
            }
            let (benchmark, lap4d) = (benchmark.to_owned(), env!("CARGO_PKG_VERSION").to_owned());
            return Ok(Self { format: FORMAT, benchmark, lap4d, settings: Map::new() });
        }

        let damaged = |error| Error::bad_file(&path, format!("damaged ({error})"), ANOTHER_FOLDER);
        let bytes = std::fs::read(&path).map_err(|error| Error::reading(&path, error))?;
        let stored: Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        if let Some(format) = stored["format"].as_u64().filter(|&format| format > FORMAT) {
            let cause = format!("a newer lap4d wrote it (format {format}; this reads {FORMAT})");
            return Err(Error::bad_file(&path, cause, "Upgrade lap4d"));
        }
        let manifest: Self = serde_json::from_value(stored).map_err(damaged)?;
        if manifest.benchmark != benchmark {
            let cause = format!("it holds a run of {}, not of {benchmark}", manifest.benchmark);
            return Err(Error::bad_file(folder, cause, ANOTHER_FOLDER));
        }
        Ok(manifest)
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        atomic::replace_json(&folder.join(FILE), self)
    }

    pub(super) fn require_same(&self, folder: &Path, phase: &str, now: &Value) -> Result<()> {
        let changes = differences(phase, self.settings.get(phase).unwrap_or(&Value::Null), now);
        if changes.is_empty() {
            return Ok(());
        }
        let cause = format!("the settings differ from this run's ({})", changes.join("; "));
        let remedy = "Resume with the same settings, or choose another folder with -o";
        Err(Error::bad_file(folder, cause, remedy))
    }
}

fn differences(name: &str, before: &Value, now: &Value) -> Vec<String> {
    match (before.as_object(), now.as_object()) {
        (Some(old), Some(new)) => {
            let keys = old.keys().chain(new.keys().filter(|key| !old.contains_key(*key)));
            keys.flat_map(|key| differences(&format!("{name}.{key}"), &before[key], &now[key]))
                .collect()
        }
        _ if before == now => Vec::new(),
        _ => vec![format!("{name} was {before} and is now {now}")],
    }
}
