//! Lists an MP4's packets from its own table, without reading gigabytes of pictures.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ffmpeg_next::{Stream, codec, ffi};

/// A file whose reads only move on, once `skips` is set.
pub(super) struct Skimmed {
    pub file: File,
    pub skips: Arc<AtomicBool>,
}

impl Read for Skimmed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.skips.load(Relaxed) {
            return self.file.read(buffer);
        }
        self.file.seek_relative(buffer.len() as i64).map(|()| buffer.len())
    }
}

impl Seek for Skimmed {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

/// Whether the header lists every packet and the key frames, and a file of `length` holds them all.
pub(super) fn is_listed(stream: &Stream<'_>, length: i64) -> bool {
    // SAFETY: the pointer is used only while the stream is borrowed.
    let raw = unsafe { stream.as_ptr() }.cast_mut();
    // SAFETY: the stream is live, each index is below the count, and no entry is kept.
    let entries = unsafe { 0..ffi::avformat_index_get_entries_count(raw) }.map(|index| {
        let entry = unsafe { &*ffi::avformat_index_get_entry(raw, index) };
        (entry.pos + i64::from(entry.size()), entry.flags() & ffi::AVINDEX_KEYFRAME != 0)
    });
    let (ends, keys): (Vec<i64>, Vec<bool>) = entries.unzip();
    [codec::Id::H264, codec::Id::HEVC].contains(&stream.parameters().id())
        && ends.len() as i64 == stream.frames()
        && ends.iter().all(|&end| end <= length)
        && keys.contains(&false)
}
