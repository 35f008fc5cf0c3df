//! The images of a folder as one numbered series, without the strays that folders collect.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::spelling::list;
use crate::{Error, Result};

const EXTENSIONS: [&str; 7] = ["png", "jpg", "jpeg", "bmp", "tif", "tiff", "webp"];
const VIDEO_EXTENSIONS: [&str; 23] = [
    "mp4", "m4v", "mov", "avi", "mkv", "webm", "mpg", "mpeg", "ts", "mts", "m2ts", "vob", "wmv",
    "asf", "flv", "mxf", "ogv", "3gp", "dv", "y4m", "mjpeg", "h264", "hevc",
];
static KEY_PICTURE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^prompts(\.\d+)?\.jpg$").expect("it is valid"));
/// Words in the names of images that accompany frames.
pub(super) const MASK_WORDS: [&str; 3] = ["mask", "label", "seg"];
const OTHER_WORDS: [&str; 4] = ["depth", "disp", "overlay", "thumb"];
/// CholecSeg8k's frames, and its ground truth with the better kind first. `_endo_mask` is not.
const CHOLECSEG_FRAME: &str = "_endo";
pub(super) const CHOLECSEG_MASKS: [&str; 2] = ["_endo_watershed_mask", "_endo_color_mask"];

/// Which series to take from a folder that holds several.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Frames,
    Masks,
    Depth,
}

#[derive(Debug, Clone)]
struct Entry {
    path: PathBuf,
    /// The name in lower case, without its extension.
    stem: String,
}

/// Images in natural order. Never empty.
#[derive(Debug, Clone)]
pub(crate) struct Series {
    pub files: Vec<PathBuf>,
    /// The rising number in each name, if the names have one.
    pub numbers: Option<Vec<u64>>,
    /// How many images were passed over because their names are unlike the rest.
    pub strays: usize,
    /// Whether the folder holds CholecSeg8k's masks.
    pub has_cholecseg_masks: bool,
}

impl Series {
    pub(crate) fn read(folder: &Path, role: Role) -> Result<Self> {
        let is_array = |path: &Path| {
            !name(path).starts_with('.')
                && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("npy"))
        };
        let arrays =
            entries_in(folder, is_array).ok().filter(|it| role == Role::Depth && !it.is_empty());
        let entries = arrays.map_or_else(|| entries_in(folder, is_image_name), Ok)?;
        if entries.is_empty() {
            let remedy = match role {
                Role::Depth => "Save each frame's depth as a 16-bit PNG or as .npy",
                _ => "Name the folder that holds the PNG, JPEG, BMP, TIFF or WebP files themselves",
            };
            return Err(Error::bad_file(folder, "the folder holds no images", remedy));
        }
        let ending_in = |suffix: &str| -> Vec<Entry> {
            entries.iter().filter(|entry| entry.stem.ends_with(suffix)).cloned().collect()
        };
        let truth = CHOLECSEG_MASKS.into_iter().map(ending_in).find(|masks| !masks.is_empty());
        let has_cholecseg_masks = truth.is_some();
        let frames = Some(ending_in(CHOLECSEG_FRAME)).filter(|frames| !frames.is_empty());
        let is_cholecseg = has_cholecseg_masks || !ending_in("_endo_mask").is_empty();
        let (mut chosen, strays) = match if role == Role::Frames { frames } else { truth } {
            Some(chosen) => (chosen, 0),
            None if is_cholecseg => {
                let wanted =
                    if role == Role::Frames { CHOLECSEG_FRAME } else { CHOLECSEG_MASKS[0] };
                let cause = format!("this CholecSeg8k folder holds no frame_N{wanted}.png");
                return Err(Error::bad_file(folder, cause, "Copy the clip's folder whole"));
            }
            None => main_series(folder, entries, role)?,
        };
        let are_twins = |[a, b]: &&[Entry; 2]| unpadded(&a.stem) == unpadded(&b.stem);
        sort_times(&mut chosen);
        if let Some([first, second]) = chosen.array_windows().find(are_twins) {
            let (first, second) = (name(&first.path), name(&second.path));
            let cause = format!("{first} and {second} are the same frame");
            return Err(Error::bad_file(folder, cause, "Keep one of them"));
        }
        let numbers = rising_numbers(&chosen);
        let files = chosen.into_iter().map(|entry| entry.path).collect();
        Ok(Self { files, numbers, strays, has_cholecseg_masks })
    }

    /// A folder's videos. Its strays are those named unlike the first.
    pub(super) fn of_videos(folder: &Path) -> Result<Self> {
        let entries = entries_in(folder, is_video_name)?;
        let strays =
            entries.iter().filter(|it| pattern(&it.stem) != pattern(&entries[0].stem)).count();
        let numbers = rising_numbers(&entries);
        Ok(Self {
            files: entries.into_iter().map(|it| it.path).collect(),
            numbers,
            strays,
            has_cholecseg_masks: false,
        })
    }

    /// The step by which the numbers usually rise.
    pub(super) fn step(&self) -> Option<u64> {
        self.numbers.as_ref()?.array_windows().map(|[a, b]| b - a).min()
    }

    /// The first number that is missing where the others rise by an even step.
    pub(crate) fn gap(&self) -> Option<u64> {
        let step = self.step()?;
        self.numbers.as_ref()?.array_windows().find(|[a, b]| b - a != step).map(|[a, _]| a + step)
    }
}

