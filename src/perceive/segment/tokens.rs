//! Which of the encoder's cells memory attention sees one by one, and which only as a mean.
//!
//! Attention costs the square of its tokens, and only an object's outline needs them fine. So
//! blocks of 4x4 cells are split, and their quarters again, the nearest to the outline first.

use super::patch;
use super::view::Scores;
use crate::geometry::{Grid, Size};

/// A block of 4x4 is split this many times as far from the outline as one of 2x2.
const COARSE_REACH: usize = 4;

/// A division of the cells into a fixed number of tokens.
#[derive(Debug, Clone)]
pub(super) struct Tokens {
    /// What each token is: the blocks of 4x4 are numbered first, then those of 2x2, then the cells.
    pub nodes: Vec<usize>,
    /// The token of each cell.
    pub owners: Vec<usize>,
}

impl Tokens {
    /// Whether `count` tokens can divide this many cells a side: each split adds three.
    pub(super) fn fit(side: usize, count: usize) -> bool {
        let (least, most) = (side * side / 16, side * side);
        side.is_multiple_of(4)
            && (least..=most).contains(&count)
            && (count - least).is_multiple_of(3)
    }

    /// One of the encoder's cells holds 4x4 of the mask's.
    pub(super) fn around(mask: &Scores, count: usize) -> Self {
        let side = mask.size().width / 4;
        let (shown, mut plain) = (patch::of(mask), Grid::filled(Size::new(side, side), true));
        for (x, y, inside) in shown.pixels() {
            let differs = |at| shown.nearest(at).is_some_and(|other| other != inside);
            plain[(x / 4, y / 4)] &=
                !differs([x as f32 + 1.0, y as f32]) && !differs([x as f32, y as f32 + 1.0]);
        }
        let first = [0, side * side / 16, side * side * 5 / 16];
        let node = |level: usize, x: usize, y: usize| {
            let span = 4 >> level;
            first[level] + y / span * (side / span) + x / span
        };
        let mut distances = vec![usize::MAX; first[2]];
        for (x, y, steps) in patch::depths(&plain, side as u16).pixels() {
            for (level, factor) in [1, COARSE_REACH].into_iter().enumerate() {
                let nearest = &mut distances[node(level, x, y)];
                *nearest = (*nearest).min((usize::from(steps) + 1) * factor);
            }
        }
        let mut order: Vec<usize> = (0..first[2]).collect();
        order.sort_by_key(|&block| distances[block]);
        let mut is_split = vec![false; first[2] + side * side];
        order.iter().take((count - first[1]) / 3).for_each(|&block| is_split[block] = true);
        let leaf = |(x, y, _)| (0..3).map(|level| node(level, x, y)).find(|&it| !is_split[it]);
        let leaves: Vec<usize> = plain.pixels().filter_map(leaf).collect();
        let mut nodes = leaves.clone();
        nodes.sort_unstable();
        nodes.dedup();
        let owners = leaves.iter().map(|leaf| nodes.partition_point(|it| it < leaf)).collect();
        Self { nodes, owners }
    }

    /// Each token's mean of `values`, which are `[cell][channel]`.
    pub(super) fn means(&self, values: &[f32]) -> Vec<f32> {
        let (channels, mut sizes) = (values.len() / self.owners.len(), vec![0.0; self.nodes.len()]);
        self.owners.iter().for_each(|&token| sizes[token] += 1.0);
        let mut means = vec![0.0; self.nodes.len() * channels];
        for (&token, cell) in self.owners.iter().zip(values.chunks(channels)) {
            let own = means[token * channels..].iter_mut();
            own.zip(cell).for_each(|(mean, value)| *mean += value / sizes[token]);
        }
        means
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_is_fixed_and_the_outline_is_fine() {
        for radius in [0.0, 3.0, 20.0, 60.0, 500.0] {
            let inside = |x: usize, y: usize| radius - (x as f32 - 30.0).hypot(y as f32 - 42.0);
            let mask = Grid::from_fn(Size::new(128, 128), inside);
            for count in [64, 256, 448, 1024] {
                let tokens = Tokens::around(&mask, count);
                assert!(Tokens::fit(32, count) && tokens.nodes.len() == count);
                assert_eq!(tokens.means(&[2.0; 1024 * 3]), vec![2.0; count * 3]);
            }
            if radius == 20.0 {
                let Tokens { nodes, owners } = Tokens::around(&mask, 256);
                assert_eq!(nodes[owners[10 * 32 + 12]], 320 + 10 * 32 + 12);
                assert_eq!(nodes[owners[1023]], 63);
            }
        }
    }
}
