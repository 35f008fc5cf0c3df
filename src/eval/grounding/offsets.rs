//! Where a method's picture lies in the one that the labels were made on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::clips;
use super::score::Prediction;
use crate::geometry::{Grid, Size};
use crate::media::{images, json};
use crate::{Error, Result};

/// The values of CholecSeg8k's watershed masks that are background.
const BACKGROUND: [u16; 3] = [0, 50, 255];
/// The paper's depth network takes pictures in patches of this size.
const PATCH: usize = 14;

/// What to add to a method's pixel to get the label's.
#[derive(Debug, Clone, Default)]
pub(crate) enum Offsets {
    #[default]
    None,
    /// Each scene is a centred crop of a picture of this size.
    Centred {
        labels: Size,
        scenes: BTreeMap<String, Size>,
    },
    PerClip {
        by_clip: BTreeMap<String, [f64; 2]>,
        source: PathBuf,
    },
}

impl Offsets {
    /// From a file of `{"CLIP": [x, y]}`.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Ok(Self::PerClip { by_clip: json::read(path)?, source: path.to_owned() })
    }

    /// The crops that the paper's authors made of those clips that a CholecSeg8k download has.
    pub(crate) fn of_paper<'a>(
        download: &Path,
        clips: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        let mut by_clip = BTreeMap::new();
        for clip in clips {
            let Some(folder) = clips::find(download, clip) else { continue };
            let mask = first_mask(&folder)?;
            let corner = paper_crop(&images::read_values(&mask)?).ok_or_else(|| {
                Error::bad_file(&mask, "its middle column is all background", "Use --offsets")
            })?;
            by_clip.insert(clip.to_owned(), corner.map(|place| place as f64));
        }
        Ok(Self::PerClip { by_clip, source: download.to_owned() })
    }

    pub(super) fn of(&self, clip: &str) -> Result<[f64; 2]> {
        match self {
            Self::None => Ok([0.0; 2]),
            Self::Centred { labels, scenes } => {
                let scene = scenes.get(clip).unwrap_or(labels);
                let margin = |outer: usize, inner: usize| (outer as f64 - inner as f64) / 2.0;
                Ok([margin(labels.width, scene.width), margin(labels.height, scene.height)])
            }
            Self::PerClip { by_clip, source } => by_clip.get(clip).copied().ok_or_else(|| {
                let cause = format!("there is no offset for the clip {clip}");
                Error::bad_file(source, cause, "Add the clip")
            }),
        }
    }

    pub(super) fn in_labels(&self, clip: &str, prediction: Prediction) -> Result<Prediction> {
        let Prediction::Point { pixel: [x, y], depth } = prediction else { return Ok(prediction) };
        let [left, top] = self.of(clip)?;
        Ok(Prediction::Point { pixel: [x + left, y + top], depth })
    }
}

fn first_mask(folder: &Path) -> Result<PathBuf> {
    let entries = std::fs::read_dir(folder).map_err(|error| Error::reading(folder, error))?;
    let numbered = entries.flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let number = name.strip_prefix("frame_")?.strip_suffix("_endo_watershed_mask.png")?;
        Some((number.parse::<u64>().ok()?, entry.path()))
    });
    numbered.min().map(|(_, path)| path).ok_or_else(|| {
        Error::bad_file(folder, "it has no watershed mask", "Name a CholecSeg8k download")
    })
}

/// The top left corner of the authors' crop: the rows where the middle column is not background,
/// the columns where the first of those is not, and the centre of that in whole patches.
fn paper_crop(mask: &Grid<u16>) -> Option<[usize; 2]> {
    let Size { width, height } = mask.size();
    let is_scene = |at: (usize, usize)| !BACKGROUND.contains(&mask[at]);
    let rows: Vec<usize> = (0..height).filter(|&y| is_scene((width / 2, y))).collect();
    let top = *rows.first()?;
    let columns: Vec<usize> = (0..width).filter(|&x| is_scene((x, top))).collect();
    let start = |kept: &[usize]| Some(kept.first()? + (kept.last()? - kept[0] + 1) % PATCH / 2);
    Some([start(&columns)?, start(&rows)?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_papers_crop_is_centred_in_whole_patches() {
        // 47 rows from 3 and, in the first of them, 61 columns from 20: 5 spare on each axis.
        let mask = Grid::from_fn(Size::new(100, 60), |x, y| match y {
            3 if (20..81).contains(&x) => 21,
            4..50 if (5..95).contains(&x) => 22,
            _ => [0, 50, 255][x % 3],
        });
        assert_eq!(paper_crop(&mask), Some([22, 5]));
        assert_eq!(paper_crop(&Grid::filled(Size::new(9, 9), 50)), None);
    }
}
