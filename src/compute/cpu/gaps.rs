//! The lowest distances from one tree's points to another tree, without measuring the rest.
//!
//! No point of a node is nearer to the other tree than the node's centre less its radius. Nodes
//! are opened in order of that bound, until it passes the highest distance that is still wanted.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use crate::compute::Tree;
use crate::compute::backend::{Gap, Side};

/// Levels opened at once: up to eight nodes, one vector of queries.
const LEVELS: usize = 3;
/// Rounding must not make a bound exclude a point that it only just admits.
const SLACK: f32 = 1.0 + 1e-4;

pub(super) fn run(trees: &[Tree], sides: &[Side]) -> Vec<Vec<Gap>> {
    sides.par_iter().map(|side| lowest(&trees[side.from], &trees[side.to], side.wanted)).collect()
}

fn lowest(from: &Tree, to: &Tree, wanted: usize) -> Vec<Gap> {
    // Floats that are not negative order as their bits do.
    let mut open = BinaryHeap::from([Reverse((0u32, 0usize))]);
    let mut best: BinaryHeap<u32> = BinaryHeap::with_capacity(wanted + 1);
    let (mut gaps, mut queries, mut nodes) = (Vec::new(), Vec::new(), Vec::new());
    while let Some(Reverse((bound, node))) = open.pop() {
        let highest = best.peek().filter(|_| best.len() == wanted);
        let limit = highest.map_or(f32::MAX, |&bits| f32::from_bits(bits).next_up());
        if f32::from_bits(bound) > limit.sqrt() * SLACK {
            break;
        }
        queries.clear();
        if from.children(node).is_none() {
            let spots = from.spots_under(node);
            queries.extend(from.spots()[spots.clone()].iter().map(|spot| spot.position));
            to.search::<1>(&queries, limit, |at, nearest| {
                let [squared] = nearest.squared;
                if squared < limit {
                    gaps.push(Gap { squared, point: (spots.start + at) as u32 });
                    best.push(squared.to_bits());
                    if best.len() > wanted {
                        best.pop();
                    }
                }
            });
            continue;
        }

        nodes.clear();
        descend(from, node, LEVELS, &mut nodes);
        let mut radii = [0.0f32; 1 << LEVELS];
        for (&node, radius) in nodes.iter().zip(&mut radii) {
            let (centre, reach) = sphere(from, node);
            queries.push(centre);
            *radius = reach * SLACK;
        }
        let farthest = (limit.sqrt() + radii.into_iter().fold(0.0, f32::max)) * SLACK * SLACK;
        to.search::<1>(&queries, (farthest * farthest).next_up().min(f32::MAX), |at, nearest| {
            let bound = (nearest.squared[0].sqrt() - radii[at]).max(0.0);
            open.push(Reverse((bound.to_bits(), nodes[at])));
        });
    }
    gaps
}

fn descend(tree: &Tree, node: usize, levels: usize, found: &mut Vec<usize>) {
    match tree.children(node).filter(|_| levels > 0) {
        Some(children) => {
            children.into_iter().for_each(|child| descend(tree, child, levels - 1, found))
        }
        None => found.push(node),
    }
}

fn sphere(tree: &Tree, node: usize) -> ([f32; 3], f32) {
    let node = &tree.nodes()[node];
    let centre = [0, 1, 2].map(|axis| 0.5 * (node.low[axis] + node.high[axis]));
    let reach = |axis: usize| (node.high[axis] - centre[axis]).max(centre[axis] - node.low[axis]);
    (centre, (0..3).map(|axis| reach(axis).powi(2)).sum::<f32>().sqrt())
}
