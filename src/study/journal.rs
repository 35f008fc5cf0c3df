//! The finished windows of a case, one JSON line each, so that a stopped job goes on from there.

use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Seek, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub(super) struct Journal {
    file: File,
    path: PathBuf,
}

impl Journal {
    /// Hands each whole entry of this `job` to `take`. What another job left is dropped.
    pub(super) fn open<T: DeserializeOwned>(
        path: &Path,
        job: &str,
        mut take: impl FnMut(T),
    ) -> Result<Self> {
        let failed = |error| Error::writing(path, error);
        let mut file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)
            .map_err(failed)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let remedy = "Wait for it to end, or choose another output";
            return Err(Error::bad_file(path, "another run is writing it", remedy));
        }
        let (heading, mut whole) = (format!("{job}\n"), 0);
        let (mut reader, mut line) = (BufReader::new(&file), Vec::new());
        while reader.read_until(b'\n', &mut line).map_err(failed)? > 0 && line.ends_with(b"\n") {
            let is_good = if whole == 0 {
                line == heading.as_bytes()
            } else {
                serde_json::from_slice(&line).map(&mut take).is_ok()
            };
            if !is_good {
                if whole == 0 {
                    log::warn!(
                        "the input or a setting has changed, so the stopped job starts again"
                    );
                }
                break;
            }
            whole += std::mem::take(&mut line).len() as u64;
        }
        file.set_len(whole).and_then(|()| file.seek(std::io::SeekFrom::End(0))).map_err(failed)?;
        if whole == 0 {
            file.write_all(heading.as_bytes()).map_err(failed)?;
        }
        Ok(Self { file, path: path.into() })
    }

    pub(super) fn append(&mut self, entry: &impl Serialize) -> Result<()> {
        let mut line =
            serde_json::to_vec(entry).map_err(|error| Error::writing(&self.path, error))?;
        line.push(b'\n');
        self.file.write_all(&line).map_err(|error| Error::writing(&self.path, error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_entry_and_another_jobs_are_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let read_and_add = |job, number: u8| {
            let mut read: Vec<u8> = Vec::new();
            Journal::open(&path, job, |it| read.push(it)).unwrap().append(&number).unwrap();
            read
        };
        std::fs::write(&path, "a\n1\n2\n3").unwrap();
        assert_eq!([read_and_add("a", 4), read_and_add("a", 5)], [vec![1, 2], vec![1, 2, 4]]);
        assert_eq!([read_and_add("b", 6), read_and_add("b", 7)], [vec![], vec![6]]);
    }
}