/// A file's own name, for a message.
pub(crate) fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Whether `path` is named like an image and is not hidden, as macOS's `._` twins are, nor the key
/// to the objects that `lap4d segment` leaves among its masks.
pub(crate) fn is_image_name(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    !name(path).starts_with('.')
        && !KEY_PICTURE.is_match(&name(path))
        && EXTENSIONS.iter().any(|e| extension.eq_ignore_ascii_case(e))
}

pub(crate) fn is_video_name(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    !name(path).starts_with('.')
        && VIDEO_EXTENSIONS.iter().any(|e| extension.eq_ignore_ascii_case(e))
}

/// Whether a folder is one of videos, with perhaps a thumbnail for each.
pub(super) fn holds_videos(folder: &Path) -> Result<bool> {
    let videos = entries_in(folder, is_video_name)?.len();
    Ok(videos > 0 && entries_in(folder, is_image_name)?.len() <= videos)
}

fn entries_in(folder: &Path, accept: fn(&Path) -> bool) -> Result<Vec<Entry>> {
    if folder.is_file() {
        return Err(Error::bad_file(
            folder,
            "this is a file",
            "Name the folder of images, unpacked if it is an archive",
        ));
    }
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| Error::reading(folder, error))? {
        let path = entry.map_err(|error| Error::reading(folder, error))?.path();
        if accept(&path) && !path.is_dir() {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
            entries.push(Entry { path, stem });
        }
    }
    entries.sort_by(|a, b| alphanumeric_sort::compare_str(&a.stem, &b.stem));
    Ok(entries)
}

/// The digits after the last point that stands between two digits, and the text around them.
fn decimals(stem: &str) -> Option<[&str; 3]> {
    let is_point = |[a, b, c]: &[u8; 3]| a.is_ascii_digit() && *b == b'.' && c.is_ascii_digit();
    let (before, rest) = stem.split_at(stem.as_bytes().array_windows().rposition(is_point)? + 2);
    let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    Some([before, digits, after])
}

/// Puts names that are times in order, where natural order would have 0.2 before 0.12. A counter
/// behind a point is told from those by its 10, since no time is printed as 0.10 beside 0.2.
fn sort_times(entries: &mut [Entry]) {
    let parts: Option<Vec<_>> = entries.iter().map(|entry| decimals(&entry.stem)).collect();
    let is_counter = |[_, digits, _]: &[&str; 3]| digits.len() > 1 && digits.ends_with('0');
    if parts.is_some_and(|parts| !parts.iter().any(is_counter)) {
        let padded = |entry: &Entry| {
            let [before, digits, after] = decimals(&entry.stem).unwrap_or_default();
            format!("{before}{digits:0<20}{after}")
        };
        entries.sort_by(|a, b| alphanumeric_sort::compare_str(padded(a), padded(b)));
    }
}

pub(super) fn digit_runs(stem: &str) -> impl DoubleEndedIterator<Item = &str> {
    stem.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty())
}

/// The name without the zeros that pad its numbers, which two exports of a clip may differ in.
fn unpadded(stem: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for run in stem.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        let is_fraction = bytes.last() == Some(&b'.');
        let zeros = run.iter().take_while(|&&byte| byte == b'0' && !is_fraction).count();
        bytes.extend_from_slice(&run[zeros.min(run.len() - 1)..]);
    }
    bytes
}

/// The name with each number replaced by `#`.
fn pattern(stem: &str) -> String {
    let mut letters: Vec<char> =
        stem.chars().map(|c| if c.is_ascii_digit() { '#' } else { c }).collect();
    letters.dedup_by(|a, b| *a == '#' && *b == '#');
    letters.into_iter().collect()
}

