//! Each point's neighbours on its own surface, and what their motion says about its own.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::view::{Appearance, TISSUE, View, ViewMaker};
use crate::compute::Neighbour;
use crate::geometry::{Grid, Size};
use crate::perceive::Query;
use crate::perceive::flow::{Information, gap_squared};
use crate::perceive::track::tuning::neighbours::*;

/// A point in its query frame.
pub(super) struct Origin {
    pub frame: usize,
    pub at: [f32; 2],
    pub appearance: Appearance,
    label: u8,
    pub neighbours: Vec<Neighbour>,
}

/// A linear map of the plane, by rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Warp(pub [[f32; 2]; 2]);

impl Warp {
    pub(super) const IDENTITY: Self = Self([[1.0, 0.0], [0.0, 1.0]]);

    #[inline(always)]
    pub(super) fn apply(self, [x, y]: [f32; 2]) -> [f32; 2] {
        let [[a, b], [c, d]] = self.0;
        [a * x + b * y, c * x + d * y]
    }

    pub(super) fn determinant(self) -> f32 {
        let [[a, b], [c, d]] = self.0;
        a * d - b * c
    }

    pub(super) fn inverse(self) -> Self {
        let ([[a, b], [c, d]], scale) = (self.0, 1.0 / self.determinant());
        Self([[d * scale, -b * scale], [-c * scale, a * scale]])
    }

    pub(super) fn distance(self, other: Self) -> f32 {
        (gap_squared(self.0[0], other.0[0]) + gap_squared(self.0[1], other.0[1])).sqrt()
    }
}

/// An affine motion fitted to a point's neighbours.
#[derive(Debug, Clone, Copy)]
pub(super) struct Fit {
    /// The motion at the point itself.
    pub motion: [f32; 2],
    /// How the motion changes across the query frame.
    gradient: Warp,
}

impl Fit {
    /// How the surroundings are turned and stretched.
    pub(super) fn warp(self) -> Warp {
        let [[a, b], [c, d]] = self.gradient.0;
        Warp([[1.0 + a, b], [c, 1.0 + d]])
    }

    fn at(self, offset: [f32; 2]) -> [f32; 2] {
        let [dx, dy] = self.gradient.apply(offset);
        [self.motion[0] + dx, self.motion[1] + dy]
    }

    /// Weighted least squares over `(offset, motion, weight)`.
    fn of(samples: &[([f32; 2], [f32; 2], f32)]) -> Self {
        let [mut total, mut x, mut y, mut u, mut v] = [0.0; 5];
        for &(offset, motion, weight) in samples {
            total += weight;
            (x, y) = (x + weight * offset[0], y + weight * offset[1]);
            (u, v) = (u + weight * motion[0], v + weight * motion[1]);
        }
        let [x, y, u, v] = [x, y, u, v].map(|sum| sum / total);
        let (mut spread, mut joint) = ([0.0; 3], [[0.0; 2]; 2]);
        for &(offset, motion, weight) in samples {
            let (dx, dy) = (offset[0] - x, offset[1] - y);
            spread = [
                spread[0] + weight * dx * dx,
                spread[1] + weight * dx * dy,
                spread[2] + weight * dy * dy,
            ];
            for (row, moved) in joint.iter_mut().zip([motion[0] - u, motion[1] - v]) {
                *row = [row[0] + weight * moved * dx, row[1] + weight * moved * dy];
            }
        }
        let inverse =
            Information(spread).times(1.0 / total).plus(RIDGE).inverse().times(1.0 / total);
        let gradient = Warp(joint.map(|row| inverse.apply(row)));
        let [dx, dy] = gradient.apply([x, y]);
        Self { motion: [u - dx, v - dy], gradient }
    }
}

impl Origin {
    /// Fits the neighbours whose motion and weight `motion_of` knows, then again with less weight for
    /// those that were off by more than `tolerance`. `None` if too few are known.
    pub(super) fn fit(
        &self,
        tolerance: f32,
        motion_of: impl Fn(usize) -> Option<([f32; 2], f32)>,
    ) -> Option<Fit> {
        let mut samples = [([0.0; 2], [0.0; 2], 0.0); RINGS.len() * PER_RING];
        let mut count = 0;
        for neighbour in &self.neighbours {
            if let Some((motion, reliability)) = motion_of(neighbour.index as usize) {
                samples[count] = (neighbour.offset, motion, neighbour.weight * reliability);
                count += 1;
            }
        }
        if count < 3 {
            return None;
        }
        let samples = &mut samples[..count];
        let first = Fit::of(samples);
        for (offset, motion, weight) in samples.iter_mut() {
            *weight /= 1.0 + gap_squared(first.at(*offset), *motion) / (tolerance * tolerance);
        }
        Some(Fit::of(samples)).filter(|fit| fit.motion[0].is_finite() && fit.motion[1].is_finite())
    }

