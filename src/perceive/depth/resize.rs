//! Resampling as OpenCV does it, which is how Depth Anything 3 prepares its pictures.

use image::RgbImage;

use crate::geometry::Size;

/// For each new sample, the old samples that it draws on and their weights.
type Taps = Vec<Vec<(usize, f32)>>;

fn area(from: usize, to: usize) -> Taps {
    let step = from as f64 / to as f64;
    let taps = |index: usize| {
        let (start, end) = (index as f64 * step, (index + 1) as f64 * step);
        let covered = |at: usize| (end.min(at as f64 + 1.0) - start.max(at as f64)) / step;
        (start as usize..from.min(end.ceil() as usize)).map(|at| (at, covered(at) as f32)).collect()
    };
    (0..to).map(taps).collect()
}

fn cubic(from: usize, to: usize) -> Taps {
    let kernel = |d: f64| match d {
        ..=1.0 => (1.25 * d - 2.25) * d * d + 1.0,
        _ => -0.75 * (((d - 5.0) * d + 8.0) * d - 4.0),
    };
    let taps = |index: usize| {
        let centre = (index as f64 + 0.5) * from as f64 / to as f64 - 0.5;
        let near = [-1.0, 0.0, 1.0, 2.0].map(|offset| centre.floor() + offset);
        near.map(|at| ((at.max(0.0) as usize).min(from - 1), kernel((at - centre).abs()) as f32))
            .into()
    };
    (0..to).map(taps).collect()
}

/// Cubic if either side grows, and by area otherwise.
pub(super) fn resized(image: RgbImage, to: Size) -> RgbImage {
    let from = Size::of(&image);
    if from == to {
        return image;
    }
    let taps = if to.width > from.width || to.height > from.height { cubic } else { area };
    let columns = taps(from.width, to.width);
    let mut result = RgbImage::new(to.width as u32, to.height as u32);
    for (new_row, rows) in result.chunks_exact_mut(3 * to.width).zip(taps(from.height, to.height)) {
        let mut row = vec![0.0; 3 * from.width];
        for (y, weight) in rows {
            for (sum, &value) in row.iter_mut().zip(&image.as_raw()[3 * y * from.width..]) {
                *sum += weight * f32::from(value);
            }
        }
        for (index, value) in new_row.iter_mut().enumerate() {
            let parts =
                columns[index / 3].iter().map(|(x, weight)| weight * row[3 * x + index % 3]);
            *value = parts.sum::<f32>().round_ties_even() as u8;
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_shrinks_and_grows_as_in_opencv() {
        let row = RgbImage::from_fn(5, 1, |x, _| [[0, 200, 40, 100, 250][x as usize]; 3].into());
        let red = |width| {
            resized(row.clone(), Size::new(width, 1)).pixels().map(|p| p[0]).collect::<Vec<_>>()
        };
        assert_eq!(red(3), [80, 84, 190]);
        assert_eq!(red(7), [0, 133, 177, 40, 61, 169, 255]);
    }
}
