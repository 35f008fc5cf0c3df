//! How to read an input.

use std::ops::Range;
use std::path::Path;

use serde::Serialize;

use super::limits::FRAME_RATES;
use super::{Convention, Eye};
use crate::geometry::Size;
use crate::{Error, Result};

/// Below this the stages have too little to work on.
const FEWEST_WORKING_PIXELS: usize = 64 * 64;
/// Timestamps are rounded, in most containers to a millisecond or finer.
const TIME_SLACK_S: f64 = 5e-4;

/// Which part of a video or image folder to read, and how.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ReadOptions {
    /// Skips the frames before this many seconds.
    pub start_s: Option<f64>,
    /// Skips the frames after this many seconds.
    pub end_s: Option<f64>,
    /// The frame rate of an image folder, 25 if unset. For a video it replaces the timestamps.
    pub fps: Option<f64>,
    /// Leaves non-square pixels as they are stored, instead of stretching them as a player does.
    pub stored_pixels: bool,
    /// Keeps frames that seem to have been filmed outside the body.
    pub keep_out_of_body: bool,
    /// Larger frames are shrunk to this many pixels for the work. Results stay in input pixels.
    pub working_pixels: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) eye: Option<Eye>,
    /// Whether each eye was squeezed to fit both into one ordinary frame.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) squeezed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) conventions: Vec<Convention>,
    /// The picture whose pixels imported tracks are in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tracks_size: Option<Size>,
    /// Trusts an MP4's own list of frames. That is quick, and notices no damage.
    #[serde(skip)]
    pub(crate) skims: bool,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            start_s: None,
            end_s: None,
            fps: None,
            stored_pixels: false,
            keep_out_of_body: false,
            working_pixels: 960 * 540,
            eye: None,
            squeezed: false,
            conventions: Vec::new(),
            tracks_size: None,
            skims: false,
        }
    }
}

impl ReadOptions {
    pub(crate) fn check(&self) -> Result<()> {
        for (flag, seconds) in [("--start", self.start_s), ("--end", self.end_s)] {
            if let Some(seconds) = seconds.filter(|time| !(time.is_finite() && *time >= 0.0)) {
                let cause = format!("{seconds} is not a time in the clip");
                return Err(Error::bad_input(flag, cause, "Give seconds from its first frame"));
            }
        }
        if let Some((start, end)) = self.start_s.zip(self.end_s).filter(|(start, end)| start > end)
        {
            let cause = format!("{end} s is before --start, {start} s");
            return Err(Error::bad_input("--end", cause, "Give the time to stop at, not a length"));
        }
        if let Some(fps) = self.fps.filter(|fps| !FRAME_RATES.contains(fps)) {
            let remedy = format!("Give one from {} to {}", FRAME_RATES.start(), FRAME_RATES.end());
            return Err(Error::bad_input("--fps", format!("{fps} is not a frame rate"), remedy));
        }
        if self.working_pixels < FEWEST_WORKING_PIXELS {
            let cause = format!("{} pixels are too few", self.working_pixels);
            let remedy = format!("Give width times height, at least {FEWEST_WORKING_PIXELS}");
            return Err(Error::bad_input("--working-pixels", cause, remedy));
        }
        Ok(())
    }

    /// The flags that say what the files are, as they would be typed.
    pub(crate) fn flags(&self) -> Vec<String> {
        fn spelt(flag: &str, value: &impl clap::ValueEnum) -> Option<String> {
            Some(format!("{flag} {}", value.to_possible_value()?.get_name()))
        }
        let single = [
            self.fps.map(|fps| format!("--fps {fps}")),
            self.eye.and_then(|eye| spelt("--eye", &eye)),
            self.squeezed.then(|| "--squeezed".into()),
            self.tracks_size.map(|size| format!("--tracks-size {size}")),
        ];
        single
            .into_iter()
            .chain(self.conventions.iter().map(|it| spelt("--read-as", it)))
            .flatten()
            .collect()
    }

    /// The frames from the start to the end, both included. Never empty.
    pub(crate) fn select(&self, path: &Path, times_s: &[f64]) -> Result<Range<usize>> {
        let (start, end) = (self.start_s.unwrap_or(0.0), self.end_s.unwrap_or(f64::INFINITY));
        let frames = times_s.partition_point(|&time| time < start - TIME_SLACK_S)
            ..times_s.partition_point(|&time| time <= end + TIME_SLACK_S);
        if frames.is_empty() {
            let last = times_s.last().copied().unwrap_or_default();
            let cause =
                format!("no frame lies between --start and --end; the last is at {last:.2} s");
            return Err(Error::bad_file(path, cause, "Choose times, in seconds, within the clip"));
        }
        Ok(frames)
    }
}
