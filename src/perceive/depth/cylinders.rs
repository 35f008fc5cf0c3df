//! Instruments as straight cylinders in front of the tissue.
//!
//! A shaft's width gives its depth up to its diameter. A grip fixes the diameter, since the tip is
//! then at the tissue's depth; and while it lasts, the tip and the tissue correct each other.

use super::grips::{Grip, ring};
use super::job::Diameters;
use super::layers::Layers;
use super::motion::Pixel;
use super::shafts::{Shaft, Tool};
use super::smooth::{bell, ramp, smooth_series, weighted_quantile};
use crate::geometry::Grid;
use crate::geometry::stats::{median, quantile};

/// In log depth: a tip that moves freely is at least the first gap in front of the tissue when it
/// is nearest to it, and no diameter that is only assumed makes that more than the second.
const HOVER_GAP: [f32; 2] = [0.06, 0.3];
/// How well the tissue's own change in log depth is known, and a shaft's width in pixels.
const TISSUE_ERROR: f32 = 0.06;
const WIDTH_ERROR_PX: f32 = 0.6;
/// A grip moves the tissue around it by at most this much log depth, over this share of the
/// picture's side, and only tissue within about this much log depth of what it holds.
const MOST_PULL: f32 = 0.25;
const PULL_REACH: f32 = 0.2;
const PULL_DEPTH: f32 = 0.2;
/// Released tissue settles in about this time.
const SETTLING_S: f32 = 0.2;
/// Shafts are 5 or 10 mm, so log diameters nearer than this are the same.
const SAME_SIZE: f32 = 0.4;
/// A grip with less evidence than this is brief, and a tip nearer by this log depth is not on tissue.
const BRIEF_S: f32 = 0.6;
const NEARER: f32 = 0.08;
/// A shaft leaves the tissue at least this steeply.
const LEAST_SLOPE: f32 = 0.2;

/// One instrument in one frame.
#[derive(Clone, Copy)]
pub(super) struct Cylinder {
    pub label: u8,
    shaft: Shaft,
    tip_depth: f32,
    /// Inverse depth grows by this share of the tip's per pixel along the shaft.
    rise: f32,
}

/// The tissue that the instruments work on.
pub(super) struct Site<'a> {
    pub layers: &'a Layers,
    pub log_depth: &'a mut [Grid<f32>],
    pub fps: f32,
}

