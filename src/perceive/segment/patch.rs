//! Sets of mask cells, and their shape.

use std::f32::consts::PI;

use super::view::{CERTAIN, Scores, View};
use crate::geometry::Grid;
use crate::instrument::Bar;

/// The cells of one region.
pub(super) type Patch = Grid<bool>;

pub(super) fn of(scores: &Scores) -> Patch {
    scores.map(|&score| score > 0.0)
}

/// The scores of a patch that is known for certain.
pub(super) fn scores(patch: &Patch) -> Scores {
    patch.map(|&set| if set { CERTAIN } else { -CERTAIN })
}

pub(super) fn count(patch: &Patch) -> usize {
    patch.values().iter().filter(|&&set| set).count()
}

pub(super) fn combine(a: &Patch, b: &Patch, keep: impl Fn(bool, bool) -> bool) -> Patch {
    Grid::new(a.size(), a.values().iter().zip(b.values()).map(|(&a, &b)| keep(a, b)).collect())
}

pub(super) fn both(a: &Patch, b: &Patch) -> Patch {
    combine(a, b, |a, b| a && b)
}

pub(super) fn either(a: &Patch, b: &Patch) -> Patch {
    combine(a, b, |a, b| a || b)
}

pub(super) fn without(a: &Patch, b: &Patch) -> Patch {
    combine(a, b, |a, b| a && !b)
}

/// The share of `patch` that lies in `other`; 0 if it is empty.
pub(super) fn share_in(patch: &Patch, other: &Patch) -> f32 {
    count(&both(patch, other)) as f32 / count(patch).max(1) as f32
}

/// Intersection over union; 0 if both are empty.
pub(super) fn likeness(a: &Patch, b: &Patch) -> f32 {
    count(&both(a, b)) as f32 / count(&either(a, b)).max(1) as f32
}

pub(super) fn cells(patch: &Patch) -> Vec<[f32; 2]> {
    patch.pixels().filter(|cell| cell.2).map(|(x, y, _)| [x as f32, y as f32]).collect()
}

pub(super) fn centre(cells: &[[f32; 2]]) -> Option<[f32; 2]> {
    let mean = |axis: usize| cells.iter().map(|cell| cell[axis]).sum::<f32>() / cells.len() as f32;
    (!cells.is_empty()).then(|| [mean(0), mean(1)])
}

/// Each cell's steps to the nearest cell outside the patch. `edge` is the depth beyond the grid.
pub(super) fn depths(patch: &Patch, edge: u16) -> Grid<u16> {
    let size = patch.size();
    let mut depths = patch.map(|&set| if set { u16::MAX } else { 0 });
    let mut relax = |index: usize, step: isize| {
        let (x, y) = (index % size.width, index / size.width);
        let at = |x: Option<usize>, y: Option<usize>| match (x, y) {
            (Some(x), Some(y)) if x < size.width && y < size.height => depths[(x, y)],
            _ => edge,
        };
        let nearest =
            at(x.checked_add_signed(step), Some(y)).min(at(Some(x), y.checked_add_signed(step)));
        depths[(x, y)] = depths[(x, y)].min(nearest.saturating_add(1));
    };
    (0..size.area()).for_each(|index| relax(index, -1));
    (0..size.area()).rev().for_each(|index| relax(index, 1));
    depths
}

/// The patch and all within `steps` of it.
pub(super) fn grown(patch: &Patch, steps: u16) -> Patch {
    depths(&patch.map(|&set| !set), u16::MAX).map(|&depth| depth <= steps)
}

/// The cells of the patch that have a neighbour outside it.
pub(super) fn outline(patch: &Patch) -> Patch {
    depths(patch, u16::MAX).map(|&depth| depth == 1)
}

/// The connected parts of the patch, largest first.
pub(super) fn parts(patch: &Patch, least: usize) -> Vec<Patch> {
    let mut components = patch.components(|set| set);
    components.retain(|component| component.area() >= least);
    components.sort_by_key(|component| std::cmp::Reverse(component.area()));
    let draw = |component: &crate::geometry::Component<bool>| {
        let mut part = Grid::filled(patch.size(), false);
        component.pixels().for_each(|cell| part[cell] = true);
        part
    };
    components.iter().map(draw).collect()
}

pub(super) fn bar(patch: &Patch) -> Option<Bar> {
    Bar::fit(cells(patch).into_iter().map(Into::into))
}

