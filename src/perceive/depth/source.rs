//! Joins the windows of any source into one world with one scale, and gives that scale its unit.

use serde::{Deserialize, Serialize};

use super::inputs::{DepthInputs, Estimate};
use super::network::DepthNetwork;
use super::tuning::source::*;
use super::{DepthOptions, instruments};
use crate::Result;

use crate::geometry::{Camera, Grid, Units};
use crate::instrument::Fits;
use crate::media::Clip;
use crate::monitor::Monitor;
use crate::perceive::Handover;
use crate::perceive::custom::{self, DepthSource};
use crate::perceive::imported::{ImportedGeometry, checks};
use crate::scene::{DepthQuality, Geometry, Masks, Tracks};

pub(super) enum Origin {
    File(Box<ImportedGeometry>),
    Network(Box<DepthNetwork>),
    Custom(std::sync::Arc<dyn DepthSource>),
}

/// What the first window settled.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scale {
    units: Units,
    /// From the source's own unit to `units`.
    factor: f32,
    /// The first window's median depth, in `units`.
    level: f32,
}

/// One window's depth with its instruments in place, and what the next window needs of it.
pub(crate) struct Placed {
    pub geometry: Geometry,
    /// The last frame before any touch has changed it, so that no conclusion becomes evidence.
    pub own_last: Grid<f32>,
    /// The factor by which instruments and their dents have changed each depth; empty if none.
    pub drawn: Vec<Grid<f32>>,
    pub scale: Scale,
}

pub(crate) struct Source {
    origin: Origin,
    options: DepthOptions,
    monitor: Monitor,
}

impl Source {
    pub(super) fn new(origin: Origin, options: &DepthOptions, monitor: &Monitor) -> Self {
        Self { origin, options: options.clone(), monitor: monitor.clone() }
    }

    /// The source, for the scene's provenance. It names no path.
    pub(crate) fn describe(&self) -> String {
        match &self.origin {
            Origin::File(_) => "imported".into(),
            Origin::Network(network) => network.describe(),
            Origin::Custom(source) => source.name(),
        }
    }

    /// What neither the source nor a flag says.
    pub(crate) fn assumed(&self) -> Vec<String> {
        let (has_lens, has_error) = match &self.origin {
            Origin::File(file) => {
                (file.has_lenses(), file.quality().error != DepthQuality::UNSTATED.error)
            }
            Origin::Network(network) => (network.gives_cameras(), true),
            Origin::Custom(source) => (false, source.error() != DepthQuality::UNSTATED.error),
        };
        let lens =
            format!("a field of view of {} degrees (see --fov)", super::DEFAULT_FIELD_OF_VIEW);
        let error =
            format!("a depth error of {} (see --depth-error)", DepthQuality::UNSTATED.error);
        let all =
            [(has_lens, self.options.field_of_view, lens), (has_error, self.options.error, error)];
        all.into_iter()
            .filter(|(is_known, flag, _)| !is_known && flag.is_none())
            .map(|it| it.2)
            .collect()
    }

    fn quality(&self) -> DepthQuality {
        let stated = match &self.origin {
            Origin::File(file) => file.quality(),
            Origin::Network(network) => network.quality(),
            Origin::Custom(source) => {
                let (least, most) = DepthQuality::ERRORS.into_inner();
                DepthQuality {
                    error: source.error().min(most).max(least),
                    ..DepthQuality::UNSTATED
                }
            }
        };
        DepthQuality { error: self.options.error.unwrap_or(stated.error), ..stated }
    }

