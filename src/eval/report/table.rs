//! A table for the terminal, for CSV and for the page.

use std::fmt;
use std::path::Path;

use crate::media::atomic;
use crate::{Error, Result};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Cell {
    Text(String),
    Count(usize),
    /// Shown with two decimals, and in full in CSV. `None` is no score, which is not 0.
    Number(Option<f64>),
    /// A mean and its deviation. CSV has the mean.
    Spread(f64, f64),
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::Count(count)
    }
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        Self::Number(Some(number))
    }
}

impl From<Option<f64>> for Cell {
    fn from(number: Option<f64>) -> Self {
        Self::Number(number)
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Count(count) => write!(f, "{count}"),
            Self::Number(Some(number)) => write!(f, "{number:.2}"),
            Self::Number(None) => f.write_str("-"),
            Self::Spread(mean, deviation) => write!(f, "{mean:.2} ± {deviation:.2}"),
        }
    }
}

impl Cell {
    fn for_csv(&self) -> String {
        match self {
            // A spreadsheet would run such text as a formula; the apostrophe marks it as text.
            Self::Text(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
                format!("'{text}")
            }
            Self::Number(None) => String::new(),
            Self::Number(Some(number)) | Self::Spread(number, _) => number.to_string(),
            Self::Text(_) | Self::Count(_) => self.to_string(),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Table {
    pub caption: String,
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Debug, Clone)]
pub(crate) struct Row {
    pub cells: Vec<Cell>,
    /// A paper's figures or a trivial baseline: there for comparison, and set apart on the page.
    pub is_reference: bool,
}

impl Table {
    pub(crate) fn new<C: ToString>(caption: &str, columns: impl IntoIterator<Item = C>) -> Self {
        let columns = columns.into_iter().map(|column| column.to_string()).collect();
        Self { caption: caption.to_owned(), columns, rows: Vec::new() }
    }

    pub(crate) fn push(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(Row { cells: self.padded(cells), is_reference: false });
    }

    pub(crate) fn push_reference(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(Row { cells: self.padded(cells), is_reference: true });
    }

    /// Without the other columns.
    pub(crate) fn only(mut self, columns: &[&str]) -> Self {
        for row in &mut self.rows {
            let mut names = self.columns.iter();
            row.cells.retain(|_| names.next().is_some_and(|name| columns.contains(&name.as_str())));
        }
        self.columns.retain(|name| columns.contains(&name.as_str()));
        self
    }

    fn padded(&self, cells: impl IntoIterator<Item = Cell>) -> Vec<Cell> {
        let mut cells: Vec<Cell> = cells.into_iter().collect();
        cells.resize(cells.len().max(self.columns.len()), "".into());
        cells
    }

    /// For each column, whether it holds numbers and so is aligned right.
    pub(super) fn numeric_columns(&self) -> Vec<bool> {
        let is_number =
            |row: &Row, column| !matches!(row.cells.get(column), None | Some(Cell::Text(_)));
        (0..self.columns.len()).map(|at| self.rows.iter().any(|row| is_number(row, at))).collect()
    }

    pub(crate) fn write_csv(&self, path: &Path) -> Result<()> {
        let mut csv = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
        let header = self.columns.iter().map(|column| Cell::from(column.as_str())).collect();
        for cells in [&header].into_iter().chain(self.rows.iter().map(|row| &row.cells)) {
            let written = csv.write_record(cells.iter().map(Cell::for_csv));
            written.map_err(|error| Error::writing(path, error))?;
        }
        let bytes = csv.into_inner().map_err(|error| Error::writing(path, error.into_error()))?;
        atomic::write(path, &bytes)
    }
}

/// Aligned columns, without the control characters by which text could command a terminal.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let printable = |text: &dyn ToString| text.to_string().replace(char::is_control, " ");
        let mut lines: Vec<Vec<String>> = vec![self.columns.iter().map(|c| printable(c)).collect()];
        lines.extend(self.rows.iter().map(|row| row.cells.iter().map(|c| printable(c)).collect()));
        let width = |at: usize| {
            lines.iter().filter_map(|line| line.get(at)).map(|cell| cell.chars().count()).max()
        };
        let widths: Vec<usize> = (0..self.columns.len()).map(|at| width(at).unwrap_or(0)).collect();
        let numeric = self.numeric_columns();
        if !self.caption.is_empty() {
            writeln!(f, "{}", printable(&self.caption))?;
        }
        for line in &lines {
            let padded = line.iter().zip(&widths).zip(&numeric).map(|((cell, &width), &right)| {
                if right { format!("{cell:>width$}") } else { format!("{cell:width$}") }
            });
            writeln!(f, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}
