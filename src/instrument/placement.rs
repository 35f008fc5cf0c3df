//! An instrument's diameter, and with it its place in space.
//!
//! The shaft's width gives depth up to the diameter. The user may know that; a source that sees
//! instruments measures it; and a touch fixes it, since the tip is then at the tissue's depth.

use serde::{Deserialize, Serialize};

use super::smoother::{Estimate, Series};
use super::touch::Belief;
use super::tuning::placement::*;
use super::{Fit, Video, depth};
use crate::geometry::stats::{quantile, weighted_quantile};
use crate::geometry::{Camera, Pixel, Point};
use crate::scene::{DepthQuality, Geometry, Place, Shaft};

/// The logarithm of a diameter, and its standard deviation.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Diameter {
    pub log: f32,
    pub sigma: f32,
}

impl Diameter {
    pub(crate) fn fused(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        let Some((a, b)) = a.zip(b) else { return a.or(b) };
        let share = weight_of(b.sigma, a.sigma);
        Some(Self { log: a.log + share * (b.log - a.log), sigma: b.sigma * share.sqrt() })
    }

    /// Whether it is good enough to show a drift in scale.
    pub(super) fn is_sure(&self) -> bool {
        self.sigma < 0.1
    }

    pub(super) fn widened(self, by: f32) -> Self {
        Self { sigma: self.sigma.hypot(by), ..self }
    }
}

/// The share that an estimate with the first error has in a mean with one that has the second.
fn weight_of(own: f32, other: f32) -> f32 {
    other.powi(2) / (own.powi(2) + other.powi(2))
}

/// How far the tissue at a tip should move in log depth.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Dent {
    pub pixel: Pixel,
    /// The tissue's depth there.
    pub depth: f32,
    pub change: f32,
}

impl Fit {
    fn sigma_width(&self, frame: usize) -> f32 {
        self.instrument.states[frame]
            .map_or(1.0, |state| state.shaft.sigma_width.hypot(WIDTH_ERROR))
    }

    /// The share that the source's depth has in the tip's, against the shaft's width.
    fn source_share(&self, frame: usize, quality: DepthQuality) -> f32 {
        let share = weight_of(quality.error, self.sigma_width(frame).hypot(CARRYING_ERROR));
        if quality.sees_instruments { share } else { 0.0 }
    }

    pub(super) fn diameter_by_source(&self, quality: DepthQuality) -> Option<Diameter> {
        let sample = |(n, reading): (usize, &Option<super::DepthSample>)| {
            Some(((*reading)?.by_source?.0 - (*reading)?.by_width, self.sigma_width(n).powi(-2)))
        };
        let log = weighted_quantile(self.readings.iter().enumerate().filter_map(sample), 0.5)?;
        quality.sees_instruments.then_some(Diameter { log, sigma: quality.error })
    }

    /// Per frame, the tip's log depth in diameters from both witnesses, and its standard deviation.
    pub(super) fn sizes(&self, quality: DepthQuality) -> Vec<Option<(f32, f32)>> {
        let diameter = self.diameter_by_source(quality);
        let size = |n: usize| {
            let (reading, sigma) = (self.readings[n]?, self.sigma_width(n));
            let Some(((depth, _), diameter)) = reading.by_source.zip(diameter) else {
                return Some((reading.by_width, sigma));
            };
            let share = self.source_share(n, quality);
            Some((
                reading.by_width + share * (depth - diameter.log - reading.by_width),
                sigma * (1.0 - share).sqrt(),
            ))
        };
        (0..self.readings.len()).map(size).collect()
    }

    /// The diameter that puts the tip at its likeliest gap, above all when a touch begins.
    pub(super) fn measure_diameter(
        &self,
        beliefs: &[Option<Belief>],
        quality: DepthQuality,
        fps: f32,
    ) -> Option<Diameter> {
        let (sizes, mut touched_s) = (self.sizes(quality), 0.0);
        let sample = |(n, belief): (usize, &Option<Belief>)| {
            let Belief { touching, gap } = (*belief)?;
            touched_s = (touched_s + 1.0 / fps) * f32::from(touching > 0.5);
            let weight = touching * (-touched_s / ONSET_S).exp() + 0.01;
            Some((
                self.readings[n]?.tissue? - gap - sizes[n]?.0,
                weight / self.sigma_width(n).powi(2),
            ))
        };
        let samples: Vec<_> = beliefs.iter().enumerate().filter_map(sample).collect();
        let surest = beliefs.iter().flatten().map(|belief| belief.touching).fold(0.0, f32::max);
        let sigma = (quality.error / 4.0).hypot(WIDTH_ERROR).hypot((1.0 - surest) * HOVER_ERROR);
        let by_touch = weighted_quantile(samples, 0.5).map(|log| Diameter { log, sigma });
        Diameter::fused(by_touch, self.diameter_by_source(quality))
    }

