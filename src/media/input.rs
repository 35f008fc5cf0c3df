//! A video, an image folder or a single image, behind one interface.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use image::RgbImage;
use sha2::{Digest, Sha256};

use super::border::Border;
use super::folder::Folder;
use super::thumbnail::{Appearance, Thumbnail};
use super::video::{Cursor, Recording};
use super::{
    Clip, Clips, Convention, Coverage, ReadOptions, content, images, limits, series, stereo,
};
use crate::geometry::{Grid, Rect, Scaling, Size, SourceFrame, stride_for};
use crate::monitor::{Monitor, check_interrupt, lock};
use crate::{Error, Result};

const FOLDER_FPS: f64 = 25.0;
/// Frames in which the border is looked for.
pub(super) const BORDER_SAMPLES: usize = 7;

enum Source {
    /// With the reader that random access goes on from.
    Video(Recording, Mutex<Cursor>),
    Images(Folder),
}

struct Opened {
    path: PathBuf,
    options: ReadOptions,
    monitor: Monitor,
    source: Source,
    scaling: Scaling,
    fps: f64,
    times_s: Vec<f64>,
    selection: Range<usize>,
    border: Border,
    field: Grid<bool>,
}

/// An opened and checked input. It holds no frames, and clones are cheap.
#[derive(Clone)]
pub(crate) struct Input(Arc<Opened>);

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Input").field(&self.0.path).finish()
    }
}

impl Input {
    pub(crate) fn open(path: &Path, options: &ReadOptions, monitor: &Monitor) -> Result<Self> {
        options.check()?;
        monitor.time("decode", || Opened::new(path, options, monitor)).map(Arc::new).map(Self)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0.path
    }

    /// Where this input's warnings go.
    pub(crate) fn monitor(&self) -> &Monitor {
        &self.0.monitor
    }

    /// The size at which a player shows it.
    pub(crate) fn size(&self) -> Size {
        self.0.scaling.input
    }

    /// Frames per second: the mean, if the rate varies.
    pub(crate) fn fps(&self) -> f64 {
        self.0.fps
    }

    pub(crate) fn stride(&self) -> usize {
        stride_for(self.0.fps)
    }

    pub(crate) fn scaling(&self) -> Scaling {
        self.0.scaling
    }

    /// True inside the scope's picture, at the working size.
    pub(crate) fn field(&self) -> &Grid<bool> {
        &self.0.field
    }

    /// The rectangle around the scope's picture, in input pixels.
    pub(crate) fn content(&self) -> Rect {
        self.0.border.content(self.size())
    }

    /// The time of every frame of the whole input, from 0.
    pub(crate) fn times_s(&self) -> &[f64] {
        &self.0.times_s
    }

    /// Until the last frame ends.
    pub(crate) fn duration_s(&self) -> f64 {
        self.times_s().last().map_or(0.0, |last| last + 1.0 / self.fps())
    }

    /// The frames between `--start` and `--end`. Never empty.
    pub(crate) fn selection(&self) -> Range<usize> {
        self.0.selection.clone()
    }

    /// The frame nearest in time.
    pub(crate) fn frame_at(&self, seconds: f64) -> SourceFrame {
        let times = self.times_s();
        let after = times.partition_point(|&time| time < seconds).min(times.len() - 1);
        let before = after.saturating_sub(1);
        SourceFrame(if seconds - times[before] <= times[after] - seconds { before } else { after })
    }

    /// The folder of a CholecSeg8k clip's masks.
    pub(crate) fn own_masks(&self) -> Option<&Path> {
        let has_masks =
            matches!(&self.0.source, Source::Images(folder) if folder.series.has_cholecseg_masks);
        has_masks.then(|| self.path())
    }

    /// The number in each frame's file name, for a folder that has them.
    pub(crate) fn frame_numbers(&self) -> Option<&[u64]> {
        match &self.0.source {
            Source::Images(folder) => folder.series.numbers.as_deref(),
            Source::Video(..) => None,
        }
    }

    /// Whether the user has said this of an imported file.
    pub(crate) fn says(&self, convention: Convention) -> bool {
        self.0.options.conventions.contains(&convention)
    }

    pub(crate) fn tracks_size(&self) -> Option<Size> {
        self.0.options.tracks_size
    }

    /// The frame rate, if no file or flag gave one.
    pub(crate) fn assumed_fps(&self) -> Option<f64> {
        let is_assumed = matches!(self.0.source, Source::Images(_)) && self.0.options.fps.is_none();
        (is_assumed && self.times_s().len() > 1).then_some(FOLDER_FPS)
    }

