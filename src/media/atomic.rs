//! Files that appear whole or not at all, by the rule in [`outputs`].

use std::fs;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::outputs;
use crate::{Error, Result};

const DRAFT_PREFIX: &str = ".lap4d-";

/// Whether this is the name of a draft, such as a killed process leaves.
pub(crate) fn is_draft_name(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()) && name != outputs::LIST
}

/// A file under construction beside its destination. Dropping it unfinished removes it.
pub(crate) struct AtomicFile {
    draft: NamedTempFile,
    destination: PathBuf,
}

impl AtomicFile {
    /// Creates the draft, and the destination's folder if need be.
    pub(crate) fn create(destination: &Path) -> Result<Self> {
        let failed = |error| Error::writing(destination, error);
        if destination.is_dir() {
            return Err(failed(std::io::ErrorKind::IsADirectory.into()));
        }
        outputs::check(destination)?;
        let folder = folder_of(destination);
        fs::create_dir_all(folder).map_err(failed)?;
        // Not `tempfile_in`, whose files only their owner may read.
        let draft = tempfile::Builder::new()
            .prefix(DRAFT_PREFIX)
            .make_in(folder, |path| fs::File::create_new(path))
            .map_err(failed)?;
        Ok(Self { draft, destination: destination.to_owned() })
    }

    pub(crate) fn file(&mut self) -> &mut fs::File {
        self.draft.as_file_mut()
    }

    /// Where the draft is, for writers that open files themselves.
    pub(crate) fn draft_path(&self) -> &Path {
        self.draft.path()
    }

    /// Puts it in place as one of the user's outputs.
    pub(crate) fn finish(self) -> Result<()> {
        self.draft
            .as_file()
            .sync_data()
            .map_err(|error| Error::writing(&self.destination, error))?;
        outputs::make_way(self.draft.path(), &self.destination)?;
        outputs::claim(folder_of(&self.destination), [[self.draft.path(), &self.destination]]);
        self.replace()
    }

    /// Puts it in place of whatever is there. The caller knows that to be lap4d's own.
    pub(crate) fn replace(self) -> Result<()> {
        let failed = |error| Error::writing(&self.destination, error);
        self.draft.as_file().sync_data().map_err(failed)?;
        self.draft.persist(&self.destination).map_err(|refused| failed(refused.error))?;
        Ok(())
    }
}

/// The folder that holds `path`; `.` for a bare name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn filled(path: &Path, bytes: &[u8]) -> Result<AtomicFile> {
    let mut file = AtomicFile::create(path)?;
    file.file().write_all(bytes).map(|()| file).map_err(|error| Error::writing(path, error))
}

fn filled_with_json(path: &Path, value: &impl serde::Serialize) -> Result<AtomicFile> {
    let text = serde_json::to_string_pretty(value).map_err(|error| Error::writing(path, error))?;
    filled(path, (text + "\n").as_bytes())
}

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    filled(path, bytes)?.finish()
}

pub(crate) fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    filled_with_json(path, value)?.finish()
}

/// As [`write`], over a file that the caller knows to be lap4d's own.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    filled(path, bytes)?.replace()
}

pub(crate) fn replace_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    filled_with_json(path, value)?.replace()
}

/// A writer that keeps its first error to itself, and then only counts. The zip crate
/// would print an error of its own.
pub(crate) struct Deferring<W> {
    inner: W,
    error: Option<io::Error>,
    position: u64,
    length: u64,
}

impl<W: Write> Deferring<W> {
    /// `inner` is empty.
    pub(crate) fn new(inner: W) -> Self {
        Self { inner, error: None, position: 0, length: 0 }
    }

    fn attempt(&mut self, work: impl FnOnce(&mut W) -> io::Result<()>) {
        if self.error.is_none() {
            self.error = work(&mut self.inner).err();
        }
    }

    /// Flushes it, and gives up the error if there was one.
    pub(crate) fn outcome(&mut self) -> io::Result<()> {
        self.attempt(W::flush);
        self.error.take().map_or(Ok(()), Err)
    }
}

impl<W: Write> Write for Deferring<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|inner| inner.write_all(bytes));
        self.position += bytes.len() as u64;
        self.length = self.length.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(W::flush);
        Ok(())
    }
}

impl<W: Write + Seek> Seek for Deferring<W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.attempt(|inner| inner.seek(to).map(drop));
        self.position = match to {
            SeekFrom::Start(place) => place,
            SeekFrom::End(offset) => self.length.saturating_add_signed(offset),
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
        };
        Ok(self.position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unfinished_file_leaves_the_old_one_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("result.txt");
        replace(&path, b"old").unwrap();
        AtomicFile::create(&path).unwrap().file().write_all(b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
