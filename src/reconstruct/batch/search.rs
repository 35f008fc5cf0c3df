//! Finds the clips under a folder and names them.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::companions;
use crate::media::series::{is_image_name, is_video_name, name};
use crate::reconstruct::Options;
use crate::scene::Scene;
use crate::{Error, Result};

/// A folder with a subfolder of such a name is one clip, with its other files beside the frames.
const FRAME_FOLDERS: [&str; 2] = ["frames", "images"];

/// The folders in which `lap4d serve` keeps its work have this extension.
pub(crate) const WORK_EXTENSION: &str = "lap4d";

/// One clip of a batch.
#[derive(Debug, Clone)]
pub(crate) struct Found {
    /// The name of its scene, which no other clip has.
    pub name: String,
    pub input: PathBuf,
    /// Its path without an extension, which the names of the files beside it start with.
    pub(super) stem: PathBuf,
    /// The same from the batch's folder.
    pub(super) relative: PathBuf,
    /// Whether another clip has the same file name.
    pub(super) has_namesake: bool,
}

/// Every video and image folder under `folder`, in natural order, which shards rely on.
pub(crate) fn find_clips(folder: &Path, output: &Path, options: &Options) -> Result<Vec<Found>> {
    if folder.is_file() {
        let remedy = "Name a folder of clips, or use `lap4d reconstruct` for one";
        return Err(Error::bad_file(folder, "this is a file", remedy));
    }
    let mut clips = search(folder, output, options, false)?;
    name_apart(&mut clips);
    Ok(clips)
}

/// The same for several videos, scenes and folders of them.
pub(crate) fn find_cases(
    inputs: &[PathBuf],
    output: &Path,
    options: &Options,
) -> Result<Vec<Found>> {
    let mut cases: Vec<Found> = Vec::new();
    for input in inputs {
        cases.extend(search(input, output, options, true)?);
    }
    let mut seen = HashSet::new();
    cases.retain(|case| seen.insert(case.input.canonicalize().unwrap_or(case.input.clone())));
    name_apart(&mut cases);
    Ok(cases)
}

fn search(
    folder: &Path,
    output: &Path,
    options: &Options,
    takes_scenes: bool,
) -> Result<Vec<Found>> {
    let root = folder.canonicalize().map_err(|error| Error::reading(folder, error))?;
    let elsewhere = companions::named_paths(options).chain([output]);
    let elsewhere: Vec<PathBuf> = elsewhere.filter_map(|path| path.canonicalize().ok()).collect();
    companions::named_paths(options).try_for_each(|path| {
        path.metadata().map(drop).map_err(|error| Error::reading(path, error))
    })?;

    let mut clips = Vec::new();
    let mut add = |input: &Path, stem: &Path| {
        let relative = stem
            .strip_prefix(folder)
            .ok()
            .filter(|path| path.file_name().is_some() && root.is_dir());
        // A file that is named by itself is told from a namesake by its folder.
        let own = || match root.is_dir() {
            true => PathBuf::from(&*name(&root)),
            false => Path::new(&*name(root.parent().unwrap_or(&root))).join(&*name(stem)),
        };
        let relative = relative.map_or_else(own, Path::to_owned);
        let (name, input, stem) = (name(&relative).into_owned(), input.into(), stem.into());
        clips.push(Found { name, input, stem, relative, has_namesake: false });
    };
    let order = |a: &walkdir::DirEntry, b: &walkdir::DirEntry| {
        alphanumeric_sort::compare_str(name(a.path()), name(b.path()))
    };
    let mut walk = WalkDir::new(folder).follow_links(true).sort_by(order).into_iter();
    while let Some(entry) = walk.next() {
        let (path, is_folder, is_root) = match &entry {
            Ok(entry) => (entry.path(), entry.file_type().is_dir(), entry.depth() == 0),
            // A video whose link is broken must count, or the shards of two machines would differ.
            Err(error) if let Some(path) = error.path().filter(|path| is_video_name(path)) => {
                (path, false, false)
            }
            Err(error) => {
                log::warn!("passed over: {error}");
                continue;
            }
        };
        if !is_folder {
            if is_root || is_video_name(path) {
                add(path, &path.with_extension(""));
            }
        } else if takes_scenes && Scene::is_at(path) {
            add(path, path);
            walk.skip_current_dir();
        } else if !is_root && is_not_input(path, &elsewhere) {
            walk.skip_current_dir();
        } else if let Some(frames) = frames_of(path) {
            add(&frames, path);
            walk.skip_current_dir();
        }
    }
    if clips.is_empty() {
        let cause = "the folder holds no videos and no folders of frames";
        return Err(Error::bad_file(folder, cause, "Check the path"));
    }
    Ok(clips)
}

/// Hidden folders, masks, scenes, and the folders that flags name.
fn is_not_input(folder: &Path, elsewhere: &[PathBuf]) -> bool {
    let name = name(folder).to_lowercase();
    name.starts_with('.')
        || name.ends_with("masks")
        || name.ends_with(".partial")
        || folder.extension().is_some_and(|it| it == WORK_EXTENSION)
        || name == "__macosx"
        || Scene::is_at(folder)
        || folder.canonicalize().is_ok_and(|folder| elsewhere.contains(&folder))
}

/// The folder that holds this folder's frames, if it is a clip.
fn frames_of(folder: &Path) -> Option<PathBuf> {
    let entries = |folder: &Path| -> Vec<PathBuf> {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    };
    let images = |paths: &[PathBuf]| paths.iter().filter(|path| is_image_name(path)).count();
    let own = entries(folder);
    // Pictures that are fewer than the folders beside them, or that have videos beside or below
    // them, are thumbnails.
    let mut inner = FRAME_FOLDERS.iter().map(|name| folder.join(name));
    let frames = inner.find(|inner| images(&entries(inner)) > 0).or_else(|| {
        let folders = || own.iter().filter(|path| path.is_dir()).count();
        (images(&own) > 1 && images(&own) > folders()).then(|| folder.to_owned())
    })?;
    let mut below = WalkDir::new(folder).follow_links(true).into_iter().flatten();
    (!below.any(|entry| is_video_name(entry.path()))).then_some(frames)
}

/// Namesakes get their folders' names in front, then their extension behind, then a number.
/// None keeps the short name, so a scene made earlier under it is never taken for another's.
fn name_apart(clips: &mut [Found]) {
    let longer: [fn(&Found, usize) -> String; 3] = [
        |clip, _| {
            let parts: Vec<_> = clip.relative.iter().map(|part| part.to_string_lossy()).collect();
            if parts.len() > 1 { parts.join("_") } else { with_kind(clip) }
        },
        |clip, _| with_kind(clip),
        |clip, index| format!("{}_{index}", clip.name),
    ];
    for longer in longer {
        // Some file systems ignore letter case.
        let mut counts = HashMap::new();
        clips.iter().for_each(|clip| *counts.entry(clip.name.to_lowercase()).or_insert(0) += 1);
        for (index, clip) in clips.iter_mut().enumerate() {
            if counts[&clip.name.to_lowercase()] > 1 {
                (clip.name, clip.has_namesake) = (longer(clip, index), true);
            }
        }
    }
}

fn with_kind(clip: &Found) -> String {
    let extension = clip.input.extension().filter(|_| clip.input.is_file());
    format!("{}_{}", clip.name, extension.map_or("frames".into(), |text| text.to_string_lossy()))
}
