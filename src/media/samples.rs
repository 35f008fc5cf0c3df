//! Small generated clips for tests.

use std::path::{Path, PathBuf};

use image::{Rgb, RgbImage};
use tempfile::TempDir;

use super::{Input, ReadOptions, images};
use crate::Result;
use crate::geometry::Size;
use crate::monitor::Monitor;

/// Reddish texture that slides sideways by a pixel per frame.
pub(crate) fn tissue(size: Size, frame: usize) -> RgbImage {
    RgbImage::from_fn(size.width as u32, size.height as u32, |x, y| {
        let (x, y) = (x as f32 + frame as f32, y as f32);
        let level = 150.0 + 35.0 * (x / 5.0 + y / 9.0).sin() + 30.0 * (x / 13.0 - y / 7.0).cos();
        Rgb([level + 20.0, level - 50.0, level - 65.0].map(|level| level as u8))
    })
}

/// A folder that is removed when the test ends.
pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    /// Writes `frames/0.png` and so on.
    pub(crate) fn with_frames(frames: impl IntoIterator<Item = RgbImage>) -> Self {
        let scratch = Self::new();
        for (number, frame) in frames.into_iter().enumerate() {
            scratch.write(&format!("frames/{number}.png"), images::encode_png(&frame).unwrap());
        }
        scratch
    }

    pub(crate) fn open(&self, name: impl AsRef<Path>, options: &ReadOptions) -> Result<Input> {
        Input::open(&self.path(name), options, &Monitor::default())
    }
}

/// Whether one of the input's warnings holds `words`.
pub(crate) fn warned(input: &Input, words: &str) -> bool {
    input.monitor().warnings().iter().any(|warning| warning.contains(words))
}

#[track_caller]
pub(crate) fn assert_refused<T>(result: Result<T>, words: &[&str]) {
    let error = result.err().unwrap_or_else(|| panic!("accepted, instead of {words:?}"));
    assert_eq!(error.exit_code(), 2, "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "no {words:?} in {error}");
}
