//! Nearest-neighbour searches that walk the tree with a vector of queries at a time.
//!
//! Consecutive queries that lie close together share almost the whole walk. Tests check the
//! results against kiddo's.

use pulp::{Simd, WithSimd};

use crate::compute::Tree;
use crate::compute::tree::Node;

/// The widest vector, in floats.
const MOST_LANES: usize = 16;
/// A balanced tree of 2³² points is shallower than this.
const DEPTH: usize = 40;

/// A query's nearest points, nearest first. Where there are too few, the distance is the bound.
#[derive(Debug, Clone, Copy)]
pub(super) struct Nearest<const K: usize> {
    pub squared: [f32; K],
    pub indices: [u32; K],
}

/// How many queries this processor takes at a time.
pub(super) fn lanes() -> usize {
    struct Lanes;
    impl WithSimd for Lanes {
        type Output = usize;

        fn with_simd<S: Simd>(self, _: S) -> usize {
            S::F32_LANES
        }
    }
    pulp::Arch::new().dispatch(Lanes)
}

impl Tree {
    /// Each query's distance to its `K`th nearest point, or infinity if that is not below `bound`.
    pub(crate) fn distances<const K: usize>(&self, queries: &[[f32; 3]], bound: f32) -> Vec<f32> {
        let (mut distances, limit) = (Vec::with_capacity(queries.len()), bound * bound);
        self.search::<K>(queries, limit, |_, nearest| {
            let squared = nearest.squared[K - 1];
            distances.push(if squared < limit { squared.sqrt() } else { f32::INFINITY });
        });
        distances
    }

    /// Each query's `K` nearest points, by their place among those that the tree was built from.
    pub(crate) fn neighbours<const K: usize>(&self, queries: &[[f32; 3]]) -> Vec<[Option<u32>; K]> {
        let mut all = Vec::with_capacity(queries.len());
        self.search::<K>(queries, f32::MAX, |_, Nearest { squared, indices }| {
            all.push(std::array::from_fn(|rank| {
                (squared[rank] < f32::MAX).then_some(indices[rank])
            }));
        });
        all
    }

    /// Calls `found` for each query in turn with its nearest points strictly within the bound.
    pub(super) fn search<const K: usize>(
        &self,
        queries: &[[f32; 3]],
        squared_bound: f32,
        found: impl FnMut(usize, Nearest<K>),
    ) {
        pulp::Arch::new().dispatch(Search { tree: self, queries, squared_bound, found });
    }
}

struct Search<'a, const K: usize, F: FnMut(usize, Nearest<K>)> {
    tree: &'a Tree,
    queries: &'a [[f32; 3]],
    squared_bound: f32,
    found: F,
}

impl<const K: usize, F: FnMut(usize, Nearest<K>)> WithSimd for Search<'_, K, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        for (index, queries) in self.queries.chunks(S::F32_LANES).enumerate() {
            let mut columns = [[0.0; MOST_LANES]; 3];
            for lane in 0..S::F32_LANES {
                let query = queries[lane.min(queries.len() - 1)];
                for (column, value) in columns.iter_mut().zip(query) {
                    column[lane] = value;
                }
            }
            let mut packet = Packet::<S, K> {
                simd,
                at: [0, 1, 2].map(|axis| S::as_simd_f32s(&columns[axis]).0[0]),
                squared: [simd.splat_f32s(self.squared_bound); K],
                indices: [simd.splat_u32s(0); K],
            };
            if self.tree.len() > 0 {
                packet.walk(self.tree, queries[queries.len() / 2]);
            }
            let squared: &[f32] = bytemuck::cast_slice(&packet.squared);
            let indices: &[u32] = bytemuck::cast_slice(&packet.indices);
            for lane in 0..queries.len() {
                let nearest = Nearest {
                    squared: std::array::from_fn(|rank| squared[rank * S::F32_LANES + lane]),
                    indices: std::array::from_fn(|rank| indices[rank * S::F32_LANES + lane]),
                };
                (self.found)(index * S::F32_LANES + lane, nearest);
            }
        }
    }
}

/// One query per lane, with the best points so far.
struct Packet<S: Simd, const K: usize> {
    simd: S,
    at: [S::f32s; 3],
    squared: [S::f32s; K],
    indices: [S::u32s; K],
}

impl<S: Simd, const K: usize> Packet<S, K> {
    /// Children are visited in the order that suits the query `guide`.
    #[inline(always)]
    fn walk(&mut self, tree: &Tree, guide: [f32; 3]) {
        let nodes = tree.nodes();
        let (mut stack, mut height) = ([0u32; DEPTH], 1);
        while height > 0 {
            height -= 1;
            let mut node = stack[height] as usize;
            while self.reaches(&nodes[node]) {
                let Some([first, second]) = tree.children(node) else {
                    for spot in &tree.spots()[tree.spots_under(node)] {
                        self.offer(spot.position, spot.index);
                    }
                    break;
                };
                let swap = outside(&nodes[second], guide) < outside(&nodes[first], guide);
                let (near, far) = if swap { (second, first) } else { (first, second) };
                (node, stack[height], height) = (near, far as u32, height + 1);
            }
        }
    }

    #[inline(always)]
    fn reaches(&self, node: &Node) -> bool {
        let simd = self.simd;
        let mut squared = simd.splat_f32s(0.0);
        for axis in 0..3 {
            let above_low = simd.max_f32s(self.at[axis], simd.splat_f32s(node.low[axis]));
            let inside = simd.min_f32s(above_low, simd.splat_f32s(node.high[axis]));
            let apart = simd.sub_f32s(self.at[axis], inside);
            squared = simd.mul_add_e_f32s(apart, apart, squared);
        }
        simd.first_true_m32s(simd.less_than_f32s(squared, self.squared[K - 1])) < S::F32_LANES
    }

    /// Sorts a point into every lane's list, without a branch.
    #[inline(always)]
    fn offer(&mut self, position: [f32; 3], index: u32) {
        let simd = self.simd;
        let mut squared = simd.splat_f32s(0.0);
        for (at, value) in self.at.into_iter().zip(position) {
            let apart = simd.sub_f32s(at, simd.splat_f32s(value));
            squared = simd.mul_add_e_f32s(apart, apart, squared);
        }
        let mut index = simd.splat_u32s(index);
        for rank in 0..K {
            let (held, held_index) = (self.squared[rank], self.indices[rank]);
            let better = simd.less_than_f32s(squared, held);
            self.squared[rank] = simd.min_f32s(squared, held);
            self.indices[rank] = simd.select_u32s(better, index, held_index);
            squared = simd.max_f32s(squared, held);
            index = simd.select_u32s(better, held_index, index);
        }
    }
}

/// The squared distance from a point to a node's box.
#[inline(always)]
fn outside(node: &Node, point: [f32; 3]) -> f32 {
    let larger = |a: f32, b: f32| if a > b { a } else { b };
    let apart = |axis: usize| {
        larger(larger(node.low[axis] - point[axis], point[axis] - node.high[axis]), 0.0)
    };
    apart(0) * apart(0) + apart(1) * apart(1) + apart(2) * apart(2)
}
