//! The rows of an xlsx workbook's data sheet.

use std::fmt::Display;
use std::io::{self, Cursor, Read};
use std::path::Path;

use calamine::{Data, Dimensions, Reader, SheetType, SheetVisible, Xlsx};

use super::{Record, find_header};
use crate::media::limits::TEXT_BYTES;
use crate::media::text::{check_length, check_values};
use crate::{Error, Result};

/// The first visible sheet whose header holds an expected name, else the first with any rows.
pub(super) fn read(path: &Path, bytes: &[u8], expected: &[String]) -> Result<Vec<Record>> {
    check_length(path, unpacked_length(bytes).map_err(|error| damaged(path, error))?)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(|error| damaged(path, error))?;
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| {
        sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet
    });
    let mut first = Vec::new();
    for name in sheets.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        let records = read_sheet(path, &mut workbook, &name)?;
        if find_header(&records, expected).is_some_and(|(_, (known, _))| known > 0) {
            return Ok(records);
        }
        if first.is_empty() {
            first = records;
        }
    }
    Ok(first)
}

fn damaged(path: &Path, error: impl Display) -> Error {
    let cause = format!("this is not a readable workbook ({error})");
    Error::bad_file(path, cause, "Save it again as .xlsx or .csv")
}

/// Counted by unpacking, up to just past the limit, since the declared sizes may be wrong.
fn unpacked_length(bytes: &[u8]) -> io::Result<u64> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut length = 0;
    for index in 0..archive.len() {
        let mut part = archive.by_index(index)?.take(TEXT_BYTES + 1 - length);
        length += io::copy(&mut part, &mut io::sink())?;
    }
    Ok(length)
}

/// Cell by cell, because one stray cell far away would make the sheet's rectangle vast.
fn read_sheet(path: &Path, workbook: &mut Xlsx<Cursor<&[u8]>>, name: &str) -> Result<Vec<Record>> {
    let merged = workbook.merge_cells_by_sheet_name(name).map_err(|error| damaged(path, error))?;
    let mut cells = workbook.worksheet_cells_reader(name).map_err(|error| damaged(path, error))?;
    let (mut records, mut count, mut length) = (Vec::<Record>::new(), 0, 0);
    let mut put = |row: &mut Vec<String>, column: usize, text: String| {
        count += (column + 1).saturating_sub(row.len()).max(1);
        length += text.len() as u64;
        check_values(path, count).and(check_length(path, length))?;
        row.resize(row.len().max(column + 1), String::new());
        row[column] = text;
        Ok(())
    };
    while let Some(cell) = cells.next_cell().map_err(|error| damaged(path, error))? {
        let text = text_of(cell.get_value().clone().into());
        if text.is_empty() {
            continue;
        }
        let (line, column) = (cell.get_position().0 as usize + 1, cell.get_position().1 as usize);
        if records.last().is_none_or(|record| record.line != line) {
            records.push(Record { line, cells: Vec::new() });
        }
        let Some(record) = records.last_mut() else { continue };
        put(&mut record.cells, column, text)?;
    }
    // A cell that is merged downwards is stored once, and shown beside each of its rows.
    for Dimensions { start: (top, left), end: (bottom, _) } in merged {
        let first = records.partition_point(|record| record.line <= top as usize);
        let [head, below @ ..] = &mut records[first..] else { continue };
        let text = head.cells.get(left as usize).filter(|_| head.line == top as usize + 1);
        let Some(text) = text else { continue };
        for record in below.iter_mut().take_while(|record| record.line <= bottom as usize + 1) {
            put(&mut record.cells, left as usize, text.clone())?;
        }
    }
    Ok(records)
}

fn text_of(cell: Data) -> String {
    match cell {
        Data::Bool(true) => "True".to_owned(),
        Data::Bool(false) => "False".to_owned(),
        // Its serial number must not pass for a value.
        Data::DateTime(moment) => {
            let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
        }
        other => other.to_string().replace("\r\n", "\n").trim().to_owned(),
    }
}