    /// The estimate, and whether its poses are in a world of their own.
    fn estimate(&mut self, job: &DepthInputs) -> Result<(Estimate, bool)> {
        let (estimate, own_lens, own_world) = match &mut self.origin {
            Origin::Network(network) => (network.estimate(job)?, network.gives_cameras(), false),
            Origin::File(file) => {
                let (depth, lenses, poses) = file.read(job.clip)?;
                let (own_lens, own_world) = (lenses.is_some(), poses.is_some());
                let lenses = lenses.unwrap_or_else(|| vec![job.lens; depth.len()]);
                file.check(job.clip, job.masks, job.tracks, &depth, &lenses, poses.as_deref());
                let poses = poses.unwrap_or_else(|| job.poses(&depth, &lenses));
                (Estimate { depth, lenses, poses, to_own_unit: 1.0 }, own_lens, own_world)
            }
            Origin::Custom(source) => {
                let depth = custom::depth(&**source, job.clip)?;
                let doubt = checks::depth::inverted(job.clip, job.masks, &depth)
                    .or_else(|| checks::depth::unsteady(job.tracks, &depth));
                let is_blank = depth.iter().flat_map(Grid::values).all(|&it| it == 0.0);
                if let Some(doubt) = is_blank.then(|| "it gave no valid depth".into()).or(doubt) {
                    self.monitor.warn(format!("{}: {doubt}", source.name()));
                }
                let lenses = vec![job.lens; depth.len()];
                let poses = job.poses(&depth, &lenses);
                (Estimate { depth, lenses, poses, to_own_unit: 1.0 }, false, false)
            }
        };
        if own_lens && self.options.field_of_view.is_some() {
            self.monitor.warn("--fov is not used, since the depth comes with its own intrinsics.");
        }
        Ok((estimate, own_world))
    }

    /// Set for a metric model.
    fn own_mm_per_unit(&self) -> Option<f32> {
        match &self.origin {
            Origin::File(_) | Origin::Custom(_) => None,
            Origin::Network(network) => network.mm_per_unit(),
        }
    }

    /// The unit of a first window, and the factor to it, before any shaft is measured.
    fn own_scale(&self, to_own_unit: f32) -> (Units, f32) {
        match (self.options.mm_per_unit, self.own_mm_per_unit(), &self.origin) {
            (Some(mm), None, _) => (Units::Millimetres, mm),
            (Some(mm), Some(_), _) | (None, Some(mm), _) => (Units::Millimetres, mm * to_own_unit),
            (None, None, Origin::File(file)) => (file.units(), 1.0),
            (None, None, _) => (Units::Relative, 1.0),
        }
    }

    /// The diameter that the user gave for one instrument, or for all.
    fn diameter_mm(&self, masks: &Masks, label: u8) -> Option<f32> {
        masks.label(label)?.diameter_mm.or(self.options.shaft_diameter_mm)
    }

    fn has_diameter(&self, masks: &Masks) -> bool {
        self.options.shaft_diameter_mm.is_some()
            || masks.legend.iter().any(|it| it.diameter_mm.is_some())
    }

    /// The factor that gives the shafts those diameters.
    fn by_shafts(&self, fits: &Fits) -> Option<f32> {
        let factors = fits.diameters().filter_map(|(label, found)| {
            let mm = self.diameter_mm(fits.video.masks, label)?;
            Some((mm.ln() - found.log, found.sigma.powi(-2)))
        });
        let (sum, total) =
            factors.fold((0.0, 0.0), |(sum, total), it| (sum + it.0 * it.1, total + it.1));
        (total > 0.0).then(|| (sum / total).exp())
    }

