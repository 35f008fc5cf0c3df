//! Pictures that stand each on its own, and the mask files that belong to them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use image::ImageFormat;

use super::input::holds_images;
use super::series::{CHOLECSEG_MASKS, MASK_WORDS, digit_runs, is_image_name};
use super::spelling::plain;
use super::{Input, ReadOptions, images};
use crate::geometry::{Size, SourceFrame};
use crate::monitor::Monitor;
use crate::{Error, Result};

/// A picture file, or a frame of a video.
#[derive(Clone)]
pub(crate) struct Still {
    /// Its path inside the folder, with `/` and no extension; or the frame's number.
    pub name: String,
    pub path: PathBuf,
    /// Set for a frame of an input that is open already.
    within: Option<(Input, SourceFrame)>,
}

impl Still {
    /// A video's frames, one picture, or a folder's pictures down to `depth` folders.
    pub(crate) fn all(
        path: &Path,
        depth: usize,
        options: &ReadOptions,
        monitor: &Monitor,
    ) -> Result<Vec<Self>> {
        if !Self::stand_alone(path)? {
            return Ok(Self::frames_of(&Input::open(path, options, monitor)?));
        }
        if options.start_s.or(options.end_s).is_some() {
            let cause = "pictures that stand alone have no times";
            return Err(Error::bad_input("--start and --end", cause, "Leave them out"));
        }
        let mut stills = files_in(path, depth)?;
        stills.retain(|it| !(it.name.contains("_endo_") && it.name.ends_with("_mask")));
        distinct(path, stills)
    }

    /// Whether `path` is a picture or a folder, and no video.
    pub(crate) fn stand_alone(path: &Path) -> Result<bool> {
        holds_images(path)
    }

    pub(crate) fn frames_of(input: &Input) -> Vec<Self> {
        Self::frames(input, input.selection())
    }

    /// They are named by their number in a folder's names, or else in the input.
    fn frames(input: &Input, frames: Range<usize>) -> Vec<Self> {
        let still = |frame: usize| Self {
            name: format!("{:06}", input.frame_numbers().map_or(frame as u64, |all| all[frame])),
            path: input.path().into(),
            within: Some((input.clone(), SourceFrame(frame))),
        };
        frames.map(still).collect()
    }

    pub(crate) fn size(&self) -> Result<Size> {
        self.within.as_ref().map_or_else(|| images::read_size(&self.path), |it| Ok(it.0.size()))
    }

    pub(crate) fn open(
        &self,
        options: &ReadOptions,
        monitor: &Monitor,
    ) -> Result<(Input, SourceFrame)> {
        let alone = || Ok((Input::open(&self.path, options, monitor)?, SourceFrame(0)));
        self.within.clone().map_or_else(alone, Ok)
    }

