//! How clear a frame is.

use image::RgbImage;
use image::imageops::{crop_imm, thumbnail};
use serde::{Deserialize, Serialize};

use crate::geometry::Rect;
use crate::geometry::stats::{median, quantile};

/// The middle of the picture is judged at this many pixels a side, whatever its size.
const SIDE: u32 = 128;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Picture {
    /// From 0 for pure colours to 1 for grey. Smoke raises it.
    pub greyness: f32,
    /// From the darkest twentieth to the brightest, of 255.
    pub contrast: f32,
    /// The finest detail against the next coarser, which neither exposure nor smoke changes.
    pub sharpness: f32,
}

impl Picture {
    /// `content` is the scope's picture. Its corners may be black, so they are left out.
    pub(crate) fn of(image: &RgbImage, content: Rect) -> Self {
        let [x, y, width, height] = <[usize; 4]>::from(content).map(|it| it as u32);
        let middle = crop_imm(
            image,
            x + width / 6,
            y + height / 6,
            (width * 2).div_ceil(3),
            (height * 2).div_ceil(3),
        );
        let small = thumbnail(&*middle, SIDE, SIDE);
        let colours = || small.pixels().map(|pixel| pixel.0.map(f32::from));
        let greyness = colours().map(|[r, g, b]| r.min(g).min(b) / r.max(g).max(b).max(1.0));
        let grey: Vec<f32> = colours().map(|[r, g, b]| (r + g + b) / 3.0).collect();
        let level = |share| quantile(grey.iter().copied(), share).unwrap_or(0.0);
        let detail = |reach: usize| -> f32 {
            let bend = |step: usize| -> f32 {
                grey.windows(2 * step + 1)
                    .map(|it| (it[0] - 2.0 * it[step] + it[2 * step]).abs())
                    .sum()
            };
            bend(reach) + bend(reach * SIDE as usize)
        };
        Self {
            greyness: median(greyness).unwrap_or(0.0),
            contrast: level(0.95) - level(0.05),
            sharpness: detail(1) / detail(4).max(1.0),
        }
    }
}
