//! CSV and xlsx tables as spreadsheets save them and people type them.

mod delimited;
mod number;
#[cfg(test)]
mod tests;
mod workbook;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Once, OnceLock};

use self::number::DecimalMark;
use super::spelling::{list, plain, suggest};
use super::text;
use crate::{Error, Result};

/// How far down a header is looked for; titles and notes may stand above it.
const HEADER_SEARCH_ROWS: usize = 30;

/// A row that is not empty: its trimmed cells, up to the last that holds something.
#[derive(Debug, Clone)]
struct Record {
    line: usize,
    cells: Vec<String>,
}

/// A header and the rows below it, without empty ones.
#[derive(Debug)]
pub(crate) struct Table {
    path: PathBuf,
    headers: Vec<String>,
    /// Each header that is none of the expected ones, and whether it has been warned of.
    strays: Vec<(String, Once)>,
    records: Vec<Record>,
    /// Whether `1.234` could be a thousand and more here, as where semicolons part the cells.
    dots_may_group: bool,
    /// What each column's other cells say about the decimal mark.
    marks: Vec<OnceLock<Option<DecimalMark>>>,
}

impl Table {
    /// Reads a table. `expected_headers` are names that the header may hold, by which it is told
    /// from a title, and a workbook's data sheet from its cover.
    pub(crate) fn read(path: &Path, expected_headers: &[&str]) -> Result<Self> {
        Self::from_bytes(path, text::read_bytes(path)?, expected_headers)
    }

    fn from_bytes(path: &Path, bytes: Vec<u8>, expected_headers: &[&str]) -> Result<Self> {
        let expected: Vec<String> = expected_headers.iter().map(|name| plain(name)).collect();
        let (mut records, delimiter) = match bytes[..] {
            [b'P', b'K', 3, 4, ..] => (workbook::read(path, &bytes, &expected)?, None),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                let cause = "this is an old .xls workbook, or one with a password";
                return Err(Error::bad_file(path, cause, "Save it as .xlsx or .csv"));
            }
            _ => {
                let (records, delimiter) =
                    delimited::read(path, &text::decode(path, bytes)?, &expected)?;
                (records, Some(delimiter))
            }
        };
        let Some((header, _)) = find_header(&records, &expected) else {
            return Err(Error::bad_file(path, "the table is empty", "Check that it was saved"));
        };
        let headers = records.drain(..=header).next_back().map(|row| row.cells).unwrap_or_default();
        // Tables that were joined end to end repeat their header.
        records.retain(|record| record.cells != headers);
        let strays = headers.iter().filter(|header| !expected.contains(&plain(header)));
        let table = Self {
            strays: strays.map(|header| (header.clone(), Once::new())).collect(),
            path: path.to_owned(),
            marks: vec![OnceLock::new(); headers.len()],
            headers,
            records,
            dots_may_group: delimiter == Some(b';'),
        };
        table.check_headers(&expected)?;
        if let Some(delimiter) = delimiter {
            table.check_row_lengths(delimiter)?;
        }
        Ok(table)
    }

    fn check_headers(&self, expected: &[String]) -> Result<()> {
        for name in expected {
            let mut columns = self.headers.iter().filter(|header| plain(header) == *name);
            if let Some(second) = columns.nth(1) {
                let cause = format!("two columns are called `{second}`");
                return Err(Error::bad_file(&self.path, cause, "Rename or remove one"));
            }
        }
        Ok(())
    }

    /// A delimiter inside an unquoted cell shifts every cell after it.
    fn check_row_lengths(&self, delimiter: u8) -> Result<()> {
        let columns = self.headers.len();
        let Some(record) = self.records.iter().find(|record| record.cells.len() > columns) else {
            return Ok(());
        };
        let (line, cells) = (record.line, record.cells.len());
        Err(Error::bad_file(
            &self.path,
            format!("line {line} has {cells} cells, but the header has {columns}"),
            format!("Put double quotes around any cell that holds {:?}", char::from(delimiter)),
        ))
    }

    pub(crate) fn headers(&self) -> &[String] {
        &self.headers
    }

    fn find(&self, aliases: &[&str]) -> Option<usize> {
        let find = |name: String| self.headers.iter().position(|header| plain(header) == name);
        aliases.iter().find_map(|alias| find(plain(alias)))
    }

    /// The column with the first of these names, whatever its letter case and punctuation. If there
    /// is none, a header that looks like a misspelling gets a warning.
    pub(crate) fn column(&self, aliases: &[&str]) -> Option<usize> {
        let found = self.find(aliases);
        for (header, warned) in self.strays.iter().filter(|_| found.is_none()) {
            if let Some(name) = suggest(header, aliases.iter().copied()) {
                let path = self.path.display();
                warned.call_once(|| {
                    log::warn!("{path}: the column `{header}` is not read (did you mean `{name}`?)")
                });
            }
        }
        found
    }

    /// [`Self::column`] for a column that must be there.
    pub(crate) fn require(&self, aliases: &[&str]) -> Result<usize> {
        self.find(aliases).ok_or_else(|| {
            let name = aliases.first().copied().unwrap_or_default();
            let near = aliases.iter().find_map(|alias| suggest(alias, self.headers()));
            let hint = near.map(|header| format!(" (did you mean `{name}` by `{header}`?)"));
            let (found, hint) = (list(&self.headers), hint.unwrap_or_default());
            let cause = format!("there is no column `{name}` among {found}{hint}");
            Error::bad_file(&self.path, cause, "Add or rename it")
        })
    }

    pub(crate) fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        self.records.iter().map(|record| Row { table: self, record })
    }

    fn decimal_mark(&self, column: usize) -> Option<DecimalMark> {
        let find = || number::mark_of_column(self.rows().map(|row| row.text(column)));
        *self.marks.get(column)?.get_or_init(find)
    }
}

