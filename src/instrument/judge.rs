//! Gathers one instrument's evidence for touch, and says which tissue it touches.

use std::collections::BTreeMap;

use super::evidence::{self, Motion, Tissue};
use super::follow::runs;
use super::placement::Diameter;
use super::touch::{self, Belief, Moment, Prior};
use super::tuning::judge::*;
use super::tuning::touch::STEP_S;
use super::{Fit, Video, depth, drag};
use crate::geometry::stats::{bell, quantile};
use crate::scene::{Geometry, Neighbour, Touch, Tracks};

impl Fit {
    pub(super) fn judge(&mut self, video: &Video, tracks: &Tracks, geometry: &Geometry) {
        let (quality, states) = (geometry.quality, &self.instrument.states);
        let around = |n: usize| {
            Some(weighed(
                evidence::tissues(&video.frame(n), &geometry.depth[n], &states[n]?),
                quality.error,
            ))
        };
        let tissues: Vec<Vec<Tissue>> =
            (0..states.len()).map(|n| around(n).unwrap_or_default()).collect();
        self.readings = depth::read(video, geometry, &self.instrument);
        for (reading, tissues) in self.readings.iter_mut().zip(&tissues) {
            reading.iter_mut().for_each(|reading| reading.tissue = mean_depth(tissues));
        }
        let sizes = self.sizes(quality);
        let gap = |n: usize| Some(self.readings[n]?.tissue? - sizes[n]?.0);
        let known = Diameter::fused(
            self.diameter_by_source(quality),
            self.trace.diameter.map(|it| it.widened(quality.error / 2.0)),
        );
        let nearest = || {
            Some(Diameter {
                log: quantile((0..states.len()).filter_map(gap), 0.1)?,
                sigma: ANY_GAP,
            })
        };
        let diameter = known.or_else(nearest).unwrap_or(Diameter { log: 0.0, sigma: ANY_GAP });

        let step = ((STEP_S * video.fps).round() as usize).max(1);
        let mut beliefs = vec![None; states.len()];
        let mut touches = vec![None; states.len()];
        for stay in runs(&states.iter().map(Option::is_some).collect::<Vec<_>>(), true) {
            let mut frames: Vec<usize> =
                stay.clone().filter(|n| n % step == 0 || *n == stay.start).collect();
            frames.extend(Some(stay.end - 1).filter(|last| !frames.contains(last)));
            let moment = |(k, &n): (usize, &usize)| {
                let motion = || {
                    let (next, depth) =
                        (*frames.get(k + 1)?, self.readings[n]?.tissue.map_or(1.0, f32::exp));
                    evidence::motion(
                        video,
                        (tracks, geometry),
                        [n, next],
                        [&states[n]?, &states[next]?],
                        depth,
                    )
                };
                let (gap, depth) =
                    (gap(n).map(|gap| gap - diameter.log), sizes[n].unwrap_or_default());
                Moment { tissues: tissues[n].clone(), gap, depth, motion: motion() }
            };
            let moments: Vec<Moment> = frames.iter().enumerate().map(moment).collect();
            let touching = self.trace.touching.filter(|_| stay.start == 0);
            let step_s = step as f32 / video.fps;
            let prior =
                Prior { gap_error: diameter.sigma, tissue_error: quality.error, touching, step_s };
            let inferred = touch::infer(&moments, &prior);
            let supports: Vec<_> = moments.iter().zip(&inferred).map(supports).collect();

            for n in stay {
                let next = frames.partition_point(|&frame| frame < n);
                let k = if frames[next] == n { next } else { next - 1 };
                let share = (n - frames[k]) as f32 / (frames[next] - frames[k]).max(1) as f32;
                let mix = |of: fn(&Belief) -> f32| {
                    of(&inferred[k]) * (1.0 - share) + of(&inferred[next]) * share
                };
                let belief = Belief { touching: mix(|it| it.touching), gap: mix(|it| it.gap) };
                beliefs[n] = Some(belief);
                touches[n] = attributed(&tissues[n], belief, (&moments, &supports), k, step_s);
            }
        }
        self.trace.touching = beliefs.last().copied().flatten().map(|belief| belief.touching);
        self.measured = self.measure_diameter(&beliefs, quality, video.fps);
        self.instrument.touches = touches;
    }
}

/// The same tissues, with the farther ones counting less.
fn weighed(mut tissues: Vec<Tissue>, error: f32) -> Vec<Tissue> {
    let Some(usual) = mean_depth(&tissues) else { return tissues };
    for tissue in &mut tissues {
        let farther = tissue.log_depth.map_or(0.0, |depth| (depth - usual) / LEVEL.hypot(error));
        tissue.share *= (-farther.clamp(-3.0, 3.0)).exp();
    }
    let total: f32 = tissues.iter().map(|tissue| tissue.share).sum();
    tissues.iter_mut().for_each(|tissue| tissue.share /= total);
    tissues
}

fn mean_depth(tissues: &[Tissue]) -> Option<f32> {
    let known = || tissues.iter().filter_map(|tissue| Some((tissue.log_depth?, tissue.share)));
    let total: f32 = known().map(|it| it.1).sum();
    (total > 0.0).then(|| known().map(|it| it.0 * it.1).sum::<f32>() / total)
}

/// By label, how much a tissue's motion in one moment speaks for it being the touched one.
fn supports((moment, belief): (&Moment, &Belief)) -> BTreeMap<u8, f32> {
    let Some(motion) = &moment.motion else { return BTreeMap::new() };
    let support = |(&label, &flows)| {
        let [held, pressed] = drag::likelihoods(motion, flows);
        (label, belief.touching * held.midpoint(pressed).ln())
    };
    motion.tissues.iter().map(support).collect()
}

/// Shares a touch at moment `k` out among the tissues at the tip, by how near each lies and by
/// how it moves around that time.
fn attributed(
    tissues: &[Tissue],
    belief: Belief,
    (moments, supports): (&[Moment], &[BTreeMap<u8, f32>]),
    k: usize,
    step_s: f32,
) -> Option<Touch> {
    let weight = |tissue: &Tissue| {
        let nearby = |(other, all): (usize, &BTreeMap<u8, f32>)| {
            Some(all.get(&tissue.label)? * bell(other.abs_diff(k) as f32 * step_s, SAME_TISSUE_S))
        };
        let support: f32 = supports.iter().enumerate().filter_map(nearby).sum();
        tissue.share.powi(2) * (support * MOTION_WEIGHT).clamp(-2.0, 2.0).exp()
    };
    let weights: Vec<f32> = tissues.iter().map(weight).collect();
    let total = Some(weights.iter().sum::<f32>()).filter(|total| total.is_normal())?;
    // The last moment has no motion ahead of it.
    let motion = moments[k.min(moments.len().saturating_sub(2))].motion.as_ref();
    let neighbour = |(tissue, weight): (&Tissue, &f32)| Neighbour {
        object: (tissue.label > 0).then_some(tissue.label.into()),
        probability: belief.touching * weight / total,
        pixel: tissue.pixel,
        moving_together: motion.and_then(|motion| together(motion, tissue.label)),
    };
    let neighbours = tissues.iter().zip(&weights).map(neighbour).collect();
    Some(Touch { probability: belief.touching, gap: belief.gap, neighbours })
}

/// 1 if the tissue moves as one with the tip, -1 if one moves alone, and 0 while both rest.
fn together(motion: &Motion, label: u8) -> Option<f32> {
    let [held, _] = drag::likelihoods(motion, *motion.tissues.get(&label)?);
    Some((held - 1.0) / (held + 1.0))
}