/// The images that share the prevailing pattern of name, and how many others there were.
fn main_series(folder: &Path, entries: Vec<Entry>, role: Role) -> Result<(Vec<Entry>, usize)> {
    let total = entries.len();
    let mut groups: BTreeMap<String, Vec<Entry>> = BTreeMap::new();
    for entry in &entries {
        groups.entry(pattern(&entry.stem)).or_default().push(entry.clone());
    }
    let holds = |pattern: &str, words: &[&str]| words.iter().any(|word| pattern.contains(word));
    let suits = |pattern: &str| match role {
        Role::Depth => holds(pattern, &OTHER_WORDS[..2]),
        _ => !holds(pattern, &OTHER_WORDS) && holds(pattern, &MASK_WORDS) == (role == Role::Masks),
    };
    // Names such as a.png, b.png and c.png follow no pattern, and are all frames.
    if groups.len() > 2 && groups.values().all(|group| group.len() * 10 <= total.max(10)) {
        return Ok((entries, 0));
    }
    if groups.iter().any(|(pattern, group)| suits(pattern) && group.len() * 10 >= total) {
        groups.retain(|pattern, _| suits(pattern));
    }
    let candidates: usize = groups.values().map(Vec::len).sum();
    let patterns = list(groups.keys());
    match groups.into_values().max_by_key(Vec::len) {
        Some(group) if group.len() * 3 >= candidates * 2 => {
            let strays = total - group.len();
            Ok((group, strays))
        }
        _ if total == 2 => Ok((entries, 0)),
        _ => Err(Error::bad_file(
            folder,
            format!("the folder holds several series of images ({patterns})"),
            "Give each series a folder of its own",
        )),
    }
}

/// The last number in the names that rises from each file to the next.
fn rising_numbers(entries: &[Entry]) -> Option<Vec<u64>> {
    (0..digit_runs(&entries.first()?.stem).count()).find_map(|from_end| {
        let number = |entry: &Entry| digit_runs(&entry.stem).nth_back(from_end)?.parse().ok();
        let numbers: Vec<u64> = entries.iter().map(number).collect::<Option<_>>()?;
        numbers.is_sorted_by(|a, b| a < b).then_some(numbers)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn series(names: &str, role: Role) -> Result<(String, Series)> {
        let folder = tempfile::tempdir().unwrap();
        for name in names.split(' ') {
            fs::write(folder.path().join(name), "").unwrap();
        }
        let series = Series::read(folder.path(), role)?;
        Ok((series.files.iter().map(|file| name(file)).collect::<Vec<_>>().join(" "), series))
    }

    #[test]
    fn frames_come_in_natural_order_without_strays() {
        let names = "f100.png F99.PNG f101.jpg ._f99.png .DS_Store Thumbs.db notes.txt cover.jpg";
        let (order, found) = series(names, Role::Frames).unwrap();
        assert_eq!(order, "F99.PNG f100.png f101.jpg");
        assert_eq!((found.gap(), found.strays), (None, 1));
        assert_eq!(found.numbers.unwrap(), [99, 100, 101]);
        assert_eq!(series("c.png a.png b.png", Role::Frames).unwrap().0, "a.png b.png c.png");
        let (_, found) = series("v1_5_x2.png v1_10_x2.png v1_20_x2.png", Role::Frames).unwrap();
        assert_eq!(found.gap(), Some(15));
    }

    #[test]
    fn a_point_in_the_names_may_be_in_a_time_or_before_a_counter() {
        for names in ["t0.0s.png t0.08s.png t0.12s.png t0.2s.png t1.0s.png", "1.9.png 1.10.png"] {
            assert_eq!(series(names, Role::Frames).unwrap().0, names);
        }
    }

    #[test]
    fn frames_and_masks_in_one_folder_are_told_apart() {
        let mixed = "1.png 2.png 1_mask.png 2_mask.png";
        assert_eq!(series(mixed, Role::Frames).unwrap().0, "1.png 2.png");
        assert_eq!(series(mixed, Role::Masks).unwrap().0, "1_mask.png 2_mask.png");
        let cholec = "frame_9_endo.png frame_9_endo_mask.png frame_9_endo_color_mask.png";
        assert_eq!(series(cholec, Role::Frames).unwrap().0, "frame_9_endo.png");
        assert_eq!(series(cholec, Role::Masks).unwrap().0, "frame_9_endo_color_mask.png");
    }

    #[test]
    fn a_folder_that_could_mean_two_things_is_refused() {
        for (names, role, words) in [
            ("left1.png left2.png right1.png right2.png", Role::Frames, "left#, right#"),
            ("1.png 1.jpg 2.png", Role::Frames, "the same frame"),
            ("f001.png f002.png f1.png f2.png", Role::Frames, "the same frame"),
            ("frame_9_endo.png frame_9_endo_mask.png", Role::Masks, "watershed"),
            ("notes.txt", Role::Frames, "no images"),
        ] {
            let message = series(names, role).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
    }
}
