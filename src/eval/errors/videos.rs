//! Finds the video that each set of labels is of, and checks that they fit.

use std::path::{Path, PathBuf};

use super::labels::{Labels, Marks, RARP_HZ, visible_entries};
use super::whole_clips;
use crate::media::{Input, ReadOptions, is_same_name};
use crate::monitor::Monitor;
use crate::{Error, Result};

pub(super) fn is_video_extension(extension: &str) -> bool {
    let known = ["mp4", "avi", "mkv", "mov", "m4v", "mpg", "mpeg", "ts", "mts", "webm", "wmv"];
    known.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn is_video(path: &Path) -> bool {
    path.is_file() && is_video_extension(&path.extension().unwrap_or_default().to_string_lossy())
}

/// What is named like the labels: a video, a folder with one video in it, or a folder of frames.
pub(super) fn locate(folder: &Path, labels: &Labels) -> Result<PathBuf> {
    let mut found = visible_entries(folder)?;
    let named = found
        .iter()
        .find(|it| it.is_dir() && is_same_name(&crate::media::series::name(it), &labels.video));
    let named = named.cloned().unwrap_or(folder.join(&labels.video));
    found.retain(|path| {
        is_video(path)
            && path
                .file_stem()
                .is_some_and(|stem| is_same_name(&stem.to_string_lossy(), &labels.video))
    });
    if found.is_empty() && named.is_dir() {
        found = visible_entries(&named)?.into_iter().filter(|path| is_video(path)).collect();
        if found.is_empty() {
            return Ok(named);
        }
    }
    let (cause, remedy) = match found.as_slice() {
        [video] => return Ok(video.clone()),
        [] => (format!("the video {} is missing", named.display()), "Check --videos"),
        _ => (format!("several videos could be {}", named.display()), "Keep one"),
    };
    Err(Error::bad_input(&labels.place, cause, remedy))
}

/// `fps` is that of folders of frames. A folder with just the images that a pickle names is at
/// the pickle's rate.
pub(super) fn options(path: &Path, labels: &Labels, fps: Option<f64>) -> Result<ReadOptions> {
    let mut options = ReadOptions::default();
    if path.is_dir() {
        let is_sampled = match &labels.marks {
            Marks::Binary { names, .. } if names.len() > 1 => {
                let frames = visible_entries(path)?.len();
                names.iter().all(|name| path.join(name).exists()) && frames < 2 * names.len()
            }
            _ => false,
        };
        options.fps = fps.or(is_sampled.then_some(RARP_HZ as f64));
    }
    Ok(options)
}

/// Opens the video, and fills in the labels' length if they give none. The first `wanted` clips
/// must lie within it.
pub(super) fn measure(
    path: &Path,
    options: &ReadOptions,
    labels: &mut Labels,
    wanted: usize,
) -> Result<Input> {
    let input = Input::open(path, options, &Monitor::default())?;
    let duration_s = input.duration_s();
    let (held, labelled) =
        (whole_clips(duration_s), *labels.clips.get_or_insert(whole_clips(duration_s)));
    let lengths = format!(
        "it lasts {duration_s:.1} s, which is {held} clips, but its labels have {labelled}"
    );
    // Labels and video may round their last second differently.
    if labelled.min(wanted) > held + 1 {
        return Err(Error::bad_file(
            path,
            lengths,
            "Check that it is the labelled video, and --fps for a folder",
        ));
    }
    if held.abs_diff(labelled) > 1 {
        log::warn!("{}: {lengths}; check that they start together", path.display());
    }
    if let Marks::Events(events) = &labels.marks
        && let Some((_, [start, _])) = events.iter().find(|(_, [start, _])| *start > duration_s)
    {
        let cause = format!(
            "an error in {} starts at {start} s, after its end at {duration_s:.1} s",
            labels.video
        );
        return Err(Error::bad_input(&labels.place, cause, "Give times in seconds"));
    }
    Ok(input)
}
