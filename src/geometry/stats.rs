//! Order statistics, which outliers in depth and tracks do not move.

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
