//! Predictions, times and judged paths in the files that the authors' code writes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::data::unique_index;
use super::measures::{self, KINDS};
use crate::eval::records;
use crate::media::json;
use crate::media::table::Table;
use crate::{Error, Result};

/// Replies by index. A null is an empty reply.
pub(super) fn predictions(path: &Path) -> Result<HashMap<usize, String>> {
    #[derive(Deserialize)]
    struct Prediction {
        index: usize,
    }
    let mut replies = HashMap::new();
    for record in records::read(path)? {
        let Prediction { index } = record.parse()?;
        let reply = match record.get("prediction") {
            None => return Err(record.error("there is no `prediction`", "Add it")),
            Some(Value::Null) => String::new(),
            Some(Value::String(reply)) => reply.trim().to_owned(),
            Some(other) => other.to_string(),
        };
        if replies.insert(index, reply).is_some() {
            return Err(record.error(format!("index {index} is used twice"), "Keep one of the two"));
        }
    }
    Ok(replies)
}

/// `NAME_summary.json`, if it lies beside `NAME_cot.json`.
pub(super) fn summary_beside(cot: &Path) -> Option<PathBuf> {
    let name = cot.file_name()?.to_str()?.strip_suffix("cot.json")?;
    Some(cot.with_file_name(format!("{name}summary.json"))).filter(|summary| summary.exists())
}

/// The seconds that the successful step-by-step and direct requests took.
pub(super) fn seconds(summary: &Path) -> Result<[Option<f64>; 2]> {
    #[derive(Deserialize)]
    struct Mode {
        total_successful_time_s: Option<f64>,
    }
    #[derive(Deserialize)]
    struct Summary {
        cot: Option<Mode>,
        direct: Option<Mode>,
    }
    let Summary { cot, direct } = json::read(summary)?;
    if cot.is_none() && direct.is_none() {
        return Err(Error::bad_file(
            summary,
            "it has neither `cot` nor `direct`",
            "Name the run's summary",
        ));
    }
    Ok([cot, direct].map(|mode| mode?.total_successful_time_s))
}

/// Paths by index. Ranks are all that count: a row that failed to parse has none.
pub(super) fn paths(path: &Path) -> Result<HashMap<usize, String>> {
    let names = KINDS.map(|(_, kind)| format!("{kind}_order"));
    let names = names.each_ref().map(String::as_str);
    let table = Table::read(path, &[&["index"][..], &names].concat())?;
    let index = table.require(&["index"])?;
    let columns = names.iter().map(|&name| table.require(&[name])).collect::<Result<Vec<_>>>()?;
    let mut paths = HashMap::new();
    for row in table.rows() {
        let number = unique_index(&row, index, |number| !paths.contains_key(&number))?;
        let ranks = columns.iter().map(|&column| Ok(row.number(column)?.unwrap_or(0.0)));
        paths.insert(number, measures::path(&ranks.collect::<Result<Vec<_>>>()?));
    }
    Ok(paths)
}
