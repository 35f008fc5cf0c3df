//! The one rule for every output: no input is written over, and no file that is not lap4d's own
//! is destroyed.
//!
//! A file is lap4d's own if its name and checksum are in the hidden list of its folder. So one that
//! the user has edited, renamed or copied is theirs, whatever its format.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use same_file::is_same_file;

use super::atomic::folder_of;
use super::content;
use super::series::name;
use crate::monitor::lock;
use crate::{Error, Result};

/// The list of a folder, with a checksum and a name on each line.
pub(crate) const LIST: &str = ".lap4d-written";

/// The files that the running command was given to read.
static INPUTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn is_an_input(output: &Path) -> Error {
    Error::bad_file(output, "this is one of the command's own inputs", "Choose another output")
}

/// Refuses an output that is an input, or a file that is read from an input folder. From then on
/// [`check`] guards the inputs, which may also lie inside an output folder.
pub(crate) fn declare(inputs: &[&Path], outputs: &[&Path]) -> Result<Guard> {
    for (index, output) in outputs.iter().enumerate() {
        let mut others = outputs.iter().enumerate().filter(|it| it.0 != index).map(|it| *it.1);
        if others.any(|it| {
            it == *output
                || it.join("scene.json") == *output
                || output.starts_with(it.join("windows"))
        }) {
            return Err(Error::bad_file(
                output,
                "another output of the command goes there",
                "Choose another name",
            ));
        }

        // Both as it is named and where it leads, since either may be a link.
        let named = folder_of(output).canonicalize().map(|it| it.join(&*name(output)));
        let places: Vec<PathBuf> = [named, output.canonicalize()].into_iter().flatten().collect();
        let is_inside = |folder: PathBuf| {
            places.iter().any(|it| it.starts_with(&folder) && is_read(&folder, it))
        };
        let clashes = |input: &&Path| {
            is_same(input, output)
                || output.is_file() && input.is_dir() && input.canonicalize().is_ok_and(is_inside)
        };
        if inputs.iter().any(clashes) {
            return Err(is_an_input(output));
        }
    }
    let files: Vec<PathBuf> = inputs.iter().filter(|it| it.is_file()).map(PathBuf::from).collect();
    lock(&INPUTS).extend_from_slice(&files);
    Ok(Guard(files))
}

/// A command's inputs are guarded until it drops this.
pub(crate) struct Guard(Vec<PathBuf>);

impl Drop for Guard {
    fn drop(&mut self) {
        let mut all = lock(&INPUTS);
        for file in &self.0 {
            if let Some(at) = all.iter().position(|it| it == file) {
                all.swap_remove(at);
            }
        }
    }
}

/// Comparing two files opens them, which would wait for a pipe.
fn is_same(a: &Path, b: &Path) -> bool {
    [a, b].iter().all(|it| it.is_file() || it.is_dir()) && is_same_file(a, b).unwrap_or(false)
}

fn is_read(folder: &Path, file: &Path) -> bool {
    // Prompts go by many names, but all list their objects.
    let is_json = file.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
    let is_prompts =
        || is_json && super::json::read_value(file).is_ok_and(|it| it["objects"].is_array());
    // A preview of ours among the frames is not read, but a mask of ours is.
    let is_stray = || {
        let is_legend = |name| folder_of(file).join(name).exists();
        WrittenFiles::of(folder_of(file)).holds(file) && !is_legend("objects.json")
    };
    (content::is_read_in(folder, file) || is_prompts()) && !is_stray()
}

/// Refuses a destination that no file can be put in place of.
pub(crate) fn check(destination: &Path) -> Result<()> {
    if destination.exists() && !destination.is_file() && !destination.is_dir() {
        return Err(Error::bad_file(destination, "this is a device or a pipe", "Name a file"));
    }
    match lock(&INPUTS).iter().any(|input| is_same(input, destination)) {
        true => Err(is_an_input(destination)),
        false => Ok(()),
    }
}

/// The files of one folder that are lap4d's own.
pub(crate) struct WrittenFiles(HashSet<String>);

impl WrittenFiles {
    pub(crate) fn of(folder: &Path) -> Self {
        Self(
            fs::read_to_string(folder.join(LIST))
                .unwrap_or_default()
                .lines()
                .map(String::from)
                .collect(),
        )
    }

