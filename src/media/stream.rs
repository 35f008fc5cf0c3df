//! Frames that are decoded a little ahead, so that a window can end before a cut.

use std::collections::VecDeque;
use std::ops::Range;

use image::RgbImage;

use super::Input;
use super::input::Frames;
use super::thumbnail::{Appearance, CUT_CONTEXT, Cuts, Thumbnail};
use crate::Result;

/// The frames from `first` on, decoded as far as anyone has looked.
pub(super) struct Stream {
    input: Input,
    frames: Frames,
    pub first: usize,
    /// The latest frames. Earlier ones have been handed on or forgotten.
    images: VecDeque<RgbImage>,
    /// These two count from `first`.
    cuts: Cuts,
    appearances: Vec<Appearance>,
}

impl Stream {
    pub(super) fn new(input: &Input, first: usize) -> Self {
        Self {
            input: input.clone(),
            frames: input.frames(first..input.selection().end),
            first,
            images: VecDeque::new(),
            cuts: Cuts::default(),
            appearances: Vec::new(),
        }
    }

    fn end(&self) -> usize {
        self.first + self.appearances.len()
    }

    fn read_until(&mut self, end: usize) -> Result<()> {
        while self.end() < end
            && let Some(image) = self.frames.next().transpose()?
        {
            let thumbnail = Thumbnail::of(&image, self.input.field());
            self.appearances.push(thumbnail.appearance());
            self.cuts.push(thumbnail);
            self.images.push_back(image);
        }
        Ok(())
    }

    /// The look of each of `frames`, as far as there are any.
    pub(super) fn appearances(&mut self, frames: Range<usize>) -> Result<&[Appearance]> {
        self.read_until(frames.end)?;
        Ok(&self.appearances[frames.start - self.first..frames.end.min(self.end()) - self.first])
    }

    pub(super) fn has_cut_at(&mut self, frame: usize) -> Result<bool> {
        self.read_until(frame + CUT_CONTEXT + 1)?;
        Ok(self.cuts.is_at(frame - self.first))
    }

    pub(super) fn forget_before(&mut self, frame: usize) {
        let kept = self.end().saturating_sub(frame);
        self.images.drain(..self.images.len().saturating_sub(kept));
    }

    pub(super) fn take(&mut self, frames: Range<usize>, keep_last: bool) -> Result<Vec<RgbImage>> {
        self.read_until(frames.end)?;
        self.forget_before(frames.start);
        let mut images: Vec<_> =
            self.images.drain(..frames.len() - usize::from(keep_last)).collect();
        images.extend(self.images.front().filter(|_| keep_last).cloned());
        Ok(images)
    }
}
