//! Points, lines and arrows. Each has a dark rim, so that it shows on highlights as on shadow.

use image::RgbImage;
use tiny_skia::{FillRule, LineCap, LineJoin, Mask, Path, PathBuilder, Rect, Stroke, Transform};

use super::{BLACK, Colour, blend, mark_scale};

/// A ring with a dot in it, which leaves the spot itself in sight.
pub(crate) fn point(image: &mut RgbImage, [x, y]: [f32; 2], colour: Colour) {
    let scale = mark_scale(image);
    let mut path = PathBuilder::new();
    path.push_circle(x, y, 11.0 * scale);
    path.push_circle(x, y, 0.7 * scale);
    stroke_with_rim(image, path, 3.0 * scale, colour);
}

/// A thin line through the points in order.
pub(crate) fn line(image: &mut RgbImage, points: &[[f32; 2]], colour: Colour) {
    let width = 2.0 * mark_scale(image);
    let mut path = PathBuilder::new();
    trace(&mut path, points);
    stroke_with_rim(image, path, width, colour);
}

pub(crate) fn arrow(image: &mut RgbImage, from: [f32; 2], to: [f32; 2], colour: Colour) {
    let scale = mark_scale(image);
    let (across, down) = (to[0] - from[0], to[1] - from[1]);
    let barb_length = (16.0 * scale).min(across.hypot(down) / 2.0);
    let barb = |turn: f32| {
        let (sin, cos) = (down.atan2(across) + turn).sin_cos();
        [to[0] - cos * barb_length, to[1] - sin * barb_length]
    };
    let mut path = PathBuilder::new();
    trace(&mut path, &[from, to]);
    trace(&mut path, &[barb(0.5), to, barb(-0.5)]);
    stroke_with_rim(image, path, 4.0 * scale, colour);
}

pub(super) fn rectangle(image: &mut RgbImage, [x, y, width, height]: [f32; 4], colour: Colour) {
    if let Some(rect) = Rect::from_xywh(x, y, width, height) {
        fill(image, &PathBuilder::from_rect(rect), colour, 1.0);
    }
}

fn trace(path: &mut PathBuilder, points: &[[f32; 2]]) {
    let Some((&[x, y], rest)) = points.split_first() else { return };
    path.move_to(x, y);
    rest.iter().for_each(|&[x, y]| path.line_to(x, y));
}

fn stroke_with_rim(image: &mut RgbImage, path: PathBuilder, width: f32, colour: Colour) {
    let Some(path) = path.finish() else { return };
    for (width, colour, opacity) in [(width + 2.5, BLACK, 0.7), (width, colour, 1.0)] {
        let (line_cap, line_join) = (LineCap::Round, LineJoin::Round);
        let stroke = Stroke { width, line_cap, line_join, ..Stroke::default() };
        if let Some(outline) = path.stroke(&stroke, 1.0) {
            fill(image, &outline, colour, opacity);
        }
    }
}

fn fill(image: &mut RgbImage, path: &Path, colour: Colour, opacity: f32) {
    let bounds = path.bounds();
    let (left, top) = (bounds.left().floor().max(0.0), bounds.top().floor().max(0.0));
    let right = (bounds.right() + 2.0).min(image.width() as f32);
    let bottom = (bounds.bottom() + 2.0).min(image.height() as f32);
    let Some(mut coverage) = Mask::new((right - left) as u32, (bottom - top) as u32) else {
        return;
    };
    // tiny-skia counts from a pixel's corner, and we from its centre.
    let into_mask = Transform::from_translate(0.5 - left, 0.5 - top);
    coverage.fill_path(path, FillRule::Winding, true, into_mask);
    for (y, row) in coverage.data().chunks(coverage.width() as usize).enumerate() {
        for (x, &share) in row.iter().enumerate().filter(|(_, share)| **share > 0) {
            let pixel = [left as i64 + x as i64, top as i64 + y as i64];
            blend(image, pixel, colour, opacity * f32::from(share) / 255.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_is_centred_on_its_pixel() {
        let mut image = RgbImage::new(64, 48);
        point(&mut image, [20.0, 30.0], [255, 0, 0]);
        let (mut total, mut moments) = (0.0, [0.0; 2]);
        for (x, y, pixel) in image.enumerate_pixels() {
            let red = f32::from(pixel[0]);
            total += red;
            moments = [moments[0] + red * x as f32, moments[1] + red * y as f32];
        }
        let [x, y] = moments.map(|moment| moment / total);
        assert!((x - 20.0).abs() < 0.2 && (y - 30.0).abs() < 0.2, "{x} {y}");
    }

    #[test]
    fn marks_that_are_nowhere_draw_nothing() {
        let mut image = RgbImage::new(64, 48);
        for at in [[f32::NAN, 3.0], [-500.0, 4.0], [1e30, 1e30], [f32::INFINITY, 0.0]] {
            point(&mut image, at, [255; 3]);
            arrow(&mut image, at, [at[0] - 5.0, at[1]], [255; 3]);
        }
        line(&mut image, &[], [255; 3]);
        assert!(image.iter().all(|&value| value == 0));
    }
}
