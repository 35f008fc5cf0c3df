//! A scene under construction in `SCENE.partial`, which becomes `SCENE` in one rename.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use super::{Manifest, Maps, Scene, Window, manifest, window_file};
use crate::media::outputs::{self, WrittenFiles};
use crate::media::{atomic, content};
use crate::{Error, Result};

const SUFFIX: &str = "partial";
/// Marks the folder as ours, and is locked while a run works in it.
const LOCK: &str = "lap4d.lock";
/// What the pipeline needs to go on after the last finished window.
const CHECKPOINT: &str = "checkpoint.npz";
/// Holds the old scene for the moment in which the new one takes its name.
const REPLACED: &str = "replaced";

/// What a scene's folder holds that is of no use without that scene.
const PARTS: [&str; 6] =
    [manifest::FILE_NAME, window_file::FOLDER, CHECKPOINT, LOCK, outputs::LIST, "settings.digest"];

pub(super) fn is_partial_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == SUFFIX)
}

pub(super) fn partial_path(scene: &Path) -> Result<PathBuf> {
    let name = scene.file_name().ok_or_else(|| {
        Error::bad_file(scene, "a scene needs a name of its own", "Name a new folder")
    })?;
    Ok(scene.with_file_name(name).with_added_extension(SUFFIX))
}

/// Dropping an unfinished draft removes it, unless it has a checkpoint to resume from.
#[derive(Debug)]
pub(crate) struct Draft {
    destination: PathBuf,
    folder: PathBuf,
    replace: bool,
    finished: bool,
    /// What the scene is made from. Those inside a replaced scene stay.
    pub inputs: Vec<PathBuf>,
    lock: Option<File>,
}

