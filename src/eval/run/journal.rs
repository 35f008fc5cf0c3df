//! `journal.jsonl`: one line per reply, answer or failure, only ever appended to.
//!
//! A line counts once its newline is written, so a kill loses nothing but requests under way.
//! Memory holds where each line is, not its text.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::eval::report::Turn;
use crate::llm::{Reply, Usage};
use crate::{Error, Result};

pub(super) const FILE: &str = "journal.jsonl";

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Key {
    phase: String,
    item: String,
    run: usize,
}

impl Key {
    pub(super) fn new(phase: &str, item: String, run: usize) -> Self {
        Self { phase: phase.to_owned(), item, run }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(super) enum Event {
    /// `request` is a digest of the whole request; `sent` is what was new in it.
    Reply {
        request: String,
        sent: Vec<Turn>,
        reply: Reply,
    },
    /// `asked` is a digest of the item.
    Answer {
        asked: String,
        /// A checksum of its files, which the first release did not note.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        files: Option<String>,
        answer: Value,
    },
    Failure {
        error: String,
    },
}

#[derive(Debug, Serialize, Deserialize)]
struct Line {
    #[serde(flatten)]
    key: Key,
    #[serde(flatten)]
    event: Event,
}

/// What the journal holds on one item in one run.
#[derive(Debug, Clone, Default)]
pub(super) struct Entry {
    pub replies: Vec<SavedReply>,
    pub answer: Option<SavedAnswer>,
    pub failure: Option<String>,
}

#[derive(Debug, Clone)]
pub(super) struct SavedReply {
    pub request: String,
    pub usage: Usage,
    pub seconds: f64,
    pub cut_off: bool,
    pub warnings: Vec<String>,
    pub place: Range<u64>,
}

#[derive(Debug, Clone)]
pub(super) struct SavedAnswer {
    pub asked: String,
    pub files: Option<String>,
    pub place: Range<u64>,
}

pub(super) struct Journal {
    path: PathBuf,
    state: Mutex<State>,
}

struct State {
    file: File,
    length: u64,
    entries: HashMap<Key, Entry>,
    new_replies: usize,
    /// After a failed write the last line may be torn, and nothing may follow it.
    write_error: Option<Error>,
}

impl Journal {
    /// Locks the journal until it is dropped or the process ends, however it ends.
    pub(super) fn open(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).map_err(|error| Error::writing(folder, error))?;
        let path = folder.join(FILE);
        let unwritable = |error| Error::writing(&path, error);
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        let file = options.open(&path).map_err(unwritable)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                let remedy = "Wait for it to end, or choose another folder with -o";
                return Err(Error::bad_file(folder, "another lap4d is using this run", remedy));
            }
            Err(TryLockError::Error(error)) => {
                log::warn!("{} cannot be locked ({error}); run only one at a time", path.display());
            }
        }

        let mut reader = BufReader::new(file.try_clone().map_err(unwritable)?);
        let entries = HashMap::new();
        let mut state = State { file, length: 0, entries, new_replies: 0, write_error: None };
        for number in 1.. {
            let mut bytes = Vec::new();
            reader.read_until(b'\n', &mut bytes).map_err(|error| Error::reading(&path, error))?;
            if bytes.last() != Some(&b'\n') {
                break;
            }
            let line = serde_json::from_slice(&bytes).map_err(|error| {
                let cause = format!("line {number} is damaged ({error})");
                Error::bad_file(&path, cause, "Delete that line, and what it held is asked again")
            })?;
            state.index(line, bytes.len());
        }
        state.file.set_len(state.length).map_err(unwritable)?;
        Ok(Self { path, state: Mutex::new(state) })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn append(&self, key: &Key, event: Event) -> Result<()> {
        let line = Line { key: key.clone(), event };
        let mut bytes = serde_json::to_vec(&line).map_err(|e| Error::writing(&self.path, e))?;
        bytes.push(b'\n');
        let mut state = self.state();
        if let Some(error) = &state.write_error {
            return Err(error.clone());
        }
        let end = SeekFrom::Start(state.length);
        if let Err(error) = state.file.seek(end).and_then(|_| state.file.write_all(&bytes)) {
            return Err(state.write_error.insert(Error::writing(&self.path, error)).clone());
        }
        state.new_replies += usize::from(matches!(line.event, Event::Reply { .. }));
        state.index(line, bytes.len());
        Ok(())
    }

    pub(super) fn sync(&self) -> Result<()> {
        self.state().file.sync_data().map_err(|error| Error::writing(&self.path, error))
    }

    pub(super) fn entry(&self, key: &Key) -> Entry {
        self.state().entries.get(key).cloned().unwrap_or_default()
    }

    /// Whether anything but failures is saved for this phase.
    pub(super) fn holds_replies(&self, phase: &str) -> bool {
        let is_saved = |entry: &Entry| entry.answer.is_some() || !entry.replies.is_empty();
        self.state().entries.iter().any(|(key, entry)| key.phase == phase && is_saved(entry))
    }

    pub(super) fn new_replies(&self) -> usize {
        self.state().new_replies
    }

    pub(super) fn exchange_at(&self, place: Range<u64>) -> Result<(Vec<Turn>, Reply)> {
        #[derive(Deserialize)]
        struct Exchange {
            sent: Vec<Turn>,
            reply: Reply,
        }
        self.read(place).map(|Exchange { sent, reply }| (sent, reply))
    }

    pub(super) fn answer_at<T: DeserializeOwned>(&self, place: Range<u64>) -> Result<T> {
        #[derive(Deserialize)]
        struct Answer<T> {
            answer: T,
        }
        self.read(place).map(|Answer { answer }| answer)
    }

    fn read<T: DeserializeOwned>(&self, place: Range<u64>) -> Result<T> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        let mut fill = |file: &mut File| -> io::Result<()> {
            file.seek(SeekFrom::Start(place.start))?;
            file.read_exact(&mut bytes)
        };
        fill(&mut self.state().file).map_err(|error| Error::reading(&self.path, error))?;
        serde_json::from_slice(&bytes).map_err(|error| {
            let cause = format!("the line at byte {} is damaged ({error})", place.start);
            Error::bad_file(&self.path, cause, "Delete that line, and what it held is asked again")
        })
    }
}

impl State {
    fn index(&mut self, line: Line, bytes: usize) {
        let place = self.length..self.length + bytes as u64;
        self.length = place.end;
        let entry = self.entries.entry(line.key).or_default();
        match line.event {
            Event::Reply {
                request,
                reply: Reply { usage, seconds, cut_off, warnings, .. },
                ..
            } => {
                entry.replies.push(SavedReply {
                    request,
                    usage,
                    seconds,
                    cut_off,
                    warnings,
                    place,
                });
            }
            Event::Answer { asked, files, .. } => {
                entry.answer = Some(SavedAnswer { asked, files, place })
            }
            Event::Failure { error } => entry.failure = Some(error),
        }
    }
}
