//! `tip_distance`: how far apart two instruments' tips are.

use schemars::JsonSchema;
use serde::Deserialize;

use super::measure::Vec3;
use super::registry::{Pair, Tool};
use super::{Distances, ObjectRef, Output, Toolbox};
use crate::Result;
use crate::geometry::Span;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Request(Pair);

impl Tool for Request {
    const NAME: &'static str = "tip_distance";
    const DESCRIPTION: &'static str = "Distance between the tips of instruments a and b at each \
        timestep (null: out of view), and when it is least.";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.tip_distance(self.0.a, self.0.b, self.0.range.0)?)
    }
}

impl Toolbox {
    pub(crate) fn tip_distance(
        &self,
        a: ObjectRef,
        b: ObjectRef,
        range: Option<Span>,
    ) -> Result<Distances> {
        let [a, b] = self.find_pair(a, b)?;
        let (a, b) = (self.tip(a.id, range)?, self.tip(b.id, range)?);
        let apart = |(a, b): (Option<[f32; 3]>, Option<[f32; 3]>)| {
            Some((Vec3::from(a?) - Vec3::from(b?)).norm())
        };
        let distances: Vec<_> = a.positions.into_iter().zip(b.positions).map(apart).collect();
        let closest = a.scope.known(&distances).min_by(|a, b| a.1.total_cmp(&b.1));
        Ok(Distances { closest_timestep: closest.map(|it| it.0), distances, scope: a.scope })
    }
}