    pub(crate) fn holds(&self, file: &Path) -> bool {
        // The length settles most cases, so a long recording is not read.
        let start = format!("{}-", file.metadata().map_or(0, |it| it.len()));
        let is_listed = || line(file, file).is_some_and(|it| self.0.contains(&it));
        !file.is_symlink() && self.0.iter().any(|it| it.starts_with(&start)) && is_listed()
    }
}

fn line(draft: &Path, destination: &Path) -> Option<String> {
    Some(format!("{} {:?}", content::of_file(draft).ok()?, name(destination)))
}

/// Lists drafts as lap4d's own in `folder`, each under the name of its destination. If that fails,
/// they are merely set aside next time.
pub(crate) fn claim<'a>(folder: &Path, files: impl IntoIterator<Item = [&'a Path; 2]>) {
    let known = WrittenFiles::of(folder).0;
    let new = files
        .into_iter()
        .filter_map(|[draft, destination]| line(draft, destination))
        .filter(|it| !known.contains(it));
    let lines: String = new.map(|line| line + "\n").collect();
    let list = File::options().create(true).append(true).open(folder.join(LIST));
    if let Err(error) = list.and_then(|mut list| list.write_all(lines.as_bytes())) {
        log::debug!("{}: {error}", folder.join(LIST).display());
    }
}

/// Makes way for `draft`: what lies at `destination` is set aside, unless nothing would be lost.
pub(super) fn make_way(draft: &Path, destination: &Path) -> Result<()> {
    let Ok(old) = destination.metadata() else { return Ok(()) };
    let is_alike = || {
        let checksum = |path| content::of_file(path).ok();
        draft.metadata().is_ok_and(|new| new.len() == old.len())
            && checksum(draft) == checksum(destination)
    };
    if old.len() == 0 || WrittenFiles::of(folder_of(destination)).holds(destination) || is_alike() {
        return Ok(());
    }
    set_aside(destination, destination)
}

/// Takes away an output that is out of date, if there is one.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match WrittenFiles::of(folder_of(path)).holds(path) {
        true => fs::remove_file(path).map_err(|error| Error::writing(path, error)),
        false if path.exists() => set_aside(path, path),
        false => Ok(()),
    }
}

/// Moves a file or folder to the first free numbered form of `name`.
pub(crate) fn set_aside(path: &Path, name: &Path) -> Result<()> {
    let kept = numbered(name);
    fs::rename(path, &kept).map_err(|error| Error::writing(&kept, error))?;
    log::warn!(
        "{} was edited or is not lap4d's, so it is kept as {}",
        name.display(),
        kept.display()
    );
    Ok(())
}

/// The first free name of `NAME.1.EXT`, `NAME.2.EXT` and so on.
pub(crate) fn numbered(path: &Path) -> PathBuf {
    let (stem, extension) = (path.with_extension(""), path.extension().unwrap_or_default());
    let mut names = (1..).map(|number: u64| {
        stem.with_added_extension(number.to_string()).with_added_extension(extension)
    });
    names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::media::atomic::write;

    #[test]
    fn only_an_unchanged_file_of_ours_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        let read = |name| fs::read_to_string(at(name)).ok();
        fs::write(at("a.b.csv"), "mine").unwrap();
        for text in ["ours", "next"] {
            write(&at("a.b.csv"), text.as_bytes()).unwrap();
        }
        assert_eq!([read("a.b.1.csv"), read("a.b.2.csv")], [Some("mine".into()), None]);
        fs::write(at("a.b.csv"), "edit").unwrap();
        write(&at("a.b.csv"), b"last").unwrap();
        assert_eq!(
            [read("a.b.2.csv"), read("a.b.csv")],
            ["edit", "last"].map(|it| Some(it.into()))
        );

        // A copy of one of ours under another's name is an edit too.
        write(&at("c.csv"), b"else").unwrap();
        fs::copy(at("a.b.csv"), at("c.csv")).unwrap();
        write(&at("c.csv"), b"else").unwrap();
        assert_eq!(read("c.1.csv"), Some("last".into()));

        // An earlier release listed nothing.
        fs::remove_file(at(LIST)).unwrap();
        write(&at("a.b.csv"), b"last").unwrap();
        assert_eq!(read("a.b.3.csv"), None);
    }
}
