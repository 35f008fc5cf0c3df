//! The paper's distance between two objects: the mean of both sides' lowest 2 % of
//! nearest-neighbour distances.

use rayon::prelude::*;

use super::Tree;
use super::backend::{Backend, Gap, Side};
use super::profile::Profile;
use super::tree::Spot;
use crate::Result;

const BOUNDARY_SHARE: f64 = 0.02;

/// Where two objects are nearest.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Closest {
    pub distance: f32,
    /// The mean of the points behind `distance`.
    pub position: [f32; 3],
}

pub(super) fn closest_pairs(
    on: &impl Backend,
    profile: &Profile,
    sets: &[&[[f32; 3]]],
) -> Result<Vec<Option<Closest>>> {
    let points: usize = sets.iter().map(|set| set.len()).sum();
    let trees: Vec<Tree> =
        profile.step(on, "trees", points * size_of::<([f32; 3], Spot)>(), || {
            Ok(sets.par_iter().map(|set| Tree::new(set.iter().copied())).collect())
        })?;
    let pairs = || (0..sets.len()).flat_map(|a| (a + 1..sets.len()).map(move |b| (a, b)));
    let both_present = |&(a, b): &(usize, usize)| trees[a].len() > 0 && trees[b].len() > 0;
    let sides: Vec<Side> = pairs()
        .filter(both_present)
        .flat_map(|(a, b)| [(a, b), (b, a)])
        .map(|(from, to)| {
            // NumPy's percentile lies between this rank and the next.
            let rank = ((trees[from].len() - 1) as f64 * BOUNDARY_SHARE) as usize;
            Side { from, to, wanted: rank + 1 }
        })
        .collect();
    if sides.is_empty() {
        return Ok(pairs().map(|_| None).collect());
    }

    let bytes =
        trees.iter().map(|tree| size_of_val(tree.spots()) + size_of_val(tree.nodes())).sum();
    let mut gaps = profile.step(on, "gaps", bytes, || on.gaps(&trees, &sides))?;
    let mut measured = sides.chunks(2).zip(gaps.chunks_mut(2)).map(|(sides, gaps)| {
        let (mut sums, mut count) = ([0.0f64; 4], 0.0);
        for (side, gaps) in sides.iter().zip(gaps) {
            for gap in lowest(gaps, side.wanted) {
                let [x, y, z] = trees[side.from].spots()[gap.point as usize].position;
                for (sum, value) in sums.iter_mut().zip([gap.squared.sqrt(), x, y, z]) {
                    *sum += f64::from(value);
                }
                count += 1.0;
            }
        }
        let [distance, x, y, z] = sums.map(|sum| (sum / count) as f32);
        Closest { distance, position: [x, y, z] }
    });
    Ok(pairs().map(|pair| if both_present(&pair) { measured.next() } else { None }).collect())
}

/// The `wanted` lowest gaps and any that tie with them.
fn lowest(gaps: &mut [Gap], wanted: usize) -> impl Iterator<Item = &Gap> {
    let (_, last, _) = gaps.select_nth_unstable_by_key(wanted - 1, |gap| gap.squared.to_bits());
    let limit = last.squared;
    gaps.iter().filter(move |gap| gap.squared <= limit)
}
