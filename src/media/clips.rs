//! Cuts a stream of frames into the windows that the stages work on.

use std::ops::Range;

use image::RgbImage;
use rayon::prelude::*;

use super::border::Border;
use super::input::BORDER_SAMPLES;
use super::stream::Stream;
use super::thumbnail::{Appearance, CUT_CONTEXT};
use super::{Clip, Input};
use crate::Result;
use crate::geometry::{Grid, SourceFrame};

/// A selection up to both of these stays in one piece.
const WHOLE_TIMESTEPS: usize = 40;
const WHOLE_FRAMES: usize = 256;
/// A longer one comes in windows of up to both of these.
const WINDOW_TIMESTEPS: usize = 20;
const WINDOW_FRAMES: usize = 200;
/// A window grows by this much rather than leave a rest too short to track anything in.
const SHORTEST_REST_TIMESTEPS: usize = 2;
/// Frames must look out of body for this long to be left out; a flash of cautery is shorter.
const LEAVING_S: f64 = 0.12;
/// After that they must look like tissue for this long to be taken again.
const RETURNING_S: f64 = 0.5;
/// Cuts and stretches that get a warning of their own.
const MOST_WARNINGS: usize = 20;

/// Which frames the windows cover.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coverage {
    /// All of the selection, each window continuing the one before.
    EveryFrame,
    /// No window spans a cut, and stretches outside the body are left out.
    InBodyShots,
}

/// The windows of an [`Input`], in order. It holds one window's frames and a few more.
pub(crate) struct Clips {
    input: Input,
    finds_cuts: bool,
    skips_outside: bool,
    border: Border,
    stream: Stream,
    /// Where the next window may start.
    cursor: usize,
    /// Whether the frame at the cursor was the last of the previous window.
    continues: bool,
    resumed: bool,
    /// Whether any window has come, in this run or the one that it resumes.
    yielded: bool,
    warnings: usize,
}

impl Clips {
    pub(super) fn new(
        input: Input,
        coverage: Coverage,
        keep_outside: bool,
        border: Border,
    ) -> Self {
        let finds_cuts = coverage == Coverage::InBodyShots;
        let cursor = input.selection().start;
        Self {
            stream: Stream::new(&input, cursor),
            input,
            finds_cuts,
            skips_outside: finds_cuts && !keep_outside,
            border,
            cursor,
            continues: false,
            resumed: false,
            yielded: false,
            warnings: 0,
        }
    }

    /// Goes on as if the window that ended with frame `last` had just come.
    pub(crate) fn resume_after(mut self, last: SourceFrame) -> Self {
        let Range { start, end } = self.input.selection();
        self.cursor = last.0.clamp(start, end - 1);
        let context = CUT_CONTEXT + self.frames_in(LEAVING_S);
        self.stream = Stream::new(&self.input, self.cursor.saturating_sub(context).max(start));
        Self { continues: true, resumed: true, yielded: true, ..self }
    }

    fn frames_in(&self, seconds: f64) -> usize {
        ((seconds * self.input.fps()).round() as usize).max(1)
    }

    fn is_timestep(&self, frame: usize) -> bool {
        (frame - self.input.selection().start).is_multiple_of(self.input.stride())
    }

    /// The usual and the greatest number of frames in a window.
    fn lengths(&self) -> (usize, usize) {
        let (frames, stride) = (self.input.selection().len(), self.input.stride());
        if frames <= (WHOLE_TIMESTEPS * stride).min(WHOLE_FRAMES) {
            return (frames, frames);
        }
        let usual = (WINDOW_FRAMES / stride).clamp(1, WINDOW_TIMESTEPS) * stride + 1;
        (usual, usual + SHORTEST_REST_TIMESTEPS * stride)
    }

    /// Whether the frames from this one on keep one look for so long, or to the end.
    fn stays(&mut self, appearance: Appearance, frame: usize, seconds: f64) -> Result<bool> {
        let frames = frame..frame + self.frames_in(seconds);
        Ok(self.stream.appearances(frames)?.iter().all(|&other| other == appearance))
    }

    fn leaves_body_at(&mut self, frame: usize) -> Result<bool> {
        if !self.skips_outside {
            return Ok(false);
        }
        // Gauze and tools move in; they do not replace the tissue from one frame to the next.
        let turns_pale = frame > self.stream.first
            && self.stays(Appearance::Tissue, frame - 1, 0.0)?
            && self.stays(Appearance::Pale, frame, LEAVING_S)?
            && self.stream.has_cut_at(frame)?;
        Ok(turns_pale || self.stays(Appearance::Theatre, frame, LEAVING_S)?)
    }

    fn has_cut_at(&mut self, frame: usize) -> Result<bool> {
        Ok(self.finds_cuts && self.stream.has_cut_at(frame)?)
    }

