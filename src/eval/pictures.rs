//! Images and video frames, shrunk and encoded for a model or a report.

use std::collections::BTreeMap;
use std::path::Path;

use image::RgbImage;

use super::report::Picture;
use crate::geometry::{Size, SourceFrame};
use crate::llm::{Image, Part};
use crate::media::{Input, ReadOptions, images};
use crate::{Error, Result};

/// The longest side of a picture in a report.
pub(super) const THUMBNAIL_SIDE: usize = 256;
pub(super) const FRAMES_PER_CARD: usize = 4;

/// Shrinks a picture whose longest side is over `side`.
fn encoded(picture: &RgbImage, side: usize) -> Result<Image> {
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let longest = width.max(height);
    if longest <= side {
        return Image::new(picture);
    }
    let shrunk = |length: usize| ((length * side + longest / 2) / longest).max(1);
    Image::new(&images::resize(picture, Size { width: shrunk(width), height: shrunk(height) })?)
}

pub(super) fn read(path: &Path, side: usize) -> Result<Image> {
    encoded(&images::read_rgb(path)?, side)
}

/// Reads only the header, to find a missing or foreign file before any request is sent.
/// `place` is the file and line that name the image.
pub(super) fn check(path: &Path, place: &str) -> Result<()> {
    let reader = image::ImageReader::open(path).and_then(|reader| reader.with_guessed_format());
    let size = reader.map_err(image::ImageError::from).and_then(|reader| reader.into_dimensions());
    size.map(drop).map_err(|error| {
        let fault =
            if path.exists() { format!("cannot be read ({error})") } else { "is missing".into() };
        Error::bad_input(place, format!("the image {} {fault}", path.display()), "Check --images")
    })
}

/// One frame of a video.
#[derive(Debug, Clone)]
pub(super) struct Still {
    pub time_s: f64,
    pub image: Image,
}

impl Still {
    pub(super) fn picture(&self) -> Picture {
        Picture::new(format!("{:.1} s", self.time_s), &self.image)
    }
}

/// The frames, each after a label with its time, and then the prompt.
pub(super) fn prompt_with(stills: &[Still], prompt: String) -> Vec<Part> {
    let labelled = |still: &Still| {
        [Part::Text(format!("{:.2} s:", still.time_s)), Part::Image(still.image.clone())]
    };
    stills.iter().flat_map(labelled).chain([Part::Text(prompt)]).collect()
}

/// How to read a video so that its frames keep a longest side of `side`.
pub(super) fn reading_for(side: usize, mut options: ReadOptions) -> ReadOptions {
    options.working_pixels = options.working_pixels.max(side * side);
    options
}

/// A video whose frames are decoded and encoded once, however many requests show them.
pub(super) struct Footage {
    pub input: Input,
    side: usize,
    is_private: bool,
    /// `None` is a frame that is withheld.
    stills: BTreeMap<SourceFrame, Option<Still>>,
}

impl Footage {
    pub(super) fn new(input: Input, side: usize) -> Self {
        Self { input, side, is_private: false, stills: BTreeMap::new() }
    }

    /// Blacks out the border, into which recorders burn names, and withholds frames from outside
    /// the body, which can show faces.
    pub(super) fn private(self) -> Self {
        Self { is_private: true, ..self }
    }

    /// The frames nearest to these rising times, each once.
    pub(super) fn at(&mut self, times_s: impl IntoIterator<Item = f64>) -> Result<Vec<Still>> {
        let mut frames: Vec<_> =
            times_s.into_iter().map(|time| self.input.frame_at(time)).collect();
        frames.dedup();
        frames.into_iter().filter_map(|frame| self.still(frame).transpose()).collect()
    }

    /// Up to `count` frames, at the middles of equal parts of a window.
    pub(super) fn spread(&mut self, [start, end]: [f64; 2], count: usize) -> Result<Vec<Still>> {
        self.at((0..count).map(|at| start + (end - start) * (at as f64 + 0.5) / count as f64))
    }

    pub(super) fn forget_before(&mut self, time_s: f64) {
        self.stills = self.stills.split_off(&self.input.frame_at(time_s));
    }

    fn still(&mut self, frame: SourceFrame) -> Result<Option<Still>> {
        if let Some(still) = self.stills.get(&frame) {
            return Ok(still.clone());
        }
        let mut picture = self.input.frame(frame)?;
        let is_shown = !(self.is_private && self.input.withholds(&picture));
        if self.is_private {
            let pixels = picture.pixels_mut().zip(self.input.field().values());
            pixels.filter(|(_, inside)| !**inside).for_each(|(pixel, _)| pixel.0 = [0; 3]);
        }
        let time_s = self.input.times_s().get(frame.0).copied().unwrap_or_default();
        let image = is_shown.then(|| encoded(&picture, self.side)).transpose()?;
        let still = image.map(|image| Still { time_s, image });
        self.stills.insert(frame, still.clone());
        Ok(still)
    }
}
