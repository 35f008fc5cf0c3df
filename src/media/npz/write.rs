//! Writes an archive whose arrays grow side by side.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use bytemuck::NoUninit;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::header;
use crate::media::atomic::{AtomicFile, Deferring, folder_of};
use crate::{Error, Result};

/// A type that NumPy knows.
pub(crate) trait Element: NoUninit {
    /// NumPy's name for it, without the byte order.
    const CODE: &'static str;
}

macro_rules! elements {
    ($($element:ty: $code:literal),*) => {
        $(impl Element for $element { const CODE: &'static str = $code; })*
    };
}

elements!(f32: "f4", f64: "f8", i32: "i4", i64: "i8", u8: "u1", u16: "u2", u32: "u4", bool: "b1");

const BYTE_ORDER: char = if cfg!(target_endian = "big") { '>' } else { '<' };

/// An array waiting in a nameless file, since an archive takes one array at a time.
struct Spool {
    name: String,
    descr: String,
    shape: Vec<usize>,
    values: File,
}

/// An uncompressed `.npz` that appears whole at [`Self::finish`], or not at all.
pub(crate) struct NpzWriter {
    path: PathBuf,
    file: AtomicFile,
    spools: Vec<Spool>,
}

impl NpzWriter {
    pub(crate) fn create(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), file: AtomicFile::create(path)?, spools: Vec::new() })
    }

    /// Adds a whole array.
    pub(crate) fn put<T: Element>(
        &mut self,
        name: &str,
        shape: &[usize],
        values: &[T],
    ) -> Result<()> {
        assert_eq!(shape.iter().product::<usize>(), values.len(), "the shape of {name}");
        self.start(name, T::CODE, shape, bytemuck::cast_slice(values))
    }

    /// Adds a whole array of text. The shape `[]` makes it one string.
    pub(crate) fn put_text(&mut self, name: &str, shape: &[usize], texts: &[&str]) -> Result<()> {
        assert_eq!(shape.iter().product::<usize>(), texts.len(), "the shape of {name}");
        let width = texts.iter().map(|text| text.chars().count()).fold(1, usize::max);
        let padded =
            texts.iter().map(|text| text.chars().chain(std::iter::repeat('\0')).take(width));
        let codes: Vec<char> = padded.flatten().collect();
        self.start(name, &format!("U{width}"), shape, bytemuck::cast_slice(&codes))
    }

    /// Adds rows of `row_shape` to the end of an array. Rows without values count as one.
    pub(crate) fn append<T: Element>(
        &mut self,
        name: &str,
        row_shape: &[usize],
        values: &[T],
    ) -> Result<()> {
        let row_length: usize = row_shape.iter().product();
        let rows = values.len().checked_div(row_length).unwrap_or(1);
        let Some(spool) = self.spools.iter_mut().find(|spool| spool.name == name) else {
            return self.put(name, &[&[rows], row_shape].concat(), values);
        };
        let fits = spool.shape[1..] == *row_shape && spool.descr.ends_with(T::CODE);
        assert!(fits && rows * row_length == values.len(), "the rows of {name}");
        spool.shape[0] += rows;
        let written = spool.values.write_all(bytemuck::cast_slice(values));
        written.map_err(|error| Error::writing(&self.path, error))
    }

    fn start(&mut self, name: &str, code: &str, shape: &[usize], bytes: &[u8]) -> Result<()> {
        let failed = |error| Error::writing(&self.path, error);
        let mut values = tempfile::tempfile_in(folder_of(&self.path)).map_err(failed)?;
        values.write_all(bytes).map_err(failed)?;
        let descr = format!("{BYTE_ORDER}{code}");
        self.spools.push(Spool { name: name.to_owned(), descr, shape: shape.to_vec(), values });
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        pack(self.file.file(), self.spools).map_err(|error| Error::writing(&self.path, error))?;
        self.file.finish()
    }
}

fn pack(file: &mut File, spools: Vec<Spool>) -> io::Result<()> {
    // As they are, so that a full disk is still known for one.
    let unwrapped = |error| match error {
        zip::result::ZipError::Io(error) => error,
        other => other.into(),
    };
    let mut archive = ZipWriter::new(Deferring::new(BufWriter::new(file)));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for Spool { name, descr, shape, mut values } in spools {
        archive.start_file(format!("{name}.npy"), options.large_file(true)).map_err(unwrapped)?;
        archive.write_all(&header::encode(&descr, &shape))?;
        values.rewind()?;
        io::copy(&mut BufReader::with_capacity(1 << 18, values), &mut archive)?;
    }
    archive.finish().map_err(unwrapped)?.outcome()
}
