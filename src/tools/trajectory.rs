//! `trajectory`: where an object's centroid goes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measure::Body;
use super::registry::{Range, Tool};
use super::scope::column;
use super::{ObjectRef, Output, Scope, Toolbox};
use crate::Result;
use crate::geometry::Span;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    object: ObjectRef,
    #[serde(default)]
    range: Range,
}

impl Tool for Request {
    const NAME: &'static str = "trajectory";
    const DESCRIPTION: &'static str = "An object's centroid at each timestep, in 3D and in pixels (null: absent), and the \
         share of it that is observed (0: hidden, so only an estimate).";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.trajectory(self.object, self.range.0)?)
    }
}

/// The result of [`Toolbox::trajectory`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trajectory {
    /// What the series cover.
    #[serde(flatten)]
    pub scope: Scope,
    /// The mean of the object's points. Each window has its own, so this may step where two meet.
    pub positions: Vec<Option<[f32; 3]>>,
    /// Where the picture shows it.
    pub pixels: Vec<Option<[f32; 2]>>,
    /// The share of the points that is seen; at 0 a position is only an estimate.
    pub observed: Vec<f32>,
}

impl Toolbox {
    /// An object's centroid over time.
    pub fn trajectory(
        &self,
        object: impl Into<ObjectRef>,
        range: Option<Span>,
    ) -> Result<Trajectory> {
        let (object, scope) = (self.find(object)?, self.scope(range)?);
        let rows = self.joined(scope.range, |part| {
            let body = Body::of(&part.window, object.id);
            let row =
                |t| body.centroid(t).map(|at| (at, body.pixel(t, at), body.observed_share(t)));
            Ok(part.span.timesteps().map(row).collect())
        })?;
        Ok(Trajectory {
            scope,
            positions: column(&rows, |row| Some(row.0.into())),
            pixels: column(&rows, |row| row.1),
            observed: rows.iter().map(|row| row.map_or(0.0, |row| row.2)).collect(),
        })
    }
}
