//! What one frame shows.

use image::RgbImage;
use nalgebra::Vector3;

use super::tuning::frame::*;
use crate::geometry::{Grid, Pixel};
use crate::scene::Masks;

#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    pub masks: &'a Masks,
    pub labels: &'a Grid<u8>,
    pub field: &'a Grid<bool>,
    pub image: Option<&'a RgbImage>,
}

impl Frame<'_> {
    pub(super) fn side(&self) -> f32 {
        self.field.size().side()
    }

    /// The error of a mask's edge, in pixels.
    pub(super) fn grain(&self) -> f32 {
        (GRAIN * self.side()).max(0.5)
    }

    pub(super) fn in_field(&self, pixel: Pixel) -> bool {
        self.field.nearest(pixel.into()) == Some(true)
    }

    pub(super) fn label_at(&self, pixel: Pixel) -> u8 {
        self.labels.nearest(pixel.into()).unwrap_or(0)
    }

    pub(super) fn shows_instrument(&self, pixel: Pixel) -> bool {
        self.masks.is_instrument(self.label_at(pixel))
    }

    pub(super) fn shows_tissue(&self, pixel: Pixel) -> bool {
        self.in_field(pixel) && !self.shows_instrument(pixel)
    }
}

/// Whether a pixel lies at the border of the scope's picture.
pub(crate) fn is_at_border(field: &Grid<bool>, pixel: Pixel) -> bool {
    let rim = (RIM * field.size().side()).max(2.0);
    let around = [Pixel::x(), -Pixel::x(), Pixel::y(), -Pixel::y()];
    around.iter().any(|way| field.nearest((pixel + way * rim).into()) != Some(true))
}

/// The colour between pixels; the edge's colours continue outward.
pub(super) fn colour(image: &RgbImage, pixel: Pixel) -> Vector3<f32> {
    let (last_x, last_y) = (image.width() - 1, image.height() - 1);
    let (x, y) = (pixel.x.clamp(0.0, last_x as f32), pixel.y.clamp(0.0, last_y as f32));
    let (left, top) = (x as u32, y as u32);
    let at = |x: u32, y: u32| Vector3::from(image[(x.min(last_x), y.min(last_y))].0.map(f32::from));
    let row = |y| at(left, y).lerp(&at(left + 1, y), x - left as f32);
    row(top).lerp(&row(top + 1), y - top as f32)
}
