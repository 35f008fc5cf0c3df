//! The one model of an instrument: its shaft, wrist, tip and jaws, its place in space and its
//! touch, each with its uncertainty, on every frame. `docs/instruments.md` describes the method.
//!
//! [`Fits::follow`] needs only masks and pictures. [`Fits::judge`] adds what tracks and any source
//! of depth say about touch, and [`Fits::place`] puts the result in space.

mod bar;
mod depth;
mod drag;
mod end;
mod evidence;
mod follow;
mod frame;
mod judge;
mod placement;
mod shaft;
mod shift;
mod silhouette;
mod smoother;
mod stay;
mod stored;
#[cfg(test)]
mod tests;
mod touch;
mod tuning;
mod untangle;

use std::collections::BTreeMap;

use image::RgbImage;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use self::bar::Bar;
use self::depth::DepthSample;
use self::frame::Frame;
pub(crate) use self::frame::is_at_border;
pub(crate) use self::placement::{Dent, Diameter};
use self::stay::UsualAppearance;
pub(crate) use self::stored::of_window;
pub(crate) use self::touch::clash;
pub(crate) use self::untangle::untangle;
use crate::geometry::stats::weighted_quantile;
use crate::geometry::{Camera, Grid};
use crate::scene::{DepthQuality, Geometry, Instrument, InstrumentState, Masks, Shape, Tracks};

/// One window of video.
#[derive(Clone, Copy)]
pub(crate) struct Video<'a> {
    pub masks: &'a Masks,
    /// One per frame, or none.
    pub images: &'a [RgbImage],
    /// True inside the scope's picture.
    pub field: &'a Grid<bool>,
    pub fps: f32,
}

impl<'a> Video<'a> {
    fn frame(&self, index: usize) -> Frame<'a> {
        let (masks, labels, image) =
            (self.masks, &self.masks.frames[index], self.images.get(index));
        Frame { masks, labels, field: self.field, image }
    }
}

/// What one window leaves for the next about one instrument.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trace {
    usual: UsualAppearance,
    /// Its state in the window's last frame, and how likely it then touched.
    last: Option<InstrumentState>,
    touching: Option<f32>,
    diameter: Option<Diameter>,
    /// Its log diameter as it was given or first measured well, which the scale is held to.
    anchor: Option<f32>,
    dent: Option<f32>,
}

/// By label.
pub(crate) type Traces = BTreeMap<u8, Trace>;

/// One instrument on its way through the steps.
struct Fit {
    instrument: Instrument,
    trace: Trace,
    readings: Vec<Option<DepthSample>>,
    /// What this window says of its diameter.
    measured: Option<Diameter>,
}

/// The instruments of one window.
pub(crate) struct Fits<'a> {
    pub video: Video<'a>,
    fits: Vec<Fit>,
}

impl<'a> Fits<'a> {
    /// Follows every instrument in the picture. `before` is set if the window continues one.
    pub(crate) fn follow(video: Video<'a>, before: Option<&Traces>) -> Self {
        let labels = (1..=u8::MAX).filter(|&label| video.masks.is_instrument(label));
        Self::of_labels(video, labels.collect(), before)
    }

    fn of_labels(video: Video<'a>, labels: Vec<u8>, before: Option<&Traces>) -> Self {
        let fit = |label: u8| {
            let mut trace = before.and_then(|all| all.get(&label).copied()).unwrap_or_default();
            let has_jaws = video.masks.label(label).is_some_and(|it| it.shape() == Shape::Jaws);
            let states = follow::follow(&video, label, has_jaws, &mut trace);
            let (touches, readings) = (vec![None; states.len()], vec![None; states.len()]);
            let instrument = Instrument { object: label.into(), states, touches };
            Fit { instrument, trace, readings, measured: None }
        };
        Self { video, fits: labels.into_par_iter().map(fit).collect() }
    }

    pub(crate) fn instruments(&self) -> impl Iterator<Item = &Instrument> {
        self.fits.iter().map(|fit| &fit.instrument)
    }

