//! The rows of a CSV file, whatever parts its cells.

use std::path::Path;

use super::{HEADER_SEARCH_ROWS, Record, find_header};
use crate::media::text::check_values;
use crate::{Error, Result};

/// The comma comes last, so that it wins a tie.
const DELIMITERS: [u8; 4] = *b"|\t;,";

/// The rows, and the delimiter that gives the likeliest header.
pub(super) fn read(path: &Path, text: &str, expected: &[String]) -> Result<(Vec<Record>, u8)> {
    // Excel's own hint; its line then reads as a title.
    let declared = text.strip_prefix("sep=").and_then(|rest| rest.bytes().next());
    let delimiter = match declared.filter(u8::is_ascii) {
        Some(delimiter) => delimiter,
        None => {
            let mut best = (None, b',');
            for delimiter in DELIMITERS {
                let top = split(path, text, delimiter, HEADER_SEARCH_ROWS).unwrap_or_default();
                let fit = find_header(&top, expected).map(|(row, fit)| (fit, top[row].cells.len()));
                if fit >= best.0 {
                    best = (fit, delimiter);
                }
            }
            best.1
        }
    };
    Ok((split(path, text, delimiter, usize::MAX)?, delimiter))
}

fn split(path: &Path, text: &str, delimiter: u8, most_rows: usize) -> Result<Vec<Record>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter);
    let tidy = without_spaces_before_quotes(text, delimiter);
    let tidy = tidy.map_err(|line| {
        let cause = format!("the quote that opens on line {line} is never closed");
        Error::bad_file(path, cause, "Close it, or write \"\" for a quote inside a cell")
    })?;
    check_values(path, tidy.iter().filter(|&&byte| byte == delimiter || byte == b'\n').count())?;
    let mut reader = builder.from_reader(&tidy[..]);
    let mut records = Vec::new();
    for row in reader.records() {
        let row = row.map_err(|error| Error::bad_file(path, error, "Save it again as CSV"))?;
        let mut cells: Vec<String> = row.iter().map(|cell| cell.trim().to_owned()).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        if let Some(start) = row.position().filter(|_| !cells.is_empty()) {
            // The position is that of the blank lines before the row.
            let rest = tidy.iter().skip(start.byte() as usize);
            let blank = rest.take_while(|&&byte| byte == b'\n').count();
            records.push(Record { line: start.line() as usize + blank, cells });
        }
        if records.len() == most_rows {
            break;
        }
    }
    Ok(records)
}

/// Mends `a, "b, c"`, whose quotes the csv crate takes for text. That crate also lets an open
/// quote swallow the rest of the file, so its line is returned as the error.
fn without_spaces_before_quotes(text: &str, delimiter: u8) -> Result<Vec<u8>, usize> {
    let mut tidy = Vec::with_capacity(text.len());
    let (mut line, mut opened_on, mut just_closed) = (1, None, false);
    // Where the cell began, while it holds nothing but spaces.
    let mut blank_from = Some(0);
    for &byte in text.as_bytes() {
        let follows_quote = std::mem::take(&mut just_closed);
        match byte {
            b'"' if opened_on.is_some() => (opened_on, just_closed) = (None, true),
            _ if opened_on.is_some() => {}
            b'"' if follows_quote => opened_on = Some(line),
            b'"' => {
                if let Some(start) = blank_from.take() {
                    tidy.truncate(start);
                    opened_on = Some(line);
                }
            }
            _ if byte == delimiter || byte == b'\n' => blank_from = Some(tidy.len() + 1),
            b' ' => {}
            _ => blank_from = None,
        }
        line += usize::from(byte == b'\n');
        tidy.push(byte);
    }
    opened_on.map_or(Ok(tidy), Err)
}
