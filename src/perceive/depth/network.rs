//! A depth model of either kind, ready to run.

use super::inputs::{DepthInputs, Estimate};
use super::layers::Layers;
use super::settings::{Loaded, Output, Settings};
use super::steady;
use super::tuning::steady::{DETAILED_CELLS, SMOOTH_CELLS};
use super::{frames, views};
use crate::Result;
use crate::perceive::Context;
use crate::perceive::networks::{Model, Task};
use crate::scene::DepthQuality;

pub(super) struct DepthNetwork {
    loaded: Loaded,
    description: String,
    context: Context,
}

impl DepthNetwork {
    /// Loads the model and checks its inputs and outputs.
    pub(super) fn open(model: &Model, context: &Context) -> Result<Self> {
        model.expect_task(Task::Depth)?;
        let settings = Settings::of(model)?;
        let loaded = Loaded::new(model, model.load("main", context)?, settings)?;
        let mut network = Self { loaded, description: model.describe(), context: context.clone() };
        let gives_cameras = network.gives_cameras();
        let Loaded { settings, depth, .. } = &mut network.loaded;
        if !gives_cameras && settings.output.is_none() {
            // Depth Anything 2 and MiDaS, the usual such models, call their disparity "predicted_depth".
            let (output, meaning) = match depth.as_str() {
                "depth" => (Output::Depth, "depth"),
                _ => (Output::AffineDisparity, "disparity up to scale and shift"),
            };
            settings.output = Some(output);
            context.monitor.warn(format!(
                "{} does not say what its output means, so it is read as {meaning}. To change \
                 that, give it a manifest with \"output\" in its settings (see docs/depth.md).",
                model.name()
            ));
        }
        if gives_cameras {
            views::outputs(&network.loaded)?;
        }
        Ok(network)
    }

    pub(super) fn describe(&self) -> String {
        self.description.clone()
    }

    pub(super) fn gives_cameras(&self) -> bool {
        self.loaded.input.shape.len() == 5
    }

    pub(super) fn quality(&self) -> DepthQuality {
        let Settings { error, cylinders, .. } = self.loaded.settings;
        DepthQuality { error, sees_instruments: !cylinders }
    }

    /// Set for a metric model.
    pub(super) fn mm_per_unit(&self) -> Option<f32> {
        self.loaded.settings.mm_per_unit
    }

    pub(super) fn estimate(&mut self, job: &DepthInputs) -> Result<Estimate> {
        let cylinders = self.loaded.settings.cylinders;
        let cells = if cylinders { SMOOTH_CELLS } else { DETAILED_CELLS };
        let layers = Layers::new(job.masks, &job.clip.field, cells, cylinders);
        let (keys, cameras) = if self.gives_cameras() {
            let (keys, cameras) = views::keys(&mut self.loaded, job, &layers, &self.context)?;
            (keys, Some(cameras))
        } else {
            (frames::keys(&mut self.loaded, job, &layers, &self.context)?, None)
        };
        Ok(steady::estimate(job, &layers, keys, cameras, &self.loaded.settings))
    }
}
