//! Order statistics, which outliers in depth and tracks do not move, and soft weights.

/// The finite value nearest to the given share (0 to 1) of the way up the sorted values.
pub(crate) fn quantile(values: impl IntoIterator<Item = f32>, share: f32) -> Option<f32> {
    let mut values: Vec<f32> = values.into_iter().filter(|value| value.is_finite()).collect();
    let last = values.len().checked_sub(1)?;
    let rank = ((last as f32 * share).round() as usize).min(last);
    Some(*values.select_nth_unstable_by(rank, f32::total_cmp).1)
}

/// The median of the finite values.
pub(crate) fn median(values: impl IntoIterator<Item = f32>) -> Option<f32> {
    quantile(values, 0.5)
}

/// 0 up to `low`, 1 from `high` on, and a straight line between.
pub(crate) fn ramp(value: f32, low: f32, high: f32) -> f32 {
    ((value - low) / (high - low)).clamp(0.0, 1.0)
}

pub(crate) fn bell(distance: f32, sigma: f32) -> f32 {
    (-0.5 * (distance / sigma).powi(2)).exp()
}

/// Student's t with four degrees of freedom, up to a constant, in one or two dimensions.
pub(crate) fn student(miss: f32, sigma: f32, dimensions: i32) -> f32 {
    (1.0 + (miss / sigma).powi(2) / 4.0).powf(-(4 + dimensions) as f32 / 2.0)
        / sigma.powi(dimensions)
}

/// The value below which `share` of the weight of `(value, weight)` pairs lies.
pub(crate) fn weighted_quantile(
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

/// The intercept and slope of a line through most of the `(x, y)` samples:
/// Theil and Sen's median slope, polished by least squares on the samples that agree with it.
pub(crate) fn robust_line(samples: &[(f32, f32)]) -> Option<(f32, f32)> {
    let some = samples.iter().step_by((samples.len() / 32) | 1);
    let slopes = some.clone().enumerate().flat_map(|(index, a)| {
        some.clone().skip(index + 1).map(move |b| (b.1 - a.1) / (b.0 - a.0))
    });
    let slope = median(slopes)?;
    let intercept = median(samples.iter().map(|(x, y)| y - slope * x))?;
    let error = |&(x, y): &(f32, f32)| y - intercept - slope * x;
    let limit = 3.0 * median(samples.iter().map(|sample| error(sample).abs()))?;
    let agreeing: Vec<_> = samples.iter().filter(|sample| error(sample).abs() <= limit).collect();
    let count = agreeing.len() as f32;
    let mean_x = agreeing.iter().map(|sample| sample.0).sum::<f32>() / count;
    let mean_error = agreeing.iter().map(|sample| error(sample)).sum::<f32>() / count;
    let spread: f32 = agreeing.iter().map(|sample| (sample.0 - mean_x).powi(2)).sum();
    let trend: f32 = agreeing.iter().map(|sample| (sample.0 - mean_x) * error(sample)).sum();
    let turn = if spread > 0.0 { trend / spread } else { 0.0 };
    Some((intercept + mean_error - turn * mean_x, slope + turn))
}

/// Pearson's; `None` if either side does not vary.
pub(crate) fn correlation(pairs: &[[f64; 2]]) -> Option<f64> {
    let mean = [0, 1].map(|side| pairs.iter().map(|it| it[side]).sum::<f64>() / pairs.len() as f64);
    let product = |a: usize, b: usize| {
        pairs.iter().map(|it| (it[a] - mean[a]) * (it[b] - mean[b])).sum::<f64>()
    };
    Some(product(0, 1) / (product(0, 0) * product(1, 1)).sqrt()).filter(|it| it.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_are_not_finite_do_not_count() {
        assert_eq!(median([9.0, f32::NAN, 1.0, f32::INFINITY, 4.0]), Some(4.0));
        assert_eq!(quantile([3.0, 1.0, 2.0], 1.0), Some(3.0));
        assert_eq!(median([f32::NAN]), None);
    }
}
