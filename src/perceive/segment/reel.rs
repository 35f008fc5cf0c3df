//! The frames of one window as SAM 2 sees them, each encoded at most once.

use std::collections::BTreeMap;
use std::rc::Rc;

use image::RgbImage;

use super::sam::{Features, Sam};
use super::view::View;
use crate::geometry::SourceFrame;
use crate::media::{Clip, Input};
use crate::perceive::networks::cache::Key;
use crate::{Error, Result};

/// Frames are numbered as in the whole input.
pub(super) struct Reel<'a> {
    pub sam: &'a mut Sam,
    pub clip: &'a Clip,
    /// Where prompted frames outside the window come from.
    input: Option<&'a Input>,
    /// The frames that networks run on: the timesteps and the last frame.
    pub keys: Vec<usize>,
    /// Stands for the model and the key frames in cache keys.
    pub key: Key,
    features: BTreeMap<usize, Rc<Features>>,
    /// The packed regions of frames that have been probed.
    pub probed: BTreeMap<usize, Vec<u8>>,
}

impl<'a> Reel<'a> {
    pub(super) fn new(sam: &'a mut Sam, clip: &'a Clip, input: Option<&'a Input>) -> Self {
        // A zoom changes the border from one window to the next.
        sam.view = View::new(&clip.field, sam.view.side);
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
            None => key.json(&(self.input.map(Input::fingerprint), self.clip.size(), frame)),
        }
    }

    pub(super) fn features(&mut self, frame: usize) -> Result<Rc<Features>> {
        if let Some(features) = self.features.get(&frame) {
            return Ok(features.clone());
        }
        let features = Rc::new(match (self.image(frame), self.input) {
            (Some(image), _) => self.sam.encode(image)?,
            (None, Some(input)) => self.sam.encode(&input.frame(SourceFrame(frame))?)?,
            (None, None) => {
                let remedy = "Prompt a frame of the clip";
                return Err(Error::bad_input(format!("frame {frame}"), "not in the clip", remedy));
            }
        });
        self.features.insert(frame, features.clone());
        Ok(features)
    }
}