    /// Places it where the depth shows it, as the points that were made from that depth lie.
    pub(super) fn place_as_seen(&mut self, video: &Video, geometry: &Geometry) {
        let exact = DepthQuality { error: *DepthQuality::ERRORS.start(), sees_instruments: true };
        self.readings = depth::read(video, geometry, &self.instrument);
        self.measured = self.diameter_by_source(exact).map(|it| it.widened(geometry.quality.error));
        self.place(&geometry.cameras, exact, None);
    }

    pub(super) fn place(&mut self, cameras: &[Camera], quality: DepthQuality, given: Option<f32>) {
        let diameter = match given {
            // The tissue's depth is no witness against a diameter that the user knows.
            Some(given) => {
                let given = Diameter { log: given.ln(), sigma: WIDTH_ERROR };
                Diameter::fused(Some(given), self.diameter_by_source(quality))
            }
            None => Diameter::fused(self.trace.diameter, self.measured),
        };
        let Some(diameter) = diameter else { return };
        // What is learnt of the diameter comes in gradually, so that the path does not jump.
        let before = self.trace.diameter.filter(|_| self.readings[0].is_some()).unwrap_or(diameter);
        self.trace.diameter = Some(diameter.widened(WIDTH_ERROR / 2.0));
        self.trace.anchor = self.trace.anchor.or(diameter.is_sure().then_some(diameter.log));
        let sizes = self.sizes(quality);
        // However thin a mask looks, its tip is not far behind the tissue.
        let tissue = quantile(self.readings.iter().flatten().filter_map(|it| it.tissue), 0.9);
        let farthest = tissue.map_or(f32::MAX, |it| it + DEEPEST_DENT / 2.0);
        for (n, size) in sizes.iter().enumerate() {
            let share = self.source_share(n, quality);
            let (Some((size, sigma)), Some(state)) = (size, &mut self.instrument.states[n]) else {
                continue;
            };
            if let Some((_, taper)) = self.readings[n].and_then(|reading| reading.by_source) {
                state.shaft.taper += share * (taper - state.shaft.taper);
            }
            let progress = n as f32 / (sizes.len() - 1).max(1) as f32;
            let depth = size + before.log + progress * (diameter.log - before.log);
            let depth = depth.min(farthest).exp();
            let camera = &cameras[n];
            let position = Point::from(camera.unproject(state.tip.into(), depth));
            let sigma = sigma.hypot(diameter.sigma).hypot((1.0 - share) * CARRYING_ERROR);
            let (sigma_depth, axis) = (depth * sigma, axis(camera, &state.shaft));
            state.place = ((position + axis).sum() + sigma_depth).is_finite().then_some(Place {
                position,
                depth,
                sigma_depth,
                axis,
            });
        }
    }

    pub(super) fn dents(&mut self, quality: DepthQuality, fps: f32) -> Vec<Option<Dent>> {
        let sizes = self.sizes(quality);
        let dent = |n: usize| {
            let (state, touch) = (self.instrument.states[n]?, self.instrument.touches[n].as_ref()?);
            let (tissue, (size, sigma)) = (self.readings[n]?.tissue?, sizes[n]?);
            let behind = (size + self.measured?.log - tissue).clamp(-DEEPEST_DENT, DEEPEST_DENT);
            let wanted = if behind > 0.0 { behind } else { behind * touch.probability };
            let trust = weight_of(sigma, TISSUE_CHANGE_ERROR.min(quality.error));
            Some(Dent { pixel: state.tip, depth: tissue.exp(), change: wanted * trust })
        };
        let mut dents: Vec<_> = (0..sizes.len()).map(dent).collect();
        let values: Vec<_> =
            dents.iter().map(|dent| Some(Estimate::scalar((*dent)?.change, WIDTH_ERROR))).collect();
        let start = self.trace.dent.map(|change| Estimate::scalar(change, WIDTH_ERROR / 100.0));
        let smooth = Series { values: &values, changes: &[], start, agility: 0.5, fps }.smooth();
        for (dent, change) in dents.iter_mut().zip(smooth.unwrap_or_default()) {
            dent.iter_mut().for_each(|dent| dent.change = change.value.x);
        }
        self.trace.dent = dents.last().copied().flatten().map(|dent| dent.change);
        dents
    }
}

/// A unit vector along the shaft toward its tip, in world axes.
fn axis(camera: &Camera, shaft: &Shaft) -> Point {
    let behind = shaft.end - shaft.heading * shaft.width;
    let lift = |pixel: Pixel| {
        Point::from(camera.intrinsics.unproject(pixel.into(), 1.0 / shaft.nearness(pixel)))
    };
    camera.camera_from_world.rotation().transpose() * (lift(shaft.end) - lift(behind)).normalize()
}
