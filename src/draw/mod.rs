//! Masks, marks, arrows and timelines on images.
//!
//! Positions are the image's own pixels, with (0, 0) at the centre of the top left one. Marks grow
//! with the image, and whatever falls outside it or is not finite is left out.

mod masks;
mod palette;
mod shapes;
mod tags;
mod text;
mod timeline;

pub(crate) use masks::{innermost_pixels, masks, numbered};
pub(crate) use palette::{BLACK, Colour, WHITE, colour, hex};
pub(crate) use shapes::{arrow, line, point};
pub(crate) use tags::Tags;
pub(crate) use text::{caption, tag};
pub(crate) use timeline::{Clock, Timeline, TimelineRow};

use image::RgbImage;

/// How much larger than on a 640x480 picture the marks on `image` are drawn.
fn mark_scale(image: &RgbImage) -> f32 {
    (image.width() as f32 * image.height() as f32 / (640.0 * 480.0)).sqrt().max(0.7)
}

/// Mixes `colour` into one pixel, if the image has it.
fn blend(image: &mut RgbImage, [x, y]: [i64; 2], colour: Colour, opacity: f32) {
    let (Ok(x), Ok(y)) = (u32::try_from(x), u32::try_from(y)) else { return };
    let Some(pixel) = image.get_pixel_mut_checked(x, y) else { return };
    for (old, new) in pixel.0.iter_mut().zip(colour) {
        *old = (f32::from(*old) + (f32::from(new) - f32::from(*old)) * opacity + 0.5) as u8;
    }
}

/// The images one below the other, centred on white.
pub(crate) fn stacked(images: &[RgbImage]) -> RgbImage {
    let width = images.iter().map(RgbImage::width).max().unwrap_or(0);
    let height = images.iter().map(RgbImage::height).sum();
    let mut sheet = RgbImage::from_pixel(width, height, WHITE.into());
    let mut top = 0;
    for image in images {
        image::imageops::replace(&mut sheet, image, i64::from((width - image.width()) / 2), top);
        top += i64::from(image.height());
    }
    sheet
}
