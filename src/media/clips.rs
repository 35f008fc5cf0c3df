//! Cuts a stream of frames into the windows that the stages work on.

use std::collections::VecDeque;
use std::ops::Range;

use image::RgbImage;
use rayon::prelude::*;

use super::border::Border;
use super::input::{BORDER_SAMPLES, Frames};
use super::looks::{CUT_CONTEXT, Thumbnail, is_cut};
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
/// After that they must look in body for this long to be taken again.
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
        let context = (CUT_CONTEXT + 1).max(self.frames_in(LEAVING_S));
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

    fn leaves_body_at(&mut self, frame: usize) -> Result<bool> {
        let frames = frame..frame + self.frames_in(LEAVING_S);
        Ok(self.skips_outside && self.stream.outside(frames)?.iter().all(|&outside| outside))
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
            let settling = self.cursor..self.cursor + self.frames_in(RETURNING_S);
            let inside = left_at.is_none() || !self.stream.outside(settling)?.contains(&true);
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
fn black_out(images: &mut [RgbImage], field: &Grid<bool>) {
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

/// The frames from `first` on, decoded as far as anyone has looked.
struct Stream {
    input: Input,
    frames: Frames,
    first: usize,
    /// The latest frames. Earlier ones have been handed on or forgotten.
    images: VecDeque<RgbImage>,
    thumbnail: Option<Thumbnail>,
    /// For each frame from `first` on.
    changes: Vec<f32>,
    outside: Vec<bool>,
}

impl Stream {
    fn new(input: &Input, first: usize) -> Self {
        Self {
            input: input.clone(),
            frames: input.frames(first..input.selection().end),
            first,
            images: VecDeque::new(),
            thumbnail: None,
            changes: Vec::new(),
            outside: Vec::new(),
        }
    }

    fn end(&self) -> usize {
        self.first + self.changes.len()
    }

    fn read_until(&mut self, end: usize) -> Result<()> {
        while self.end() < end
            && let Some(image) = self.frames.next().transpose()?
        {
            let thumbnail = Thumbnail::of(&image, self.input.field());
            self.changes
                .push(self.thumbnail.as_ref().map_or(0.0, |last| thumbnail.change_from(last)));
            self.outside.push(thumbnail.looks_out_of_body());
            self.thumbnail = Some(thumbnail);
            self.images.push_back(image);
        }
        Ok(())
    }

    /// Whether each of `frames`, as far as there are any, looks out of body.
    fn outside(&mut self, frames: Range<usize>) -> Result<&[bool]> {
        self.read_until(frames.end)?;
        Ok(&self.outside[frames.start - self.first..frames.end.min(self.end()) - self.first])
    }

    fn has_cut_at(&mut self, frame: usize) -> Result<bool> {
        self.read_until(frame + CUT_CONTEXT + 1)?;
        Ok(is_cut(&self.changes, frame - self.first))
    }

    fn forget_before(&mut self, frame: usize) {
        let kept = self.end().saturating_sub(frame);
        self.images.drain(..self.images.len().saturating_sub(kept));
    }

    fn take(&mut self, frames: Range<usize>, keep_last: bool) -> Result<Vec<RgbImage>> {
        self.read_until(frames.end)?;
        self.forget_before(frames.start);
        let mut images: Vec<_> =
            self.images.drain(..frames.len() - usize::from(keep_last)).collect();
        images.extend(self.images.front().filter(|_| keep_last).cloned());
        Ok(images)
    }
}
