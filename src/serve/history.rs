//! A prompts file that is saved at every change, with undo and redo.

use std::fs;
use std::path::PathBuf;

use crate::media::{Input, atomic, json};
use crate::perceive::segment::PromptsFile;
use crate::{Error, Result};

const MOST_UNDONE: usize = 200;

pub(super) struct History {
    pub path: PathBuf,
    input: Input,
    /// What was last written here. Any other content is the user's, and is kept before a change.
    written: Option<Vec<u8>>,
    /// The states to undo to, and to redo to.
    steps: [Vec<PromptsFile>; 2],
}

impl History {
    pub(super) fn new(path: PathBuf, input: &Input) -> Self {
        Self { path, input: input.clone(), written: None, steps: Default::default() }
    }

    pub(super) fn read(&self) -> Result<PromptsFile> {
        let file: PromptsFile =
            if self.path.exists() { json::read(&self.path)? } else { Default::default() };
        file.checked(&self.path, &self.input)?;
        Ok(file.normalised(&self.input))
    }

    /// Whether there is something to undo, and to redo.
    pub(super) fn can_step(&self) -> [bool; 2] {
        self.steps.each_ref().map(|steps| !steps.is_empty())
    }

    pub(super) fn change<T>(
        &mut self,
        change: impl FnOnce(&mut PromptsFile) -> Result<T>,
    ) -> Result<T> {
        let before = self.read()?;
        let mut after = before.clone();
        let result = change(&mut after)?;
        if after != before {
            if after.objects.is_empty() {
                // Undo does not outlast the server, so the last object's file is kept.
                self.written = None;
            }
            self.write(&after)?;
            let [undone, redone] = &mut self.steps;
            undone.drain(..undone.len().saturating_sub(MOST_UNDONE));
            undone.push(before);
            redone.clear();
        }
        Ok(result)
    }

    pub(super) fn step(&mut self, is_redo: bool) -> Result<()> {
        let (now, side) = (self.read()?, usize::from(is_redo));
        if let Some(then) = self.steps[side].last().cloned() {
            self.write(&then)?;
            self.steps[side].pop();
            self.steps[1 - side].push(now);
        }
        Ok(())
    }

    fn write(&mut self, file: &PromptsFile) -> Result<()> {
        let path = &self.path;
        file.checked("Not saved".as_ref(), &self.input)?;
        let old = path
            .exists()
            .then(|| fs::read(path))
            .transpose()
            .map_err(|it| Error::reading(path, it))?;
        if let Some(old) = old.filter(|old| self.written.as_ref() != Some(old)) {
            atomic::replace(&crate::media::outputs::numbered(path), &old)?;
        }
        if file.objects.is_empty() {
            // `batch` would take an empty file for the clip's prompts, and refuse it.
            fs::remove_file(path).or_else(|error| {
                if path.exists() { Err(Error::writing(path, error)) } else { Ok(()) }
            })?;
        } else {
            atomic::replace_json(path, file)?;
        }
        self.written = fs::read(path).ok();
        Ok(())
    }
}
