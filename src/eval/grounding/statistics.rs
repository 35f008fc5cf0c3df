//! Means with intervals. Queries of one clip succeed and fail together, so whole clips are
//! resampled.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

const RESAMPLES: usize = 10_000;

/// What one answer adds to one metric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Sample {
    pub clip: String,
    pub id: String,
    /// One, or one per axis.
    pub values: Vec<f64>,
    /// False where the values are the penalty for no usable answer.
    pub is_usable: bool,
}

/// By metric.
pub(super) type Samples = BTreeMap<String, Vec<Sample>>;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(super) struct Summary {
    pub mean: f64,
    /// Of the population.
    pub std: f64,
    pub n: usize,
    /// How many of the `n` values are penalties.
    pub failures: usize,
    pub ci95: [f64; 2],
    pub clips: usize,
}

impl Summary {
    /// `None` if there is no value.
    pub(super) fn of(samples: &[Sample]) -> Option<Self> {
        let mut by_clip: BTreeMap<&str, (f64, usize)> = BTreeMap::new();
        for sample in samples.iter().filter(|sample| !sample.values.is_empty()) {
            let (sum, count) = by_clip.entry(&sample.clip).or_default();
            *sum += sample.values.iter().sum::<f64>();
            *count += sample.values.len();
        }
        let clips: Vec<(f64, usize)> = by_clip.into_values().collect();
        let values = || samples.iter().flat_map(|sample| &sample.values);
        let n = Some(values().count()).filter(|n| *n > 0)?;
        let mean = pooled_mean(clips.iter().copied());
        let variance = values().map(|value| (value - mean).powi(2)).sum::<f64>() / n as f64;
        let penalised = samples.iter().filter(|sample| !sample.is_usable);
        Some(Self {
            mean,
            std: variance.sqrt(),
            n,
            failures: penalised.map(|sample| sample.values.len()).sum(),
            ci95: interval(&clips),
            clips: clips.len(),
        })
    }

    /// Of `samples` less `baseline`, over the queries that both have. Repeated runs are averaged
    /// first.
    pub(super) fn of_difference(samples: &[Sample], baseline: &[Sample]) -> Option<Self> {
        let baseline = mean_by_query(baseline);
        let differences = mean_by_query(samples).into_iter().filter_map(|(key, values)| {
            let other = baseline.get(&key).filter(|other| other.len() == values.len())?;
            let values = values.iter().zip(other).map(|(a, b)| a - b).collect();
            Some(Sample { clip: key.0.to_owned(), id: key.1.to_owned(), values, is_usable: true })
        });
        Self::of(&differences.collect::<Vec<_>>())
    }

    /// The interval in words. One clip gives none.
    pub(super) fn interval_text(&self) -> String {
        let [low, high] = self.ci95;
        if self.clips > 1 { format!("[{low:.2}, {high:.2}]") } else { "[one clip]".to_owned() }
    }
}

fn pooled_mean(clips: impl Iterator<Item = (f64, usize)>) -> f64 {
    let (sum, count) = clips.fold((0.0, 0), |(sum, count), clip| (sum + clip.0, count + clip.1));
    sum / count as f64
}

/// The percentile bootstrap, seeded so that scoring again gives the same file.
fn interval(clips: &[(f64, usize)]) -> [f64; 2] {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut resampled =
        |_| pooled_mean(clips.iter().map(|_| clips[random.random_range(0..clips.len())]));
    let mut means: Vec<f64> = (0..RESAMPLES).map(&mut resampled).collect();
    means.sort_by(f64::total_cmp);
    [means[RESAMPLES / 40], means[RESAMPLES - 1 - RESAMPLES / 40]]
}

fn mean_by_query(samples: &[Sample]) -> BTreeMap<(&str, &str), Vec<f64>> {
    let mut runs: BTreeMap<(&str, &str), Vec<&[f64]>> = BTreeMap::new();
    for sample in samples {
        runs.entry((&sample.clip, &sample.id)).or_default().push(&sample.values);
    }
    let mean = |runs: Vec<&[f64]>| {
        let at = |index| runs.iter().filter_map(|run| run.get(index)).sum::<f64>();
        (0..runs[0].len()).map(|index| at(index) / runs.len() as f64).collect()
    };
    runs.into_iter().map(|(key, runs)| (key, mean(runs))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples(values: impl IntoIterator<Item = (usize, f64)>) -> Vec<Sample> {
        let sample = |(id, (clip, value)): (usize, (usize, f64))| Sample {
            clip: clip.to_string(),
            id: id.to_string(),
            values: vec![value],
            is_usable: true,
        };
        values.into_iter().enumerate().map(sample).collect()
    }

    #[test]
    fn many_queries_on_two_clips_are_no_surer_than_two_clips() {
        let alike_within_clips = samples((0..200).map(|query| (query % 2, (query % 2) as f64)));
        assert_eq!(Summary::of(&alike_within_clips).unwrap().ci95, [0.0, 1.0]);
        let apart = samples((0..200).map(|query| (query, (query % 2) as f64)));
        let [low, high] = Summary::of(&apart).unwrap().ci95;
        // 1.96 standard errors of 0.5 / sqrt(200).
        assert!((low - 0.431).abs() < 0.01 && (high - 0.569).abs() < 0.01, "{low} {high}");
    }

    #[test]
    fn pairing_finds_a_small_difference_among_large_ones() {
        let baseline = samples((0..10).map(|clip| (clip, 100.0 * clip as f64)));
        let better = samples((0..8).map(|clip| (clip, 100.0 * clip as f64 - 1.0)));
        let difference = Summary::of_difference(&better, &baseline).unwrap();
        assert_eq!((difference.mean, difference.n, difference.ci95), (-1.0, 8, [-1.0, -1.0]));
    }
}
