//! Video files through FFmpeg's libraries.

mod decoder;
mod display;
mod index;
mod interlace;
mod parts;
mod reader;
mod skim;
mod timing;
mod writer;

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use self::decoder::Decoder;
use self::display::Display;
use self::index::Index;
pub(super) use self::parts::{Cursor, Recording};
use self::reader::Reader;
pub(crate) use self::writer::VideoWriter;
use super::{ReadOptions, limits};
use crate::geometry::Size;
use crate::monitor::Monitor;
use crate::{Error, Result};

/// What is known of a video file before its frames are read.
pub(super) struct Video {
    path: PathBuf,
    display: Display,
    index: Index,
    /// Seconds per unit of a timestamp.
    tick_s: f64,
    /// The frame rates that the container states.
    declared_rates: [f64; 2],
}

impl Video {
    pub(super) fn open(path: &Path, options: &ReadOptions, monitor: &Monitor) -> Result<Self> {
        let mut decoder = Decoder::open(path)?;
        if decoder.video_streams() > 1 {
            monitor.warn("the file holds several video streams; the largest is used");
        }
        let stream = decoder.stream();
        let tick_s = f64::from(stream.time_base());
        let declared_rates = [stream.rate(), stream.avg_frame_rate()].map(f64::from);
        let first = decoder.next_frame()?.ok_or_else(|| no_frames(path))?;
        let display = Display::of(&mut decoder, &first, options.stored_pixels, monitor);
        limits::check_frame(path, display.size())?;
        let index = Index::build(path, decoder, first, options.skims, monitor)?;
        Ok(Self { path: path.to_owned(), display, index, tick_s, declared_rates })
    }

    /// The size at which a player shows it.
    pub(super) fn size(&self) -> Size {
        self.display.size()
    }

    pub(super) fn frames(&self) -> usize {
        self.index.stamps.len()
    }

    /// The frame rate, and each frame's time from the first.
    pub(super) fn timing(&self, monitor: &Monitor) -> Result<(f64, Vec<f64>)> {
        let (fps, times_s) =
            timing::of(&self.index.stamps, self.tick_s, self.declared_rates, monitor);
        if !limits::FRAME_RATES.contains(&fps) {
            let cause = format!("its timestamps give {fps} frames a second");
            return Err(Error::bad_file(&self.path, cause, "Give the true rate with --fps"));
        }
        Ok((fps, times_s))
    }

    pub(super) fn digest(&self, hash: &mut Sha256) {
        hash.update(self.index.digest);
        hash.update(format!("{:?}", self.display));
    }
}

fn no_frames(path: &Path) -> Error {
    Error::bad_file(path, "no frame of it can be decoded", "Copy or export the recording again")
}
