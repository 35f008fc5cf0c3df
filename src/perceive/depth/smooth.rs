//! Weighted smoothing and filling, over a picture and over time.

use std::collections::VecDeque;

use crate::geometry::{Grid, Size};

/// 0 up to `low`, 1 from `high` on, and a straight line between.
pub(super) fn ramp(value: f32, low: f32, high: f32) -> f32 {
    ((value - low) / (high - low)).clamp(0.0, 1.0)
}

pub(super) fn bell(distance: f32, sigma: f32) -> f32 {
    (-0.5 * (distance / sigma).powi(2)).exp()
}

/// The value below which `share` of the weight of `(value, weight)` pairs lies.
pub(super) fn weighted_quantile(
    samples: impl IntoIterator<Item = (f32, f32)>,
    share: f32,
) -> Option<f32> {
    let mut samples: Vec<_> =
        samples.into_iter().filter(|(value, weight)| value.is_finite() && *weight > 0.0).collect();
    samples.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = share * samples.iter().map(|sample| sample.1).sum::<f32>();
    let reached = samples.iter().find(|sample| {
        left -= sample.1;
        left <= 0.0
    });
    reached.or(samples.last()).map(|sample| sample.0)
}

/// Smooths `(value, weight)` pairs over time with local straight lines, which unlike local means
/// do not flatten motion at the ends. Stretches without weight take the nearest values.
pub(super) fn smooth_series(samples: &[(f32, f32)], sigma: f32) -> Vec<f32> {
    let fit = |at: usize| {
        let [mut total, mut time, mut time2, mut value, mut product] = [0.0f64; 5];
        for (index, &(sample, weight)) in samples.iter().enumerate().filter(|(_, s)| s.1 > 0.0) {
            let offset = index as f64 - at as f64;
            let tail = 1e-9 / (1.0 + offset.powi(4));
            let weight = f64::from(weight) * (f64::from(bell(offset as f32, sigma)) + tail);
            total += weight;
            time += weight * offset;
            time2 += weight * offset * offset;
            value += weight * f64::from(sample);
            product += weight * offset * f64::from(sample);
        }
        if total == 0.0 {
            return 0.0;
        }
        let (time, value) = (time / total, value / total);
        // The last two terms stop a line from being carried far beyond its samples.
        let spread = time2 / total - time * time + 0.1 * time * time + 0.1;
        (value - time * (product / total - time * value) / spread) as f32
    };
    (0..samples.len()).map(fit).collect()
}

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

/// For every cell, the steps to the nearest seed (at most 255) and that seed's value.
pub(super) fn nearest_seeds(
    size: Size,
    seed: impl Fn(usize, usize) -> Option<u8>,
) -> Grid<(u8, u8)> {
    let mut queue = VecDeque::new();
    let mut found = Grid::from_fn(size, |x, y| {
        let value = seed(x, y)?;
        queue.push_back((x, y, 0u8, value));
        Some((0, value))
    });
    while let Some((x, y, steps, value)) = queue.pop_front() {
        let steps = steps.saturating_add(1);
        for (x, y) in [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)] {
            if x < size.width && y < size.height && found[(x, y)].is_none() {
                found[(x, y)] = Some((steps, value));
                queue.push_back((x, y, steps, value));
            }
        }
    }
    found.map(|cell| cell.unwrap_or((u8::MAX, 0)))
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

    #[test]
    fn a_series_keeps_its_slope_to_the_end_and_holds_beyond_it() {
        let samples: Vec<_> = (0..60).map(|t| (t as f32, f32::from(t < 30))).collect();
        let smooth = smooth_series(&samples, 2.0);
        assert!(smooth[0] < 0.3 && (smooth[15] - 15.0).abs() < 0.01, "{smooth:?}");
        assert!((smooth[59] - 29.0).abs() < 8.0, "{smooth:?}");
    }
}
