//! Which clips hold an error: from RARP's pickles, or from a table of events.

use std::path::{Path, PathBuf};

use super::class::Class;
use super::pickle::Pickle;
use super::{CLIP_S, whole_clips};
use crate::media::table::Table;
use crate::media::{is_same_name, text};
use crate::{Error, Result};

pub(super) const RARP_HZ: usize = 5;
/// A day. It bounds the clips that a mistyped duration can ask for.
pub(super) const LONGEST_VIDEO_S: f64 = 86_400.0;

pub(super) struct Labels {
    /// The video's name, without an extension.
    pub video: String,
    /// The file that they came from, and the line if it has several videos.
    pub place: String,
    pub marks: Marks,
    /// `None` until a video or predictions say how long it is.
    pub clips: Option<usize>,
}

pub(super) enum Marks {
    /// One flag per sample, and the first samples' image names.
    Binary { errors: Vec<bool>, names: Vec<String> },
    /// Classes with their first and last second.
    Events(Vec<(Class, [f64; 2])>),
}

impl Labels {
    /// Whether a clip holds an error of this class, or of any. `None` if the labels cannot tell.
    pub(super) fn is_positive(&self, clip: usize, class: Option<Class>) -> Option<bool> {
        match &self.marks {
            Marks::Binary { .. } if class.is_some() => None,
            Marks::Binary { errors, .. } => {
                Some(errors.iter().skip(clip * RARP_HZ).take(CLIP_S * RARP_HZ).any(|&error| error))
            }
            Marks::Events(events) => Some(events.iter().any(|&(of, [start, end])| {
                class.is_none_or(|class| class == of)
                    && start < (clip + CLIP_S) as f64
                    && end >= clip as f64
            })),
        }
    }
}

/// A file, or every pickle and table in a folder.
pub(super) fn read(path: &Path) -> Result<Vec<Labels>> {
    let extension =
        |path: &Path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_pickle = |path: &Path| ["pkl", "pickle"].contains(&extension(path).as_str());
    let mut files = vec![path.to_owned()];
    if path.is_dir() {
        files = visible_entries(path)?;
        // Tables beside pickles are something else, such as predictions.
        let has_pickles = files.iter().any(|file| is_pickle(file));
        files.retain(|file| {
            if has_pickles {
                is_pickle(file)
            } else {
                ["csv", "xlsx"].contains(&extension(file).as_str())
            }
        });
    }
    let mut all: Vec<Labels> = Vec::new();
    for file in files {
        for labels in if is_pickle(&file) { vec![pickled(&file)?] } else { tabled(&file)? } {
            if all.iter().any(|other| is_same_name(&other.video, &labels.video)) {
                let cause = format!("another file also labels {}", labels.video);
                return Err(Error::bad_input(&labels.place, cause, "Keep each video in one file"));
            }
            all.push(labels);
        }
    }
    if all.is_empty() {
        return Err(Error::bad_file(
            path,
            "it holds no labels",
            "Name RARP's .pkl files, or a table of events",
        ));
    }
    Ok(all)
}

/// In natural order, without hidden files and a spreadsheet's lock files.
pub(super) fn visible_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(|error| Error::reading(folder, error))?;
    paths.retain(|path| {
        !path.file_name().unwrap_or_default().to_string_lossy().starts_with(['.', '~'])
    });
    alphanumeric_sort::sort_path_slice(&mut paths);
    Ok(paths)
}

fn pickled(path: &Path) -> Result<Labels> {
    let remedy =
        "Use RARP's files as released, or save a dict of NumPy arrays with pickle protocol 4";
    let fault = |cause: String| Error::bad_file(path, cause, remedy);
    let bytes = text::read_bytes(path)?;
    let pickle = Pickle::parse(&bytes).map_err(fault)?;
    let errors = pickle
        .array("error_GT")
        .map_err(fault)?
        .ok_or_else(|| fault("it has no error_GT".into()))?;
    let errors =
        errors.flags().ok_or_else(|| fault("error_GT is not a list of zeros and ones".into()))?;
    let names = pickle.array("image_name").map_err(fault)?.and_then(|names| names.strings());
    if let Some(names) = names.as_ref().filter(|names| names.len() != errors.len()) {
        return Err(fault(format!(
            "it has {} labels but {} image names",
            errors.len(),
            names.len()
        )));
    }
    Ok(Labels {
        video: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        place: path.display().to_string(),
        clips: Some(whole_clips(errors.len() as f64 / RARP_HZ as f64)),
        marks: Marks::Binary { errors, names: names.unwrap_or_default() },
    })
}

