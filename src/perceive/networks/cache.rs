//! Outputs of network stages, kept by what they were computed from.
//!
//! The cache only saves time, so an entry that cannot be read or written is simply computed again.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{cache_folder, hex, variable};
use crate::geometry::Size;
use crate::media::Clip;
use crate::perceive::Context;

const DEFAULT_LIMIT_MB: u64 = 2000;

/// A digest of everything that an output depends on.
#[derive(Debug, Clone)]
pub(crate) struct Key(Sha256);

impl Key {
    pub(crate) fn new(stage: &str) -> Self {
        Self(Sha256::new()).text(env!("CARGO_PKG_VERSION")).text(stage)
    }

    pub(crate) fn bytes(mut self, bytes: &[u8]) -> Self {
        // The length keeps "ab", "c" apart from "a", "bc".
        self.0.update((bytes.len() as u64).to_le_bytes());
        self.0.update(bytes);
        self
    }

    pub(crate) fn text(self, text: &str) -> Self {
        self.bytes(text.as_bytes())
    }

    pub(crate) fn json(self, value: &impl Serialize) -> Self {
        self.bytes(&serde_json::to_vec(value).unwrap_or_default())
    }

    pub(crate) fn image(self, image: &image::RgbImage) -> Self {
        self.json(&Size::of(image)).bytes(image.as_raw())
    }

    /// The clip's pixels, border and stride.
    pub(crate) fn clip(self, clip: &Clip) -> Self {
        let key = self.json(&clip.stride).bytes(bytemuck::cast_slice(clip.field.values()));
        clip.images.iter().fold(key, Self::image)
    }

    pub(crate) fn digest(&self) -> String {
        hex(&self.0.clone().finalize())
    }
}

pub(crate) fn folder() -> PathBuf {
    cache_folder().join("stages")
}

/// The most that the cache may hold, in bytes.
pub(crate) fn limit() -> u64 {
    let megabytes = variable("LAP4D_CACHE_MB").and_then(|text| text.trim().parse::<u64>().ok());
    megabytes.unwrap_or(DEFAULT_LIMIT_MB).saturating_mul(1_000_000)
}

/// What it holds now, in bytes.
pub(crate) fn used() -> u64 {
    entries(&folder()).iter().map(|(_, bytes, _)| bytes).sum()
}

pub(crate) fn get(context: &Context, key: &Key) -> Option<Vec<u8>> {
    context.cache.then(|| read(&folder().join(key.digest()))).flatten()
}

pub(crate) fn put(context: &Context, key: &Key, bytes: &[u8]) {
    if context.cache
        && let Err(error) = write(&folder(), &key.digest(), bytes, limit())
    {
        context.monitor.warn(format!(
            "results are not being cached ({}); set LAP4D_CACHE to a folder with room",
            error.kind()
        ));
    }
}

pub(crate) fn get_floats(context: &Context, key: &Key) -> Option<Vec<f32>> {
    get(context, key).map(|bytes| bytemuck::pod_collect_to_vec(&bytes))
}

pub(crate) fn put_floats(context: &Context, key: &Key, values: &[f32]) {
    put(context, key, bytemuck::cast_slice(values));
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}

/// An entry is its content followed by a checksum.
fn read(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = fs::read(path).ok()?;
    let stored = bytes.split_off(bytes.len().checked_sub(4)?);
    if bytes.is_empty() || stored != checksum(&bytes) {
        return None;
    }
    // Eviction goes by this time. In a read-only cache there is none.
    let file = fs::File::options().write(true).open(path);
    file.and_then(|file| file.set_modified(SystemTime::now())).ok();
    Some(bytes)
}

fn write(folder: &Path, name: &str, bytes: &[u8], limit: u64) -> io::Result<()> {
    let needed = bytes.len() as u64 + 4;
    let mut entries = entries(folder);
    entries.sort();
    let mut used: u64 = entries.iter().map(|(_, bytes, _)| bytes).sum();
    let room = limit.checked_sub(needed);
    for (_, bytes, path) in entries {
        if used <= room.unwrap_or(limit) {
            break;
        }
        // Another job may have removed it first.
        fs::remove_file(path).ok();
        used -= bytes;
    }
    if room.is_some() {
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(bytes)?;
        draft.write_all(&checksum(bytes))?;
        draft.persist(folder.join(name))?;
    }
    Ok(())
}

/// Each entry's last use, length and path. Files that are not ours are left out.
fn entries(folder: &Path) -> Vec<(SystemTime, u64, PathBuf)> {
    let describe = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let metadata = entry.metadata().ok()?;
        let ours = name.len() == 64 && name.bytes().all(|digit| digit.is_ascii_hexdigit());
        ours.then_some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_unused_for_longest_makes_room() {
        let folder = tempfile::tempdir().unwrap();
        let names = ["a", "b", "c"].map(|name| Key::new(name).digest());
        let path = |index: usize| folder.path().join(&names[index]);
        for (index, name) in names[..2].iter().enumerate() {
            write(folder.path(), name, &[7; 96], 250).unwrap();
            let file = fs::File::options().write(true).open(path(index)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        assert_eq!(read(&path(0)).unwrap(), [7; 96]);
        write(folder.path(), &names[2], &[9; 96], 250).unwrap();
        assert_eq!([0, 1, 2].map(|index| path(index).exists()), [true, false, true]);
    }

    #[test]
    fn damaged_and_oversized_entries_are_misses() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("entry");
        write(folder.path(), "entry", &[1; 100], 50).unwrap();
        assert!(!path.exists());
        write(folder.path(), "entry", &[1; 100], 500).unwrap();
        fs::write(&path, &fs::read(&path).unwrap()[1..]).unwrap();
        assert_eq!(read(&path), None);
    }

    #[test]
    fn keys_tell_where_their_parts_end() {
        let key = |a, b| Key::new("stage").text(a).text(b).digest();
        assert_ne!(key("ab", "c"), key("a", "bc"));
    }
}
