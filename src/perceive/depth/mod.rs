//! Depth and cameras: from the built-in network, from Depth Anything 3 or another ONNX model, or
//! from a file. `docs/depth.md` describes the method.

mod carry;
mod check;
mod frames;
mod inputs;
mod instruments;
mod layers;
mod motion;
mod network;
mod poses;
mod resize;
mod settings;
mod smooth;
mod source;
mod steady;
#[cfg(test)]
mod tests;
mod tuning;
mod views;

use std::path::PathBuf;

use serde::Serialize;

pub(crate) use self::check::check;
pub(crate) use self::inputs::poses_over_plane;
use self::network::DepthNetwork;
use self::source::Origin;
pub(crate) use self::source::{Placed, Scale, Source};
use super::Context;
use super::imported::ImportedGeometry;
use super::networks::{Model, cache};
use crate::geometry::{Intrinsics, Rect};
use crate::media::Input;
use crate::scene::{DepthQuality, Label};
use crate::{Error, Result};

/// Laparoscopes see 70 to 90 degrees, and most recordings show less than the whole circle.
const DEFAULT_FIELD_OF_VIEW: f32 = 70.0;
const BUILT_IN: &str = "depth-builtin";
const PREFERRED: &str = "depth-anything-3-small";

/// Where depth comes from.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DepthChoice {
    /// Depth Anything 3, or the built-in network with a warning if that cannot be had.
    #[default]
    Auto,
    /// DINOv2 with lap4d's own head, and instruments as cylinders.
    Builtin,
    /// A model's name, or the path of its manifest or ONNX file.
    Model(String),
    /// An `.npz` file with `depth`, and optionally `intrinsics` and `extrinsics`.
    File(PathBuf),
}

/// How depth and cameras are found.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct DepthOptions {
    /// Where depth comes from.
    pub source: DepthChoice,
    /// The horizontal field of view across the scope's picture in degrees, for sources without
    /// intrinsics; 70 if `None`.
    pub field_of_view: Option<f32>,
    /// The diameter of the instruments' shafts, which turns lengths into estimated millimetres.
    pub shaft_diameter_mm: Option<f32>,
    /// The length of the source's unit. A relative model's unit is the first frame's median depth.
    pub mm_per_unit: Option<f32>,
    /// The source's usual error as a share of depth, in place of what it states itself.
    pub error: Option<f32>,
}

impl DepthOptions {
    pub(crate) fn is_imported(&self) -> bool {
        matches!(self.source, DepthChoice::File(_))
    }

    /// The lens that the field of view describes. `content` is the scope's picture.
    pub(crate) fn lens(&self, Rect { x, y, width, height }: Rect) -> Intrinsics {
        let degrees = self.field_of_view.unwrap_or(DEFAULT_FIELD_OF_VIEW);
        let focal = width as f32 / 2.0 / (degrees.to_radians() / 2.0).tan();
        let centre = |first: usize, length: usize| first as f32 + (length as f32 - 1.0) / 2.0;
        Intrinsics { fx: focal, fy: focal, cx: centre(x, width), cy: centre(y, height) }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        for (flag, value, range, remedy) in [
            ("--fov", self.field_of_view, 10.0..=170.0, "Give degrees, such as 70"),
            (
                "--shaft-diameter",
                self.shaft_diameter_mm,
                Label::DIAMETERS_MM,
                "Give millimetres, such as 5",
            ),
            ("--mm-per-unit", self.mm_per_unit, 1e-6..=1e6, "Give 1000 for depth in metres"),
            ("--depth-error", self.error, DepthQuality::ERRORS, "Give 0.02 for 2 % of depth"),
        ] {
            if let Some(value) = value.filter(|value| !range.contains(value)) {
                let cause = format!("{value} is not from {} to {}", range.start(), range.end());
                return Err(Error::bad_input(flag, cause, remedy));
            }
        }
        if self.shaft_diameter_mm.is_some() && self.mm_per_unit.is_some() {
            let cause = "--mm-per-unit sets the scale too";
            return Err(Error::bad_input("--shaft-diameter", cause, "Give only one of them"));
        }
        Ok(())
    }
}

/// Opens the source, which checks the user's file or model before any work starts.
pub(crate) fn open(options: &DepthOptions, input: &Input, context: &Context) -> Result<Source> {
    options.validate()?;
    if let Some(custom) = context.resources.custom.depth.clone() {
        return Ok(Source::new(Origin::Custom(custom), options, &context.monitor));
    }
    let named = |name: &str| DepthNetwork::open(&Model::find(name)?, context).map(Box::new);
    let origin = match &options.source {
        DepthChoice::File(path) => Origin::File(Box::new(ImportedGeometry::open(path, input)?)),
        DepthChoice::Builtin => Origin::Network(named(BUILT_IN)?),
        DepthChoice::Model(name) => Origin::Network(named(name)?),
        DepthChoice::Auto => {
            Origin::Network(preferred(context)?.map_or_else(|| named(BUILT_IN), Ok)?)
        }
    };
    Ok(Source::new(origin, options, &context.monitor))
}

/// Depth Anything 3 if it can be had and has passed its check; otherwise a warning.
fn preferred(context: &Context) -> Result<Option<Box<DepthNetwork>>> {
    let model = Model::find(PREFERRED)?;
    let reason = match DepthNetwork::open(&model, context) {
        Ok(mut network) => match passes(&model, &mut network, context) {
            Ok(true) => return Ok(Some(Box::new(network))),
            Ok(false) => Ok("failed its check on the phantom"),
            Err(error) => Err(("does not run", error)),
        },
        Err(error) => Err(("cannot be had", error)),
    };
    let reason = match reason {
        Ok(reason) => reason,
        Err((_, Error::Interrupted)) => return Err(Error::Interrupted),
        Err((reason, error)) => {
            // The cause may name paths, which do not belong in the scene's warnings.
            log::info!("{error}");
            reason
        }
    };
    context.monitor.warn(format!(
        "Depth Anything 3 {reason}, so depth comes from the built-in network. \
         Pass --depth builtin to go straight to it."
    ));
    Ok(None)
}

/// Checks the model once and remembers the verdict, which is no stage's output and so is kept
/// even with `--no-cache`.
fn passes(model: &Model, network: &mut DepthNetwork, context: &Context) -> Result<bool> {
    let keeper = Context { cache: true, ..context.clone() };
    let key = cache::Key::new("depth-check").text(&model.fingerprint());
    if let Some(verdict) = cache::get(&keeper, &key) {
        return Ok(verdict == [1]);
    }
    log::info!("checking {} on the phantom, once", model.name());
    let check = check::check_network(network)?;
    let passed = check.error <= check.limit;
    cache::put(&keeper, &key, &[u8::from(passed)]);
    Ok(passed)
}