    /// Changes with the content of this frame.
    pub(crate) fn frame_fingerprint(&self, frame: usize) -> String {
        match &self.0.source {
            Source::Images(folder) => {
                let file =
                    folder.series.files.get(frame).and_then(|file| content::of_file(file).ok());
                format!("{file:?} {:?}", self.0.options.eye)
            }
            Source::Video(..) => format!("{} {frame}", self.fingerprint()),
        }
    }

    /// A hash that changes when the frames, their timing, their size or the selection do.
    pub(crate) fn fingerprint(&self) -> String {
        let mut hash = Sha256::new();
        match &self.0.source {
            Source::Video(video, _) => video.digest(&mut hash),
            Source::Images(folder) => folder.digest(&mut hash),
        }
        hash.update(format!("{:?}", (self.scaling(), self.fps(), self.selection())));
        self.0.options.eye.iter().for_each(|eye| hash.update(format!("{eye:?}")));
        hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// One frame at the working size, border and all. Rising frames are the cheapest.
    pub(crate) fn frame(&self, frame: SourceFrame) -> Result<RgbImage> {
        self.0.frame(frame.0)
    }

    /// The nearest frame that is quick to decode: in a video, a key frame.
    pub(crate) fn quick_frame_near(&self, frame: usize) -> usize {
        match &self.0.source {
            Source::Video(video, _) => video.key_frame_near(frame).unwrap_or(frame),
            Source::Images(_) => frame,
        }
    }

    /// One frame as a window of its own.
    pub(crate) fn still(&self, frame: SourceFrame) -> Result<Clip> {
        Ok(Clip {
            first_frame: frame,
            images: vec![self.frame(frame)?],
            stride: self.stride(),
            field: self.field().clone(),
            scaling: self.scaling(),
            continues: false,
        })
    }

    /// Consecutive frames at the working size, border and all.
    pub(crate) fn frames(&self, range: Range<usize>) -> Frames {
        Frames { input: self.clone(), range, reader: None, ahead: VecDeque::new() }
    }

    /// Whether one of its frames looks out of body, and the user has not asked to keep such.
    pub(crate) fn withholds(&self, frame: &RgbImage) -> bool {
        !self.0.options.keep_out_of_body
            && Thumbnail::of(frame, self.field()).appearance() == Appearance::Theatre
    }

    pub(crate) fn shows_tissue(&self, frame: &RgbImage) -> bool {
        Thumbnail::of(frame, self.field()).appearance() == Appearance::Tissue
    }

    /// The selection, window by window.
    pub(crate) fn clips(&self, coverage: Coverage) -> Clips {
        Clips::new(self.clone(), coverage, self.0.options.keep_out_of_body, self.0.border)
    }
}

impl Opened {
    fn new(path: &Path, options: &ReadOptions, monitor: &Monitor) -> Result<Self> {
        let evenly = |frames: usize, fps: f64| (0..frames).map(|i| i as f64 / fps).collect();
        let (source, size, fps, times_s): (_, _, _, Vec<f64>) = if holds_images(path)? {
            let folder = Folder::open(path, monitor)?;
            let fps = options.fps.unwrap_or(FOLDER_FPS);
            if let Some(step @ 2..) = folder.series.step().filter(|_| options.fps.is_none()) {
                monitor.warn(format!(
                    "the frames are numbered in steps of {step}, but are read as neighbours \
                         at {fps} fps; if the numbers are those of a video of {fps} fps, give \
                         --fps {}",
                    (fps / step as f64) as f32
                ));
            }
            let (size, times_s) = (folder.size, evenly(folder.series.files.len(), fps));
            (Source::Images(folder), size, fps, times_s)
        } else {
            let video = Recording::open(path, options, monitor)?;
            let (fps, times_s) = match options.fps {
                Some(fps) => {
                    monitor.warn(format!("--fps {fps} replaces the video's own timestamps"));
                    (fps, evenly(video.frames(), fps))
                }
                None => video.timing(monitor)?,
            };
            let size = video.size();
            (Source::Video(video, Mutex::new(None)), size, fps, times_s)
        };
        let size = options.eye.filter(|_| !options.squeezed).map_or(size, |eye| eye.half_of(size));
        limits::check_frame(path, size)?;
        let scaling = Scaling::within(size, options.working_pixels);
        let mut opened = Self {
            path: path.to_owned(),
            options: options.clone(),
            monitor: monitor.clone(),
            source,
            scaling,
            fps,
            selection: options.select(path, &times_s)?,
            times_s,
            border: Border::none(scaling.working),
            field: Grid::filled(scaling.working, true),
        };
        let samples = opened.border_samples().into_iter().map(|frame| opened.frame(frame));
        let samples: Vec<RgbImage> = samples.collect::<Result<_>>()?;
        opened.border = Border::find(&samples.iter().collect::<Vec<_>>());
        opened.field = opened.border.field();
        if options.eye.is_none()
            && let Some(eyes) = stereo::eyes_in(&samples)
        {
            let [first, second] = eyes.map(|eye| format!("{eye:?}").to_lowercase());
            monitor.warn(format!(
                "the {first} and {second} halves show the same picture, as in a stereo \
                 recording, but are read as one view; choose one with --eye {first}, and add \
                 --squeezed if it looks squeezed"
            ));
        }
        if let Source::Video(_, reader) = &mut opened.source {
            // A decoder holds many frames, and most jobs ask for no other at random.
            *reader = Mutex::new(None);
        }
        Ok(opened)
    }

