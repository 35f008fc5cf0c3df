//! One array of an archive, read by rows of its leading axis.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;
use npyz::TypeChar;

use super::header::Header;
use crate::media::limits;
use crate::monitor::check_interrupt;
use crate::{Error, Result};

/// Values converted at a time, few enough to stay in the processor's cache.
const CHUNK: usize = 1 << 15;

/// Where an array lies in its archive.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    pub start: u64,
    pub stored_length: u64,
    pub length: u64,
    pub deflated: bool,
    /// A file of its own has none.
    pub checksum: Option<u32>,
}

/// An array of any real type, byte order and axis order, read as `f32` in C order.
pub(crate) struct NpzArray {
    path: PathBuf,
    name: String,
    header: Header,
    place: Place,
    /// The open stream, and the index of the value that it yields next.
    stream: Option<(Box<dyn Read + Send>, usize)>,
    /// The last row read. Windows overlap by one, and a compressed stream cannot step back.
    last_row: Option<(usize, Vec<f32>)>,
}

impl NpzArray {
    pub(super) fn new(path: &Path, name: &str, header: Header, place: Place) -> Self {
        let (path, name) = (path.to_owned(), name.to_owned());
        Self { path, name, header, place, stream: None, last_row: None }
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.header.shape
    }

    /// Drops or adds axes of length 1, such as a batch axis, until there are `rank` if it can.
    pub(crate) fn with_rank(mut self, rank: usize) -> Self {
        let shape = &mut self.header.shape;
        while shape.len() > rank
            && let Some(axis) = shape.iter().position(|&side| side == 1)
        {
            shape.remove(axis);
        }
        if shape.len() + 1 == rank {
            shape.insert(0, 1);
        }
        self
    }

    /// An error about this array; `cause` follows its name.
    pub(crate) fn error(&self, cause: impl Display, remedy: impl Display) -> Error {
        Error::bad_file(&self.path, format!("the array `{}` {cause}", self.name), remedy)
    }

    fn damaged(&self, cause: impl Display) -> Error {
        self.error(format!("is damaged ({cause})"), "Copy or save the file again")
    }

    /// Reads the whole array against its checksum, keeping none of it.
    pub(crate) fn verify(&self) -> Result<()> {
        let Some(checksum) = self.place.checksum else { return Ok(()) };
        let mut stream = CrcReader::new(self.open_at(0).map_err(|error| self.damaged(error))?);
        let mut buffer = vec![0; 1 << 18];
        while stream.read(&mut buffer).map_err(|error| self.damaged(error))? > 0 {
            check_interrupt()?;
        }
        let whole = stream.crc().sum() == checksum;
        if whole { Ok(()) } else { Err(self.damaged("its checksum is wrong")) }
    }

    pub(crate) fn read_all(&mut self) -> Result<Vec<f32>> {
        self.read(0..self.rows())
    }

    pub(crate) fn read(&mut self, mut rows: Range<usize>) -> Result<Vec<f32>> {
        if rows.end > self.rows() {
            let cause = format!("has {} rows, not {}", self.rows(), rows.end);
            return Err(self.error(cause, "Check that it belongs to this input"));
        }
        if self.header.convert(&[], &mut Vec::new()).is_none() {
            return Err(self.error("does not hold real numbers", "Save it as float32"));
        }
        let row_length: usize = self.shape().iter().skip(1).product();
        let count = rows.len() * row_length;
        if count > limits::ARRAY_VALUES {
            let cause = format!("is over the limit of {} values at a time", limits::ARRAY_VALUES);
            return Err(self.error(cause, "Save it at a smaller size"));
        }
        if count == 0 {
            return Ok(Vec::new());
        }
        if self.header.fortran_order {
            return self.gather(rows, row_length);
        }
        let mut values = Vec::with_capacity(count);
        if let Some((_, row)) = self.last_row.take().filter(|(row, _)| *row == rows.start) {
            values.extend(row);
            rows.start += 1;
        }
        self.read_values(rows.start * row_length..rows.end * row_length, &mut values)?;
        if self.place.deflated {
            self.last_row = Some((rows.end - 1, values[count - row_length..].to_vec()));
        }
        Ok(values)
    }

