//! The usual depth metrics of one frame, over the pixels where the truth is known.

use serde::Serialize;

use crate::geometry::Grid;
use crate::geometry::stats::median;

pub(super) const NAMES: [&str; 9] =
    ["abs_rel", "sq_rel", "rmse", "rmse_log", "silog", "delta1", "delta2", "delta3", "coverage"];

/// How a prediction is brought to the truth's scale.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Alignment {
    /// By the ratio of the medians, in each frame
    #[default]
    Median,
    /// By that ratio in the first frame only, so that flicker and drift count
    First,
    /// Not at all: the prediction is in the truth's unit
    None,
}

/// A prediction and the truth where both are known.
pub(super) struct Pairs {
    values: Vec<(f32, f32)>,
    known: usize,
}

pub(super) fn is_known(depth: f32) -> bool {
    depth > 0.0 && depth.is_finite()
}

impl Pairs {
    pub(super) fn new(predicted: &Grid<f32>, truth: &Grid<f32>) -> Self {
        let predicted = predicted.resized_nearest(truth.size());
        let mut values: Vec<_> =
            predicted.values().iter().copied().zip(truth.values().iter().copied()).collect();
        values.retain(|&(_, truth)| is_known(truth));
        let known = values.len();
        values.retain(|&(predicted, _)| is_known(predicted));
        Self { values, known }
    }

    pub(super) fn median_ratio(&self) -> Option<f64> {
        let predicted = median(self.values.iter().map(|pair| pair.0))?;
        Some(f64::from(median(self.values.iter().map(|pair| pair.1))?) / f64::from(predicted))
    }

    /// The metrics in [`NAMES`], with the prediction times `scale`; `None` if nothing is predicted.
    pub(super) fn metrics(&self, scale: f64) -> Option<[f64; 9]> {
        let mut sums = [0.0; 8];
        for &(predicted, truth) in &self.values {
            let (predicted, truth) = (f64::from(predicted) * scale, f64::from(truth));
            let (error, log) = (predicted - truth, (predicted / truth).ln());
            let within = |power: f64| f64::from(log.abs() < power * 1.25f64.ln());
            let terms = [
                error.abs() / truth,
                error * error / truth,
                error * error,
                log * log,
                log,
                within(1.0),
                within(2.0),
                within(3.0),
            ];
            sums = std::array::from_fn(|index| sums[index] + terms[index]);
        }
        let count = self.values.len() as f64;
        let [abs_rel, sq_rel, square, log_square, log, first, second, third] =
            sums.map(|sum| sum / count);
        let silog = (log_square - log * log).max(0.0).sqrt();
        let (rmse, rmse_log, coverage) =
            (square.sqrt(), log_square.sqrt(), count / self.known as f64);
        (count > 0.0)
            .then_some([abs_rel, sq_rel, rmse, rmse_log, silog, first, second, third, coverage])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;

    #[test]
    fn metrics_match_a_case_worked_by_hand() {
        let row = |values: [f32; 6]| Grid::new(Size::new(6, 1), values.into());
        let predicted = row([1.0, 2.0, 6.0, 9.0, 9.0, 0.0]);
        let pairs = Pairs::new(&predicted, &row([10.0, 20.0, 40.0, 0.0, f32::NAN, 30.0]));
        assert_eq!(pairs.median_ratio(), Some(10.0));
        // Scaled, it says 10, 20 and 60 for 10, 20 and 40, and nothing for the 30.
        let log = 1.5f64.ln();
        let expected = [
            0.5 / 3.0,
            10.0 / 3.0,
            20.0 / 3f64.sqrt(),
            log / 3f64.sqrt(),
            log * 2f64.sqrt() / 3.0,
            2.0 / 3.0,
            1.0,
            1.0,
            0.75,
        ];
        for ((found, expected), name) in
            pairs.metrics(10.0).unwrap().iter().zip(expected).zip(NAMES)
        {
            assert!((found - expected).abs() < 1e-9, "{name}: {found}, not {expected}");
        }
        assert_eq!(Pairs::new(&row([0.0; 6]), &predicted).metrics(1.0), None);
    }
}
