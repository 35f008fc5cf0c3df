//! Writes masks as `--masks` reads them.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use tempfile::TempDir;

use super::classes::{CLASSES_FILE, OBJECTS_FILE, read_objects, write_legend};
use super::{TIPS_FILE, new_frames};
use crate::geometry::Grid;
use crate::media::atomic::folder_of;
use crate::media::outputs::{self, WrittenFiles};
use crate::media::series::{is_image_name, name};
use crate::media::{Clip, Still, content, images};
use crate::scene::{Label, Masks};
use crate::{Error, Result};

/// A grey picture has more values than this.
const MOST_MASK_VALUES: usize = 64;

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
        let (own, objects) = (WrittenFiles::of(folder), folder.join(OBJECTS_FILE));
        // Masks from before there were lists are known by their legend, and may have been corrected.
        let is_ours = own.holds(&objects) || read_objects(&objects).is_ok_and(|it| !it.is_empty());
        let is_foreign = |path: &PathBuf| match is_image_name(path) {
            true => !(own.holds(path) || is_ours && is_mask(path)),
            false => name(path) == CLASSES_FILE && !is_ours && !own.holds(path),
        };
        if files_in(folder)?.par_iter().any(is_foreign) {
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
        let mut files = files_in(draft)?;
        files.retain(|file| !file.ends_with(outputs::LIST));
        if !folder.exists() {
            outputs::claim(draft, files.iter().map(|it| [it.as_path(); 2]));
            return fs::rename(draft, folder).map_err(failed);
        }
        // Old masks go first and new ones come last. Stopped halfway, the folder then has too
        // few to be read, and never a mixture.
        clear(folder, draft)?;
        outputs::claim(folder, files.iter().map(|it| [it.as_path(); 2]));
        files.sort_by(|a, b| b.cmp(a));
        let place = |file: &PathBuf| fs::rename(file, folder.join(&*name(file)));
        files.iter().try_for_each(place).map_err(failed)
    }
}

/// Whether an image could be a label map: it has no colours, and few values.
fn is_mask(path: &Path) -> bool {
    let values = images::read_values(path)
        .map(|map| map.runs().into_iter().map(|run| run.0).collect::<BTreeSet<_>>());
    values.is_ok_and(|values| values.len() <= MOST_MASK_VALUES)
}

/// Takes the earlier masks and their legend out of `folder`. Those that are not lap4d's as it wrote
/// them are kept in a folder inside, where they do not pass for new ones.
fn clear(folder: &Path, draft: &Path) -> Result<()> {
    let (own, aside) = (WrittenFiles::of(folder), outputs::numbered(&folder.join("earlier")));
    let is_output = |file: &PathBuf| {
        draft.join(&*name(file)).exists()
            || name(file).strip_suffix(".png").is_some_and(|it| it.parse::<u64>().is_ok())
    };
    let mut files = files_in(folder)?;
    files.retain(|file| is_output(file) && !file.ends_with(outputs::LIST));
    files.iter().try_for_each(|file| outputs::check(file))?;
    for file in files {
        let [old, new] = [&file, &draft.join(&*name(&file))].map(|it| content::of_file(it).ok());
        let cleared = match own.holds(&file) || old.is_some() && old == new {
            true => fs::remove_file(&file),
            false => fs::create_dir_all(&aside)
                .and_then(|()| fs::rename(&file, aside.join(&*name(&file)))),
        };
        cleared.map_err(|error| Error::writing(&file, error))?;
    }
    if aside.exists() {
        log::warn!(
            "earlier masks that were edited or are not lap4d's are kept in {}",
            aside.display()
        );
    }
    Ok(())
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Ok(entries) => Ok(entries.flatten().map(|entry| entry.path()).collect()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(Error::writing(folder, error)),
    }
}
