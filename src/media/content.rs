//! Tells files apart by what is in them, since names, lengths and times survive a change.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::series::{is_image_name, is_video_name, name};
use crate::monitor::check_interrupt;
use crate::{Error, Result};

/// A file's length and checksum. It guards against accidents, and is as quick as reading.
pub(crate) fn of_file(path: &Path) -> io::Result<String> {
    let mut reader = flate2::CrcReader::new(BufReader::with_capacity(1 << 18, File::open(path)?));
    let length = io::copy(&mut reader, &mut io::sink())?;
    Ok(format!("{length}-{:08x}", reader.crc().sum()))
}

/// The same for a file, or for those of a folder's files that lap4d reads.
pub(crate) fn of(path: &Path) -> Result<String> {
    let file = |file: &Path| {
        check_interrupt().and(of_file(file).map_err(|error| Error::reading(file, error)))
    };
    if !path.is_dir() {
        return file(path);
    }
    let named = |path: &PathBuf| Ok(format!("{} {}\n", name(path), file(path)?));
    let (listing, mut checksum) = (
        files_read_in(path).par_iter().map(named).collect::<Result<String>>()?,
        flate2::Crc::new(),
    );
    checksum.update(listing.as_bytes());
    Ok(format!("{}-{:08x}", listing.len(), checksum.sum()))
}

/// The files that make up a scene, or a folder of frames, masks or depth.
fn files_read_in(folder: &Path) -> Vec<PathBuf> {
    let entries =
        |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    let all = ["", "windows", "SegmentationClass"]
        .into_iter()
        .flat_map(|inner| entries(&folder.join(inner)));
    let cvats = folder.ends_with("SegmentationClass").then(|| folder.join("../labelmap.txt"));
    let mut files: Vec<PathBuf> =
        all.chain(cvats).filter(|file| is_read_in(folder, file) && file.is_file()).collect();
    files.sort();
    files
}

/// Whether lap4d may read `file` when it is given `folder`, which holds that.
pub(crate) fn is_read_in(folder: &Path, file: &Path) -> bool {
    let has_extension =
        |wanted: &str| file.extension().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
    if folder.join("scene.json").is_file() {
        return file == folder.join("scene.json")
            || file.starts_with(folder.join("windows")) && has_extension("npz");
    }
    let is_legend = ["classes.json", "objects.json", "labelmap.txt"].contains(&&*name(file));
    is_legend || is_image_name(file) || is_video_name(file) || has_extension("npy")
}
