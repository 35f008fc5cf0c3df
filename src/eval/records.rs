//! A JSON list of records, each with its line, so that a bad one can be found.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use crate::media::{json, text};
use crate::{Error, Result};

pub(super) struct Record {
    /// The file and the line, as `items.json: line 12`.
    pub place: String,
    pub value: Value,
}

impl Record {
    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        json::from_value(&PathBuf::from(&self.place), self.value.clone())
    }

    /// The value under `key`, in any letter case.
    pub(super) fn get(&self, key: &str) -> Option<&Value> {
        let mut fields = self.value.as_object()?.iter();
        fields.find(|field| field.0.trim().eq_ignore_ascii_case(key)).map(|field| field.1)
    }

    pub(super) fn error(&self, cause: impl Display, remedy: impl Display) -> Error {
        Error::bad_input(&self.place, cause, remedy)
    }
}

pub(super) fn read(path: &Path) -> Result<Vec<Record>> {
    let Value::Array(values) = json::read_value(path)? else {
        let remedy = "Put the records between [ and ]";
        return Err(Error::bad_file(path, "the file does not hold a list", remedy));
    };
    let text = text::read(path)?;
    let (mut rest, mut line) = (text.as_str(), 1);
    let mut skip = |rest: &mut &str, bytes: usize| {
        let (skipped, kept) = rest.split_at_checked(bytes).unwrap_or((rest, ""));
        (*rest, line) = (kept, line + skipped.matches('\n').count());
        line
    };
    let record = |value| {
        // Past the bracket or comma before the record.
        let gap = rest.len() - rest.trim_start().get(1..).unwrap_or("").trim_start().len();
        let place = format!("{}: line {}", path.display(), skip(&mut rest, gap));
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        stream.next();
        let length = stream.byte_offset();
        skip(&mut rest, length);
        Record { place, value }
    };
    Ok(values.into_iter().map(record).collect())
}
