//! The paper's instances: mask components of one class, from different frames, are one object if
//! enough of the smaller lies within the larger.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use petgraph::unionfind::UnionFind;
use rayon::prelude::*;

use crate::compute::{Seed, Tree};

/// Times the smaller part's mean point spacing.
const CONTAINMENT_RADIUS: f64 = 2.5;
const CONTAINMENT_SHARE: f64 = 0.2;
const LEAST_INSTANCE_POINTS: usize = 50;
/// Queries per step, between checks of whether the answer is settled.
const BLOCK: usize = 256;

/// One mask component of one frame.
#[derive(Debug, Clone, Copy)]
pub(super) struct Part {
    pub label: u8,
    pub frame: usize,
}

/// Returns each point's instance, or -1, and each instance's label. Seeds number `parts` from 1.
pub(super) fn merge(positions: &[[f32; 3]], seeds: &[Seed], parts: &[Part]) -> (Vec<i32>, Vec<u8>) {
    let mut members: Vec<Members> = parts.iter().map(|_| Members::default()).collect();
    let mut rest = positions;
    for run in seeds.chunk_by(|a, b| a.part == b.part) {
        let points = rest.split_off(..run.len()).unwrap_or_default();
        if let Some(part) = run[0].part.checked_sub(1) {
            members[part as usize].points.extend_from_slice(points);
        }
    }
    let mut classes: BTreeMap<u8, Vec<usize>> = BTreeMap::new();
    for (index, part) in
        parts.iter().enumerate().filter(|(index, _)| members[*index].points.len() > 1)
    {
        classes.entry(part.label).or_default().push(index);
    }

    let edges: Vec<_> =
        classes.par_iter().flat_map(|(_, class)| links(class, parts, &members)).collect();
    let mut sets = UnionFind::<usize>::new(parts.len());
    for (a, b) in edges {
        sets.union(a, b);
    }
    let roots = sets.into_labeling();
    let mut sizes = vec![0; parts.len()];
    for (&root, members) in roots.iter().zip(&members) {
        sizes[root] += members.points.len();
    }
    let (mut instance_of_root, mut labels) = (vec![-1; parts.len()], Vec::new());
    for (&root, part) in roots.iter().zip(parts) {
        if sizes[root] >= LEAST_INSTANCE_POINTS && instance_of_root[root] < 0 {
            instance_of_root[root] = labels.len() as i32;
            labels.push(part.label);
        }
    }
    let instance = |part: u32| instance_of_root[roots[part as usize]];
    (seeds.iter().map(|seed| seed.part.checked_sub(1).map_or(-1, instance)).collect(), labels)
}

/// Enough links between the parts of one class to connect all that the paper connects.
fn links(class: &[usize], parts: &[Part], members: &[Members]) -> Vec<(usize, usize)> {
    let (mut sets, mut links) = (UnionFind::<usize>::new(class.len()), Vec::new());
    for (first, &a) in class.iter().enumerate() {
        for (second, &b) in class.iter().enumerate().skip(first + 1) {
            if parts[a].frame == parts[b].frame || sets.equiv(first, second) {
                continue;
            }
            let swap = members[b].points.len() < members[a].points.len();
            let (small, large) = if swap { (b, a) } else { (a, b) };
            if members[small].lies_in(&members[large]) {
                sets.union(first, second);
                links.push((a, b));
            }
        }
    }
    links
}

#[derive(Default)]
struct Members {
    points: Vec<[f32; 3]>,
    tree: OnceLock<Tree>,
    spacing: OnceLock<f64>,
}

impl Members {
    fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| Tree::new(self.points.iter().copied()))
    }

    /// The mean distance from a point to the nearest other one.
    fn spacing(&self) -> f64 {
        *self.spacing.get_or_init(|| {
            let in_order: Vec<[f32; 3]> = self.tree().points().collect();
            let gaps = self.tree().distances::<2>(&in_order, f32::INFINITY);
            gaps.iter().map(|&gap| f64::from(gap)).sum::<f64>() / gaps.len() as f64
        })
    }

    fn lies_in(&self, large: &Self) -> bool {
        let radius = (CONTAINMENT_RADIUS * self.spacing()) as f32;
        let enough = |count: usize| count as f64 / self.points.len() as f64 >= CONTAINMENT_SHARE;
        let in_order: Vec<[f32; 3]> = self.tree().points().collect();
        let (mut inside, mut left) = (0, in_order.len());
        for block in in_order.chunks(BLOCK) {
            let gaps = large.tree().distances::<1>(block, radius);
            inside += gaps.iter().filter(|gap| gap.is_finite()).count();
            left -= block.len();
            if enough(inside) || !enough(inside + left) {
                break;
            }
        }
        enough(inside)
    }
}
