//! Prediction files, as the paper's code writes them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::offsets::Offsets;
use super::queries::{self, Query, TASKS};
use super::rows::{Attempt, Row, Status};
use super::score::Prediction;
use crate::media::atomic::{self, folder_of};
use crate::media::outputs::WrittenFiles;
use crate::media::{is_same_name, json};
use crate::{Error, Result};

#[derive(Deserialize)]
struct Entry {
    id: String,
    #[serde(default)]
    predicted: Value,
}

type ByMethod = BTreeMap<String, Vec<Entry>>;

/// One row per method in the folder, and a note for each thing in it that was not used.
pub(super) fn read(
    folder: &Path,
    queries: &[Query],
    offsets: &Offsets,
) -> Result<(Vec<Row>, Vec<String>)> {
    let mut found: BTreeMap<String, BTreeMap<(&str, String, String), Value>> = BTreeMap::new();
    for (task, clip, path) in queries::files_in(folder)? {
        for (method, entries) in by_method(&path)? {
            let spelling =
                found.keys().find(|it| is_same_name(it, &method)).unwrap_or(&method).clone();
            let of_method = found.entry(spelling).or_default();
            for Entry { id, predicted } in entries {
                if of_method.insert((task, clip.to_lowercase(), id.clone()), predicted).is_some() {
                    let cause = format!("method {method:?} predicts {id:?} twice");
                    return Err(Error::bad_file(&path, cause, "Keep one"));
                }
            }
        }
    }
    if found.is_empty() {
        return Err(Error::bad_file(folder, "its files name no method", "Check the folder"));
    }

    let (mut rows, mut notes) = (Vec::new(), Vec::new());
    for (name, mut predictions) in found {
        let mut attempts = Vec::new();
        for (index, query) in queries.iter().enumerate() {
            let given =
                predictions.remove(&(query.task(), query.clip.to_lowercase(), query.id.clone()));
            let given = given.unwrap_or_default();
            let prediction = Prediction::read(&query.label, &given);
            let status = if prediction.is_some() { Status::Answered } else { Status::Unusable };
            let said = if status == Status::Answered { String::new() } else { given.to_string() };
            let prediction = prediction.map(|it| offsets.in_labels(&query.clip, it)).transpose()?;
            attempts.push(Attempt { query: index, prediction, status, said, ..Attempt::default() });
        }
        if let Some((_, _, id)) = predictions.keys().next() {
            let count = predictions.len();
            notes
                .push(format!("{name}: {count} predictions, such as {id:?}, match no query here."));
        }
        rows.push(Row { name, sources: "prediction files".to_owned(), attempts });
    }
    Ok((rows, notes))
}

/// Spatial files are the bare table of methods, and the others wrap it. Either is read for any.
fn by_method(path: &Path) -> Result<ByMethod> {
    let Value::Object(mut file) = json::read_value(path)? else {
        let remedy = r#"Write each method as NAME: [{"id", "predicted"}]"#;
        return Err(Error::bad_file(path, "this is not a JSON object", remedy));
    };
    let mut wrapped = file.iter_mut().filter(|(key, _)| key.eq_ignore_ascii_case("methods"));
    let methods = wrapped.find(|(_, value)| value.is_object()).map(|(_, value)| value.take());
    json::from_value(path, methods.unwrap_or(Value::Object(file)))
}

/// Writes the rows in the labels' pixels.
pub(super) fn write(folder: &Path, queries: &[Query], rows: &[Row]) -> Result<()> {
    let mut files: BTreeMap<(&str, &str), Map<String, Value>> = BTreeMap::new();
    for row in rows {
        for attempt in &row.attempts {
            let query = &queries[attempt.query];
            let name = row.name_in_run(attempt.run);
            let predicted = attempt.prediction.as_ref().map(Prediction::written);
            let file = files.entry((query.task(), &query.clip)).or_default();
            if let Value::Array(entries) = file.entry(name).or_insert_with(|| json!([])) {
                entries.push(json!({"id": query.id, "predicted": predicted}));
            }
        }
    }
    let path_of = |task: &str, clip: &str| folder.join(task).join(format!("{clip}.json"));
    // An earlier sitting may have covered more clips, or other methods.
    let current: BTreeSet<_> = files.keys().map(|(task, clip)| path_of(task, clip)).collect();
    for (_, _, path) in queries::files_in(folder).unwrap_or_default() {
        if !current.contains(&path) && WrittenFiles::of(folder_of(&path)).holds(&path) {
            std::fs::remove_file(&path).map_err(|error| Error::writing(&path, error))?;
        }
    }
    for ((task, clip), methods) in files {
        let file = match task == TASKS[0] {
            true => methods.into(),
            false => json!({"clip": clip, "methods": methods}),
        };
        atomic::write_json(&path_of(task, clip), &file)?;
    }
    Ok(())
}