/// The share of an outline that lies on two straight, nearly parallel sides.
pub(super) fn straightness(outline: &[[f32; 2]]) -> f32 {
    /// A side may wander within a band this many cells wide.
    const BAND: f32 = 1.8;
    const DIRECTIONS: i32 = 90;
    /// Perspective makes a shaft's sides converge by up to this many directions, or 20 degrees.
    const TAPER: i32 = 10;
    let across = |direction: i32| {
        let (sin, cos) = (direction as f32 * PI / DIRECTIONS as f32).sin_cos();
        move |cell: &[f32; 2]| cell[0] * cos + cell[1] * sin
    };
    // The band that holds most cells: how many, its direction and where it starts.
    let fullest = |cells: &[[f32; 2]], directions: std::ops::Range<i32>| {
        let mut best = (0, 0, 0.0);
        for direction in directions {
            let mut places: Vec<f32> = cells.iter().map(across(direction)).collect();
            places.sort_by(f32::total_cmp);
            for (index, &start) in places.iter().enumerate() {
                let held = places[index..].partition_point(|&place| place < start + BAND);
                if held > best.0 {
                    best = (held, direction, start);
                }
            }
        }
        best
    };
    let (first, direction, start) = fullest(outline, 0..DIRECTIONS);
    let place = across(direction);
    let rest: Vec<_> = outline
        .iter()
        .copied()
        .filter(|cell| !(start..start + BAND).contains(&place(cell)))
        .collect();
    let (second, ..) = fullest(&rest, direction - TAPER..direction + TAPER + 1);
    (first + second) as f32 / outline.len().max(1) as f32
}

/// Up to `wanted` cells well inside the patch and far apart, the deepest first.
pub(super) fn spread(patch: &Patch, wanted: usize) -> Vec<[f32; 2]> {
    let depths = depths(patch, 0);
    let Some((x, y, deepest)) = depths.pixels().max_by_key(|cell| cell.2).filter(|c| c.2 > 0)
    else {
        return Vec::new();
    };
    let least = deepest.div_ceil(3).max(deepest.min(2));
    let inner = cells(&depths.map(|&depth| depth >= least));
    let mut chosen = vec![[x as f32, y as f32]];
    while chosen.len() < wanted.min(inner.len()) {
        let gap = |cell: &[f32; 2]| {
            let gaps = chosen.iter().map(|other| (cell[0] - other[0]).hypot(cell[1] - other[1]));
            gaps.fold(f32::INFINITY, f32::min)
        };
        let farthest = inner.iter().copied().max_by(|a, b| gap(a).total_cmp(&gap(b)));
        chosen.extend(farthest);
    }
    chosen
}

pub(super) fn mean_within(values: &Grid<f32>, patch: &Patch) -> f32 {
    let inside = values.values().iter().zip(patch.values()).filter(|(_, set)| **set);
    inside.map(|(value, _)| value).sum::<f32>() / count(patch).max(1) as f32
}

/// The cells of the scope's picture, and those along its edge.
pub(super) struct Field {
    pub inside: Patch,
    pub rim: Patch,
}

impl Field {
    pub(super) fn new(field: &Grid<bool>, view: View) -> Self {
        let inside = view.average(field.size(), |x, y| f32::from(field[(x, y)])).map(|&v| v > 0.9);
        let rim = depths(&inside, 0).map(|depth| (1..=2).contains(depth));
        Self { inside, rim }
    }

    pub(super) fn share(&self, patch: &Patch) -> f32 {
        count(patch) as f32 / count(&self.inside).max(1) as f32
    }

    /// Whether `part` hangs on a larger `body` and does not reach the border by itself.
    pub(super) fn hangs_on(&self, part: &Patch, body: &Patch) -> bool {
        share_in(part, &self.rim) == 0.0
            && count(part) < count(body)
            && share_in(part, &grown(body, 3)) > 0.0
    }

    /// Where a patch comes in from the border, or else its centre.
    pub(super) fn entry(&self, patch: &Patch) -> Option<[f32; 2]> {
        let on_rim = centre(&cells(&both(patch, &self.rim)));
        on_rim.or_else(|| centre(&cells(patch)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;
    use crate::instrument::Bar;

    fn patch(inside: impl Fn(f32, f32) -> bool) -> Patch {
        Grid::from_fn(Size::new(128, 128), |x, y| inside(x as f32, y as f32))
    }

    #[test]
    fn a_slanted_bar_is_straight_and_a_disc_is_not() {
        let bar = patch(|x, y| {
            (0.6 * x - 0.8 * y).abs() < 5.0 && (20.0..100.0).contains(&(0.8 * x + 0.6 * y))
        });
        let disc = patch(|x, y| (x - 60.0).hypot(y - 60.0) < 25.0);
        assert!(straightness(&cells(&outline(&bar))) > 0.85);
        assert!(straightness(&cells(&outline(&disc))) < 0.35);
        let Bar { length, width, .. } = self::bar(&bar).unwrap();
        assert!((length - 80.0).abs() < 1.0 && (width - 10.0).abs() < 0.5, "{length} x {width}");
    }

    #[test]
    fn spread_cells_keep_away_from_the_edge_of_a_ring() {
        let ring = patch(|x, y| (20.0..40.0).contains(&(x - 60.0).hypot(y - 60.0)));
        let chosen = spread(&ring, 4);
        assert_eq!(chosen.len(), 4);
        assert!(chosen.iter().all(|[x, y]| (22.0..38.0).contains(&(x - 60.0).hypot(y - 60.0))));
    }
}
