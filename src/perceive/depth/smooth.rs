//! Weighted smoothing and filling over a picture.

use crate::geometry::{Grid, Size};

/// Keeps the values whose weight is 1 and blends the others with ever wider surroundings, so that
/// holes of any size fill smoothly. With no weight anywhere the result is 0.
pub(super) fn spread(values: &Grid<f32>, weights: &Grid<f32>) -> Grid<f32> {
    let size = values.size();
    if size.area() == 1 {
        return values.map(|&value| if weights[(0, 0)] > 0.0 { value } else { 0.0 });
    }
    let half = Size::new(size.width.div_ceil(2), size.height.div_ceil(2));
    let (mut means, mut totals) = (Grid::filled(half, 0.0), Grid::filled(half, 0.0));
    for (x, y, weight) in weights.pixels().filter(|pixel| pixel.2 > 0.0) {
        means[(x / 2, y / 2)] += weight * values[(x, y)];
        totals[(x / 2, y / 2)] += weight;
    }
    for (mean, total) in means.values_mut().iter_mut().zip(totals.values_mut()) {
        *mean /= total.max(f32::MIN_POSITIVE);
        *total = total.min(1.0);
    }
    let wider = spread(&means, &totals);
    Grid::from_fn(size, |x, y| {
        let around = wider.bilinear([x as f32 / 2.0 - 0.25, y as f32 / 2.0 - 0.25]);
        let weight = weights[(x, y)];
        if weight > 0.0 { around + weight.min(1.0) * (values[(x, y)] - around) } else { around }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hole_fills_from_its_rim_and_known_values_stay() {
        let size = Size::new(33, 21);
        let hole = |x: usize| (12..20).contains(&x);
        let values = Grid::from_fn(size, |x, _| if hole(x) { f32::NAN } else { x as f32 });
        let filled = spread(&values, &Grid::from_fn(size, |x, _| f32::from(!hole(x))));
        for (x, _, value) in filled.pixels() {
            assert!((value - x as f32).abs() < if hole(x) { 2.5 } else { 1e-4 }, "{x}: {value}");
        }
    }
}
