//! Fits a head to labelled cells, by Adam on the cross entropy.

use nalgebra::{DMatrix, DMatrixView, DVector};
use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::cells::{CHANNELS, Cells};
use super::head::{HIDDEN, Head};
use crate::Result;
use crate::geometry::Grid;
use crate::monitor::{check_interrupt, progress};
use crate::perceive::segment::tuning::train::*;

/// Labelled cells, drawn from pictures one by one.
pub(super) struct Examples {
    features: Vec<f32>,
    labels: Vec<u8>,
    per_picture: usize,
    random: ChaCha8Rng,
}

impl Examples {
    pub(super) fn new(pictures: usize) -> Self {
        let per_picture = (MOST_CELLS[0] / pictures.max(1)).clamp(1, MOST_CELLS[1]);
        let features = Vec::with_capacity(pictures * per_picture * CHANNELS);
        Self { features, labels: Vec::new(), per_picture, random: ChaCha8Rng::seed_from_u64(0) }
    }

    /// Objects and their edges are drawn more often than the background.
    pub(super) fn add(&mut self, cells: &Cells, labels: &Grid<u8>) {
        let weight = |(x, y, label): (usize, usize, u8)| {
            let differs = |[right, down]: [f32; 2]| {
                labels.nearest([x as f32 + right, y as f32 + down]).is_some_and(|it| it != label)
            };
            let around = [[-EDGE, -EDGE], [-EDGE, EDGE], [EDGE, -EDGE], [EDGE, EDGE]];
            1 + u32::from(label > 0) + u32::from(around.into_iter().any(differs))
        };
        let Ok(weights) = WeightedIndex::new(labels.pixels().map(weight)) else { return };
        for _ in 0..self.per_picture {
            let (index, width) = (self.random.sample(&weights), labels.size().width);
            cells.append((index % width, index / width), &mut self.features);
            self.labels.push(labels.values()[index]);
        }
    }

    /// There must be some. `classes` counts the background.
    pub(super) fn fit(&self, classes: usize) -> Result<Head> {
        let all = DMatrixView::from_slice(&self.features, CHANNELS, self.labels.len());
        let (mean, gain) =
            (all.column_mean(), all.column_variance().map(|it| 1.0 / (it.max(0.0).sqrt() + 1e-4)));
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut layers = [(CHANNELS, HIDDEN), (HIDDEN, classes)].map(|(inputs, outputs)| {
            let draw = |_, _| random.random_range(-1.0..1.0) / (inputs as f32).sqrt();
            Layer::new(DMatrix::from_fn(inputs + 1, outputs, draw))
        });
        let (mut inputs, bar) =
            (DMatrix::repeat(CHANNELS + 1, BATCH, 1.0), progress("learning", STEPS));
        for step in bar.wrap_iter(1..=STEPS) {
            check_interrupt()?;
            let noise = DMatrix::from_fn(CHANNELS, NOISES, |_, _| {
                NOISE * random.sample::<f32, _>(StandardNormal)
            });
            let chosen: Vec<usize> =
                (0..BATCH).map(|_| random.random_range(0..all.ncols())).collect();
            for (place, &example) in chosen.iter().enumerate() {
                let standard: DVector<f32> = (all.column(example) - &mean).component_mul(&gain);
                inputs
                    .view_mut((0, place), (CHANNELS, 1))
                    .copy_from(&(standard + noise.column(place % NOISES)));
            }
            let hidden = (layers[0].weights.transpose() * &inputs)
                .map(|it| it.max(0.0))
                .insert_row(HIDDEN, 1.0);
            let mut errors = layers[1].weights.transpose() * &hidden;
            for (mut column, &example) in errors.column_iter_mut().zip(&chosen) {
                let top = column.max();
                column.apply(|logit| *logit = (*logit - top).exp());
                column /= column.sum();
                column[usize::from(self.labels[example])] -= 1.0;
            }
            let back = (layers[1].weights.rows(0, HIDDEN) * &errors).zip_map(
                &hidden.rows(0, HIDDEN),
                |error, unit| if unit > 0.0 { error } else { 0.0 },
            );
            layers[0].descend(&(&inputs * back.transpose()), step);
            layers[1].descend(&(hidden * errors.transpose()), step);
        }

        // The saved head takes features as the networks give them.
        let [mut hidden, classes] = layers.map(|layer| layer.weights);
        for mut unit in hidden.column_iter_mut() {
            unit.rows_mut(0, CHANNELS).component_mul_assign(&gain);
            unit[CHANNELS] -= unit.rows(0, CHANNELS).dot(&mean);
        }
        Ok(Head { hidden, classes })
    }
}

struct Layer {
    weights: DMatrix<f32>,
    /// The running means of each weight's gradient and of its square.
    moments: Vec<[f32; 2]>,
}

impl Layer {
    fn new(weights: DMatrix<f32>) -> Self {
        Self { moments: vec![[0.0; 2]; weights.len()], weights }
    }

    /// Steps count from 1.
    fn descend(&mut self, gradient: &DMatrix<f32>, step: usize) {
        let rate = RATE * (1.0 - step as f32 / STEPS as f32).min(step as f32 / WARM_UP);
        let filled = MOMENTUM.map(|kept| 1.0 - kept.powi(step as i32));
        let each = self.weights.iter_mut().zip(&mut self.moments).zip(gradient.as_slice());
        for ((weight, [mean, square]), slope) in each {
            *mean += (1.0 - MOMENTUM[0]) * (slope - *mean);
            *square += (1.0 - MOMENTUM[1]) * (slope * slope - *square);
            *weight -= rate
                * (*mean / filled[0] / ((*square / filled[1]).sqrt() + 1e-6) + DECAY * *weight);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;
    use crate::perceive::networks::Tensor;

    /// Noise far from zero, in which coarse channels tell the left half and fine ones a stripe.
    fn picture(seed: u64) -> (Cells, Grid<u8>) {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let stripe = 2 + seed as usize % 11;
        let level = |(channels, side): (usize, usize)| {
            let value = |at: usize| {
                let (x, y) = (at % side, at / side % side);
                let shows =
                    if side == 16 { (stripe..stripe + 3).contains(&y) } else { x < side / 2 };
                40.0 + 5.0 * f32::from(shows) + random.random_range(-1.0..1.0)
            };
            Tensor::new([1, channels, side, side], (0..channels * side * side).map(value).collect())
        };
        let label = |x, y| if (stripe..stripe + 3).contains(&y) { 2 } else { u8::from(x < 8) };
        (
            Cells([(384, 4), (256, 4), (64, 8), (32, 16)].map(level)),
            Grid::from_fn(Size::new(16, 16), label),
        )
    }

    #[test]
    fn a_head_learns_from_coarse_and_fine_features_and_survives_saving() {
        let mut examples = Examples::new(3);
        (0..3).map(picture).for_each(|(cells, labels)| examples.add(&cells, &labels));
        let head = examples.fit(3).unwrap();
        let bytes = head.to_bytes();
        assert_eq!(Head::from_bytes(&bytes, 3).as_ref(), Some(&head));
        assert_eq!((Head::from_bytes(&bytes, 4), Head::from_bytes(&bytes[1..], 3)), (None, None));

        let (cells, labels) = picture(7);
        let logits = head.logits(&cells);
        let is_right = |&(x, y, label): &(usize, usize, u8)| {
            logits.iter().all(|class| class[(x, y)] <= logits[usize::from(label)][(x, y)])
        };
        assert!(labels.pixels().filter(is_right).count() > 250);
    }
}
