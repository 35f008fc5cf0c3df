//! Replaces the depth along an edge by continuing the surface from inside the object.
//!
//! Dropping such pixels would lose thin parts, and keeping them would hang sheets between objects.

use crate::geometry::Grid;
use crate::reconstruct::cloud::tuning::edge_depth::*;

const STEPS: [(isize, isize); 8] =
    [(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, -1), (-1, 1), (1, 1)];

/// Gives the `pending` cells, which hold 0, a value from the known cells that they are `joined`
/// to, ring by ring. Returns the cells that `rings` rings did not reach.
pub(super) fn extrapolate(
    values: &mut Grid<f32>,
    mut pending: Vec<(usize, usize)>,
    rings: usize,
    joined: impl Fn((usize, usize), (usize, usize)) -> bool,
) -> Vec<(usize, usize)> {
    let size = values.size();
    for ring in 0..rings {
        let mut extrapolated = Vec::new();
        pending.retain(|&cell| {
            let known = |(across, down): (isize, isize), cells: isize| {
                let x = cell.0.checked_add_signed(across * cells).filter(|&x| x < size.width)?;
                let y = cell.1.checked_add_signed(down * cells).filter(|&y| y < size.height)?;
                (values[(x, y)] > 0.0 && joined(cell, (x, y))).then(|| values[(x, y)])
            };
            let (mut estimates, mut count) = ([0.0; STEPS.len()], 0);
            for step in STEPS {
                let Some(near) = known(step, 1) else { continue };
                let slope = known(step, 2).filter(|_| ring < SLOPED_RINGS).map(|far| near - far);
                let slope = slope.filter(|slope| slope.abs() < STEEPEST_STEP * near);
                (estimates[count], count) = (near + slope.unwrap_or(0.0), count + 1);
            }
            if count > 0 {
                // The median takes one side of a step, where a mean would float between them.
                estimates[..count].sort_unstable_by(f32::total_cmp);
                extrapolated.push((cell, estimates[count / 2]));
            }
            count == 0
        });
        if extrapolated.is_empty() {
            break;
        }
        for (cell, value) in extrapolated {
            values[cell] = value;
        }
    }
    pending
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;

    #[test]
    fn each_side_of_an_edge_continues_its_own_slope() {
        let mut depth = Grid::new(Size::new(7, 1), vec![1.00, 1.01, 0.0, 0.0, 2.0, 2.0, 0.0]);
        let side = |(x, _): (usize, usize)| [0, 0, 0, 1, 1, 1, 2][x];
        let left =
            extrapolate(&mut depth, vec![(2, 0), (3, 0), (6, 0)], 4, |a, b| side(a) == side(b));
        assert!((depth[(2, 0)] - 1.02).abs() < 1e-6 && depth[(3, 0)] == 2.0, "{depth:?}");
        assert_eq!(left, [(6, 0)]);
    }
}
