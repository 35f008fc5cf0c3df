//! JSON files as people type them, with errors that say where and what.

mod lenient;
#[cfg(test)]
mod tests;
mod unique;

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use self::lenient::Lenient;
use self::unique::UniqueKeys;
use super::{suggest, text};
use crate::{Error, Result};

/// Reads a file into `T`. Numbers may be quoted, whole numbers may end in `.0`, and a struct's
/// keys may differ in letter case and spacing.
pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    from_value(path, read_value(path)?)
}

/// Reads a file of any shape. A key that one object holds twice is an error.
pub(crate) fn read_value(path: &Path) -> Result<Value> {
    parse(path, &text::read(path)?)
}

/// Converts a part of the file at `path` as [`read`] would.
pub(crate) fn from_value<T: DeserializeOwned>(path: &Path, value: Value) -> Result<T> {
    serde_path_to_error::deserialize(Lenient(value))
        .map_err(|error| misfit(path, &error.path().to_string(), &error.inner().to_string()))
}

fn parse(path: &Path, text: &str) -> Result<Value> {
    if text.trim().is_empty() {
        return Err(Error::bad_file(path, "the file is empty", "Check that it was saved"));
    }
    text::check_values(path, count_values(text))?;
    serde_json::from_str::<UniqueKeys>(text).map(|parsed| parsed.0).map_err(|error| {
        let cause = error.to_string();
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let remedy = if cause.starts_with("recursion limit") {
            "Nest lists and objects fewer than 128 deep"
        } else if error.is_data() {
            "Keep one of the two"
        } else if error.is_eof() {
            "The file may be cut short; close every bracket and quote"
        } else if line.contains(['\u{201c}', '\u{201d}', '\'']) {
            "Check that line: JSON needs straight double quotes"
        } else {
            "Check that line: JSON allows no comments, trailing commas or NaN"
        };
        Error::bad_file(path, format!("not valid JSON: {cause}"), remedy)
    })
}

/// About how many values `text` holds, found without building them.
fn count_values(text: &str) -> usize {
    let (mut count, mut quoted, mut escaped) = (0, false, false);
    for &byte in text.as_bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = quoted,
            b'"' => quoted = !quoted,
            b',' | b'[' | b'{' if !quoted => count += 1,
            _ => {}
        }
    }
    count
}

fn misfit(path: &Path, place: &str, cause: &str) -> Error {
    // serde quotes the unknown word first, and then each word that it knows.
    let mut words = cause.split('`').skip(1).step_by(2);
    let unknown = words.next().filter(|_| cause.starts_with("unknown "));
    let meant = unknown.and_then(|word| suggest(word, words));
    let hint = meant.map(|word| format!(" (did you mean `{word}`?)")).unwrap_or_default();
    let place = if place == "." { String::new() } else { format!("at {place}: ") };
    Error::bad_file(path, format!("{place}{cause}{hint}"), "Correct that entry")
}
