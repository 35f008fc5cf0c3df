//! Colours for objects and for depth.

use image::RgbImage;

use crate::geometry::Grid;

pub(crate) type Colour = [u8; 3];

pub(crate) const BLACK: Colour = [0, 0, 0];
pub(crate) const WHITE: Colour = [255, 255, 255];

/// The first colours are far from the reds of tissue, and each is far from its neighbours.
const OBJECT_COLOURS: [Colour; 12] = [
    [0, 170, 255],
    [255, 205, 0],
    [0, 210, 130],
    [200, 110, 255],
    [255, 125, 30],
    [90, 230, 235],
    [255, 110, 185],
    [165, 220, 50],
    [105, 125, 255],
    [225, 190, 150],
    [0, 150, 145],
    [235, 70, 70],
];

/// The colour of the object with this id, the same in every picture and recording.
pub(crate) fn colour(index: usize) -> Colour {
    OBJECT_COLOURS[index % OBJECT_COLOURS.len()]
}

/// A colour as SVG and HTML write it.
pub(crate) fn hex([red, green, blue]: Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// Depth from bright (`near`) to dark (`far`). Unknown depth is black.
pub(crate) fn depth_image(depth: &Grid<f32>, [near, far]: [f32; 2]) -> RgbImage {
    const RAMP: [[f32; 3]; 5] = [
        [250.0, 235.0, 60.0],
        [95.0, 200.0, 100.0],
        [35.0, 145.0, 140.0],
        [60.0, 80.0, 140.0],
        [70.0, 10.0, 85.0],
    ];
    let size = depth.size();
    RgbImage::from_fn(size.width as u32, size.height as u32, |x, y| {
        let depth = depth[(x as usize, y as usize)];
        if !(depth > 0.0 && depth.is_finite()) {
            return BLACK.into();
        }
        let share = ((depth - near) / (far - near).max(f32::MIN_POSITIVE)).clamp(0.0, 1.0);
        let place = share * (RAMP.len() - 1) as f32;
        let stop = (place as usize).min(RAMP.len() - 2);
        let (from, to, along) = (RAMP[stop], RAMP[stop + 1], place - stop as f32);
        [0, 1, 2].map(|band| (from[band] + (to[band] - from[band]) * along) as u8).into()
    })
}
