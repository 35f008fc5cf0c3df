//! Depth maps as they were saved: in one array, or in a file for each frame.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Rows, pairing, wrong_shape};
use crate::geometry::{Grid, Size};
use crate::media::npz::{NpzArray, NpzReader};
use crate::media::series::Role;
use crate::media::{Input, images, limits};
use crate::{Error, Result};

pub(super) struct DepthMaps {
    pub size: Size,
    store: Store,
}

enum Store {
    Array(Box<NpzArray>, Rows),
    /// The first selected frame, and a file for each from there on.
    Files(usize, Vec<PathBuf>),
}

impl DepthMaps {
    pub(super) fn of_array(array: NpzArray, path: &Path, input: &Input) -> Result<Self> {
        let array = array.with_rank(3);
        let &[_, height, width] = array.shape() else {
            return Err(wrong_shape(&array, "[frames, height, width]"));
        };
        let frames = input.times_s().len();
        let rows = Rows::of(&array, input).map_err(|error| match width == frames {
            true => wrong_shape(&array, "[frames, height, width], frames first"),
            false => error,
        })?;
        limits::check_picture(path, Size::new(width, height))?;
        array.verify()?;
        Ok(Self { size: Size::new(width, height), store: Store::Array(array.into(), rows) })
    }

    /// A folder of 16-bit PNGs or of `.npy` files, or one such PNG for one frame.
    pub(super) fn of_files(path: &Path, input: &Input) -> Result<Self> {
        let files = match path.is_dir() {
            true => pairing::pair(path, Role::Depth, input)?.into_iter().flatten().collect(),
            false if input.selection().len() == 1 => vec![path.into()],
            false => {
                return Err(Error::bad_file(
                    path,
                    "this is one depth map",
                    "Name the folder that has one for each frame",
                ));
            }
        };
        Ok(Self {
            size: read_file(&files[0])?.size(),
            store: Store::Files(input.selection().start, files),
        })
    }

    pub(super) fn error(&self, cause: impl Display, remedy: impl Display) -> Error {
        match &self.store {
            Store::Array(array, _) => array.error(cause, remedy),
            Store::Files(_, files) => {
                Error::bad_file(&files[0], format!("the depth {cause}"), remedy)
            }
        }
    }

    /// Whether each read is a pass over all of them.
    pub(super) fn are_scattered(&self) -> bool {
        matches!(&self.store, Store::Array(array, _) if array.is_scattered())
    }

    /// The maps of these frames of the input, one after another.
    pub(super) fn read(&mut self, frames: Range<usize>) -> Result<Vec<f32>> {
        let size = self.size;
        let read = |file: &PathBuf| match read_file(file)? {
            map if map.size() == size => Ok(map),
            map => Err(Error::bad_file(
                file,
                format!("it is {}, but the first map is {size}", map.size()),
                "Save all at one size",
            )),
        };
        match &mut self.store {
            Store::Array(array, rows) => array.read(rows.at(frames)),
            Store::Files(first, files) => {
                let maps: Vec<_> = files[frames.start - *first..frames.end - *first]
                    .par_iter()
                    .map(read)
                    .collect::<Result<_>>()?;
                Ok(maps.iter().flat_map(Grid::values).copied().collect())
            }
        }
    }
}

fn read_file(file: &Path) -> Result<Grid<f32>> {
    let Some(array) = NpzReader::single(file, "depth")? else {
        return images::read_depth(file);
    };
    let mut array = array.with_rank(2);
    let &[height, width] = array.shape() else {
        return Err(wrong_shape(&array, "[height, width]"));
    };
    limits::check_picture(file, Size::new(width, height))?;
    Ok(Grid::new(Size::new(width, height), array.read_all()?))
}