fn tabled(path: &Path) -> Result<Vec<Labels>> {
    let table = Table::read(path, &["video", "class", "start", "end", "duration"])?;
    let (video, class) = (table.require(&["video"])?, table.require(&["class"])?);
    let (start, end) = (table.require(&["start", "start_s"])?, table.require(&["end", "end_s"])?);
    let duration = table.column(&["duration", "duration_s"]);
    let mut all: Vec<Labels> = Vec::new();
    for row in table.rows() {
        let name = video_name(row.text(video))
            .ok_or_else(|| row.error(video, "is empty", "Name the video"))?;
        let at =
            all.iter().position(|labels| is_same_name(&labels.video, name)).unwrap_or(all.len());
        if at == all.len() {
            let place = format!("{}: line {}", path.display(), row.line());
            all.push(Labels {
                video: name.to_owned(),
                place,
                marks: Marks::Events(Vec::new()),
                clips: None,
            });
        }
        let seconds = |column: usize| match row.number(column)? {
            Some(time) if !(0.0..=LONGEST_VIDEO_S).contains(&time) => {
                Err(row.error(column, "is not a time in a video", "Give seconds from its start"))
            }
            time => Ok(time),
        };
        let mut length = LONGEST_VIDEO_S;
        if let Some(column) = duration
            && let Some(given) = seconds(column)?
        {
            if all[at]
                .clips
                .replace(whole_clips(given))
                .is_some_and(|clips| clips != whole_clips(given))
            {
                return Err(row.error(
                    column,
                    "differs from an earlier row's",
                    "Give one per video",
                ));
            }
            length = given;
        }
        let times = match (row.text(class), seconds(start)?, seconds(end)?) {
            // A video without errors.
            ("", None, None) => continue,
            (_, None, _) => return Err(row.error(start, "is empty", "Give the first second")),
            (_, Some(first), _) if first > length => {
                return Err(row.error(start, "is after the video's end", "Give seconds"));
            }
            (_, Some(first), Some(last)) if first <= last => [first, last],
            _ => {
                return Err(row.error(end, "is not at or after the start", "Give the last second"));
            }
        };
        let class = Class::parse(row.text(class))
            .map_err(|remedy| row.error(class, "is not a class", remedy))?;
        if let Marks::Events(events) = &mut all[at].marks {
            events.push((class, times));
        }
    }
    Ok(all)
}

/// A table may name a video with its extension or without.
pub(super) fn video_name(cell: &str) -> Option<&str> {
    let known = |(_, extension): &(&str, &str)| {
        extension.eq_ignore_ascii_case("pkl") || super::videos::is_video_extension(extension)
    };
    Some(cell.rsplit_once('.').filter(known).map_or(cell, |(name, _)| name))
        .filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::equipment;

    fn clips(labels: &Labels) -> Vec<bool> {
        (0..labels.clips.unwrap()).map(|clip| labels.is_positive(clip, None).unwrap()).collect()
    }

    #[test]
    fn a_clip_is_positive_if_any_of_its_samples_is() {
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/evaluators/errors");
        for file in ["demo.pkl", "labels.csv"] {
            assert_eq!(clips(&read(&examples.join(file)).unwrap()[0]), [false, true, true]);
        }
        assert_eq!([9.8, 10.0, 10.8, 11.0].map(whole_clips), [0, 1, 1, 2]);
    }

    #[test]
    fn the_released_pickles_are_read() {
        let Some(folder) = equipment::shared("data/evaluators/rarp") else { return };
        let expected = [
            ("video_08", [740, 78, 154, 168, 139, 76], "000008868.png"),
            ("video_11_2", [675, 160, 87, 91, 126, 93], "000008088.png"),
            ("video_45", [581, 123, 46, 52, 107, 104], "000006960.png"),
        ];
        let all = read(&folder).unwrap();
        assert_eq!(all.len(), expected.len());
        for (labels, expected) in all.iter().zip(expected) {
            let Marks::Binary { errors, names } = &labels.marks else { panic!("not binary") };
            let count = |flags: &[bool]| flags.iter().filter(|&&flag| flag).count();
            let first = errors.iter().position(|&error| error).unwrap();
            let last = first + errors[first..].iter().take_while(|&&error| error).count() - 1;
            let clips = clips(labels);
            let counts = [errors.len(), count(errors), first, last, clips.len(), count(&clips)];
            assert_eq!((&*labels.video, counts, &**names.last().unwrap()), expected);
        }
    }
}
