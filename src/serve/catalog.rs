//! The videos and scenes that the page may open. A request names one of them, and never a path.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::media::series::name;
use crate::reconstruct::Options;
use crate::reconstruct::batch::{Found, find_cases};
use crate::{Error, Result};

/// The depth at which all of a folder is checked.
pub(super) const WHOLE: usize = usize::MAX;

pub(super) struct Catalog {
    /// Nothing outside it is read or written. It holds no link.
    pub root: PathBuf,
    /// Set if the user named one video or scene, which may then be a link to anywhere.
    only: Option<Found>,
}

fn cases(path: &Path) -> Vec<Found> {
    find_cases(&[path.into()], Path::new(""), &Options::default()).unwrap_or_default()
}

impl Catalog {
    pub(super) fn new(path: &Path) -> Result<Self> {
        let real = |path: &Path| path.canonicalize().map_err(|error| Error::reading(path, error));
        let whole = real(path)?;
        let path = match path.file_name() {
            Some(name) => real(crate::media::atomic::folder_of(path))?.join(name),
            None => whole.clone(),
        };
        let only = cases(&path).into_iter().find(|case| case.input == path);
        let root = if only.is_some() { path.parent().unwrap_or(&path).into() } else { whole };
        Ok(Self { root, only })
    }

    pub(super) fn is_single(&self) -> bool {
        self.only.is_some()
    }

    /// A path as the page shows it.
    pub(super) fn name_of(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.root).ok();
        relative.map_or_else(|| name(path), Path::to_string_lossy).into_owned()
    }

    pub(super) fn list(&self) -> Vec<Found> {
        let is_inside =
            |case: &Found| case.input.canonicalize().is_ok_and(|it| it.starts_with(&self.root));
        match &self.only {
            Some(only) => vec![only.clone()],
            None => cases(&self.root).into_iter().filter(is_inside).collect(),
        }
    }

    pub(super) fn find(&self, name: &str) -> Result<Found> {
        let found =
            self.list().into_iter().find(|case| self.name_of(&case.input) == name).ok_or_else(
                || {
                    Error::bad_input(
                        name,
                        "the folder has no such video or scene",
                        "Choose one from the list",
                    )
                },
            )?;
        if self.only.is_none() {
            self.confine(&found.input, WHOLE)?;
        }
        Ok(found)
    }

    /// Refuses a path that passes a link that leads out, or holds one down to `depth` folders.
    pub(super) fn confine(&self, path: &Path, depth: usize) -> Result<()> {
        let leads_out = |link: &Path| {
            link.is_symlink() && !link.canonicalize().is_ok_and(|it| it.starts_with(&self.root))
        };
        let inside = WalkDir::new(path).max_depth(depth).follow_links(true).into_iter().filter_map(
            |entry| match entry {
                Ok(entry) => entry.path_is_symlink().then(|| entry.into_path()),
                Err(error) => error.path().map(Path::to_owned),
            },
        );
        match path.ancestors().map(Path::to_owned).chain(inside).find(|it| leads_out(it)) {
            Some(link) => Err(Error::bad_input(
                self.name_of(&link),
                "this link leads out of the folder that is served",
                "Put the file itself there, or serve a folder that holds both",
            )),
            None => Ok(()),
        }
    }
}