    /// Each mask in `folder` with the picture that it is named after, in the pictures' order.
    /// If `by_place`, a mask's number may be its picture's place among them, from 0.
    pub(crate) fn with_masks(
        mut stills: Vec<Self>,
        folder: &Path,
        by_place: bool,
        monitor: &Monitor,
    ) -> Result<Vec<(Self, PathBuf)>> {
        // Masks may lie outside the selection.
        if let Some((input, _)) = stills.first().and_then(|it| it.within.clone()) {
            stills = Self::frames(&input, 0..input.times_s().len());
        }
        let real = |still: &Self| still.path.canonicalize().ok();
        let mut masks = files_in(folder, usize::MAX)?;
        let mut prefer = |wanted: &dyn Fn(&Self) -> bool| {
            if masks.iter().any(wanted) {
                masks.retain(wanted);
            }
        };
        CHOLECSEG_MASKS.iter().for_each(|suffix| prefer(&|it| it.name.ends_with(suffix)));
        prefer(&|it| ImageFormat::from_path(&it.path).ok() != Some(ImageFormat::Jpeg));
        // Where both share a folder, only their names tell them apart.
        let root = folder.canonicalize().ok();
        let is_beside = |it: &Self| {
            it.path
                .ancestors()
                .nth(it.name.split('/').count())
                .and_then(|it| it.canonicalize().ok())
                == root
        };
        if stills.iter().any(|it| it.within.is_none() && is_beside(it)) {
            masks.retain(|it| bare(&it.name) != plain(&it.name));
        }
        let taken: BTreeSet<_> = masks.iter().map(real).collect();
        stills.retain(|it| !taken.contains(&real(it)));
        let masks = distinct(folder, masks)?;

        // Masks in folders of their own must be in their pictures'.
        let flat = if masks.iter().any(|it| it.name.contains('/')) { bare } else { stem };
        let keys: [fn(&str) -> String; 5] = [str::to_owned, bare, shared, flat, numbers];
        let place = |mask: &Self| mask.name.parse().ok().filter(|&at: &usize| at < stills.len());
        let places = by_place.then(|| masks.iter().map(place).collect::<Vec<_>>());
        let named = match_by(str::to_owned, &stills, &masks);
        if places
            .as_ref()
            .is_some_and(|it| *it != named && it.iter().chain(&named).all(Option::is_some))
        {
            let cause = "a mask's number may be its picture's name, or its place counted from 0";
            let remedy = "Remove objects.json to pair them by name, or number the pictures from 0";
            return Err(Error::bad_file(folder, cause, remedy));
        }
        let tries = places.into_iter().chain(keys.map(|key| match_by(key, &stills, &masks)));
        let best = tries.min_by_key(|owners| owners.iter().filter(|it| it.is_none()).count());
        let (mut pairs, mut odd) = (BTreeMap::new(), None);
        for (mask, owner) in masks.into_iter().zip(best.unwrap_or_default()) {
            let Some(owner) = owner.filter(|owner| !pairs.contains_key(owner)) else {
                let remedy = "Name each mask after its picture, as in 12.jpg and 12.png";
                return Err(Error::bad_file(
                    &mask.path,
                    "this mask has no picture of its own",
                    remedy,
                ));
            };
            let names = [&stills[owner].name, &mask.name];
            let [a, b] = names.map(|name| stem(name).replace(|it: char| it.is_ascii_digit(), ""));
            if !(a.is_empty() || b.is_empty() || a == b) {
                odd.get_or_insert(format!("{} with {}", names[0], names[1]));
            }
            pairs.insert(owner, mask.path);
        }
        if let Some(pair) = odd {
            monitor.warn(format!("pictures pair with masks by their numbers alone, as {pair}"));
        }
        let unlabelled =
            |index: &usize| !pairs.contains_key(index) && stills[*index].within.is_none();
        if let Some(first) = (0..stills.len()).find(unlabelled) {
            let (count, name) = (stills.len() - pairs.len(), &stills[first].name);
            monitor.warn(format!("pictures without a mask: {count}, such as {name}"));
        }
        pairs.retain(|&index, _| {
            stills[index].within.as_ref().is_none_or(|it| it.0.selection().contains(&index))
        });
        if pairs.is_empty() {
            return Err(Error::bad_file(
                folder,
                "no mask lies between --start and --end",
                "Choose other times",
            ));
        }
        Ok(pairs.into_iter().map(|(index, mask)| (stills[index].clone(), mask)).collect())
    }
}

/// For each mask, the one picture that has its key.
fn match_by(key: fn(&str) -> String, stills: &[Still], masks: &[Still]) -> Vec<Option<usize>> {
    let mut owners = BTreeMap::new();
    for (index, still) in stills.iter().enumerate() {
        owners.entry(key(&still.name)).and_modify(|owner| *owner = None).or_insert(Some(index));
    }
    owners.remove("");
    masks.iter().map(|mask| *owners.get(&key(&mask.name))?).collect()
}

fn without(name: &str, starts: &[&str]) -> String {
    let lower = name.to_lowercase();
    let words = lower.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !starts.iter().any(|start| word.starts_with(start))).collect()
}

/// Without the words that say that it is a mask.
fn bare(name: &str) -> String {
    without(name, &MASK_WORDS)
}

/// What `7/images/1` and `7/masks/1` have in common.
fn shared(name: &str) -> String {
    without(name, &[&MASK_WORDS[..], &["images", "pictures", "frames"]].concat())
}

fn stem(name: &str) -> String {
    bare(name.rsplit('/').next().unwrap_or(name))
}

fn numbers(name: &str) -> String {
    digit_runs(name).map(|run| format!("{} ", run.trim_start_matches('0'))).collect()
}

