//! Endpoint error, and the metrics of TAP-Vid (Doersch et al., 2022).

use serde_json::{Value, json};

use crate::geometry::Size;
use crate::geometry::stats::median;

/// TAP-Vid measures in a picture resized to this on both sides, against these thresholds.
const TAP_VID_SIDE: f32 = 256.0;
const THRESHOLDS: [f32; 5] = [1.0, 2.0, 4.0, 8.0, 16.0];

/// What one method scored on some labels.
#[derive(Debug, Clone, Default)]
pub(super) struct Tally {
    labels: usize,
    /// Labels that are visible.
    visible: usize,
    /// Labels for which the method says visible.
    claimed: usize,
    /// Labels on whose visibility the method is right.
    agreed: usize,
    /// Per threshold, the visible labels within it, and those of them that are also claimed.
    within: [(usize, usize); THRESHOLDS.len()],
    /// In input pixels, for each visible label that has a position.
    errors: Vec<f32>,
}

impl Tally {
    pub(super) fn add(
        &mut self,
        truth: Option<[f32; 2]>,
        (at, claimed): ([f32; 2], bool),
        size: Size,
    ) {
        self.labels += 1;
        self.claimed += usize::from(claimed);
        self.agreed += usize::from(claimed == truth.is_some());
        let Some(truth) = truth else { return };
        self.visible += 1;
        let (dx, dy) = (at[0] - truth[0], at[1] - truth[1]);
        self.errors.extend(Some(dx.hypot(dy)).filter(|error| error.is_finite()));
        let resized = TAP_VID_SIDE * (dx / size.width as f32).hypot(dy / size.height as f32);
        for ((near, found), threshold) in self.within.iter_mut().zip(THRESHOLDS) {
            *near += usize::from(resized < threshold);
            *found += usize::from(resized < threshold && claimed);
        }
    }

    pub(super) fn labels(&self) -> usize {
        self.labels
    }

    /// Visible labels for which the method has no position.
    pub(super) fn failures(&self) -> usize {
        self.visible - self.errors.len()
    }

    /// The mean and median error in pixels, then position accuracy, occlusion accuracy and average
    /// Jaccard in per cent. `None` where there is nothing to divide by.
    pub(super) fn scores(&self) -> [Option<f64>; 5] {
        let ratio = |part: f64, whole: usize| (whole > 0).then(|| part / whole as f64);
        let percent = |part: usize, whole| ratio(100.0 * part as f64, whole);
        let over_thresholds = |score: &dyn Fn((usize, usize)) -> Option<f64>| {
            ratio(self.within.into_iter().map(score).sum::<Option<f64>>()?, THRESHOLDS.len())
        };
        [
            ratio(self.errors.iter().copied().map(f64::from).sum(), self.errors.len()),
            median(self.errors.iter().copied()).map(f64::from),
            over_thresholds(&|(near, _)| percent(near, self.visible)),
            percent(self.agreed, self.labels),
            over_thresholds(&|(_, found)| percent(found, self.visible + self.claimed - found)),
        ]
    }

    pub(super) fn to_json(&self) -> Value {
        let [mean, median, position, occlusion, jaccard] = self.scores();
        let deviation = mean.map(|mean| {
            let squares = self.errors.iter().map(|&error| (f64::from(error) - mean).powi(2));
            (squares.sum::<f64>() / self.errors.len() as f64).sqrt()
        });
        json!({
            "endpoint_px": {
                "mean": mean, "std": deviation, "median": median,
                "n": self.errors.len(), "failures": self.failures(),
            },
            "position_accuracy": {"mean": position, "n": self.visible},
            "occlusion_accuracy": {"mean": occlusion, "n": self.labels},
            "average_jaccard": {"mean": jaccard, "n": self.labels},
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_match_a_case_worked_by_hand() {
        let (mut tally, size) = (Tally::default(), Size::new(512, 256));
        assert_eq!(tally.scores(), [None; 5]);
        // Off by 0, by 3 once resized, by 10 and flagged hidden, and with no position at all.
        tally.add(Some([9.0, 9.0]), ([9.0, 9.0], true), size);
        tally.add(Some([9.0, 9.0]), ([15.0, 9.0], true), size);
        tally.add(Some([9.0, 9.0]), ([9.0, 19.0], false), size);
        tally.add(Some([9.0, 9.0]), ([f32::NAN; 2], false), size);
        tally.add(None, ([9.0, 9.0], true), size);
        let position = 100.0 * (1.0 + 1.0 + 2.0 + 2.0 + 3.0) / 20.0;
        let jaccard = 100.0 * (2.0 / 6.0 + 3.0 * 2.0 / 5.0) / 5.0;
        for (score, expected) in
            tally.scores().into_iter().zip([16.0 / 3.0, 6.0, position, 40.0, jaccard])
        {
            assert!((score.unwrap() - expected).abs() < 1e-9, "{score:?} {expected}");
        }
        assert_eq!(tally.failures(), 1);
    }
}