    /// Whether rows are spread over the whole array, so that each read is a pass over all of it.
    pub(crate) fn is_scattered(&self) -> bool {
        self.header.fortran_order
    }

    /// The first string of an array of text.
    pub(crate) fn text(&self) -> Result<String> {
        let mut bytes = Vec::new();
        let stream = self.open_at(self.header.length).map_err(|error| self.damaged(error))?;
        let mut stream = stream.take(self.header.width.min(1024) as u64);
        stream.read_to_end(&mut bytes).map_err(|error| self.damaged(error))?;
        let text: String = match self.header.kind {
            TypeChar::ByteStr => String::from_utf8_lossy(&bytes).into_owned(),
            TypeChar::UnicodeStr => {
                let codes = bytes.as_chunks().0.iter().map(|&code| u32::from_le_bytes(code));
                codes.filter_map(char::from_u32).collect()
            }
            _ => return Err(self.error("does not hold text", "Save it as a string")),
        };
        Ok(text.trim_end_matches('\0').to_owned())
    }

    fn rows(&self) -> usize {
        self.shape().first().copied().unwrap_or(1)
    }

    /// In Fortran order the leading axis runs fastest, and the last one slowest.
    fn gather(&mut self, rows: Range<usize>, row_length: usize) -> Result<Vec<f32>> {
        let all_rows = self.rows();
        let sides: Vec<usize> = self.shape().iter().skip(1).copied().collect();
        let mut values = vec![0.0; rows.len() * row_length];
        let mut chunk = Vec::new();
        let step = (CHUNK / all_rows).max(1);
        for first in (0..row_length).step_by(step) {
            chunk.clear();
            let end = (first + step).min(row_length);
            self.read_values(first * all_rows..end * all_rows, &mut chunk)?;
            for (stored, series) in (first..).zip(chunk.chunks_exact(all_rows)) {
                let transpose = |(at, rest), side| (at * side + rest % side, rest / side);
                let (at, _): (usize, usize) = sides.iter().copied().fold((0, stored), transpose);
                for (row, &value) in series[rows.clone()].iter().enumerate() {
                    values[row * row_length + at] = value;
                }
            }
        }
        Ok(values)
    }

    fn read_values(&mut self, range: Range<usize>, values: &mut Vec<f32>) -> Result<()> {
        let width = self.header.width;
        let opened = match self.stream.take() {
            Some((stream, at)) if at == range.start => Ok(stream),
            Some((stream, at)) if at < range.start && self.place.deflated => {
                skip(stream, ((range.start - at) * width) as u64)
            }
            _ => self.open_at(self.header.length + (range.start * width) as u64),
        };
        let mut stream = opened.map_err(|error| self.damaged(error))?;
        let mut bytes = vec![0; CHUNK.min(range.len()) * width];
        for first in range.clone().step_by(CHUNK) {
            let bytes = &mut bytes[..CHUNK.min(range.end - first) * width];
            stream.read_exact(bytes).map_err(|error| self.damaged(error))?;
            self.header.convert(bytes, values);
        }
        self.stream = Some((stream, range.end));
        Ok(())
    }

    /// The unpacked bytes from `offset` on. The zip crate's own reader borrows its archive, and
    /// so could not be kept from one window to the next.
    fn open_at(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        let Place { start, stored_length, length, deflated, .. } = self.place;
        let mut file = File::open(&self.path)?;
        if deflated {
            file.seek(SeekFrom::Start(start))?;
            let packed = BufReader::with_capacity(1 << 16, file.take(stored_length));
            skip(Box::new(DeflateDecoder::new(packed).take(length)), offset)
        } else {
            file.seek(SeekFrom::Start(start.saturating_add(offset)))?;
            Ok(Box::new(file.take(stored_length.saturating_sub(offset))))
        }
    }
}

fn skip(mut stream: Box<dyn Read + Send>, bytes: u64) -> io::Result<Box<dyn Read + Send>> {
    io::copy(&mut stream.by_ref().take(bytes), &mut io::sink())?;
    Ok(stream)
}