    fn border_samples(&self) -> Vec<usize> {
        let frames = match &self.source {
            Source::Video(video, _) => return video.cheap_frames(&self.selection, BORDER_SAMPLES),
            Source::Images(_) => self.selection.clone(),
        };
        frames.clone().step_by(frames.len().div_ceil(BORDER_SAMPLES)).collect()
    }

    fn check_frame(&self, index: usize) -> Result<()> {
        let frames = self.times_s.len();
        if index >= frames {
            let cause = format!("there is no frame {index}");
            return Err(Error::bad_file(&self.path, cause, format!("Choose 0 to {}", frames - 1)));
        }
        Ok(())
    }

    fn frame(&self, index: usize) -> Result<RgbImage> {
        self.check_frame(index)?;
        match &self.source {
            Source::Images(folder) => folder.frame(index, self.decoded_size()),
            Source::Video(video, reader) => {
                video.frame(&mut lock(reader), index, self.decoded_size(), &self.monitor)
            }
        }
        .map(|frame| self.one_eye(frame))
    }

    fn decoded_size(&self) -> Size {
        self.options.eye.map_or(self.scaling.working, |eye| eye.whole_of(self.scaling.working))
    }

    fn one_eye(&self, frame: RgbImage) -> RgbImage {
        self.options.eye.map(|eye| eye.cut(&frame)).unwrap_or(frame)
    }
}

pub(super) fn holds_images(path: &Path) -> Result<bool> {
    let metadata = path.metadata().map_err(|error| Error::reading(path, error))?;
    if metadata.is_dir() {
        return Ok(!series::holds_videos(path)?);
    }
    if !metadata.is_file() {
        let cause = "this is a pipe or a device, which cannot be read twice";
        return Err(Error::bad_file(path, cause, "Save the video to a file first"));
    }
    if metadata.len() == 0 {
        return Err(Error::bad_file(path, "the file is empty", "Copy it again"));
    }
    // A raw MJPEG stream starts like a JPEG.
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_stream = extension == "mjpeg" || extension == "mjpg";
    let is_image = series::is_image_name(path) || !is_stream && images::is_image(path)?;
    Ok(is_image && !images::is_animated(path))
}

/// Consecutive frames of an [`Input`], decoded as they are asked for.
pub(crate) struct Frames {
    input: Input,
    range: Range<usize>,
    reader: Cursor,
    ahead: VecDeque<Result<RgbImage>>,
}

impl Iterator for Frames {
    type Item = Result<RgbImage>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ahead.is_empty() && !self.range.is_empty() {
            let opened = &self.input.0;
            if let Err(error) = check_interrupt().and(opened.check_frame(self.range.end - 1)) {
                self.range = 0..0;
                return Some(Err(error));
            }
            match &opened.source {
                Source::Images(folder) => {
                    self.ahead = folder.read_ahead(&mut self.range, opened.decoded_size());
                }
                Source::Video(video, _) => {
                    self.ahead.push_back(video.frame(
                        &mut self.reader,
                        self.range.next()?,
                        opened.decoded_size(),
                        &opened.monitor,
                    ));
                }
            }
        }
        Some(self.ahead.pop_front()?.map(|frame| self.input.0.one_eye(frame)))
    }
}
