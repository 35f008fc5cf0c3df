//! Labelled frames of many videos in one folder, as `lap4d learn` reads them.

use std::collections::BTreeSet;

use std::path::{Path, PathBuf};

use image::RgbImage;
use walkdir::WalkDir;

use super::classes::{OBJECTS_FILE, read_objects, write_legend};
use crate::Result;
use crate::geometry::Grid;
use crate::media::series::is_image_name;
use crate::media::{atomic, images, outputs};
use crate::scene::Label;

/// `pictures/VIDEO/FRAME.png` and `masks/VIDEO/FRAME.png`. A value means one class in all masks.
pub(crate) struct LabelSet {
    pub pictures: PathBuf,
    pub masks: PathBuf,
}

impl LabelSet {
    pub(crate) fn at(folder: &Path) -> Self {
        Self { pictures: folder.join("pictures"), masks: folder.join("masks") }
    }

    /// Replaces the frames of one stretch of a video, and returns how many the set then has. In each of `frames`,
    /// label `n` is `legend[n - 1]`.
    pub(crate) fn replace(
        &self,
        video: &str,
        [first, last]: [usize; 2],
        legend: &[Label],
        frames: impl Iterator<Item = Result<(usize, RgbImage, Grid<u8>)>>,
    ) -> Result<usize> {
        let mut classes = read_objects(&self.masks.join(OBJECTS_FILE))?;
        let mut values = vec![0];
        for label in legend {
            let known =
                classes.iter().find(|it| it.class.to_lowercase() == label.class.to_lowercase());
            let free = || (1..).find(|&value| classes.iter().all(|it| it.value != value));
            let value = known.map(|it| it.value).or_else(free).unwrap_or_default();
            classes.retain(|it| it.value != value);
            classes.push(Label { name: None, diameter_mm: None, value, ..label.clone() });
            values.push(value);
        }
        // First, so that no mask ever has a value without a class.
        write_legend(&self.masks, classes.clone())?;

        let mut written = BTreeSet::new();
        for frame in frames {
            let (frame, image, labels) = frame?;
            let name = format!("{frame:06}.png");
            let mask = labels.map(|&label| values.get(usize::from(label)).copied().unwrap_or(0));
            atomic::write(&self.pictures.join(video).join(&name), &images::encode_png(&image)?)?;
            atomic::write(&self.masks.join(video).join(&name), &images::encode_values(&mask)?)?;
            written.insert(frame);
        }
        for old in
            [&self.masks, &self.pictures].into_iter().flat_map(|it| images_in(&it.join(video)))
        {
            let number = old.file_stem().and_then(|it| it.to_str()?.parse().ok());
            if number.is_some_and(|it| (first..=last).contains(&it) && !written.contains(&it)) {
                outputs::remove(&old)?;
            }
        }

        // A class that no mask shows cannot be learnt.
        let (masks, mut shown) = (images_in(&self.masks), BTreeSet::new());
        for mask in &masks {
            shown.extend(images::read_values(mask)?.runs().into_iter().map(|(value, _)| value));
        }
        classes.retain(|class| shown.contains(&class.value));
        classes.sort_by_key(|class| class.value);
        write_legend(&self.masks, classes).map(|()| masks.len())
    }
}

fn images_in(folder: &Path) -> Vec<PathBuf> {
    let paths = WalkDir::new(folder).into_iter().flatten().map(walkdir::DirEntry::into_path);
    paths.filter(|path| is_image_name(path) && path.is_file()).collect()
}