impl Site<'_> {
    /// The log depth of the tissue at a tip. At an organ's edge that is the nearer side's.
    fn at_tip(&self, frame: usize, shaft: &Shaft) -> f32 {
        let sample = |at: Pixel| self.layers.sample(&self.log_depth[frame], at.into());
        let around = ring(shaft, 0.6 * shaft.tip_width + 4.0).map(sample);
        quantile(around, 0.25).unwrap_or(0.0).min(sample(shaft.tip))
    }

    fn at_tips(&self, tool: &Tool) -> Vec<f32> {
        let frames = tool.shafts.iter().enumerate();
        let raw = frames.map(|(n, shaft)| shaft.map_or((0.0, 0.0), |s| (self.at_tip(n, &s), 1.0)));
        smooth_series(&raw.collect::<Vec<_>>(), 0.06 * self.fps)
    }

    /// Per frame, the log diameter that would put the tip on the tissue, and the frame's quality.
    fn touching(&self, tool: &Tool) -> Vec<(f32, f32)> {
        let frames = tool.shafts.iter().zip(self.at_tips(tool));
        frames
            .map(|(s, tissue)| s.map_or((0.0, 0.0), |s| (tissue + s.log_size(), s.quality)))
            .collect()
    }

    /// The log diameter that an instrument's grips give, and their mean quality.
    fn gauge(&self, tool: &Tool, grip: &Grip) -> Option<(f32, f32)> {
        let held = self.touching(tool).into_iter().zip(&grip.holding).filter(|(_, held)| **held);
        let held: Vec<_> = held.map(|(sample, _)| sample).collect();
        let quality = held.iter().map(|sample| sample.1).sum::<f32>() / held.len() as f32;
        Some((weighted_quantile(held, 0.5)?, quality))
    }

    /// Tissue may pass under a hovering tip at the tip's own pace. So a brief grip is dismissed if
    /// it makes its instrument a little thicker than one that clearly grips.
    pub(super) fn dismiss_coincidences(&self, tools: &[Tool], grips: &mut [Grip]) {
        let claim = |(tool, grip): (&Tool, &Grip)| Some((self.gauge(tool, grip)?.0, grip.shown()));
        let claims: Vec<_> = tools.iter().zip(grips.iter()).map(claim).collect();
        for (grip, claim) in grips.iter_mut().zip(&claims) {
            let Some((diameter, shown)) = *claim else { continue };
            let outweighs = |&(other, clearer): &(f32, f32)| {
                clearer > 2.0 * shown && (NEARER..SAME_SIZE).contains(&(diameter - other))
            };
            if shown < BRIEF_S * self.fps && claims.iter().flatten().any(outweighs) {
                grip.holding.fill(false);
                grip.evidence.iter_mut().for_each(|evidence| *evidence = -evidence.abs());
            }
        }
    }

    /// The diameters of the instruments that grip. A poorly seen one leans on others of its size.
    pub(super) fn measure(&self, tools: &[Tool], grips: &[Grip]) -> Diameters {
        let gauge = |(tool, grip): (&Tool, &Grip)| Some((tool.label, self.gauge(tool, grip)?));
        let gauges: Vec<_> = tools.iter().zip(grips).filter_map(gauge).collect();
        let settle = |&(label, (own, quality)): &(u8, (f32, f32))| {
            let alike =
                gauges.iter().map(|other| other.1).filter(|o| (o.0 - own).abs() < SAME_SIZE);
            let (best, finest) = alike.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((own, quality));
            (label, best + (own - best) * quality / finest)
        };
        gauges.iter().map(settle).collect()
    }

    /// The log diameter of an instrument that holds nothing here, and the least gap that it keeps.
    fn assume(&self, tool: &Tool, grip: &Grip, known: &Diameters) -> (f32, f32) {
        let touching = self.touching(tool);
        let largest = weighted_quantile(touching.iter().copied(), 0.1).unwrap_or(0.0);
        if let Some(own) = known.get(&tool.label) {
            return (own.min(largest), 0.0);
        }
        let nearest =
            touching.iter().zip(&grip.evidence).filter(|(t, _)| t.0 < largest + HOVER_GAP[0]);
        let (sum, total) = nearest.fold((0.0, 0.0), |(s, n), (t, e)| (s + t.1 * e, n + t.1));
        let stirs_tissue = grip.evidence.iter().any(|&evidence| evidence > 0.5);
        // An instrument that rests is most likely holding something back.
        if sum >= total * if stirs_tissue { -0.5 } else { -0.1 } {
            return (largest, 0.0);
        }
        // Most shafts are 5 mm, so another instrument's diameter is a fair guess.
        let usual = median(known.values().copied());
        let diameter =
            usual.unwrap_or(largest).clamp(largest - HOVER_GAP[1], largest - HOVER_GAP[0]);
        (diameter, 0.75 * HOVER_GAP[0])
    }

    /// The cylinders of every frame.
    pub(super) fn place(
        &self,
        tools: &[Tool],
        grips: &[Grip],
        known: &Diameters,
    ) -> Vec<Vec<Cylinder>> {
        let mut frames = vec![Vec::new(); self.log_depth.len()];
        for (tool, grip) in tools.iter().zip(grips) {
            let (diameter, gap) = match known.get(&tool.label) {
                Some(&diameter) if grip.holding.contains(&true) => (diameter, 0.0),
                _ => self.assume(tool, grip, known),
            };
            let tips = self.tip_depths(tool, grip, diameter, gap);
            let tissue = self.at_tips(tool);
            for (frame, rise) in self.rises(tool, &tips).into_iter().enumerate() {
                log::debug!(
                    "instrument {}, frame {frame}: {:.3?}, evidence {:.2}, holding {}, \
                     log depth {:.3}, tissue {:.3}, diameter {diameter:.3}",
                    tool.label,
                    tool.shafts[frame],
                    grip.evidence[frame],
                    grip.holding[frame],
                    tips[frame],
                    tissue[frame],
                );
                let (label, tip_depth) = (tool.label, tips[frame].exp());
                frames[frame].extend(tool.shafts[frame].map(|shaft| Cylinder {
                    label,
                    shaft,
                    tip_depth,
                    rise,
                }));
            }
        }
        frames
    }

    /// Moves held tissue in depth as the tip moves from the start of its grip on, as far as the
    /// shaft is the better witness.
    pub(super) fn pull(&mut self, tool: &Tool, grip: &Grip) {
        let tissue = self.at_tips(tool);
        let touching = self.touching(tool);
        let mut start = None;
        let held = |frame: usize| {
            let Some(shaft) = tool.shafts[frame].filter(|_| grip.holding[frame]) else {
                start = None;
                return None;
            };
            let start = *start.get_or_insert_with(|| {
                let run = (frame..tissue.len()).take_while(|&n| grip.holding[n]);
                let early = |n: usize| bell((n - frame) as f32, SETTLING_S * self.fps) + 1e-3;
                let samples = run.map(|n| (touching[n].0, touching[n].1 * early(n)));
                weighted_quantile(samples, 0.5).unwrap_or(touching[frame].0)
            });
            let doubt = (WIDTH_ERROR_PX / shaft.tip_width / TISSUE_ERROR).powi(2) / shaft.quality;
            let gap = start - touching[frame].0;
            Some((shaft.tip, (gap / (1.0 + doubt)).clamp(-MOST_PULL, MOST_PULL)))
        };
        let held: Vec<_> = (0..tissue.len()).map(held).collect();
        let pulls: Vec<_> =
            held.iter().map(|held| held.map_or((0.0, 0.0), |h| (h.1, 1.0))).collect();
        let pulls = smooth_series(&pulls, 0.1 * self.fps);
        let side = (self.layers.size().area() as f32).sqrt();
        for (frame, map) in self.log_depth.iter_mut().enumerate() {
            let grips = held.iter().enumerate().filter_map(|(n, held)| Some((n, held.as_ref()?.0)));
            let Some((nearest, tip)) = grips.min_by_key(|(n, _)| n.abs_diff(frame)) else { return };
            let pull = pulls[nearest] * bell(nearest.abs_diff(frame) as f32, SETTLING_S * self.fps);
            if pull.abs() < 1e-4 {
                continue;
            }
            let ([u, v], width) = (self.layers.cells.to_working(tip.into()), map.size().width);
            for (index, value) in map.values_mut().iter_mut().enumerate() {
                let (x, y) = ((index % width) as f32 - u, (index / width) as f32 - v);
                let apart = (x * x + y * y) / (PULL_REACH * side).powi(2)
                    + ((*value - tissue[nearest]) / PULL_DEPTH).powi(2);
                *value += pull * (-0.5 * apart).exp();
            }
        }
    }

    /// The tip's log depth: the tissue's during a grip, and by the shaft's width from there on.
    fn tip_depths(&self, tool: &Tool, grip: &Grip, diameter: f32, gap: f32) -> Vec<f32> {
        let tissue = self.at_tips(tool);
        let by_width: Vec<f32> = tool
            .shafts
            .iter()
            .map(|shaft| shaft.map_or(0.0, |s| diameter - s.log_size()))
            .collect();
        let frames = 0..tissue.len();
        let qualities = tool.shafts.iter().map(|s| s.map_or((0.0, 0.0), |s| (s.quality, 1.0)));
        let qualities = smooth_series(&qualities.collect::<Vec<_>>(), SETTLING_S * self.fps);
        let correction = |frame: usize| {
            // What a poor view got wrong says little about a better one.
            let error = |held: usize| {
                let share = (qualities[held].max(1e-3) / qualities[frame].max(1e-3)).min(1.0);
                (held, share * (tissue[held] - by_width[held]))
            };
            let before = (0..=frame).rev().find(|&n| grip.holding[n]).map(error);
            let after = (frame..tissue.len()).find(|&n| grip.holding[n]).map(error);
            match (before, after) {
                (Some((a, from)), Some((b, to))) if b > a => {
                    from + (to - from) * (frame - a) as f32 / (b - a) as f32
                }
                _ => before.or(after).map_or(0.0, |(_, error)| error),
            }
        };
        frames.map(|frame| (by_width[frame] + correction(frame)).min(tissue[frame] - gap)).collect()
    }

    /// How steeply the shaft comes toward the camera: by its taper, but clear of the tissue behind
    /// it, and behind any that it comes out from under.
    fn rises(&self, tool: &Tool, tips: &[f32]) -> Vec<f32> {
        let rise = |(frame, shaft): (usize, &Option<Shaft>)| {
            let Some(shaft) = shaft else { return (0.0, 0.0) };
            let foot = shaft.middle - shaft.axis * shaft.along(shaft.middle);
            let needed = (3..=12).map(|n| {
                let along = shaft.length.max(1.0) * n as f32 / 12.0;
                let tissue =
                    self.layers.sample(&self.log_depth[frame], (foot + shaft.axis * along).into());
                ((tips[frame] - tissue + LEAST_SLOPE * along / shaft.focal).exp() - 1.0) / along
            });
            let needed = quantile(needed, 0.8).unwrap_or(0.0);
            let beyond = shaft.length + 2.0 * shaft.tip_width;
            let cover =
                self.layers.sample(&self.log_depth[frame], (foot + shaft.axis * beyond).into());
            let room = ((tips[frame] - cover).exp() - 1.0) / beyond;
            let most = if shaft.emerges && room > 0.0 { room } else { f32::INFINITY };
            ((shaft.taper / shaft.tip_width).min(most).max(needed), shaft.quality)
        };
        let raw: Vec<_> = tool.shafts.iter().enumerate().map(rise).collect();
        smooth_series(&raw, 0.1 * self.fps)
    }
}

impl Cylinder {
    /// Draws it where `labels` shows it. `depth` holds the hidden tissue's depth there.
    pub(super) fn draw(&self, labels: &Grid<u8>, depth: &mut Grid<f32>) {
        let Shaft { tip, middle, axis, tip_width, taper, focal, .. } = self.shaft;
        for y in 0..labels.size().height {
            for (x, _) in
                labels.row(y).iter().enumerate().filter(|(_, label)| **label == self.label)
            {
                let along = ((x as f32 - tip.x) * axis.x + (y as f32 - tip.y) * axis.y).max(0.0);
                let across = (x as f32 - middle.x) * axis.y - (y as f32 - middle.y) * axis.x;
                let radius = (tip_width + taper * along).max(1.0) / 2.0;
                // The jaws are flat, so that a tip that touches is not a radius away.
                let round = ramp(along, 0.0, 3.0 * tip_width);
                let bulge = round * (radius * radius - across * across).max(0.0).sqrt() / focal;
                let surface = self.tip_depth / (1.0 + self.rise * along).max(0.5) / (1.0 + bulge);
                depth[(x, y)] = depth[(x, y)].min(surface);
            }
        }
    }
}