    fn new(view_maker: &ViewMaker, view: &View, frame: usize, at: [f32; 2]) -> Self {
        let (label, appearance) = view_maker.identify(frame, view, at);
        Self { frame, at, appearance, label, neighbours: Vec::new() }
    }

    /// How likely `other` is to move with this point.
    fn affinity(&self, other: &Self) -> f32 {
        if self.appearance.layer != other.appearance.layer {
            return 0.0;
        }
        let glare = self.appearance.is_glare() || other.appearance.is_glare();
        let colour = if glare {
            1.0
        } else {
            1.0 / (1.0 + 2.0 * self.appearance.distance_squared(other.appearance)).powi(2)
        };
        if self.label == other.label { colour } else { colour * OTHER_ORGAN }
    }
}

/// The queries in order, then helpers around those that stand alone, all with their neighbours.
pub(super) fn origins(
    view_maker: &ViewMaker,
    views: &BTreeMap<usize, View>,
    queries: &[Query],
) -> Vec<Origin> {
    let new = |frame: usize, at| Origin::new(view_maker, &views[&frame], frame, at);
    let mut origins: Vec<Origin> = queries
        .iter()
        .map(|query| new(query.frame, view_maker.reduction.reduce(query.pixel)))
        .collect();
    let reduced = view_maker.reduction.size();
    let size = Size::new(reduced.width.div_ceil(CELL), reduced.height.div_ceil(CELL));
    let mut cells: BTreeMap<usize, Cells> =
        views.keys().map(|&frame| (frame, Cells(Grid::filled(size, None)))).collect();
    for (index, origin) in origins.iter().enumerate() {
        cells.entry(origin.frame).and_modify(|cells| cells.claim(origin.at, index));
    }
    for index in 0..queries.len() {
        let (frame, centre) = (origins[index].frame, origins[index].at);
        let Some(cells) = cells.get_mut(&frame) else { continue };
        for at in rings(centre) {
            if origins.len() < queries.len() + MOST_HELPERS
                && cells.0.nearest(in_cells(at)) == Some(None)
            {
                let helper = new(frame, at);
                if helper.appearance.layer >= TISSUE && helper.label == origins[index].label {
                    cells.claim(at, origins.len());
                    origins.push(helper);
                }
            }
        }
    }
    let neighbours: Vec<_> = (0..origins.len())
        .into_par_iter()
        .map(|index| cells[&origins[index].frame].neighbours(&origins, index))
        .collect();
    origins.iter_mut().zip(neighbours).for_each(|(origin, found)| origin.neighbours = found);
    origins
}

fn rings([x, y]: [f32; 2]) -> impl Iterator<Item = [f32; 2]> {
    const HALF: f32 = std::f32::consts::FRAC_1_SQRT_2;
    const ARMS: [[[f32; 2]; 2]; 2] = [[[1.0, 0.0], [HALF, HALF]], [[0.924, 0.383], [0.383, 0.924]]];
    RINGS.into_iter().enumerate().flat_map(move |(ring, radius)| {
        let turned = |[dx, dy]: [f32; 2]| [[dx, dy], [-dy, dx], [-dx, -dy], [dy, -dx]];
        ARMS[ring % 2]
            .into_iter()
            .flat_map(turned)
            .map(move |[dx, dy]| [x + radius * dx, y + radius * dy])
    })
}

fn in_cells(at: [f32; 2]) -> [f32; 2] {
    at.map(|at| (at + 0.5) / CELL as f32 - 0.5)
}

/// For each cell of one query frame, the nearest point within [`HELPER_GAP`] and how near it is.
struct Cells(Grid<Option<(u32, f32)>>);

impl Cells {
    fn claim(&mut self, at: [f32; 2], index: usize) {
        let (at, size) = (in_cells(at), self.0.size());
        let Some((column, row)) = size.pixel_at(at) else { return };
        for y in row.saturating_sub(HELPER_GAP)..(row + HELPER_GAP + 1).min(size.height) {
            for x in column.saturating_sub(HELPER_GAP)..(column + HELPER_GAP + 1).min(size.width) {
                let gap = gap_squared(at, [x as f32, y as f32]);
                if gap < self.0[(x, y)].map_or((HELPER_GAP * HELPER_GAP) as f32, |(_, least)| least)
                {
                    self.0[(x, y)] = Some((index as u32, gap));
                }
            }
        }
    }

    fn neighbours(&self, origins: &[Origin], own: usize) -> Vec<Neighbour> {
        let origin = &origins[own];
        let mut found: Vec<Neighbour> = Vec::new();
        for (index, _) in rings(origin.at).filter_map(|at| self.0.nearest(in_cells(at))?) {
            let other = &origins[index as usize];
            let weight = origin.affinity(other) / (gap_squared(other.at, origin.at) + NEAR);
            if index as usize != own
                && weight > 0.0
                && found.iter().all(|known| known.index != index)
            {
                let offset = [other.at[0] - origin.at[0], other.at[1] - origin.at[1]];
                found.push(Neighbour { index, offset, weight });
            }
        }
        found
    }
}
