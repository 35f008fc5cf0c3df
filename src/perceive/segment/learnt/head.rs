//! One hidden layer that gives each cell a score per class.

use nalgebra::{DMatrix, DMatrixView};
use rayon::prelude::*;

use super::cells::{CHANNELS, Cells, size_of};
use crate::geometry::Grid;

pub(super) const HIDDEN: usize = 64;

/// Each matrix has a row per input and then one for the bias, and a column per output.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Head {
    pub hidden: DMatrix<f32>,
    pub classes: DMatrix<f32>,
}

impl Head {
    /// Both matrices, column by column, as little-endian floats.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        self.hidden.iter().chain(&self.classes).flat_map(|weight| weight.to_le_bytes()).collect()
    }

    pub(super) fn from_bytes(bytes: &[u8], classes: usize) -> Option<Self> {
        let (floats, []) = bytes.as_chunks() else { return None };
        let weights: Vec<f32> = floats.iter().copied().map(f32::from_le_bytes).collect();
        let (first, second) = weights.split_at_checked((CHANNELS + 1) * HIDDEN)?;
        let is_whole = second.len() == (HIDDEN + 1) * classes;
        (is_whole && weights.iter().all(|weight| weight.is_finite())).then(|| Self {
            hidden: DMatrix::from_column_slice(CHANNELS + 1, HIDDEN, first),
            classes: DMatrix::from_column_slice(HIDDEN + 1, classes, second),
        })
    }

    /// The logits of each class. A level is projected at its own size and then enlarged, which is
    /// the same as the other way round and far less work.
    pub(super) fn logits(&self, cells: &Cells) -> Vec<Grid<f32>> {
        let (size, mut row) = (cells.size(), 0);
        let projected = cells.0.each_ref().map(|level| {
            let (own, channels) = (size_of(level), level.shape[1]);
            row += channels;
            let features = DMatrixView::from_slice(&level.values, own.area(), channels);
            (own, features * self.hidden.rows(row - channels, channels))
        });
        let mut hidden = DMatrix::repeat(size.area(), HIDDEN + 1, 1.0);
        let units = hidden.as_mut_slice().par_chunks_mut(size.area()).take(HIDDEN).enumerate();
        units.for_each(|(unit, sums)| {
            sums.fill(self.hidden[(CHANNELS, unit)]);
            for (own, planes) in &projected {
                let plane = Grid::new(*own, planes.column(unit).as_slice().to_vec());
                let plane = plane.resized_bilinear(size);
                sums.iter_mut().zip(plane.values()).for_each(|(sum, value)| *sum += value);
            }
            sums.iter_mut().for_each(|sum| *sum = sum.max(0.0));
        });
        let logits = hidden * &self.classes;
        logits.as_slice().chunks(size.area()).map(|plane| Grid::new(size, plane.to_vec())).collect()
    }
}
