//! Pictures and label images, in and out.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageFormat, ImageReader, RgbImage};
use png::{BitDepth, ColorType};

use super::limits;
pub(crate) use super::scaler::resize;
use crate::geometry::{Grid, Size};
use crate::{Error, Result};

/// Set in a [`read_codes`] value that is a colour, whose red, green and blue fill the low bytes.
pub(crate) const COLOUR: u32 = 1 << 24;
const JPEG_END: [u8; 2] = [0xff, 0xd9];
const LARGEST_JPEG: u64 = 3 * limits::FRAME_PIXELS as u64;

fn damaged(path: &Path, error: impl Display) -> Error {
    let cause = format!("this is not a readable image ({error})");
    Error::bad_file(path, cause, "Save it again as PNG, or remove it")
}

/// Tells the format by content, since files get renamed.
fn open(path: &Path) -> Result<ImageReader<BufReader<File>>> {
    let reader = File::open(path).map(BufReader::new).map(ImageReader::new);
    reader.and_then(ImageReader::with_guessed_format).map_err(|error| Error::reading(path, error))
}

/// Whether the file starts like a picture in a format that [`read_rgb`] reads.
pub(super) fn is_image(path: &Path) -> Result<bool> {
    Ok(open(path)?.format().is_some_and(|format| format.reading_enabled()))
}

/// Whether the file is an animated PNG, of which [`read_rgb`] gives only the first frame.
pub(super) fn is_animated(path: &Path) -> bool {
    let png =
        open(path).ok().and_then(|file| png::Decoder::new(file.into_inner()).read_info().ok());
    png.and_then(|png| png.info().animation_control).is_some_and(|film| film.num_frames > 1)
}

/// A decoder that has read the header only, with the turn and size at which a viewer shows it.
fn start<'a>(
    reader: ImageReader<impl BufRead + Seek + 'a>,
    path: &Path,
) -> Result<(impl ImageDecoder + 'a, Orientation, Size)> {
    use Orientation::*;
    let mut decoder = reader.into_decoder().map_err(|error| damaged(path, error))?;
    let (width, height) = decoder.dimensions();
    let orientation = decoder.orientation().unwrap_or(NoTransforms);
    let size = match orientation {
        Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH => [height, width],
        _ => [width, height],
    };
    let size = Size::new(size[0] as usize, size[1] as usize);
    limits::check_picture(path, size)?;
    Ok((decoder, orientation, size))
}