impl Draft {
    /// Claims `destination`, so that a second run with the same output is refused.
    pub(crate) fn begin(destination: &Path, replace: bool) -> Result<Self> {
        // Through a link, the scene belongs where the link points, which may be another disk.
        let destination = match destination.components().as_path() {
            link if link.is_symlink() => {
                link.canonicalize().map_err(|error| Error::writing(link, error))?
            }
            plain => plain.to_owned(),
        };
        check_destination(&destination, replace)?;
        let folder = partial_path(&destination)?;
        if !folder.join(LOCK).is_file() && !is_vacant(&folder) {
            let cause = "this is where the unfinished scene would go, and lap4d did not make it";
            return Err(Error::bad_file(&folder, cause, "Move it away, or choose another output"));
        }
        let failed = |error| Error::writing(&destination, error);
        fs::create_dir_all(&folder).map_err(failed)?;
        let lock = File::create(folder.join(LOCK)).map_err(failed)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                let remedy = "Wait for it to end, or choose another output";
                return Err(Error::bad_file(&destination, "another run is writing it", remedy));
            }
            Err(TryLockError::Error(error)) => log::warn!(
                "this file system cannot lock files ({error}); do not start a second run with \
                 this output"
            ),
            Ok(()) => {}
        }
        let draft = Self {
            destination,
            folder,
            replace,
            finished: false,
            inputs: Vec::new(),
            lock: Some(lock),
        };
        draft.restore_replaced().map_err(|error| Error::writing(&draft.destination, error))?;
        // The run that held the lock until now may have finished.
        check_destination(&draft.destination, replace)?;
        Ok(draft)
    }

    /// Undoes a replacement that stopped between its two renames.
    fn restore_replaced(&self) -> io::Result<()> {
        let old = self.folder.join(REPLACED);
        if old.exists() { fs::rename(old, &self.destination) } else { Ok(()) }
    }

    /// Where files that belong in the scene's folder go.
    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn checkpoint_path(&self) -> PathBuf {
        self.folder.join(CHECKPOINT)
    }

    /// Whether the first `count` windows are there and whole.
    pub(crate) fn has_windows(&self, count: usize) -> bool {
        let open =
            |index| super::archive::ArchiveReader::open(&window_file::path(&self.folder, index));
        (0..count).all(|index| open(index).is_ok())
    }

    /// Forgets what an earlier run left.
    pub(crate) fn clear(&self) -> Result<()> {
        let clear = || -> io::Result<()> {
            for entry in fs::read_dir(&self.folder)? {
                let path = entry?.path();
                if !path.ends_with(LOCK) {
                    remove(&path)?;
                }
            }
            Ok(())
        };
        clear().map_err(|error| Error::writing(&self.folder, error))
    }

    /// Stores a window with its timesteps' maps and its frames as JPEG, from `first_frame` on.
    pub(crate) fn write_window(
        &self,
        index: usize,
        window: &Window,
        maps: impl Iterator<Item = Maps>,
        instruments: Option<&[super::Instrument]>,
        first_frame: usize,
        pictures: &[Vec<u8>],
    ) -> Result<()> {
        if window.cloud.positions.len() > manifest::MOST_POSITIONS {
            let cause = format!("{} points are more than a window holds", window.points());
            let remedy = "Use a smaller picture, or the default preset";
            return Err(Error::bad_file(&self.destination, cause, remedy));
        }
        let path = window_file::path(&self.folder, index);
        window_file::write(&path, window, maps, instruments, first_frame, pictures)
    }

    pub(crate) fn finish(mut self, manifest: &Manifest) -> Result<Scene> {
        // A scene that would not open must not replace one that does.
        manifest.check().map_err(|fault| {
            Error::failed(self.destination.display(), fault, "Please report this as a bug")
        })?;
        atomic::replace_json(&self.folder.join(manifest::FILE_NAME), manifest)?;
        check_destination(&self.destination, self.replace)?;
        let scene = self.destination.canonicalize().ok();
        let inputs = self.inputs.iter().filter_map(|path| path.canonicalize().ok());
        let inputs: Vec<_> = inputs.filter(|it| it.parent() == scene.as_deref()).collect();

        if cfg!(windows) {
            // There a folder cannot be renamed while a file in it is open.
            self.lock = None;
        }
        self.take_name().map_err(|error| Error::writing(&self.destination, error))?;
        self.finished = true;
        self.keep_users_files(&inputs)?;
        self.tidy().map_err(|error| Error::writing(&self.destination, error))?;
        Scene::open(&self.destination)
    }

    fn take_name(&self) -> io::Result<()> {
        if self.destination.exists() {
            fs::rename(&self.destination, self.folder.join(REPLACED))?;
        }
        fs::rename(&self.folder, &self.destination).or_else(|error| {
            self.restore_replaced()?;
            Err(error)
        })
    }

    /// Moves what is the user's from the replaced scene into the new one. What lap4d made of the
    /// old clip is left to go with it.
    fn keep_users_files(&self, inputs: &[PathBuf]) -> Result<()> {
        let (scene, old) = (&self.destination, self.destination.join(REPLACED));
        let own = WrittenFiles::of(&old);
        for inner in [window_file::FOLDER, ""] {
            for entry in fs::read_dir(old.join(inner)).into_iter().flatten().flatten() {
                let (path, name) = (entry.path(), entry.file_name());
                let new = scene.join(inner).join(&name);
                let is_window = !inner.is_empty()
                    && name
                        .to_str()
                        .and_then(|it| it.strip_suffix(".npz"))
                        .is_some_and(|it| it.parse::<u32>().is_ok());
                let is_part = is_window
                    || atomic::is_draft_name(&name)
                    || inner.is_empty() && PARTS.iter().any(|it| name == *it);
                let is_kept_already = || {
                    path.is_file() && content::of_file(&path).ok() == content::of_file(&new).ok()
                };
                let is_input = inputs.iter().any(|it| it.ends_with(&name));
                if is_part || own.holds(&path) && !is_input || is_kept_already() {
                    continue;
                }
                if name == "prompts.jpg" {
                    // It shows the old clip, and must not be shared with the new one.
                    outputs::set_aside(&path, &scene.with_added_extension(&name))?;
                } else if new.exists() {
                    outputs::set_aside(&path, &new)?;
                } else {
                    fs::rename(&path, &new).map_err(|error| Error::writing(&new, error))?;
                }
            }
        }
        Ok(())
    }

    /// Removes the scaffolding.
    fn tidy(&self) -> io::Result<()> {
        let scaffolding =
            |name: &OsStr| [CHECKPOINT, LOCK, REPLACED].iter().any(|own| name == *own);
        let windows = fs::read_dir(self.destination.join(window_file::FOLDER))?;
        for entry in fs::read_dir(&self.destination)?.chain(windows) {
            let entry = entry?;
            if scaffolding(&entry.file_name()) || atomic::is_draft_name(&entry.file_name()) {
                remove(&entry.path())?;
            }
        }
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.lock.take_if(|_| cfg!(windows));
        let worth_keeping = self.checkpoint_path().exists() || self.folder.join(REPLACED).exists();
        if !self.finished
            && !worth_keeping
            && let Err(error) = fs::remove_dir_all(&self.folder)
        {
            log::warn!("{} could not be removed: {error}", self.folder.display());
        }
    }
}

fn remove(path: &Path) -> io::Result<()> {
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

fn is_vacant(path: &Path) -> bool {
    !path.exists() || fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}

fn check_destination(destination: &Path, replace: bool) -> Result<()> {
    let (cause, remedy) = if is_partial_name(destination) {
        ("a name that ends in .partial is kept for unfinished work", "Choose another output")
    } else if is_vacant(destination) {
        return Ok(());
    } else if !manifest::is_scene(destination) {
        ("this exists and is not a scene, so not even --force replaces it", "Choose another output")
    } else if !replace {
        ("a scene is already there", "Pass --force to replace it, or choose another output")
    } else {
        return Ok(());
    };
    Err(Error::bad_file(destination, cause, remedy))
}
