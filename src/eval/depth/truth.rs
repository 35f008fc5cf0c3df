//! Finds ground truth for depth, and reads it frame by frame.

use std::fs;
use std::path::{Path, PathBuf};

use crate::geometry::{Grid, Size};
use crate::media::npz::{NpzArray, NpzReader};
use crate::media::series::{Role, Series, is_image_name};
use crate::media::{Input, images, limits};
use crate::{Error, Result};

const SUFFIX: &str = "_depth.png";
/// Shapes that differ by more than this ratio are not the same picture.
const ASPECT_SLACK: f64 = 1.03;

/// An input and its true depth.
pub(crate) struct Sample {
    pub input: PathBuf,
    pub truth: PathBuf,
}

/// The one sample that `truth` makes, or else the images that have NAME_depth.png beside them.
pub(crate) fn samples(input: &Path, truth: Option<&Path>) -> Result<Vec<Sample>> {
    if let Some(truth) = truth {
        return Ok(vec![Sample { input: input.into(), truth: truth.into() }]);
    }
    let failed = |error| Error::reading(input, error);
    let mut files = vec![input.to_owned()];
    if fs::metadata(input).map_err(failed)?.is_dir() {
        let entries = fs::read_dir(input).map_err(failed)?.map(|entry| Ok(entry?.path()));
        files = entries.collect::<std::io::Result<_>>().map_err(failed)?;
        files.retain(|path| is_image_name(path) && !path.to_string_lossy().ends_with(SUFFIX));
        alphanumeric_sort::sort_path_slice(&mut files);
    }
    let pair = |input: PathBuf| {
        let mut name = input.file_stem().unwrap_or_default().to_owned();
        name.push(SUFFIX);
        Sample { truth: input.with_file_name(name), input }
    };
    let (found, unpaired): (Vec<_>, Vec<_>) =
        files.into_iter().map(pair).partition(|sample| sample.truth.is_file());
    if found.is_empty() {
        let cause = format!("no image here has a NAME{SUFFIX} beside it");
        return Err(Error::bad_file(input, cause, "Name the true depth with --truth"));
    }
    if let Some(first) = unpaired.first() {
        let (count, first) = (unpaired.len(), first.input.display());
        log::warn!("skipping {count} without a NAME{SUFFIX} beside them, such as {first}");
    }
    Ok(found)
}

pub(super) struct Truth {
    path: PathBuf,
    maps: Maps,
    /// The input's frame that the first map belongs to.
    first_frame: usize,
    picture: Size,
}

enum Maps {
    Images(Vec<PathBuf>),
    Array(Box<NpzArray>, Size),
}

impl Truth {
    /// It has one map for each frame of the whole input, or for each selected one.
    pub(super) fn open(path: &Path, input: &Input) -> Result<Self> {
        let is_archive = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npz"));
        let (count, maps) = if path.is_dir() {
            let files = Series::read(path, Role::Masks)?.files;
            (files.len(), Maps::Images(files))
        } else if is_archive {
            let array = NpzReader::open(path)?.array("depth")?.with_rank(3);
            let &[count, height, width] = array.shape() else {
                let cause = format!("has the shape {:?}", array.shape());
                return Err(array.error(cause, "Save it as [frames, height, width]"));
            };
            let size = Size::new(width, height);
            limits::check_picture(path, size)?;
            (count, Maps::Array(Box::new(array), size))
        } else {
            (1, Maps::Images(vec![path.into()]))
        };
        let (frames, selection) = (input.times_s().len(), input.selection());
        if count != frames && count != selection.len() {
            let cause = format!("it has depth for {count} frames, but the input has {frames}");
            return Err(Error::bad_file(path, cause, "Give one map per frame, 0 where unknown"));
        }
        let first_frame = if count == frames { 0 } else { selection.start };
        let mut truth = Self { path: path.into(), maps, first_frame, picture: input.size() };
        truth.read(selection.start)?;
        Ok(truth)
    }

    pub(super) fn read(&mut self, frame: usize) -> Result<Grid<f32>> {
        let index = frame - self.first_frame;
        let (map, path) = match &mut self.maps {
            Maps::Images(files) => {
                (images::read_values(&files[index])?.map(|&value| value.into()), &files[index])
            }
            Maps::Array(array, size) => {
                (Grid::new(*size, array.read(index..index + 1)?), &self.path)
            }
        };
        let aspect = |size: Size| size.width as f64 / size.height as f64;
        if (aspect(map.size()) / aspect(self.picture)).ln().abs() > ASPECT_SLACK.ln() {
            let cause = format!("it is {}, but the input is {}", map.size(), self.picture);
            return Err(Error::bad_file(path, cause, "Give depth over the same whole picture"));
        }
        Ok(map)
    }
}
