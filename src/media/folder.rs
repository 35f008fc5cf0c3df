//! Frames that are image files: a folder of them, or a single one.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::{Path, PathBuf};

use image::RgbImage;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::series::{Role, Series, name};
use super::{images, limits};
use crate::geometry::Size;
use crate::monitor::Monitor;
use crate::{Error, Result};

/// Files decoded side by side. Each is held at its full size meanwhile.
const BATCH: usize = 8;

#[derive(Debug)]
pub(super) struct Folder {
    pub series: Series,
    pub size: Size,
}

impl Folder {
    /// Reads every header, so that a file of another size or kind is found before work starts.
    pub(super) fn open(path: &Path, monitor: &Monitor) -> Result<Self> {
        let series = if path.is_dir() {
            Series::read(path, Role::Frames)?
        } else {
            let files = vec![path.to_owned()];
            Series { files, numbers: None, strays: 0, has_cholecseg_masks: false }
        };
        let sizes: Vec<_> = series.files.par_iter().map(|file| images::read_size(file)).collect();
        let size = sizes[0].clone()?;
        limits::check_frame(&series.files[0], size)?;
        for (file, found) in series.files.iter().zip(sizes) {
            let found = found?;
            if found != size {
                let cause = format!("it is {found}, but {} is {size}", name(&series.files[0]));
                return Err(Error::bad_file(file, cause, "Keep one clip's frames in the folder"));
            }
        }
        if series.strays > 0 {
            let strays = series.strays;
            monitor.warn(format!("images named unlike the frames were passed over: {strays}"));
        }
        if let Some(missing) = series.gap() {
            monitor.warn(format!(
                "the frames' numbers have a gap at {missing}; times assume that none is missing"
            ));
        }
        Ok(Self { series, size })
    }

    /// By names, lengths and times of change, since reading every file would take too long.
    pub(super) fn digest(&self, hash: &mut Sha256) {
        for file in &self.series.files {
            let stamp = file.metadata().ok().map(|data| (data.len(), data.modified().ok()));
            hash.update(format!("{:?}{stamp:?}", std::path::absolute(file).ok()));
        }
    }

    /// Decodes the next few of `frames`, and takes them off its front.
    pub(super) fn read_ahead(
        &self,
        frames: &mut Range<usize>,
        size: Size,
    ) -> VecDeque<Result<RgbImage>> {
        let files: Vec<&PathBuf> = frames.take(BATCH).map(|at| &self.series.files[at]).collect();
        files.into_par_iter().map(|file| read(file, size)).collect()
    }

    pub(super) fn frame(&self, index: usize, size: Size) -> Result<RgbImage> {
        read(&self.series.files[index], size)
    }
}

fn read(file: &Path, size: Size) -> Result<RgbImage> {
    let image = images::read_rgb(file)?;
    if Size::of(&image) == size { Ok(image) } else { images::resize(&image, size) }
}
