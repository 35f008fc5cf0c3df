//! Files that appear whole or not at all.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

const DRAFT_PREFIX: &str = ".lap4d-";

/// Whether this is the name of a draft, such as a killed process leaves.
pub(crate) fn is_draft_name(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes())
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

    pub(crate) fn finish(self) -> Result<()> {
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

/// The first free name of `NAME.1.EXT`, `NAME.2.EXT` and so on.
pub(crate) fn numbered(path: &Path) -> PathBuf {
    let extension = path.extension().unwrap_or_default();
    let mut names = (1..)
        .map(|number: u64| path.with_extension(number.to_string()).with_added_extension(extension));
    names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.file().write_all(bytes).map_err(|error| Error::writing(path, error))?;
    file.finish()
}

pub(crate) fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    let mut text = serde_json::to_vec_pretty(value).map_err(|error| Error::writing(path, error))?;
    text.push(b'\n');
    write(path, &text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unfinished_file_leaves_the_old_one_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("result.txt");
        write(&path, b"old").unwrap();
        AtomicFile::create(&path).unwrap().file().write_all(b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
