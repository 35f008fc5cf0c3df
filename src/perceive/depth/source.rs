//! Joins the windows of any source into one world with one scale, and gives that scale its unit.

use serde::{Deserialize, Serialize};

use super::job::{Diameters, Estimate, Job};
use super::network::DepthNetwork;
use super::{DEFAULT_FIELD_OF_VIEW, DepthOptions, shafts};
use crate::Result;
use crate::geometry::stats::median;
use crate::geometry::{Camera, Units};
use crate::media::Clip;
use crate::monitor::Monitor;
use crate::perceive::imported::ImportedGeometry;
use crate::perceive::{DepthSource, Handover};
use crate::scene::{Geometry, Masks, Tracks};

/// A window takes back this share of the drift in scale that the shafts or a metric model show, but at most this
/// much in log depth, since the correction itself looks like motion.
const DRIFT_SHARE: f32 = 0.3;
const MOST_DRIFT: f32 = 0.02;
/// With no shaft to go by, it takes back this share of the change in median depth, so that the
/// scale cannot wander off over an hour.
const WANDER_SHARE: f32 = 0.02;

pub(super) enum Origin {
    File(Box<ImportedGeometry>),
    Network(Box<DepthNetwork>),
}

/// What the first window settled, and the shafts measured since.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Notes {
    units: Units,
    /// From the source's own unit to `units`.
    factor: f32,
    /// The first window's median depth, in `units`.
    level: f32,
    diameters: Diameters,
}

pub(super) struct Source {
    origin: Origin,
    options: DepthOptions,
    fps: f32,
    monitor: Monitor,
    notes: Option<Notes>,
}

impl Source {
    pub(super) fn new(origin: Origin, options: &DepthOptions, fps: f64, monitor: &Monitor) -> Self {
        let (options, monitor) = (options.clone(), monitor.clone());
        Self { origin, options, fps: fps as f32, monitor, notes: None }
    }

    /// The estimate, and whether its poses are in a world of their own.
    fn estimate(&mut self, job: &Job) -> Result<(Estimate, bool)> {
        let (estimate, own_lens, own_world) = match &mut self.origin {
            Origin::Network(network) => (network.estimate(job)?, network.gives_cameras(), false),
            Origin::File(file) => {
                let (depth, lenses, poses) = file.read(job.clip)?;
                let (own_lens, own_world) = (lenses.is_some(), poses.is_some());
                let lenses = lenses.unwrap_or_else(|| vec![job.lens(); depth.len()]);
                let poses = poses.unwrap_or_else(|| job.poses(&depth, &lenses));
                (
                    Estimate { depth, lenses, poses, diameters: None, to_own_unit: 1.0 },
                    own_lens,
                    own_world,
                )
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
            Origin::File(_) => None,
            Origin::Network(network) => network.mm_per_unit(),
        }
    }

    /// The factor that gives the shafts the diameter that the user named.
    fn by_shaft(&self, job: &Job, geometry: &Geometry) -> Option<f32> {
        let diameter_mm = self.options.shaft_diameter_mm?;
        let tools = job.tools(geometry.cameras[0].intrinsics);
        Some(diameter_mm / shafts::diameter(&tools, job.masks, &geometry.depth)?)
    }

    fn first_scale(&self, job: &Job, geometry: &Geometry, to_own_unit: f32) -> (Units, f32) {
        let own_mm = self.own_mm_per_unit();
        if let Some(mm) = self.options.mm_per_unit {
            return (Units::Millimetres, if own_mm.is_some() { mm * to_own_unit } else { mm });
        }
        if let Some(factor) = self.by_shaft(job, geometry) {
            return (Units::EstimatedMillimetres, factor);
        }
        if self.options.shaft_diameter_mm.is_some() {
            self.monitor.warn(
                "--shaft-diameter is not used: no instrument's shaft is in the masks of the first \
                 seconds. Mark an instrument, or --start where one is in view.",
            );
        }
        match &self.origin {
            Origin::File(file) => (file.units(), 1.0),
            Origin::Network(_) => {
                own_mm.map_or((Units::Relative, 1.0), |mm| (Units::Millimetres, mm * to_own_unit))
            }
        }
    }
}

impl DepthSource for Source {
    fn describe(&self) -> String {
        match &self.origin {
            Origin::File(_) => "imported".into(),
            Origin::Network(network) => network.describe(),
        }
    }

