//! Masks, tracks and depth that other programs made, and writers of the same formats.
//!
//! Each file covers every frame of the input, or exactly those between `--start` and `--end`.
//! It is checked when it is opened, and then read window by window.

mod cameras;
mod carry;
pub(super) mod checks;
mod classes;
mod depth_maps;
mod geometry;
mod geometry_writer;
mod label_set;
mod mask_writer;
mod masks;
mod pairing;
#[cfg(test)]
mod tests;
mod track_writer;
mod tracks;

use std::ops::Range;

pub(crate) use self::geometry::ImportedGeometry;
pub(crate) use self::geometry_writer::GeometryWriter;
pub(crate) use self::label_set::LabelSet;
pub(crate) use self::mask_writer::MaskWriter;
pub(crate) use self::masks::{labelled, masks};
pub(crate) use self::track_writer::TrackWriter;
pub(crate) use self::tracks::tracks;
use crate::Result;
use crate::media::npz::NpzArray;
use crate::media::{Clip, Input};

/// `segment --stills` writes it beside its masks.
pub(crate) const TIPS_FILE: &str = "tips.csv";
const OTHER_INPUT: &str = "Check that it was made from this input, with the same --start and --end";

/// How many frames an import must have, for a message.
fn frames_wanted(input: &Input) -> String {
    let (whole, selected) = (input.times_s().len(), input.selection().len());
    if whole == selected {
        format!("the input has {whole}")
    } else {
        format!("the input has {whole}, of which --start and --end select {selected}")
    }
}

/// Maps the input's frames to the rows of an imported array.
#[derive(Debug, Clone, Copy)]
struct Rows {
    /// The frame that row 0 belongs to.
    first_frame: usize,
}

impl Rows {
    fn of(array: &NpzArray, input: &Input) -> Result<Self> {
        match array.shape().first().copied().unwrap_or_default() {
            rows if rows == input.times_s().len() => Ok(Self { first_frame: 0 }),
            rows if rows == input.selection().len() => {
                Ok(Self { first_frame: input.selection().start })
            }
            rows => {
                let cause = format!("has {rows} frames, but {}", frames_wanted(input));
                Err(array.error(cause, OTHER_INPUT))
            }
        }
    }

    fn at(self, frames: Range<usize>) -> Range<usize> {
        frames.start - self.first_frame..frames.end - self.first_frame
    }
}

/// The input's frames that `clip` holds.
fn frames_of(clip: &Clip) -> Range<usize> {
    clip.first_frame.0..clip.first_frame.0 + clip.frames()
}

/// The indices of the clip's frames that the window before did not have.
fn new_frames(clip: &Clip) -> Range<usize> {
    usize::from(clip.continues)..clip.frames()
}

fn wrong_shape(array: &NpzArray, wanted: &str) -> crate::Error {
    array.error(format!("has the shape {:?}", array.shape()), format!("Save it as {wanted}"))
}
