//! Log depth for every frame from that of a few key frames.
//!
//! One pass forward and one backward move each key along with the picture while its weight fades.
//! Their weighted mean changes smoothly through the keys, so the network's flicker averages out.

use super::layers::Layers;
use super::motion::Motion;
use super::smooth::spread;
use super::tuning::carry::*;
use crate::geometry::Grid;
use crate::geometry::stats::{median, quantile};

/// What one key leaves open, and so must be fitted to those before it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum DepthAmbiguity {
    Scale,
    /// The scale and shift of inverse depth.
    ScaleAndShift,
}

pub(super) struct Key {
    pub frame: usize,
    /// Finite everywhere.
    pub log_depth: Grid<f32>,
    pub trust: Grid<f32>,
}

#[derive(Clone)]
struct Belief {
    mean: Grid<f32>,
    weight: Grid<f32>,
}

impl Belief {
    fn of(key: &Key) -> Self {
        Self { mean: key.log_depth.clone(), weight: key.trust.map(|trust| trust.max(GUESS)) }
    }

    fn merged(mut self, other: &Self) -> Self {
        let ours = self.mean.values_mut().iter_mut().zip(self.weight.values_mut());
        let theirs = other.mean.values().iter().zip(other.weight.values());
        for ((mean, weight), (other_mean, other_weight)) in ours.zip(theirs) {
            *weight += other_weight;
            *mean += (other_mean - *mean) * other_weight / *weight;
        }
        self
    }
}

pub(super) struct Carrier<'a> {
    layers: &'a Layers,
    motion: &'a Motion,
    growth: Vec<Grid<f32>>,
    /// The share of a weight that survives one frame.
    fading: f32,
}

impl<'a> Carrier<'a> {
    /// A key's weight falls to 1/e over `memory` frames.
    pub(super) fn new(layers: &'a Layers, motion: &'a Motion, memory: f32) -> Self {
        Self { layers, motion, growth: motion.growth(), fading: (-1.0 / memory).exp() }
    }

    /// Averages the keys over time. They are in order, and the first is frame 0.
    pub(super) fn average(&self, mut keys: Vec<Key>, freedom: DepthAmbiguity) -> Vec<Grid<f32>> {
        let frames = self.layers.labels.len();
        let absorb = |carried: Option<Belief>, key: &Key| match carried {
            Some(carried) => carried.merged(&Belief::of(key)),
            None => Belief::of(key),
        };
        let mut forward: Vec<Belief> = Vec::with_capacity(frames);
        for frame in 0..frames {
            let mut belief = forward.last().map(|last| self.moved(last, frame - 1, frame));
            if let Some(key) = keys.iter_mut().find(|key| key.frame == frame) {
                if let Some(carried) = &belief {
                    align(key, &carried.mean, freedom);
                }
                belief = Some(absorb(belief, key));
            }
            forward.extend(belief);
        }
        let mut later: Option<Belief> = None;
        let mut maps = Vec::with_capacity(frames);
        for (frame, mut belief) in forward.into_iter().enumerate().rev() {
            later = later.map(|later| self.moved(&later, frame + 1, frame));
            let key = keys.iter().find(|key| key.frame == frame);
            if let Some(later) = &later {
                belief = belief.merged(later);
            }
            maps.push(belief.mean);
            if let Some(key) = key {
                later = Some(absorb(later, key));
            }
        }
        maps.reverse();
        maps
    }

    /// Makes the first map equal to `start`, the previous window's last depth, and lets the
    /// difference fade.
    pub(super) fn continue_from(&self, start: &Grid<f32>, maps: &mut [Grid<f32>]) {
        let size = self.layers.size();
        let start = start.resized_nearest(size);
        let known = Grid::from_fn(size, |x, y| {
            f32::from(self.layers.seen[0][(x, y)] && start[(x, y)] > 0.0)
        });
        let difference = Grid::from_fn(size, |x, y| start[(x, y)].ln() - maps[0][(x, y)]);
        let mut left = Belief { mean: spread(&difference, &known), weight: known };
        let last = (maps.len() - 1).max(1) as f32;
        for (frame, map) in maps.iter_mut().enumerate() {
            if frame > 0 {
                left = self.shifted(&left, frame - 1, frame);
            }
            let share = self.fading.powi(frame as i32) * (1.0 - frame as f32 / last);
            for (value, difference) in map.values_mut().iter_mut().zip(left.mean.values()) {
                *value += share * difference;
            }
        }
    }

