//! Tells the user of a long job what it will take.

use std::ops::Range;
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, HumanDuration};

use super::Options;
use crate::geometry::SourceFrame;
use crate::media::Input;

/// A clip of more timesteps than this is long.
const LONG: usize = 40;
/// Round figures from `docs/performance.md`, per timestep.
const SECONDS_WITH_SAM: f64 = 0.75;
const SECONDS_WITH_GIVEN_MASKS: f64 = 0.15;
const BYTES_PER_WORKING_PIXEL: usize = 4;

pub(crate) struct Forecast {
    started: Instant,
    frames: Range<usize>,
}

impl Forecast {
    pub(super) fn announce(
        input: &Input,
        done_until: Option<SourceFrame>,
        options: &Options,
    ) -> Self {
        let selection = input.selection();
        let frames = done_until.map_or(selection.start, |frame| frame.0)..selection.end;
        let timesteps = frames.len() / input.stride();
        if timesteps > LONG {
            let has_masks = options.segment.masks.is_some() || input.own_masks().is_some();
            let pace = if has_masks { SECONDS_WITH_GIVEN_MASKS } else { SECONDS_WITH_SAM };
            let bytes = timesteps * input.scaling().working.area() * BYTES_PER_WORKING_PIXEL;
            log::info!(
                "{} frames to go: estimated {} of disk, and {} on two CPU cores. \
                 --preview checks the masks first; if the job stops, the same command resumes it",
                frames.len(),
                HumanBytes(bytes as u64),
                HumanDuration(Duration::from_secs_f64(timesteps as f64 * pace)),
            );
        }
        Self::of(frames)
    }

    pub(crate) fn of(frames: Range<usize>) -> Self {
        Self { started: Instant::now(), frames }
    }

    /// From the pace so far.
    pub(crate) fn update(&self, last_done: SourceFrame) {
        let done = (last_done.0 + 1).saturating_sub(self.frames.start).max(1);
        let left = self.frames.len().saturating_sub(done);
        let time_left = self.started.elapsed().mul_f64(left as f64 / done as f64);
        log::info!(
            "{done} of {} frames, about {} left",
            self.frames.len(),
            HumanDuration(time_left)
        );
    }
}
