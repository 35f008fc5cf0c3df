//! How large an input may be. Each limit lies well above real use and is checked before the
//! memory is taken. `docs/input.md` lists them.

use std::path::Path;

use crate::geometry::Size;
use crate::{Error, Result};

/// A little over 8K video.
pub(crate) const FRAME_PIXELS: usize = 8192 * 4608;
const LONGEST_SIDE: usize = 16384;
/// Below this a frame holds no patch to track.
const SHORTEST_SIDE: usize = 16;
/// More than a day at 60 frames a second.
pub(crate) const FRAMES: usize = 6_000_000;
pub(crate) const FRAME_RATES: std::ops::RangeInclusive<f64> = 0.001..=1000.0;
/// The files of one recording.
pub(crate) const PARTS: usize = 1000;
/// Frames from one imported mask to the next: a second at 60 fps.
pub(crate) const CARRIED_FRAMES: usize = 60;
/// Points per frame of imported tracks: 64 times the paper's.
pub(crate) const TRACKS: usize = 1 << 18;
/// Values that one read of an array may return: 1 GB as `f32`.
pub(crate) const ARRAY_VALUES: usize = 1 << 28;
/// A JSON or CSV file, or a workbook once unpacked.
pub(crate) const TEXT_BYTES: u64 = 256 << 20;
/// Values in a JSON file, or cells in a table.
pub(crate) const TEXT_VALUES: usize = 5_000_000;

/// Refuses a picture or depth map that is empty or too large.
pub(crate) fn check_picture(path: &Path, size: Size) -> Result<()> {
    if size.width == 0 || size.height == 0 {
        return Err(Error::bad_file(path, "its picture has no pixels", "Export it again"));
    }
    if size.width.max(size.height) > LONGEST_SIDE || size.area() > FRAME_PIXELS {
        let cause = format!(
            "{size} pixels is over the limit of {} megapixels and {LONGEST_SIDE} a side",
            FRAME_PIXELS / 1_000_000
        );
        return Err(Error::bad_file(path, cause, "Scale it down"));
    }
    Ok(())
}

/// Refuses frames that are too large or too small to work on.
pub(super) fn check_frame(path: &Path, size: Size) -> Result<()> {
    check_picture(path, size)?;
    if size.width.min(size.height) < SHORTEST_SIDE {
        let cause = format!("{size} pixels is under the limit of {SHORTEST_SIDE} a side");
        return Err(Error::bad_file(path, cause, "Use the recording at its original size"));
    }
    Ok(())
}