    fn warn(&mut self, warning: String) {
        self.warnings += 1;
        let more = "there are more cuts or out-of-body stretches than are listed here";
        self.input.monitor().warn(if self.warnings > MOST_WARNINGS { more } else { &warning });
    }

    /// Moves the cursor to a timestep in the body, or to the end.
    fn find_start(&mut self) -> Result<()> {
        let (end, mut left_at) = (self.input.selection().end, None);
        while self.cursor < end {
            if left_at.is_none() && self.leaves_body_at(self.cursor)? {
                left_at = Some(self.cursor);
            }
            let inside =
                left_at.is_none() || self.stays(Appearance::Tissue, self.cursor, RETURNING_S)?;
            if inside && self.is_timestep(self.cursor) {
                break;
            }
            self.cursor += 1;
            self.stream.forget_before(self.cursor);
        }
        let Some(left_at) = left_at else { return Ok(()) };
        if self.cursor == end && !self.yielded {
            // The user chose this clip, so the look of it is likelier wrong than the choice.
            self.input.monitor().warn(
                "no part of the clip looks like the inside of a body, so none was left out; \
                 check that it shows no faces before you share the scene",
            );
            (self.skips_outside, self.cursor) = (false, self.input.selection().start);
            self.stream = Stream::new(&self.input, self.cursor);
        } else {
            let (from, to) = (self.input.times_s()[left_at], self.input.times_s()[self.cursor - 1]);
            self.warn(format!(
                "{from:.2} to {to:.2} s seem to be outside the body and were left out (see \
                 --keep-out-of-body); this is no guarantee that no face remains"
            ));
        }
        Ok(())
    }

    /// Where the shot that holds the cursor ends, if that is within the greatest window.
    fn find_end(&mut self) -> Result<Option<usize>> {
        for frame in self.cursor + 1..=self.cursor + self.lengths().1 {
            if frame == self.input.selection().end || self.leaves_body_at(frame)? {
                return Ok(Some(frame));
            }
            if self.has_cut_at(frame)? {
                let time = self.input.times_s()[frame];
                self.warn(format!("there is a cut at {time:.2} s; a new segment starts after it"));
                return Ok(Some(frame));
            }
        }
        Ok(None)
    }

    fn next_clip(&mut self) -> Result<Option<Clip>> {
        if std::mem::take(&mut self.resumed) {
            // The earlier run can have kept such frames only because there were no others.
            let first = (self.cursor + 1).saturating_sub(self.frames_in(LEAVING_S));
            self.skips_outside &= !self.leaves_body_at(first.max(self.stream.first))?;
            if !self.is_timestep(self.cursor) {
                (self.cursor, self.continues) = (self.cursor + 1, false);
            }
        }
        loop {
            if !self.continues {
                self.find_start()?;
            }
            if self.cursor == self.input.selection().end {
                return Ok(None);
            }
            let shot_end = self.find_end()?;
            let frames = self.cursor..shot_end.unwrap_or(self.cursor + self.lengths().0);
            let continued = std::mem::replace(&mut self.continues, shot_end.is_none());
            self.cursor = frames.end - usize::from(self.continues);
            if !(continued && frames.len() == 1) {
                self.yielded = true;
                return self.clip(frames, continued).map(Some);
            }
        }
    }

    fn clip(&mut self, frames: Range<usize>, continues: bool) -> Result<Clip> {
        let mut images = self.stream.take(frames.clone(), self.continues)?;
        if frames != self.input.selection() {
            let samples = images.iter().step_by(images.len().div_ceil(BORDER_SAMPLES));
            self.border = self.border.follow(&samples.collect::<Vec<_>>());
        }
        let field = self.border.field();
        black_out(&mut images, &field);
        let (stride, scaling) = (self.input.stride(), self.input.scaling());
        Ok(Clip {
            first_frame: SourceFrame(frames.start),
            images,
            stride,
            field,
            scaling,
            continues,
        })
    }
}

impl Iterator for Clips {
    type Item = Result<Clip>;

    fn next(&mut self) -> Option<Self::Item> {
        let clip = self.input.monitor().clone().time("decode", || self.next_clip());
        if clip.is_err() {
            (self.cursor, self.continues) = (self.input.selection().end, false);
        }
        clip.transpose()
    }
}

/// Recorders burn names and dates into the border, which must not reach a scene.
pub(crate) fn black_out(images: &mut [RgbImage], field: &Grid<bool>) {
    let mut start = 0;
    let runs = field.values().chunk_by(|a, b| a == b).filter_map(|run| {
        start += 3 * run.len();
        (!run[0]).then_some(start - 3 * run.len()..start)
    });
    let runs: Vec<Range<usize>> = runs.collect();
    images.par_iter_mut().for_each(|image| {
        let bytes: &mut [u8] = image;
        runs.iter().for_each(|run| bytes[run.clone()].fill(0));
    });
}
