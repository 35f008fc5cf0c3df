//! The container of stored windows: a zip file of `.npy` arrays, JSON and pictures.
//!
//! NumPy opens it as an `.npz`, and the zip's checksums catch damage. A reader says which shape it
//! expects, so nothing in the file decides how much memory is taken.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use npyz::WriterBuilder;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::geometry::{Grid, Size};
use crate::media::atomic::{AtomicFile, Deferring};
use crate::{Error, Result};

const _: () = assert!(cfg!(target_endian = "little"), "arrays are stored as they lie in memory");

/// Above any picture or JSON entry that we write.
const LARGEST_ENTRY: u64 = 256 << 20;
const LARGEST_NPY_HEADER: u64 = 4096;

/// A number type that arrays are stored in.
pub(crate) trait Element: Pod {
    const NUMPY_TYPE: &'static str;
}

macro_rules! elements {
    ($($type:ty: $name:literal),*) => {
        $(impl Element for $type {
            const NUMPY_TYPE: &'static str = $name;
        })*
    };
}
elements!(u8: "|u1", u16: "<u2", u32: "<u4", i32: "<i4", f32: "<f4");

/// Floats and JPEG barely shrink; label maps shrink a hundredfold.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Packing {
    Plain,
    Deflated,
}

pub(crate) struct ArchiveWriter<'a>(ZipWriter<Deferring<BufWriter<&'a mut File>>>);

impl ArchiveWriter<'_> {
    /// Writes an archive for `path`, which the caller then puts in place.
    pub(crate) fn write(
        path: &Path,
        fill: impl FnOnce(&mut ArchiveWriter<'_>) -> io::Result<()>,
    ) -> Result<AtomicFile> {
        let mut file = AtomicFile::create(path)?;
        let written = {
            let mut writer =
                ArchiveWriter(ZipWriter::new(Deferring::new(BufWriter::new(file.file()))));
            let filled = fill(&mut writer);
            filled.and(writer.0.finish().map_err(zip_error).and_then(|mut rest| rest.outcome()))
        };
        written.map(|()| file).map_err(|error| Error::writing(path, error))
    }

    fn start(&mut self, name: &str, packing: Packing) -> io::Result<()> {
        let (method, level) = match packing {
            Packing::Plain => (CompressionMethod::Stored, None),
            Packing::Deflated => (CompressionMethod::Deflated, Some(1)),
        };
        let options =
            SimpleFileOptions::default().compression_method(method).compression_level(level);
        self.0.start_file(name, options).map_err(zip_error)
    }

    pub(crate) fn bytes(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.start(name, Packing::Plain)?;
        self.0.write_all(bytes)
    }

    pub(crate) fn json(&mut self, name: &str, value: &impl Serialize) -> io::Result<()> {
        self.bytes(name, &serde_json::to_vec(value)?)
    }

    pub(crate) fn array<T: Element>(
        &mut self,
        name: &str,
        shape: &[usize],
        values: &[T],
        packing: Packing,
    ) -> io::Result<()> {
        self.start(&format!("{name}.npy"), packing)?;
        let dtype = npyz::DType::Plain(T::NUMPY_TYPE.parse().map_err(io::Error::other)?);
        let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
        npyz::WriteOptions::new_header_only()
            .dtype(dtype)
            .shape(&shape)
            .writer(&mut self.0)
            .write_header_only()?
            .write_all(bytemuck::cast_slice(values))
    }

    pub(crate) fn grid<T: Element>(&mut self, name: &str, grid: &Grid<T>) -> io::Result<()> {
        let Size { width, height } = grid.size();
        self.array(name, &[height, width], grid.values(), Packing::Deflated)
    }
}

/// Keeps the kind of an I/O error, which tells a full disk from the rest.
fn zip_error(error: zip::result::ZipError) -> io::Error {
    match error {
        zip::result::ZipError::Io(error) => error,
        other => io::Error::other(other),
    }
}

pub(crate) fn damaged(path: &Path, cause: impl Display) -> Error {
    Error::bad_file(
        path,
        format!("the scene is damaged ({cause})"),
        "Copy it again, or reconstruct it with --force",
    )
}

pub(crate) struct ArchiveReader {
    zip: ZipArchive<BufReader<File>>,
    path: PathBuf,
}

impl ArchiveReader {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| damaged(path, error))?;
        let zip = ZipArchive::new(BufReader::new(file)).map_err(|error| damaged(path, error))?;
        Ok(Self { zip, path: path.to_owned() })
    }

    pub(crate) fn damaged(&self, cause: impl Display) -> Error {
        damaged(&self.path, cause)
    }

    pub(crate) fn bytes(&mut self, name: &str) -> Result<Vec<u8>> {
        let mut read = || -> io::Result<Vec<u8>> {
            let mut bytes = Vec::new();
            self.zip.by_name(name)?.take(LARGEST_ENTRY).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        read().map_err(|error| self.damaged(format_args!("{name}: {error}")))
    }

    pub(crate) fn json<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        serde_json::from_slice(&self.bytes(name)?)
            .map_err(|error| self.damaged(format_args!("{name}: {error}")))
    }

    /// Reads an array of `T` with exactly this shape, as values of `V`, such as `[f32; 3]`.
    pub(crate) fn array<T: Element, V: Pod>(
        &mut self,
        name: &str,
        shape: &[usize],
    ) -> Result<Vec<V>> {
        let mut read = || -> io::Result<Vec<V>> {
            let mismatch = || io::Error::other(format!("not {} {shape:?}", T::NUMPY_TYPE));
            let mut entry = self.zip.by_name(&format!("{name}.npy"))?;
            let bytes = shape.iter().product::<usize>() * size_of::<T>();
            let header_length = entry.size().checked_sub(bytes as u64);
            let header_length = header_length
                .filter(|&length| length <= LARGEST_NPY_HEADER)
                .ok_or_else(mismatch)?;
            let mut header = vec![0; header_length as usize];
            let mut values = bytemuck::zeroed_vec(bytes / size_of::<V>());
            entry.read_exact(&mut header)?;
            entry.read_exact(bytemuck::cast_slice_mut(&mut values))?;
            // The checksum is compared on reaching the end.
            let at_end = entry.read(&mut [0])? == 0;
            // Version 1 of the format cannot claim a header longer than 64 KiB.
            if !at_end || !header.starts_with(b"\x93NUMPY\x01") {
                return Err(mismatch());
            }
            let header = npyz::NpyHeader::from_reader(header.as_slice())?;
            let fits = header.dtype().descr().trim_matches('\'') == T::NUMPY_TYPE
                && header.order() == npyz::Order::C
                && header.shape().iter().copied().eq(shape.iter().map(|&length| length as u64));
            if fits { Ok(values) } else { Err(mismatch()) }
        };
        read().map_err(|error| self.damaged(format_args!("{name}: {error}")))
    }

    pub(crate) fn grid<T: Element>(&mut self, name: &str, size: Size) -> Result<Grid<T>> {
        Ok(Grid::new(size, self.array::<T, T>(name, &[size.height, size.width])?))
    }
}
