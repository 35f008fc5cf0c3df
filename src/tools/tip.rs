//! `tip`: where an instrument's working end is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measure::Vec3;
use super::registry::{Range, Tool};
use super::scope::column;
use super::{ANY_TISSUE, ObjectRef, Output, Scope, Toolbox};
use crate::geometry::Span;
use crate::scene::{Kind, Neighbour};
use crate::{Error, Result};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    object: ObjectRef,
    #[serde(default)]
    range: Range,
}

impl Tool for Request {
    const NAME: &'static str = "tip";
    const DESCRIPTION: &'static str = "An instrument's tip at each timestep: 3D position, pixel, \
        depth from the camera (smaller is nearer), the shaft's direction, the jaws' opening (under \
        0.3 is shut) and the tissue that it is over (null: out of view).";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.tip(self.object, self.range.0)?)
    }
}

/// The result of [`Toolbox::tip`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tips {
    /// What the series cover.
    #[serde(flatten)]
    pub scope: Scope,
    /// Midway between the jaws' ends.
    pub positions: Vec<Option<[f32; 3]>>,
    /// Where the picture shows it.
    pub pixels: Vec<Option<[f32; 2]>>,
    /// Its depth along the camera's axis.
    pub depths: Vec<Option<f32>>,
    /// Unit vectors along the shaft, towards the tip.
    pub axes: Vec<Option<[f32; 3]>>,
    /// The gap between the jaws' ends over their length; unknown without jaws.
    pub jaw_openings: Vec<Option<f32>>,
    /// The name of the tissue that is nearest to it in the picture, touched or not.
    pub over: Vec<Option<String>>,
    /// When it is behind another instrument or outside the picture, and so only an estimate.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<Span>,
}

impl Toolbox {
    /// An instrument's tip over time. Tissue has none, and is bad input.
    pub fn tip(&self, object: impl Into<ObjectRef>, range: Option<Span>) -> Result<Tips> {
        let (object, scope) = (self.find(object)?, self.scope(range)?);
        if object.kind != Kind::Instrument {
            let remedy = "Name an instrument, or call `trajectory`. If it is one, add the word \"tool\" \
                 to its class and reconstruct again";
            return Err(Error::bad_input(&object.name, "it is tissue, which has no tip", remedy));
        }
        let tips = self.observations_over(object.id, scope.range)?;
        Ok(Tips {
            positions: column(&tips, |tip| tip.position().map(Vec3::into)),
            pixels: column(&tips, |tip| Some(tip.state.tip.into())),
            depths: column(&tips, |tip| Some(tip.state.place?.depth)),
            axes: column(&tips, |tip| Some(tip.state.place?.axis.into())),
            jaw_openings: column(&tips, |tip| tip.state.jaw_opening),
            over: column(&tips, |tip| {
                let gap = |it: &&Neighbour| (it.pixel - tip.state.tip).norm();
                let nearest = tip
                    .touch
                    .as_ref()?
                    .neighbours
                    .iter()
                    .min_by(|a, b| gap(a).total_cmp(&gap(b)))?;
                Some(
                    nearest
                        .object
                        .map_or(ANY_TISSUE, |id| &self.scene.objects()[id].name)
                        .to_owned(),
                )
            }),
            hidden: scope.runs(&tips, |tip| tip.as_ref().is_some_and(|tip| tip.state.hidden)),
            scope,
        })
    }
}