fn files_in(path: &Path, depth: usize) -> Result<Vec<Still>> {
    let walk = walkdir::WalkDir::new(path).max_depth(depth).follow_links(true).into_iter();
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    };
    let mut stills = Vec::new();
    for entry in walk.filter_entry(is_shown) {
        let entry = entry.map_err(|error| Error::reading(path, std::io::Error::from(error)))?;
        if entry.file_type().is_file() && is_image_name(entry.path()) {
            let whole = entry.path().with_extension("");
            let mut parts: Vec<_> = whole
                .iter()
                .rev()
                .take(entry.depth().max(1))
                .map(|it| it.to_string_lossy())
                .collect();
            parts.reverse();
            stills.push(Still { name: parts.join("/"), path: entry.into_path(), within: None });
        }
    }
    stills.sort_by(|a, b| alphanumeric_sort::compare_str(&a.name, &b.name));
    Ok(stills)
}

fn distinct(folder: &Path, stills: Vec<Still>) -> Result<Vec<Still>> {
    // Their masks would be one file on a disk that ignores letter case.
    let mut seen = BTreeSet::new();
    if let Some(twin) = stills.iter().find(|it| !seen.insert(it.name.to_lowercase())) {
        let cause = format!("two images are named {}", twin.name);
        return Err(Error::bad_file(
            folder,
            cause,
            "Rename one, and keep masks in a folder of their own",
        ));
    }
    if stills.is_empty() {
        let remedy = "Name the folder that holds the PNG, JPEG, BMP, TIFF or WebP files themselves";
        return Err(Error::bad_file(folder, "the folder holds no such images", remedy));
    }
    Ok(stills)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(files: &str, pictures: &str, masks: &str) -> Result<String> {
        let folder = tempfile::tempdir().unwrap();
        for file in files.split(' ').map(|name| folder.path().join(name)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let (options, monitor) = Default::default();
        let stills = Still::all(&folder.path().join(pictures), usize::MAX, &options, &monitor)?;
        let pairs =
            Still::with_masks(stills, &folder.path().join(masks), masks == "own", &monitor)?;
        let spell = |(still, mask): &(Still, PathBuf)| {
            format!("{}={}", still.name, mask.file_stem().unwrap().display())
        };
        Ok(pairs.iter().map(spell).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn masks_find_their_pictures_as_people_name_and_keep_them() {
        let cholec = "v/f_9_endo.png v/f_9_endo_mask.png v/f_9_endo_color_mask.png \
             v/f_9_endo_watershed_mask.png";
        for (files, pictures, masks, expected) in [
            (
                "i/b.jpg i/a.JPG i/c.jpg m/a.png m/b.png m/._a.png m/prompts.jpg",
                "i",
                "m",
                "a=a b=b",
            ),
            ("i/Left.jpg i/right.jpg m/left_mask.png", "i", "m", "Left=left_mask"),
            (
                "i/frame7.png i/frame10.png m/000010.png m/000007.png",
                "i",
                "m",
                "frame7=000007 frame10=000010",
            ),
            ("1.png 1_label.png 2.png 2_label.png", ".", ".", "1=1_label 2=2_label"),
            ("1.png 2.png truth/1.png truth/2.png", ".", "truth", "1=1 2=2"),
            ("i/x/1.png i/y/1.png m/y/1.png", "i", "m", "y/1=1"),
            ("i/f_1.png i/f_2.png i/f_3.png own/000001.png", "i", "own", "f_2=000001"),
            (
                "a/images/0.png a/masks/0.png b/images/0.png b/masks/0.png",
                ".",
                ".",
                "a/images/0=0 b/images/0=0",
            ),
            ("i/x/a.png i/y/b.png m/a.png m/b.tif", "i", "m", "x/a=a y/b=b"),
            (cholec, ".", ".", "v/f_9_endo=f_9_endo_watershed_mask"),
        ] {
            assert_eq!(pairs(files, pictures, masks).unwrap(), expected, "{files}");
        }
    }

    #[test]
    fn what_could_pair_wrongly_is_refused() {
        for (files, words) in [
            ("i/0.png i/1.png m/1.png m/2.png", "2.png: this mask has no picture"),
            ("i/a1.png i/b1.png m/1.png", "no picture"),
            ("i/1.png m/01.png m/001.png", "no picture"),
            ("i/a.png i/a.jpg m/a.png", "two images are named a"),
            ("i/v1/7.png i/v1/8.png m/v2/7.png", "no picture"),
            ("i/a.png m/notes.txt", "no such images"),
        ] {
            let message = pairs(files, "i", "m").unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
        let either = pairs("i/000001.png i/000002.png own/000001.png", "i", "own");
        assert!(either.unwrap_err().to_string().contains("its place"));
    }
}
