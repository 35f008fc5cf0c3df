//! Opens an archive and finds its arrays.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use zip::{CompressionMethod, ZipArchive};

use super::array::{NpzArray, Place};
use super::header::Header;
use crate::media::spelling::{list, suggest};
use crate::{Error, Result};

const MAGIC: &[u8] = b"\x93NUMPY";
const REMEDY: &str = "Save it again with numpy.savez";

/// An `.npz` file, compressed or not.
pub(crate) struct NpzReader {
    path: PathBuf,
    /// Without `.npy`, in the archive's order.
    names: Vec<String>,
}

impl NpzReader {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path).map_err(|error| Error::reading(path, error))?;
        let mut magic = Vec::new();
        (&mut file).take(6).read_to_end(&mut magic).map_err(|error| Error::reading(path, error))?;
        if magic == MAGIC {
            let cause = "this is one unnamed array, not an .npz archive";
            return Err(Error::bad_file(path, cause, "Save it with numpy.savez(path, name=array)"));
        }
        // Finding the end of an archive in something else would search the whole file.
        if !magic.starts_with(b"PK") {
            return Err(Error::bad_file(path, "this is not an .npz archive", REMEDY));
        }
        let damaged = |error| {
            Error::bad_file(path, format!("the archive is damaged or cut short ({error})"), REMEDY)
        };
        let archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
        let name = |index| {
            let name = archive.name_for_index(index).and_then(|name| name.ok()).unwrap_or_default();
            name.strip_suffix(".npy").unwrap_or(&name).to_owned()
        };
        let names = (0..archive.len()).map(name).collect();
        Ok(Self { path: path.to_owned(), names })
    }

    /// The array of a `.npy` file, which errors call `name`; `None` for any other file.
    pub(crate) fn single(path: &Path, name: &str) -> Result<Option<NpzArray>> {
        let failed = |error| Error::reading(path, error);
        let (mut file, mut start) = (File::open(path).map_err(failed)?, Vec::new());
        (&mut file).take(6).read_to_end(&mut start).map_err(failed)?;
        if start != MAGIC {
            return Ok(None);
        }
        let length = file.metadata().map_err(failed)?.len();
        let header = Header::read(MAGIC.chain(file), length).map_err(|cause| {
            Error::bad_file(path, format!("the array {cause}"), "Save it again with numpy.save")
        })?;
        let place =
            Place { start: 0, stored_length: length, length, deflated: false, checksum: None };
        Ok(Some(NpzArray::new(path, name, header, place)))
    }

    /// The first of `names` that the archive has, or else the very first.
    pub(crate) fn among<'a>(&self, names: &[&'a str]) -> &'a str {
        names.iter().find(|name| self.has(name)).unwrap_or(&names[0])
    }

    fn index(&self, name: &str) -> Option<usize> {
        let exact = self.names.iter().position(|stored| stored == name);
        exact.or_else(|| self.names.iter().position(|stored| stored.eq_ignore_ascii_case(name)))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.index(name).is_some()
    }

    /// Reads the array's header. Its values are read on demand, independently of other arrays.
    pub(crate) fn array(&self, name: &str) -> Result<NpzArray> {
        let Some(index) = self.index(name) else {
            let near = suggest(name, &self.names);
            let hint = near.map(|near| format!(" (did you mean `{name}` by `{near}`?)"));
            let (found, hint) = (list(&self.names), hint.unwrap_or_default());
            let cause = format!("there is no array `{name}` among [{found}]{hint}");
            return Err(Error::bad_file(&self.path, cause, "Save it under that name"));
        };
        let refuse = |cause: String| {
            Error::bad_file(&self.path, format!("the array `{name}` {cause}"), REMEDY)
        };
        let unreadable = |error: io::Error| refuse(format!("cannot be read ({error})"));
        let mut archive = self.reopen().map_err(unreadable)?;
        let entry = archive.by_index(index).map_err(|error| unreadable(error.into()))?;
        let place = Place {
            start: entry.data_start().unwrap_or_default(),
            stored_length: entry.compressed_size(),
            length: entry.size(),
            deflated: entry.compression() != CompressionMethod::Stored,
            checksum: Some(entry.crc32()),
        };
        let header = Header::read(entry, place.length).map_err(refuse)?;
        Ok(NpzArray::new(&self.path, name, header, place))
    }

    /// The stored names that are none of `known`.
    pub(crate) fn names_other_than(&self, known: &[&str]) -> impl Iterator<Item = &str> {
        let is_known = |name: &str| known.iter().any(|key| key.eq_ignore_ascii_case(name));
        self.names.iter().map(String::as_str).filter(move |name| !is_known(name))
    }

    /// [`Self::array`] for one of the `known` names that may be absent, but not misspelt.
    pub(crate) fn optional(&self, name: &str, known: &[&str]) -> Result<Option<NpzArray>> {
        let misspells = |stored| suggest(stored, known.iter().copied()) == Some(name);
        let wanted = self.has(name) || self.names_other_than(known).any(misspells);
        wanted.then(|| self.array(name)).transpose()
    }

    fn reopen(&self) -> io::Result<ZipArchive<BufReader<File>>> {
        Ok(ZipArchive::new(BufReader::new(File::open(&self.path)?))?)
    }
}