fn decode(reader: ImageReader<impl BufRead + Seek>, path: &Path) -> Result<DynamicImage> {
    let (decoder, orientation, _) = start(reader, path)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(|error| damaged(path, error))?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// The size of a picture that is all there, without decoding it.
pub(crate) fn read_size(path: &Path) -> Result<Size> {
    let size = start(open(path)?, path)?.2;
    check_whole(path).map(|()| size)
}

/// Refuses a PNG or JPEG that is cut short. The JPEG decoder would fill the rest with grey.
fn check_whole(path: &Path) -> Result<()> {
    let failed = |error| Error::reading(path, error);
    let reader = open(path)?;
    let (format, mut file) = (reader.format(), reader.into_inner());
    let mut from = |start: SeekFrom| {
        let mut bytes = Vec::new();
        file.seek(start)?;
        file.by_ref().take(LARGEST_JPEG).read_to_end(&mut bytes).map(|_| bytes)
    };
    let tail = from(SeekFrom::End(-8)).unwrap_or_default();
    // Phones and editors may add data after the end, so a wrong tail only calls for a closer look.
    let is_whole = match format {
        Some(ImageFormat::Png) => tail.starts_with(b"IEND") || read_rgb(path).is_ok(),
        Some(ImageFormat::Jpeg) => {
            tail.ends_with(&JPEG_END) || has_jpeg_end(&from(SeekFrom::Start(0)).map_err(failed)?)
        }
        _ => true,
    };
    let cut_short =
        || Error::bad_file(path, "the image is cut short", "Copy it again, or remove it");
    is_whole.then_some(()).ok_or_else(cut_short)
}

/// Steps over the segments before the picture, since a thumbnail in them has an end of its own.
fn has_jpeg_end(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    let mut rest = bytes.get(2..).unwrap_or_default();
    while let [0xff, kind, high, low, ..] = *rest
        && ![START_OF_SCAN, 0xff].contains(&kind)
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    rest.array_windows().any(|pair| *pair == JPEG_END)
}

/// Reads a picture, turned as its EXIF tag says.
pub(crate) fn read_rgb(path: &Path) -> Result<RgbImage> {
    Ok(decode(open(path)?, path)?.into_rgb8())
}

/// Reads grey values of up to 16 bits, or a palette's indices, unscaled.
pub(crate) fn read_values(path: &Path) -> Result<Grid<u16>> {
    let codes = read_codes(path)?;
    if codes.values().iter().any(|code| code & COLOUR != 0) {
        let remedy = "Save the values themselves, as an 8 or 16-bit grey PNG";
        return Err(Error::bad_file(path, "this picture is in colour", remedy));
    }
    Ok(codes.map(|&code| code as u16))
}

/// Reads a depth map of 16 bits, unscaled.
pub(crate) fn read_depth(path: &Path) -> Result<Grid<f32>> {
    let image = decode(open(path)?, path)?;
    let is_deep = image.color().bytes_per_pixel() == 2 * image.color().channel_count();
    let image = image.into_rgb16();
    if !is_deep || image.pixels().any(|it| it[0] != it[1] || it[1] != it[2]) {
        let cause =
            "this is not 16-bit grey, so it is a picture of depth for viewing, not its values";
        return Err(Error::bad_file(path, cause, "Save the depth as a 16-bit grey PNG or as .npy"));
    }
    let size = Size::new(image.width() as usize, image.height() as usize);
    // Sensors mark what they could not measure with either end of the range.
    Ok(Grid::new(size, image.pixels().map(|it| (it[0] % u16::MAX).into()).collect()))
}

/// As [`read_codes`], but a palette gives its colours.
pub(crate) fn read_colours(path: &Path) -> Result<Grid<u32>> {
    let reader = open(path)?;
    if reader.format() == Some(ImageFormat::Jpeg) {
        return read_codes(path);
    }
    let image = decode(reader, path)?.into_rgba8();
    let size = Size::new(image.width() as usize, image.height() as usize);
    Ok(Grid::new(size, image.pixels().map(|pixel| code(&pixel.0.map(u32::from), 0)).collect()))
}

/// Reads a label image. A pixel's code is its palette index, its grey value, or its colour with
/// [`COLOUR`] set. A transparent pixel is 0.
pub(crate) fn read_codes(path: &Path) -> Result<Grid<u32>> {
    let reader = open(path)?;
    match reader.format() {
        Some(ImageFormat::Png) => read_png_codes(path, reader.into_inner()),
        Some(ImageFormat::Jpeg) => {
            Err(Error::bad_file(path, "this is a JPEG, which alters values", "Save it as PNG"))
        }
        _ => {
            let image = decode(reader, path)?;
            let size = Size::new(image.width() as usize, image.height() as usize);
            let codes = if image.color().bytes_per_pixel() == image.color().channel_count() {
                image.into_rgba8().pixels().map(|pixel| code(&pixel.0.map(u32::from), 0)).collect()
            } else {
                image.into_rgba16().pixels().map(|pixel| code(&pixel.0.map(u32::from), 8)).collect()
            };
            Ok(Grid::new(size, codes))
        }
    }
}

/// `excess_bits` is how many more than 8 each sample has.
#[inline]
fn code(samples: &[u32], excess_bits: u32) -> u32 {
    match *samples {
        [_, 0] | [_, _, _, 0] => 0,
        [red, green, blue, ..] if red != green || green != blue => {
            COLOUR | (red >> excess_bits) << 16 | (green >> excess_bits) << 8 | blue >> excess_bits
        }
        [grey, ..] => grey,
        [] => 0,
    }
}

/// Through the png crate, because the image crate replaces a palette's indices by their colours.
fn read_png_codes(path: &Path, file: BufReader<File>) -> Result<Grid<u32>> {
    let failed = |error| damaged(path, error);
    let mut reader = png::Decoder::new(file).read_info().map_err(failed)?;
    let size = Size::new(reader.info().width as usize, reader.info().height as usize);
    limits::check_picture(path, size)?;
    let mut bytes = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let layout = reader.next_frame(&mut bytes).map_err(failed)?;
    let (bits, channels) = (layout.bit_depth as usize, layout.color_type.samples());
    let (mut codes, mut samples) = (Vec::with_capacity(size.area()), Vec::new());
    for row in bytes.chunks_exact(layout.line_size).take(size.height) {
        samples.clear();
        match bits {
            8 => samples.extend(row.iter().map(|&byte| u32::from(byte))),
            16 => samples
                .extend(row.as_chunks().0.iter().map(|&pair| u32::from(u16::from_be_bytes(pair)))),
            _ => samples.extend((0..size.width).map(|x| {
                u32::from(row[x * bits / 8]) >> (8 - bits - x * bits % 8) & ((1 << bits) - 1)
            })),
        }
        if channels == 1 {
            codes.extend_from_slice(&samples);
        } else {
            let excess_bits = bits as u32 - 8;
            codes.extend(samples.chunks_exact(channels).map(|pixel| code(pixel, excess_bits)));
        }
    }
    if codes.len() != size.area() {
        return Err(damaged(path, "its first frame does not fill it"));
    }
    Ok(Grid::new(size, codes))
}

fn unencodable(error: impl Display) -> Error {
    Error::failed("image", format!("cannot be encoded ({error})"), "Check the picture's size")
}

fn png_bytes(size: Size, colour: ColorType, depth: BitDepth, samples: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, size.width as u32, size.height as u32);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header().map_err(unencodable)?;
    writer.write_image_data(samples).and_then(|()| writer.finish()).map_err(unencodable)?;
    Ok(bytes)
}

pub(crate) fn encode_png(image: &RgbImage) -> Result<Vec<u8>> {
    png_bytes(Size::of(image), ColorType::Rgb, BitDepth::Eight, image)
}

/// A grey PNG: of 8 bits if every value fits, else of 16.
pub(crate) fn encode_values(grid: &Grid<u16>) -> Result<Vec<u8>> {
    let values = grid.values().iter();
    let (depth, samples): (_, Vec<u8>) = if values.clone().all(|&value| value < 256) {
        (BitDepth::Eight, values.map(|&value| value as u8).collect())
    } else {
        (BitDepth::Sixteen, values.flat_map(|value| value.to_be_bytes()).collect())
    };
    png_bytes(grid.size(), ColorType::Grayscale, depth, &samples)
}

/// `quality` runs from 1 to 100.
pub(crate) fn encode_jpeg(image: &RgbImage, quality: u8) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, quality)
        .encode(image, image.width(), image.height(), ExtendedColorType::Rgb8)
        .map_err(unencodable)?;
    Ok(bytes)
}
