//! Writes masks as `--masks` reads them.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use tempfile::TempDir;

use super::classes::{CLASSES_FILE, OBJECTS_FILE, write_legend};
use super::{TIPS_FILE, new_frames};
use crate::geometry::Grid;
use crate::media::atomic::folder_of;
use crate::media::series::{is_image_name, name};
use crate::media::{Clip, Still, images};
use crate::scene::{Label, Masks};
use crate::{Error, Result};

/// Writes one PNG per frame at the input's size, named by its frame in the whole input, with
/// `classes.json` and `objects.json`. None of them appears before [`Self::finish`].
pub(crate) struct MaskWriter {
    folder: PathBuf,
    draft: TempDir,
    /// The legend so far, each label with a value of its own.
    legend: Vec<Label>,
}

impl MaskWriter {
    /// For a clip's masks.
    pub(crate) fn create(folder: &Path) -> Result<Self> {
        if folder.join(TIPS_FILE).exists() {
            let cause = "the folder holds the masks of stills";
            return Err(Error::bad_file(folder, cause, "Choose a new or empty folder"));
        }
        Self::begin(folder)
    }

    /// Earlier masks in `folder` are replaced only if this writer made them.
    fn begin(folder: &Path) -> Result<Self> {
        let failed = |error| Error::writing(folder, error);
        let is_input = |path: &PathBuf| is_image_name(path) || name(path) == CLASSES_FILE;
        if files_in(folder)?.iter().any(is_input) && !folder.join(OBJECTS_FILE).is_file() {
            let cause = "the folder holds images or classes that lap4d did not write";
            return Err(Error::bad_file(folder, cause, "Choose a new or empty folder"));
        }
        // On the disk where the files will end, so that they can be renamed into place.
        let beside = if folder.is_dir() { folder } else { folder_of(folder) };
        fs::create_dir_all(beside).map_err(failed)?;
        let draft =
            tempfile::Builder::new().prefix(".lap4d-").tempdir_in(beside).map_err(failed)?;
        Ok(Self { folder: folder.to_owned(), draft, legend: Vec::new() })
    }

    /// For masks that are named like these pictures. None of another set may stay among them,
    /// since its values may mean something else.
    pub(crate) fn for_stills(folder: &Path, stills: &[Still]) -> Result<Self> {
        let names: BTreeSet<String> = stills.iter().map(|it| format!("{}.png", it.name)).collect();
        let holds = |still: &Still| {
            folder.canonicalize().ok() == folder_of(&still.path).canonicalize().ok()
        };
        let is_foreign = |path: &PathBuf| is_image_name(path) && !names.contains(&*name(path));
        if files_in(folder)?.iter().any(is_foreign) || stills.first().is_some_and(holds) {
            return Err(Error::bad_file(
                folder,
                "the folder holds other images",
                "Choose a new or empty folder",
            ));
        }
        Self::begin(folder)
    }

    pub(crate) fn append(&mut self, clip: &Clip, masks: &Masks) -> Result<()> {
        self.extend_legend(&masks.legend);
        new_frames(clip).into_par_iter().try_for_each(|frame| {
            let name = format!("{:06}", clip.first_frame.0 + frame);
            self.write(&name, &masks.frames[frame].resized_nearest(clip.scaling.input))
        })
    }

    /// `legend` starts as it did in the calls before.
    pub(crate) fn extend_legend(&mut self, legend: &[Label]) {
        for label in legend.iter().skip(self.legend.len()) {
            let is_free = |&value: &u16| value > 0 && self.legend.iter().all(|l| l.value != value);
            let value = [label.value].into_iter().chain(1..).find(is_free).unwrap_or_default();
            self.legend.push(Label { value, ..label.clone() });
        }
    }

    pub(crate) fn write(&self, name: &str, labels: &Grid<u8>) -> Result<()> {
        let mut values = [0; 256];
        values[1..].iter_mut().zip(&self.legend).for_each(|(value, label)| *value = label.value);
        let png = images::encode_values(&labels.map(|&label| values[usize::from(label)]))?;
        let file = self.draft.path().join(format!("{name}.png"));
        fs::write(file, png).map_err(|error| Error::writing(&self.folder, error))
    }

    pub(crate) fn finish(self) -> Result<()> {
        let (draft, folder) = (self.draft.path(), &self.folder);
        let failed = |error| Error::writing(folder, error);
        write_legend(draft, self.legend)?;
        if !folder.exists() {
            return fs::rename(draft, folder).map_err(failed);
        }
        // Old masks go first and new ones come last. Stopped halfway, the folder then has too
        // few to be read, and never a mixture.
        own_files(folder)?.into_iter().try_for_each(fs::remove_file).map_err(failed)?;
        let mut files = files_in(draft)?;
        files.sort_by(|a, b| b.cmp(a));
        let place = |file: &PathBuf| fs::rename(file, folder.join(&*name(file)));
        files.iter().try_for_each(place).map_err(failed)
    }
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Ok(entries) => Ok(entries.flatten().map(|entry| entry.path()).collect()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(Error::writing(folder, error)),
    }
}

/// The files in `folder` that are named like this writer's masks and classes.
fn own_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_ours = |path: &PathBuf| {
        let name = name(path);
        name == CLASSES_FILE || name.strip_suffix(".png").is_some_and(|n| n.parse::<u64>().is_ok())
    };
    Ok(files_in(folder)?.into_iter().filter(is_ours).collect())
}
