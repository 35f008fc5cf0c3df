//! How a player stretches and turns the stored picture.

use ffmpeg_next::color::TransferCharacteristic;
use ffmpeg_next::frame::Video as Frame;
use ffmpeg_next::{ffi, frame, packet};
use image::{RgbImage, imageops};

use super::decoder::Decoder;
use crate::geometry::Size;
use crate::media::scaler::size_of;
use crate::monitor::Monitor;

/// Scaling 1280x720 to 854x480 tags the pixels as 1280:1281, which nobody labels by.
const SQUARE_ENOUGH: f64 = 0.01;

#[derive(Debug, Clone, Copy)]
pub(super) struct Display {
    pub stored: Size,
    /// The size with square pixels, before it is turned.
    stretched: Size,
    /// Whether rows become columns, which comes before the flips.
    transposed: bool,
    flip_x: bool,
    flip_y: bool,
}

impl Display {
    pub(super) fn of(
        decoder: &mut Decoder,
        first: &Frame,
        stored_pixels: bool,
        monitor: &Monitor,
    ) -> Self {
        let stored = size_of(first);
        let aspect = pixel_aspect(decoder, first);
        let mut stretched = stored;
        if aspect > 0.0 && (aspect - 1.0).abs() > SQUARE_ENOUGH && !stored_pixels {
            stretched.width = (stored.width as f64 * aspect).round() as usize;
            monitor.warn(format!(
                "the pixels are not square: {stored} is read as {stretched}, as a player shows \
                 it; --stored-pixels keeps the stored size"
            ));
        }
        use TransferCharacteristic::{ARIB_STD_B67, SMPTE2084};
        if matches!(first.color_transfer_characteristic(), SMPTE2084 | ARIB_STD_B67) {
            monitor.warn("the video is HDR and is not tone-mapped, so its colours will look pale");
        }
        // A stored point (p, q) is shown at (a p + c q, b p + d q).
        let [a, b, c, d] = display_matrix(decoder, first).unwrap_or([1.0, 0.0, 0.0, 1.0]);
        if a.abs().min(b.abs()) > 0.02 * a.abs().max(b.abs()) {
            monitor.warn("the video's rotation tag is no right angle; the nearest one is used");
        }
        let transposed = b.abs() > a.abs();
        let (across, down) = if transposed { (c, b) } else { (a, d) };
        Self { stored, stretched, transposed, flip_x: across < 0.0, flip_y: down < 0.0 }
    }

    pub(super) fn size(&self) -> Size {
        self.turned(self.stretched)
    }

    /// The size that `size` has on the other side of the turn.
    pub(super) fn turned(&self, size: Size) -> Size {
        if self.transposed { Size::new(size.height, size.width) } else { size }
    }

    pub(super) fn turn(&self, image: RgbImage) -> RgbImage {
        // A quarter turn clockwise is a transposition and then a flip in x.
        let mut image = if self.transposed { imageops::rotate90(&image) } else { image };
        if self.flip_x != self.transposed {
            imageops::flip_horizontal_in_place(&mut image);
        }
        if self.flip_y {
            imageops::flip_vertical_in_place(&mut image);
        }
        image
    }
}

/// A pixel's width over its height, by the container's word before the codec's; 0 if unknown.
fn pixel_aspect(decoder: &mut Decoder, frame: &Frame) -> f64 {
    // SAFETY: all three are live, and the call only reads them.
    let ratio = unsafe {
        let stream = decoder.stream().as_ptr().cast_mut();
        let container = decoder.container().as_mut_ptr();
        ffi::av_guess_sample_aspect_ratio(container, stream, frame.as_ptr().cast_mut())
    };
    f64::from(ratio.num) / f64::from(ratio.den.max(1))
}

/// The linear part of the container's display matrix, or else of the codec's.
fn display_matrix(decoder: &Decoder, frame: &Frame) -> Option<[f64; 4]> {
    let stream = decoder.stream();
    let tag = stream.side_data().find(|data| data.kind() == packet::side_data::Type::DisplayMatrix);
    let in_frame = || Some(frame.side_data(frame::side_data::Type::DisplayMatrix)?.data().to_vec());
    let bytes = tag.map(|tag| tag.data().to_vec()).or_else(in_frame)?;
    let [a, b, _, c, d, ..] = *bytes.as_chunks().0 else { return None };
    Some([a, b, c, d].map(|entry| f64::from(i32::from_ne_bytes(entry))))
}