    /// A belief about one frame as a belief about its neighbour, nearer where the surface grew.
    fn moved(&self, belief: &Belief, from: usize, to: usize) -> Belief {
        let mut moved = self.shifted(belief, from, to);
        let growth = self.growth[from.min(to)].resized_bilinear(self.layers.size());
        let sign = if to > from { -1.0 } else { 1.0 };
        for (mean, growth) in moved.mean.values_mut().iter_mut().zip(growth.values()) {
            *mean += sign * growth;
        }
        moved
    }

    fn shifted(&self, belief: &Belief, from: usize, to: usize) -> Belief {
        let size = self.layers.size();
        let cells_per_px = size.width as f32 / self.layers.cells.input.width as f32;
        let back = if to > from { -cells_per_px } else { cells_per_px };
        let [across, down] =
            self.motion.shift(from.min(to)).each_ref().map(|s| s.resized_bilinear(size));
        let (owners, labels) = (&self.layers.labels[from], &self.layers.labels[to]);
        let (last_x, last_y) = (size.width - 1, size.height - 1);
        let mut weight = Vec::with_capacity(size.area());
        let mean = Grid::from_fn(size, |x, y| {
            let source = [x as f32 + back * across[(x, y)], y as f32 + back * down[(x, y)]];
            let (u, v) = (source[0].clamp(0.0, last_x as f32), source[1].clamp(0.0, last_y as f32));
            let (left, top) = (u as usize, v as usize);
            let (right, bottom) = ((left + 1).min(last_x), (top + 1).min(last_y));
            let (a, b) = (u - left as f32, v - top as f32);
            let (mut total, mut value, mut kept) = (0.0, 0.0, 0.0);
            for (cell, share) in [
                ((left, top), (1.0 - a) * (1.0 - b)),
                ((right, top), a * (1.0 - b)),
                ((left, bottom), (1.0 - a) * b),
                ((right, bottom), a * b),
            ] {
                // The floor lets any own corner stand in. A larger one would make the map creep.
                let share =
                    (share + 2e-4) * if owners[cell] == labels[(x, y)] { 1.0 } else { 1e-6 };
                total += share;
                value += share * belief.mean[cell];
                kept += share * belief.weight[cell];
            }
            let outside = (source[0] - u).abs() + (source[1] - v).abs();
            let familiar = if total > 1e-4 { (1.0 - outside).max(STRANGER) } else { STRANGER };
            weight.push((self.fading * familiar * kept / total).max(1e-12));
            if total > 1e-4 {
                value / total
            } else {
                nearby(belief, owners, labels[(x, y)], (left, top))
            }
        });
        Belief { mean, weight: Grid::new(size, weight) }
    }
}

/// The belief's value at the cell of this label nearest to `(x, y)`, within a few cells.
fn nearby(belief: &Belief, owners: &Grid<u8>, label: u8, (x, y): (usize, usize)) -> f32 {
    const REACH: usize = 4;
    let size = owners.size();
    let near = |at: usize, end: usize| at.saturating_sub(REACH)..end.min(at + REACH + 1);
    let cells = near(y, size.height).flat_map(|v| near(x, size.width).map(move |u| (u, v)));
    let own = cells.filter(|&cell| owners[cell] == label);
    belief.mean[own.min_by_key(|&(u, v)| u.abs_diff(x) + v.abs_diff(y)).unwrap_or((x, y))]
}

fn align(key: &mut Key, carried: &Grid<f32>, freedom: DepthAmbiguity) {
    let both = key.log_depth.values().iter().zip(carried.values()).zip(key.trust.values());
    let pairs: Vec<(f32, f32)> = both
        .filter(|(_, trust)| **trust > 0.5)
        .map(|((&own, &carried), _)| (own, carried))
        .collect();
    match freedom {
        DepthAmbiguity::Scale => {
            let offset = median(pairs.iter().map(|(own, carried)| carried - own)).unwrap_or(0.0);
            key.log_depth = key.log_depth.map(|own| own + offset);
        }
        DepthAmbiguity::ScaleAndShift => {
            let levels = |side: fn(&(f32, f32)) -> f32| {
                let at = |share| quantile(pairs.iter().map(|pair| (-side(pair)).exp()), share);
                Some((at(0.5)?, at(0.85)? - at(0.15)?))
            };
            if let (Some(own), Some(wanted)) = (levels(|pair| pair.0), levels(|pair| pair.1)) {
                let gain = (wanted.1 / own.1.max(1e-6)).clamp(0.2, 5.0);
                key.log_depth = key.log_depth.map(|value| {
                    -(wanted.0 + ((-value).exp() - own.0) * gain).max(0.1 * wanted.0).ln()
                });
            }
        }
    }
}
