//! Launches the distances between trees: all of them, which a GPU does faster than choosing.

use super::{Driver, Gpu, Kernel};
use crate::Result;
use crate::compute::Tree;
use crate::compute::backend::{Backend, Gap, Side};
use crate::compute::tree::Node;

pub(super) fn run<D: Driver>(
    gpu: &Gpu<D>,
    trees: &[Tree],
    sides: &[Side],
) -> Result<Vec<Vec<Gap>>> {
    let (mut spots, mut nodes, mut starts) = (Vec::new(), Vec::new(), Vec::new());
    for tree in trees {
        let (first, root) = (spots.len() as u32, nodes.len() as u32);
        spots.extend_from_slice(tree.spots());
        let moved =
            |node: &Node| Node { skip: root + node.skip, first: first + node.first, ..*node };
        nodes.extend(tree.nodes().iter().map(moved));
        starts.push((first, root));
    }

    let longest = trees.iter().map(Tree::len).max().unwrap_or(1);
    let at_once = (gpu.piece_bytes / (longest * size_of::<f32>())).max(1);
    let (mut records, mut most_gaps) = (Vec::new(), 0);
    for piece in sides.chunks(at_once) {
        let mut gaps = 0;
        for side in piece {
            let points = trees[side.from].len();
            records.push([starts[side.from].0, points as u32, starts[side.to].1, gaps as u32]);
            gaps += points;
        }
        most_gaps = most_gaps.max(gaps);
    }
    let (spots, nodes, records) = (gpu.upload(&spots)?, gpu.upload(&nodes)?, gpu.upload(&records)?);
    let on_device = gpu.allocate::<f32>(most_gaps)?;

    let mut found = Vec::new();
    for (piece, sides) in sides.chunks(at_once).enumerate() {
        let buffers = [&spots.memory, &nodes.memory, &records.memory, &on_device.memory];
        gpu.launch(Kernel::Gaps, &[(piece * at_once) as u32], &buffers, [longest, sides.len()])?;
        let mut squares = vec![0.0; sides.iter().map(|side| trees[side.from].len()).sum()];
        gpu.read(&on_device, &mut squares)?;
        if squares.iter().any(|&squared| squared < 0.0) {
            return Err(gpu.too_large("a longer search"));
        }
        let mut squares = squares.into_iter();
        for side in sides {
            let own = (0..trees[side.from].len() as u32).zip(&mut squares);
            found.push(own.map(|(point, squared)| Gap { squared, point }).collect());
        }
    }
    Ok(found)
}