/// The row most like a header, and how well it fits: by expected names, then by filled cells.
fn find_header(records: &[Record], expected: &[String]) -> Option<(usize, (usize, usize))> {
    let fit = |record: &Record| {
        let filled = record.cells.iter().filter(|cell| !cell.is_empty());
        let known = filled.clone().filter(|cell| expected.contains(&plain(cell))).count();
        // A title fills one cell; beyond that, a fuller row is no likelier to be the header.
        (known, filled.count().min(2))
    };
    let fits = records.iter().take(HEADER_SEARCH_ROWS).map(fit).enumerate();
    fits.rev().max_by_key(|&(_, fit)| fit)
}

/// One row of a [`Table`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Row<'a> {
    table: &'a Table,
    record: &'a Record,
}

impl<'a> Row<'a> {
    /// The number that an editor or a spreadsheet shows beside this row.
    pub(crate) fn line(&self) -> usize {
        self.record.line
    }

    /// The trimmed cell; empty if the row ends before it.
    pub(crate) fn text(&self, column: usize) -> &'a str {
        self.record.cells.get(column).map_or("", String::as_str)
    }

    /// The cell as a finite number, with either decimal mark; `None` if it is empty.
    pub(crate) fn number(&self, column: usize) -> Result<Option<f64>> {
        let text = self.text(column);
        if text.is_empty() {
            return Ok(None);
        }
        let readings = (DecimalMark::Dot.parse(text), DecimalMark::Comma.parse(text));
        match readings {
            (None, None) => Err(self.error(column, "is not a number", "Write a plain number")),
            (Some(dot), Some(comma)) if dot != comma => match self.table.decimal_mark(column) {
                Some(DecimalMark::Comma) => Ok(Some(comma)),
                Some(DecimalMark::Dot) => Ok(Some(dot)),
                None if text.contains('.') && !self.table.dots_may_group => Ok(Some(dot)),
                None => Err(self.error(
                    column,
                    format!("could mean {dot} or {comma}"),
                    "Write thousands without a separator, or add a 0 after the decimals",
                )),
            },
            (dot, comma) => Ok(dot.or(comma)),
        }
    }

    /// The cell as a whole number from 0; `None` if it is empty.
    pub(crate) fn whole(&self, column: usize) -> Result<Option<usize>> {
        match self.number(column)? {
            Some(number) if number < 0.0 || number.fract() != 0.0 => {
                Err(self.error(column, "is not a whole number from 0", "Correct that cell"))
            }
            number => Ok(number.map(|number| number as usize)),
        }
    }

    /// An error that names the file, line, column and value; `cause` follows the value.
    pub(crate) fn error(&self, column: usize, cause: impl Display, remedy: impl Display) -> Error {
        let header = self.table.headers.get(column).map_or("", String::as_str);
        let value: String = self.text(column).chars().take(60).collect();
        let cause = format!("line {}, column `{header}`: {value:?} {cause}", self.line());
        Error::bad_file(&self.table.path, cause, remedy)
    }
}
