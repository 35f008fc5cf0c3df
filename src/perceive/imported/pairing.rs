//! Which mask belongs to which frame.

use std::path::{Path, PathBuf};

use super::{OTHER_INPUT, frames_wanted};
use crate::media::Input;
use crate::media::series::{Role, Series};
use crate::{Error, Result};

/// The mask of each selected frame.
///
/// Masks that are numbered like a folder's frames pair by those numbers. Others must count
/// through the whole input or through the selection, without a gap.
pub(super) fn pair(folder: &Path, input: &Input) -> Result<Vec<PathBuf>> {
    let masks = Series::read(folder, Role::Masks)?;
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
            input
                .monitor()
                .warn("the frames count from 0 and the masks from 1; they pair in order");
        }
        Ok(files.to_vec())
    };
    let missing = |number: u64| {
        let covered = format!("the masks cover {count} frames, and {}", frames_wanted(input));
        let cause = format!("there is no mask numbered {number}; {covered}");
        Error::bad_file(folder, cause, "Give every frame a mask, an empty one if need be")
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
        let cause = format!("it holds masks for {count} frames, but {}", frames_wanted(input));
        Error::bad_file(folder, cause, OTHER_INPUT)
    }))
}
