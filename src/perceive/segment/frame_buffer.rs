//! The frames of one window as SAM 2 sees them, each encoded at most once.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::channel;

use image::RgbImage;

use super::anchor::{Clicks, choose};
use super::sam::{Features, Proposal, Sam};
use super::view::View;
use crate::geometry::SourceFrame;
use crate::media::{Clip, Input};
use crate::perceive::networks::cache::Key;
use crate::{Error, Result};

/// Frames are numbered as in the whole input.
pub(super) struct FrameBuffer<'a> {
    pub sam: &'a mut Sam,
    pub clip: &'a Clip,
    /// Where prompted frames outside the window come from.
    input: Option<&'a Input>,
    /// The frames that networks run on: the timesteps and the last frame.
    pub keys: Vec<usize>,
    /// Stands for the model and the key frames in cache keys.
    pub key: Key,
    features: BTreeMap<usize, Arc<Features>>,
    /// The packed regions of frames that have been probed.
    pub probed: BTreeMap<usize, Vec<u8>>,
}

impl<'a> FrameBuffer<'a> {
    pub(super) fn new(sam: &'a mut Sam, clip: &'a Clip, input: Option<&'a Input>) -> Self {
        // A zoom changes the border from one window to the next.
        sam.view = View::new(&clip.field, sam.view.side);
        sam.will_follow = clip.frames() > 1;
        let mut keys: Vec<usize> = clip.timestep_frames().chain([clip.frames() - 1]).collect();
        keys.dedup();
        let key = keys.iter().fold(sam.key(), |key, &index| key.image(&clip.images[index]));
        let keys: Vec<usize> = keys.into_iter().map(|index| clip.first_frame.0 + index).collect();
        let key = key.json(&keys).json(&clip.stride);
        Self { sam, clip, input, keys, key, features: BTreeMap::new(), probed: BTreeMap::new() }
    }

    pub(super) fn first(&self) -> usize {
        self.clip.first_frame.0
    }

    /// The picture of a frame in the window.
    pub(super) fn image(&self, frame: usize) -> Option<&'a RgbImage> {
        self.clip.images.get(frame.checked_sub(self.first())?)
    }

    /// Stands for the model and one frame, in or outside the window, in cache keys.
    pub(super) fn key_of(&self, frame: usize) -> Key {
        let key = self.sam.key();
        match self.image(frame) {
            Some(image) => key.image(image),
            None => key.json(&(self.input.map(|it| it.frame_fingerprint(frame)), self.clip.size())),
        }
    }

    /// Runs `work` while these frames of the window are encoded, in this order. On a few cores that
    /// fills the gaps which one network leaves. `work` gets a way to wait for any of them.
    pub(super) fn encode_during(
        &mut self,
        frames: Vec<usize>,
        work: impl FnOnce(&Sam, &mut dyn FnMut(usize) -> Result<Arc<Features>>) -> Result<()>,
    ) -> Result<()> {
        let lacking = frames.into_iter().filter(|frame| !self.features.contains_key(frame));
        let images: Vec<_> =
            lacking.filter_map(|frame| Some((frame, self.image(frame)?))).collect();
        let (sam, known) = (&*self.sam, &mut self.features);
        std::thread::scope(|scope| {
            let (sender, receiver) = channel();
            scope.spawn(move || {
                images
                    .into_iter()
                    .all(|(frame, image)| sender.send((frame, sam.encode(image))).is_ok())
            });
            work(sam, &mut |wanted| loop {
                if let Some(features) = known.get(&wanted) {
                    return Ok(features.clone());
                }
                let (frame, features) = receiver.recv().map_err(|_| outside(wanted))?;
                known.insert(frame, features?.into());
            })
        })
    }

    /// The mask that `clicks` describe in this frame.
    pub(super) fn choose(
        &mut self,
        frame: usize,
        clicks: &Clicks,
        competing: &[[f32; 2]],
    ) -> Result<Proposal> {
        let features = self.features(frame)?;
        choose(self.sam.view, clicks, competing, |points| self.sam.prompt(&features, points))
    }

    pub(super) fn features(&mut self, frame: usize) -> Result<Arc<Features>> {
        if let Some(features) = self.features.get(&frame) {
            return Ok(features.clone());
        }
        let features = Arc::new(match (self.image(frame), self.input) {
            (Some(image), _) => self.sam.encode(image)?,
            (None, Some(input)) => self.sam.encode(&input.frame(SourceFrame(frame))?)?,
            (None, None) => return Err(outside(frame)),
        });
        self.features.insert(frame, features.clone());
        Ok(features)
    }
}

fn outside(frame: usize) -> Error {
    Error::bad_input(format!("frame {frame}"), "not in the clip", "Prompt a frame of the clip")
}
