//! Frames by number, as upright RGB pictures.

use std::sync::Arc;

use ffmpeg_next::format::Pixel;
use ffmpeg_next::frame::Video as Frame;
use image::RgbImage;

use super::decoder::Decoder;
use super::{Video, interlace, no_frames};
use crate::geometry::Size;
use crate::media::scaler::{Scaler, size_of, to_image};
use crate::monitor::Monitor;
use crate::{Error, Result};

/// A seek empties the decoder's threads, which costs about as much as decoding this many frames.
const SEEK_COST_FRAMES: usize = 8;
/// Key frames to go back by when one turns out not to give a picture, as with intra refresh.
const KEY_RETRIES: usize = 3;

pub(in crate::media) struct Reader {
    video: Arc<Video>,
    monitor: Monitor,
    scaler: Scaler,
    decoder: Option<Decoder>,
    /// The latest decoded frame that is not after the one last asked for, with its number.
    current: Option<(usize, Frame)>,
    /// A later one, which the decoder gave because those between are damaged.
    ahead: Option<(usize, Frame)>,
}

impl Reader {
    pub(in crate::media) fn new(video: Arc<Video>, size: Size, monitor: &Monitor) -> Self {
        let scaler = Scaler::new(Pixel::RGB24, video.display.turned(size));
        Self { video, monitor: monitor.clone(), scaler, decoder: None, current: None, ahead: None }
    }

    /// A frame that cannot be decoded is replaced by its neighbour, so that numbers hold.
    pub(in crate::media) fn frame(&mut self, wanted: usize) -> Result<RgbImage> {
        let video = self.video.clone();
        let keys = &video.index.keys;
        let key = keys.partition_point(|key| key.frame <= wanted).saturating_sub(1);
        let key = key.saturating_sub(keys.get(key).map_or(0, |key| usize::from(key.open)));
        let key_frame = keys.get(key).map_or(0, |key| key.frame);
        let on_the_way = |at: usize| at <= wanted && key_frame <= at + SEEK_COST_FRAMES;
        if self.current.as_ref().is_some_and(|(at, _)| on_the_way(*at)) {
            self.advance(wanted)?;
        } else {
            for key in (key.saturating_sub(KEY_RETRIES)..=key).rev() {
                self.restart(key)?;
                self.advance(wanted)?;
                if self.current.is_some() {
                    break;
                }
            }
        }
        self.convert(wanted)
    }

    fn restart(&mut self, key: usize) -> Result<()> {
        (self.current, self.ahead) = (None, None);
        let key = self.video.index.keys.get(key).filter(|key| key.frame > 0);
        let mut decoder = match self.decoder.take().filter(|_| key.is_some()) {
            Some(decoder) => decoder,
            None => Decoder::open(&self.video.path)?,
        };
        if let Some(key) = key {
            decoder.go_to_key(key.stamp, key.hint)?;
        }
        self.decoder = Some(decoder);
        Ok(())
    }

    fn advance(&mut self, wanted: usize) -> Result<()> {
        while self.current.as_ref().is_none_or(|(at, _)| *at < wanted) {
            let next = match self.ahead.take() {
                Some(next) => Some(next),
                None => self.decode()?,
            };
            match next {
                Some((at, frame)) if at <= wanted => self.current = Some((at, frame)),
                later => {
                    self.ahead = later;
                    break;
                }
            }
        }
        Ok(())
    }

    fn decode(&mut self) -> Result<Option<(usize, Frame)>> {
        let (Some(decoder), index) = (&mut self.decoder, &self.video.index) else {
            return Ok(None);
        };
        while let Some(frame) = decoder.next_frame()? {
            if index.keys.is_empty() {
                return Ok(Some((self.current.as_ref().map_or(0, |(at, _)| at + 1), frame)));
            }
            if let Ok(at) = index.stamps.binary_search(&frame.pts()) {
                return Ok(Some((at, frame)));
            }
        }
        Ok(None)
    }

    fn convert(&mut self, wanted: usize) -> Result<RgbImage> {
        let (path, display) = (&self.video.path, self.video.display);
        let nearest = self.current.as_mut().or(self.ahead.as_mut());
        let (at, frame) = nearest.ok_or_else(|| no_frames(path))?;
        if *at != wanted || frame.is_corrupt() || frame.has_decode_errors() {
            self.monitor.warn("some frames are damaged; they are patched from their neighbours");
        }
        if size_of(frame) != display.stored {
            self.monitor.warn("the frame size changes; every frame is scaled to that of the first");
        }
        if interlace::mend(frame) {
            self.monitor
                .warn("the video is interlaced; each frame is rebuilt from its first field");
        }
        let scaled = self.scaler.run(frame).map_err(|error| {
            let cause = format!("frame {wanted} cannot be converted to RGB ({error})");
            Error::bad_file(path, cause, "Convert the video to H.264")
        })?;
        Ok(display.turn(to_image(scaled)))
    }
}
