//! Turns a frame into a network's input.

use image::RgbImage;
use serde::{Deserialize, Serialize};

use crate::geometry::{Rect, Size};

/// What is subtracted from RGB in 0 to 1, and what the rest is divided by.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Normalisation {
    pub mean: [f32; 3],
    pub std: [f32; 3],
}

impl Normalisation {
    pub(crate) const IMAGENET: Self =
        Self { mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] };
}

/// For each of `to` samples, the first of `from` samples that it draws on, and their weights.
fn taps(from: usize, to: usize) -> Vec<(usize, Vec<f32>)> {
    let step = from as f32 / to as f32;
    let reach = step.max(1.0);
    let tap = |index: usize| {
        let centre = (index as f32 + 0.5) * step;
        let first = ((centre - reach + 0.5).max(0.0) as usize).min(from - 1);
        let end = ((centre + reach + 0.5) as usize).clamp(first + 1, from);
        let weight = |at: usize| (1.0 - (at as f32 + 0.5 - centre).abs() / reach).max(0.0);
        let total: f32 = (first..end).map(weight).sum();
        (first, (first..end).map(|at| weight(at) / total).collect())
    };
    (0..to).map(tap).collect()
}

/// `crop` of the image at size `to`, as red, green and blue planes.
///
/// Resampling is bilinear and antialiased, like PyTorch's with `antialias=True`.
pub(crate) fn planes(image: &RgbImage, crop: Rect, to: Size, scale: &Normalisation) -> Vec<f32> {
    let columns = taps(crop.width, to.width);
    let mut planes = vec![0.0; 3 * to.area()];
    let mut row = vec![0.0_f32; 3 * crop.width];
    for (y, (top, weights)) in taps(crop.height, to.height).into_iter().enumerate() {
        row.fill(0.0);
        for (down, weight) in weights.into_iter().enumerate() {
            let start = 3 * ((crop.y + top + down) * image.width() as usize + crop.x);
            for (sum, &value) in row.iter_mut().zip(&image.as_raw()[start..]) {
                *sum += weight * f32::from(value);
            }
        }
        for (x, (left, weights)) in columns.iter().enumerate() {
            let mut colour = [0.0_f32; 3];
            for (pixel, weight) in row[3 * left..].chunks_exact(3).zip(weights) {
                colour = std::array::from_fn(|channel| colour[channel] + weight * pixel[channel]);
            }
            for (channel, value) in colour.into_iter().enumerate() {
                planes[channel * to.area() + y * to.width + x] =
                    (value / 255.0 - scale.mean[channel]) / scale.std[channel];
            }
        }
    }
    planes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crop_is_resampled_as_pytorch_does_and_normalised() {
        let image = RgbImage::from_fn(6, 2, |x, y| [(51 * x) as u8, 0, (255 * y) as u8].into());
        let scale = Normalisation { mean: [0.0, 0.5, 0.0], std: [0.2, 0.25, 1.0] };
        let found = planes(&image, [1, 0, 4, 2].into(), Size::new(2, 1), &scale);
        // The triangle filter weighs columns 1 to 3 as 3:3:1, and 2 to 4 as 1:3:3.
        let expected = [12.0 / 7.0, 23.0 / 7.0, -2.0, -2.0, 0.5, 0.5];
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5), "{found:?}");
    }
}
