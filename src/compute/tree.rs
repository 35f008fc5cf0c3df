//! A k-d tree with a box per node, flat enough to hand to a GPU. `cpu::search` walks it.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

/// The most points in a leaf: two AVX2 vectors.
pub(super) const LEAF: usize = 16;
/// Larger coordinates could overflow a squared distance, and are no place in a scene.
const LARGEST: f32 = 1e18;

#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub(super) struct Spot {
    pub position: [f32; 3],
    /// Its place among the points that the tree was built from.
    pub index: u32,
}

/// Nodes are in preorder, so a first child follows its parent. A sentinel ends the list.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub(super) struct Node {
    pub low: [f32; 3],
    /// The node after this one's descendants.
    pub skip: u32,
    pub high: [f32; 3],
    /// Its first spot. Its last is just before the first of node `skip`.
    pub first: u32,
}

/// Points arranged for nearest-neighbour searches.
#[derive(Debug, Clone)]
pub(crate) struct Tree {
    spots: Vec<Spot>,
    nodes: Vec<Node>,
}

impl Tree {
    /// Points that are not finite are left out.
    pub(crate) fn new(points: impl IntoIterator<Item = [f32; 3]>) -> Self {
        let points = points.into_iter();
        let mut spots = Vec::with_capacity(points.size_hint().0);
        let numbered = points.zip(0..).map(|(position, index)| Spot { position, index });
        spots.extend(numbered.filter(|spot| spot.position.iter().all(|at| at.abs() < LARGEST)));
        let mut nodes = Vec::with_capacity(2 * spots.len().div_ceil(LEAF) + 1);
        if !spots.is_empty() {
            split(&mut spots, 0, &mut nodes);
        }
        nodes.push(Node { first: spots.len() as u32, ..Node::zeroed() });
        Self { spots, nodes }
    }

    pub(crate) fn len(&self) -> usize {
        self.spots.len()
    }

    /// Its points, in an order that keeps neighbours together.
    pub(crate) fn points(&self) -> impl ExactSizeIterator<Item = [f32; 3]> + '_ {
        self.spots.iter().map(|spot| spot.position)
    }

    pub(super) fn spots(&self) -> &[Spot] {
        &self.spots
    }

    pub(super) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// `None` for a leaf.
    #[inline(always)]
    pub(super) fn children(&self, node: usize) -> Option<[usize; 2]> {
        let is_leaf = self.nodes[node].skip as usize == node + 1;
        (!is_leaf).then(|| [node + 1, self.nodes[node + 1].skip as usize])
    }

    #[inline(always)]
    pub(super) fn spots_under(&self, node: usize) -> Range<usize> {
        let node = &self.nodes[node];
        node.first as usize..self.nodes[node.skip as usize].first as usize
    }
}

type Bounds = [[f32; 3]; 2];

fn bounds(spots: &[Spot]) -> Bounds {
    let point = |spot: &Spot| [spot.position; 2];
    spots.iter().map(point).fold(point(&spots[0]), union)
}

#[inline(always)]
fn union([low_a, high_a]: Bounds, [low_b, high_b]: Bounds) -> Bounds {
    // Not `f32::min`, whose care for NaN costs three instructions instead of one.
    [
        [0, 1, 2].map(|axis| if low_a[axis] < low_b[axis] { low_a[axis] } else { low_b[axis] }),
        [0, 1, 2].map(|axis| if high_a[axis] > high_b[axis] { high_a[axis] } else { high_b[axis] }),
    ]
}

/// Appends the subtree of `spots` and returns their bounds.
fn split(spots: &mut [Spot], first: usize, nodes: &mut Vec<Node>) -> Bounds {
    let node = nodes.len();
    nodes.push(Node::zeroed());
    let [low, high] = if spots.len() <= LEAF {
        bounds(spots)
    } else {
        let [low, high] = sampled_bounds(spots);
        let extent = |axis: &usize| high[*axis] - low[*axis];
        let axis = (0..3).max_by(|a, b| extent(a).total_cmp(&extent(b))).unwrap_or(0);
        let half = spots.len().div_ceil(LEAF) / 2 * LEAF;
        match axis {
            0 => partition::<0>(spots, half),
            1 => partition::<1>(spots, half),
            _ => partition::<2>(spots, half),
        }
        let (below, above) = spots.split_at_mut(half);
        union(split(below, first, nodes), split(above, first + half, nodes))
    };
    nodes[node] = Node { low, skip: nodes.len() as u32, high, first: first as u32 };
    [low, high]
}

/// Near enough to choose an axis by.
fn sampled_bounds(spots: &[Spot]) -> Bounds {
    let point = |spot: &Spot| [spot.position; 2];
    spots.iter().step_by(spots.len().div_ceil(LEAF)).map(point).fold(point(&spots[0]), union)
}

fn partition<const AXIS: usize>(spots: &mut [Spot], rank: usize) {
    spots.select_nth_unstable_by(rank, |a, b| {
        a.position[AXIS].partial_cmp(&b.position[AXIS]).unwrap_or(std::cmp::Ordering::Equal)
    });
}
