//! Which mask or depth map belongs to which frame.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::{OTHER_INPUT, frames_wanted};
use crate::media::Input;
use crate::media::series::{Role, Series};
use crate::{Error, Result};

/// The file of each selected frame. Only masks may lack some, if they are numbered by frame.
pub(super) fn pair(folder: &Path, role: Role, input: &Input) -> Result<Vec<Option<PathBuf>>> {
    let files = Series::read(folder, role)?;
    match every_frame(folder, &files, if role == Role::Masks { "mask" } else { "depth map" }, input)
    {
        Ok(all) => Ok(all.into_iter().map(Some).collect()),
        Err(error) => some_frames(&files, input).filter(|_| role == Role::Masks).ok_or(error),
    }
}

/// `None` unless the numbers are frames', and spread over the selection or the whole input. A few
/// masks that merely count from 0 must not pass for those of the first frames.
fn some_frames(masks: &Series, input: &Input) -> Option<Vec<Option<PathBuf>>> {
    let (numbers, whole) = (masks.numbers.as_ref()?, input.times_s().len());
    let counts_from_one =
        input.frame_numbers().is_none() && numbers[0] == 1 && masks.gap().is_none();
    let number_of = |frame: usize| {
        input.frame_numbers().map_or(frame as u64 + u64::from(counts_from_one), |all| all[frame])
    };
    let place_of = |frame| numbers.binary_search(&number_of(frame)).ok();
    let is_spread = |frames: Range<usize>| {
        let given: Vec<usize> = frames.clone().filter(|&it| place_of(it).is_some()).collect();
        given.array_windows().map(|[a, b]| b - a).max().is_some_and(|widest| {
            (given[0] - frames.start).max(frames.end - 1 - given[given.len() - 1])
                <= 2 * (widest - 1)
        })
    };
    let are_frames = numbers[numbers.len() - 1] <= number_of(whole - 1);
    if !are_frames || !is_spread(input.selection()) && !is_spread(0..whole) {
        return None;
    }
    if counts_from_one {
        input
            .monitor()
            .warn("the masks are numbered from 1, so mask 1 is taken for the first frame");
    }
    Some(input.selection().map(|frame| Some(masks.files[place_of(frame)?].clone())).collect())
}

/// Files that are numbered like a folder's frames pair by those numbers. Others must count
/// through the whole input or through the selection, without a gap.
fn every_frame(folder: &Path, masks: &Series, kind: &str, input: &Input) -> Result<Vec<PathBuf>> {
    let (whole, selection) = (input.times_s().len(), input.selection());
    let count = masks.files.len();
    let numbers = masks.numbers.as_deref().unwrap_or_default();
    let starts_at = |first: usize| numbers.first().is_none_or(|&number| number == first as u64);
    let counts_from =
        |first: usize| masks.gap().is_none() && (starts_at(first) || starts_at(first + 1));
    let by_number = |wanted: &[u64]| -> Result<Vec<PathBuf>, u64> {
        let find = |number: &u64| numbers.binary_search(number).map_err(|_| *number);
        wanted.iter().map(|number| Ok(masks.files[find(number)?].clone())).collect()
    };
    let in_order = |files: &[PathBuf]| {
        let first_frame = input.frame_numbers().map(|frames| frames[0]);
        if count == whole && first_frame == Some(0) && numbers.first() == Some(&1) {
            input.monitor().warn(format!(
                "the frames count from 0 and the {kind}s from 1; they pair in order"
            ));
        }
        Ok(files.to_vec())
    };
    let missing = |number: u64| {
        let covered = format!("the {kind}s cover {count} frames, and {}", frames_wanted(input));
        let cause = format!("there is no {kind} numbered {number}; {covered}");
        Error::bad_file(
            folder,
            cause,
            format!("Number each {kind} like its frame, and cover the whole clip"),
        )
    };

    if count == whole && counts_from(0) {
        return in_order(&masks.files[selection]);
    }
    let counts_the_selection =
        count == selection.len() && (counts_from(0) || counts_from(selection.start));
    if let Some(frames) = input.frame_numbers().filter(|_| !numbers.is_empty()) {
        return match by_number(&frames[selection]) {
            Err(_) if counts_the_selection => in_order(&masks.files),
            paired => paired.map_err(missing),
        };
    }
    // A clip cut from a longer video often keeps that video's numbers.
    let numbered_elsewhere = masks.gap().is_none() && numbers.last() > Some(&(whole as u64));
    if count == whole && numbered_elsewhere {
        return in_order(&masks.files[selection]);
    }
    if counts_the_selection || count == selection.len() && numbered_elsewhere {
        return in_order(&masks.files);
    }
    if numbers.first() == Some(&0) && count < whole && !numbered_elsewhere {
        return by_number(&selection.map(|frame| frame as u64).collect::<Vec<_>>())
            .map_err(missing);
    }
    Err(masks.gap().map(missing).unwrap_or_else(|| {
        let cause = format!("it holds {kind}s for {count} frames, but {}", frames_wanted(input));
        Error::bad_file(folder, cause, OTHER_INPUT)
    }))
}