    /// Windows arrive in order. If the clip continues `previous`, the result is in the same world and scale.
    pub(crate) fn depth(
        &mut self,
        clip: &Clip,
        tracks: &Tracks,
        fits: &mut Fits,
        previous: Option<&Handover>,
    ) -> Result<Placed> {
        let (masks, fps, known) =
            (fits.video.masks, fits.video.fps, previous.and_then(|it| it.notes.scale));
        let lens = self.options.lens(clip.content());
        let instruments = &fits.instruments().collect::<Vec<_>>();
        let job = DepthInputs { clip, masks, tracks, previous, instruments, lens, fps };
        let (Estimate { depth, lenses, poses, to_own_unit }, own_world) = self.estimate(&job)?;
        let start = job.start().filter(|_| !own_world).map(|start| start.camera.camera_from_world);

        let (imported, metric) =
            (!matches!(self.origin, Origin::Network(_)), self.own_mm_per_unit().is_some());
        let (units, mut factor) = match known {
            None => self.own_scale(to_own_unit),
            Some(known) if imported || metric && !clip.continues => {
                (known.units, known.factor * to_own_unit)
            }
            Some(known) => (known.units, 1.0),
        };
        let camera = |(intrinsics, camera_from_world)| Camera { intrinsics, camera_from_world };
        let cameras = lenses.into_iter().zip(poses).map(camera).collect();
        let mut geometry = Geometry { depth, cameras, units, quality: self.quality() };
        geometry.scale(factor);
        let mut drawn = match &mut self.origin {
            Origin::File(file) => file.drawn(clip)?,
            _ => Vec::new(),
        };
        fits.judge(
            tracks,
            instruments::without_drawn_instruments(&geometry, &drawn).as_ref().unwrap_or(&geometry),
        );

        let is_open = match known {
            None => units == Units::Relative || self.options.shaft_diameter_mm.is_some(),
            // After a cut, only a shaft can say how far away the new view is.
            Some(_) => {
                !(imported || metric || clip.continues) && units == Units::EstimatedMillimetres
            }
        };
        if let Some(by_shafts) = self.by_shafts(fits).filter(|_| is_open) {
            geometry.scale(by_shafts);
            fits.scale(by_shafts);
            (geometry.units, factor) = (Units::EstimatedMillimetres, factor * by_shafts);
        } else if known.is_none() && is_open && self.has_diameter(masks) {
            self.monitor.warn(
                "--shaft-diameter or diameter_mm is not used: no such shaft is in the masks of the \
                 first seconds. Mark an instrument, or --start where one is in view.",
            );
        }

        let level = geometry.scene_depth().unwrap_or(1.0);
        let scale =
            known.unwrap_or(Scale { units: geometry.units, factor: factor / to_own_unit, level });
        if metric {
            correct_scale_drift(
                &mut geometry,
                DRIFT_SHARE * (factor / (scale.factor * to_own_unit)).ln(),
            );
        } else if !imported {
            correct_scale_drift(
                &mut geometry,
                fits.growth()
                    .map_or(WANDER_SHARE * (level / scale.level).ln(), |it| DRIFT_SHARE * it),
            );
        }
        if let Some(start) = start {
            geometry
                .cameras
                .iter_mut()
                .for_each(|it| it.camera_from_world = it.camera_from_world.after(&start));
        }

        let is_at_odds = geometry.units == Units::Millimetres
            && self.by_shafts(fits).is_some_and(|it| it.max(1.0 / it) > MOST_DISAGREEMENT);
        if is_at_odds {
            self.monitor.warn(
        "diameter_mm is not used: it contradicts the depth's own millimetres. Check it, and \
                 --mm-per-unit.",
    );
        }
        let is_used = geometry.units != Units::Relative && !is_at_odds;
        let is_unstated =
            self.options.error.is_none() && geometry.quality == DepthQuality::UNSTATED;
        if imported && is_unstated && !(is_used && self.has_diameter(masks)) {
            // An error that is only assumed is no reason to move the user's instruments.
            fits.place_as_seen(&geometry);
        } else {
            fits.place(&geometry, |label| self.diameter_mm(masks, label).filter(|_| is_used));
        }
        let own_last = geometry.depth[clip.frames() - 1].clone();
        // The user's own depth stays as it is.
        if !imported {
            drawn = instruments::draw(&mut geometry, fits);
        }
        Ok(Placed { geometry, own_last, drawn, scale })
    }
}

/// Corrects the scale gradually over the window.
fn correct_scale_drift(geometry: &mut Geometry, drift: f32) {
    let per_frame = drift.clamp(-MOST_DRIFT, MOST_DRIFT) / geometry.depth.len() as f32;
    if per_frame != 0.0 {
        for (frame, map) in geometry.depth.iter_mut().enumerate() {
            let factor = (-per_frame * frame as f32).exp();
            map.values_mut().iter_mut().for_each(|depth| *depth *= factor);
        }
    }
}
