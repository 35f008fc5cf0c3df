//! `distance`: how far apart two objects' nearest parts are.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measure::Body;
use super::registry::{Pair, Tool};
use super::{ObjectRef, Output, Scope, Toolbox};
use crate::Result;
use crate::compute::Closest;
use crate::geometry::{Span, Timestep, Units};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Request(Pair);

impl Tool for Request {
    const NAME: &'static str = "distance";
    const DESCRIPTION: &'static str = "Distance between the nearest parts of objects a and b at \
        each timestep (null: hidden or absent), and when it is least. For touch, use contacts.";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.distance(self.0.a, self.0.b, self.0.range.0)?)
    }
}

/// The result of [`Toolbox::distance`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Distances {
    /// What the series covers.
    #[serde(flatten)]
    pub scope: Scope,
    /// The mean of both sides' lowest 2 % of nearest-neighbour distances.
    pub distances: Vec<Option<f32>>,
    /// When it is least. Across cuts, relative lengths are compared as shares of scene depth.
    pub closest_timestep: Option<Timestep>,
}

impl Toolbox {
    /// The distance between the nearest parts of two objects over time.
    pub fn distance(
        &self,
        a: impl Into<ObjectRef>,
        b: impl Into<ObjectRef>,
        range: Option<Span>,
    ) -> Result<Distances> {
        let (pair, scope) = (self.find_pair(a.into(), b.into())?, self.scope(range)?);
        let mut yardstick = None;
        let measured = self.joined(scope.range, |part| {
            let window = &part.window;
            if yardstick.is_none_or(|(segment, _)| segment != window.segment) {
                let is_relative = scope.units == Units::Relative;
                yardstick =
                    Some((window.segment, if is_relative { window.scene_depth } else { 1.0 }));
            }
            let unit = yardstick.map_or(1.0, |(_, unit)| unit);
            let bodies = pair.map(|object| Body::of(window, object.id));
            let timesteps: Vec<Timestep> = part.span.timesteps().collect();
            let measure = |timestep| {
                let closest = self.closest(&bodies, timestep)?;
                Ok(closest.map(|closest| (closest.distance, closest.distance / unit)))
            };
            timesteps.into_par_iter().map(measure).collect()
        })?;
        let closest = scope.known(&measured).min_by(|a, b| a.1.1.total_cmp(&b.1.1));
        Ok(Distances {
            closest_timestep: closest.map(|(timestep, _)| timestep),
            distances: measured.iter().map(|entry| entry.map(|(distance, _)| distance)).collect(),
            scope,
        })
    }

    /// The positions that distances are measured between: none for a wholly hidden object, except
    /// by the paper's method, which does not tell hidden from seen.
    pub(super) fn measurable(&self, body: &Body, timestep: Timestep) -> Vec<[f32; 3]> {
        let known = self.scene.is_paper() || body.is_seen(timestep);
        if known { body.positions(timestep) } else { Vec::new() }
    }

    pub(super) fn closest(
        &self,
        bodies: &[Body; 2],
        timestep: Timestep,
    ) -> Result<Option<Closest>> {
        let [a, b] = bodies.each_ref().map(|body| self.measurable(body, timestep));
        self.device()?.closest_points(&a, &b)
    }
}
