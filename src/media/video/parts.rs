//! A recording in one file, or in the numbered files into which a recorder has split it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::RgbImage;
use sha2::Sha256;

use super::{Reader, Video};
use crate::geometry::Size;
use crate::media::series::{self, name};
use crate::media::{ReadOptions, limits, list};
use crate::monitor::Monitor;
use crate::{Error, Result};

/// Each part with the number of its first frame. Never empty.
pub(in crate::media) struct Recording(Vec<(usize, Arc<Video>)>);

/// The reader of one part, which reading goes on from.
pub(in crate::media) type Cursor = Option<(usize, Box<Reader>)>;

impl Recording {
    pub(in crate::media) fn open(
        path: &Path,
        options: &ReadOptions,
        monitor: &Monitor,
    ) -> Result<Self> {
        let files = if path.is_dir() { parts_in(path, monitor)? } else { vec![path.into()] };
        let mut recording = Self(Vec::new());
        for file in &files {
            let video = Video::open(file, options, monitor)?;
            if let Some(size) =
                recording.0.first().map(|it| it.1.size()).filter(|&it| it != video.size())
            {
                let cause = format!("it is {}, but {} is {size}", video.size(), name(&files[0]));
                return Err(Error::bad_file(file, cause, ONE_RECORDING));
            }
            recording.0.push((recording.frames(), video.into()));
            super::index::check_count(path, recording.frames())?;
        }
        Ok(recording)
    }

    pub(in crate::media) fn size(&self) -> Size {
        self.0[0].1.size()
    }

    pub(in crate::media) fn frames(&self) -> usize {
        self.0.last().map_or(0, |(first, video)| first + video.frames())
    }

    /// The frame rate, and each frame's time. A part starts as the one before it ends.
    pub(in crate::media) fn timing(&self, monitor: &Monitor) -> Result<(f64, Vec<f64>)> {
        let (fps, mut times_s) = self.0[0].1.timing(monitor)?;
        for (_, video) in &self.0[1..] {
            let ((rate, own), start) =
                (video.timing(monitor)?, times_s[times_s.len() - 1] + 1.0 / fps);
            if (rate / fps).ln().abs() > 0.05 {
                monitor.warn(
                    "the parts differ in frame rate; times and speeds follow their timestamps",
                );
            }
            times_s.extend(own.iter().map(|time| start + time));
        }
        Ok((fps, times_s))
    }

    pub(in crate::media) fn digest(&self, hash: &mut Sha256) {
        self.0.iter().for_each(|(_, video)| video.digest(hash));
    }

    fn key_frames(&self) -> impl Iterator<Item = usize> {
        self.0
            .iter()
            .flat_map(|(first, video)| video.index.keys.iter().map(move |key| first + key.frame))
    }

    pub(in crate::media) fn key_frame_near(&self, frame: usize) -> Option<usize> {
        self.key_frames().min_by_key(|key| key.abs_diff(frame))
    }

    /// Up to `count` frames spread over `range`, chosen so that little needs decoding.
    pub(in crate::media) fn cheap_frames(&self, range: &Range<usize>, count: usize) -> Vec<usize> {
        /// How far frames are decoded just to be looked at, where key frames are too few.
        const REACH: usize = 50;
        let keys = self.key_frames();
        let mut frames: Vec<usize> = keys.filter(|frame| range.contains(frame)).collect();
        if frames.len() < count {
            let opening = range.clone().take(REACH);
            frames.extend(opening.clone().step_by(opening.len().div_ceil(count - frames.len())));
            frames.sort_unstable();
            frames.dedup();
        }
        frames.iter().copied().step_by(frames.len().div_ceil(count)).collect()
    }

    pub(in crate::media) fn frame(
        &self,
        cursor: &mut Cursor,
        frame: usize,
        size: Size,
        monitor: &Monitor,
    ) -> Result<RgbImage> {
        let part = self.0.partition_point(|it| it.0 <= frame) - 1;
        let (first, video) = &self.0[part];
        cursor.take_if(|it| it.0 != part);
        cursor
            .get_or_insert_with(|| (part, Reader::new(video.clone(), size, monitor).into()))
            .1
            .frame(frame - first)
    }
}

const ONE_RECORDING: &str = "Name one video, keep one recording's parts in the folder, or use `lap4d batch` for separate \
     ones";

fn parts_in(folder: &Path, monitor: &Monitor) -> Result<Vec<PathBuf>> {
    let parts = series::Series::of_videos(folder)?;
    if parts.files.len() > limits::PARTS {
        let cause =
            format!("it holds {} videos, over the limit of {}", parts.files.len(), limits::PARTS);
        return Err(Error::bad_file(folder, cause, ONE_RECORDING));
    }
    if parts.files.len() > 1 {
        if parts.strays > 0 || parts.numbers.is_none() {
            let names = list(parts.files.iter().map(|it| name(it)));
            let cause =
                format!("its videos are not numbered as the parts of one recording ({names})");
            return Err(Error::bad_file(folder, cause, ONE_RECORDING));
        }
        let count = parts.files.len();
        monitor.warn(format!(
            "the folder's {count} videos are read as the parts of one recording; `lap4d batch` \
             takes them one by one"
        ));
        if let Some(missing) = parts.gap().filter(|_| parts.step() == Some(1)) {
            monitor.warn(format!(
                "part {missing} of the recording seems to be missing; times assume that none is"
            ));
        }
    }
    Ok(parts.files)
}