    fn depth(
        &mut self,
        clip: &Clip,
        masks: &Masks,
        tracks: &Tracks,
        previous: Option<&Handover>,
    ) -> Result<Geometry> {
        let notes = previous.and_then(|previous| previous.notes.get("depth"));
        let notes = notes.and_then(|notes| Notes::deserialize(notes).ok());
        let diameters = &notes.as_ref().map(|notes| notes.diameters.clone()).unwrap_or_default();
        let field_of_view = self.options.field_of_view.unwrap_or(DEFAULT_FIELD_OF_VIEW);
        let job = Job { clip, masks, tracks, previous, diameters, field_of_view, fps: self.fps };

        let (Estimate { depth, lenses, poses, diameters: measured, to_own_unit }, own_world) =
            self.estimate(&job)?;
        let camera = |(intrinsics, camera_from_world)| Camera { intrinsics, camera_from_world };
        let cameras = lenses.into_iter().zip(poses).map(camera).collect();
        let mut geometry = Geometry { depth, cameras, units: Units::Relative };

        let (imported, metric) = (self.options.is_imported(), self.own_mm_per_unit().is_some());
        let (units, factor) = match &notes {
            None => self.first_scale(&job, &geometry, to_own_unit),
            Some(notes) if imported || metric && !clip.continues => {
                (notes.units, notes.factor * to_own_unit)
            }
            // After a cut, only a shaft can say how far away the new view is.
            Some(notes) if !clip.continues && notes.units == Units::EstimatedMillimetres => {
                (notes.units, self.by_shaft(&job, &geometry).unwrap_or(1.0))
            }
            Some(notes) => (notes.units, 1.0),
        };
        if factor != 1.0 {
            geometry.scale(factor);
        }
        geometry.units = units;
        let level = geometry.scene_depth().unwrap_or(1.0);
        let mut notes = notes.unwrap_or(Notes {
            units,
            factor: factor / to_own_unit,
            level,
            diameters: Diameters::new(),
        });
        if metric {
            let excess = (factor / (notes.factor * to_own_unit)).ln();
            take_back(&mut geometry, DRIFT_SHARE * excess);
        } else if !imported {
            let scaled =
                |found: Diameters| found.into_iter().map(|(l, d)| (l, d + factor.ln())).collect();
            let measured = measured.map_or_else(|| measure(&job, &geometry), scaled);
            take_back(&mut geometry, drift(level, measured, &mut notes));
        }
        if let Some(start) = job.start().filter(|_| !own_world) {
            for camera in &mut geometry.cameras {
                camera.camera_from_world =
                    camera.camera_from_world.after(&start.camera.camera_from_world);
            }
        }
        self.notes = Some(notes);
        Ok(geometry)
    }

    fn notes(&self) -> serde_json::Value {
        serde_json::to_value(&self.notes).unwrap_or_default()
    }
}

fn measure(job: &Job, geometry: &Geometry) -> Diameters {
    let tools = job.tools(geometry.cameras[0].intrinsics);
    let diameter = |tool| shafts::diameter(std::slice::from_ref(tool), job.masks, &geometry.depth);
    tools.iter().filter_map(|tool| Some((tool.label, diameter(tool)?.ln()))).collect()
}

/// The part of the drift in log scale that this window should take back: a shaft does not grow.
fn drift(level: f32, measured: Diameters, notes: &mut Notes) -> f32 {
    let growth = measured.iter().filter_map(|(label, now)| Some(now - notes.diameters.get(label)?));
    let drift =
        median(growth).map_or(WANDER_SHARE * (level / notes.level).ln(), |g| DRIFT_SHARE * g);
    for (label, diameter) in measured {
        notes.diameters.entry(label).or_insert(diameter);
    }
    drift
}

/// Corrects the scale gradually over the window.
fn take_back(geometry: &mut Geometry, drift: f32) {
    let per_frame = drift.clamp(-MOST_DRIFT, MOST_DRIFT) / geometry.depth.len() as f32;
    if per_frame != 0.0 {
        for (frame, map) in geometry.depth.iter_mut().enumerate() {
            let factor = (-per_frame * frame as f32).exp();
            map.values_mut().iter_mut().for_each(|depth| *depth *= factor);
        }
    }
}
