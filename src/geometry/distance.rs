//! Distances on a grid.

use std::collections::VecDeque;

use super::{Grid, Size};

/// For every cell, the steps to the nearest seed (at most 255) and that seed's value.
pub(crate) fn nearest_seeds(
    size: Size,
    seed: impl Fn(usize, usize) -> Option<u8>,
) -> Grid<(u8, u8)> {
    let mut queue = VecDeque::new();
    let mut found = Grid::from_fn(size, |x, y| {
        let value = seed(x, y)?;
        queue.push_back((x, y, 0u8, value));
        Some((0, value))
    });
    while let Some((x, y, steps, value)) = queue.pop_front() {
        let steps = steps.saturating_add(1);
        for (x, y) in [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)] {
            if x < size.width && y < size.height && found[(x, y)].is_none() {
                found[(x, y)] = Some((steps, value));
                queue.push_back((x, y, steps, value));
            }
        }
    }
    found.map(|cell| cell.unwrap_or((u8::MAX, 0)))
}