    /// Weighs the evidence for touch, and measures each diameter in the unit of `geometry`. That
    /// must be the source's own depth, which no conclusion about these frames has changed yet.
    pub(crate) fn judge(&mut self, tracks: &Tracks, geometry: &Geometry) {
        let video = &self.video;
        self.fits.par_iter_mut().for_each(|fit| fit.judge(video, tracks, geometry));
    }

    /// What this window has measured of each label's diameter.
    pub(crate) fn diameters(&self) -> impl Iterator<Item = (u8, Diameter)> {
        self.fits.iter().filter_map(|fit| Some((fit.label(), fit.measured?)))
    }

    /// How much the log diameters seem to have grown. A shaft does not grow, so the scale has drifted.
    pub(crate) fn growth(&self) -> Option<f32> {
        let growth = |fit: &Fit| {
            let now = fit.measured.filter(Diameter::is_sure)?;
            Some((now.log - fit.trace.anchor?, now.sigma.powi(-2)))
        };
        weighted_quantile(self.fits.iter().filter_map(growth), 0.5)
    }

    /// Follows a change of the depth's unit that comes after [`Fits::judge`].
    pub(crate) fn scale(&mut self, factor: f32) {
        for fit in &mut self.fits {
            fit.readings.iter_mut().flatten().for_each(|reading| reading.shift(factor.ln()));
            fit.measured.iter_mut().for_each(|diameter| diameter.log += factor.ln());
        }
    }

    /// Puts each instrument in space. `given` has a label's diameter if the user knows it.
    pub(crate) fn place(&mut self, geometry: &Geometry, given: impl Fn(u8) -> Option<f32>) {
        for fit in &mut self.fits {
            fit.place(&geometry.cameras, geometry.quality, given(fit.label()));
        }
    }

    /// Puts each where the depth shows it.
    pub(crate) fn place_as_seen(&mut self, geometry: &Geometry) {
        self.fits.iter_mut().for_each(|fit| fit.place_as_seen(&self.video, geometry));
    }

    /// Puts each in space by its width alone, where there is no depth. `diameter` has each label's.
    pub(crate) fn place_by_width(&mut self, cameras: &[Camera], diameter: impl Fn(u8) -> f32) {
        let blind = DepthQuality { error: 1.0, sees_instruments: false };
        for fit in &mut self.fits {
            let read = |(state, camera): (&Option<InstrumentState>, &Camera)| {
                Some(DepthSample::of_width(&state.as_ref()?.shaft, camera.intrinsics))
            };
            fit.readings = fit.instrument.states.iter().zip(cameras).map(read).collect();
            fit.place(cameras, blind, Some(diameter(fit.label())));
        }
    }

    /// How far each touch, or a tip that would lie behind the tissue, moves that tissue in depth.
    pub(crate) fn dents(&mut self, quality: DepthQuality) -> Vec<Vec<Option<Dent>>> {
        self.fits.iter_mut().map(|fit| fit.dents(quality, self.video.fps)).collect()
    }

    /// The instruments that were in view, with labels for their objects, and all their traces.
    pub(crate) fn finish(self) -> (Vec<Instrument>, Traces) {
        let traces = self.fits.iter().map(|fit| (fit.label(), fit.trace)).collect();
        let instruments = self.fits.into_iter().map(|fit| fit.instrument);
        (instruments.filter(|it| it.states.iter().any(Option::is_some)).collect(), traces)
    }
}

impl Fit {
    fn label(&self) -> u8 {
        self.instrument.object as u8
    }
}

/// Every step at once, for a window on its own whose depth stays as it is.
pub(crate) fn fit(video: Video, tracks: &Tracks, geometry: &Geometry) -> Vec<Instrument> {
    let mut fits = Fits::follow(video, None);
    fits.judge(tracks, geometry);
    fits.place(geometry, |_| None);
    fits.finish().0
}

/// The same for one label that is no instrument by its name, but moves like one.
pub(crate) fn fit_loose(video: Video, label: u8, geometry: &Geometry) -> Option<Instrument> {
    let mut fits = Fits::of_labels(video, vec![label], None);
    fits.place_as_seen(geometry);
    fits.finish().0.pop()
}
