//! `relative_motion`: where one object is, seen from another.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measure::Body;
use super::registry::{Pair, Tool};
use super::{ObjectRef, Output, Scope, Toolbox};
use crate::Result;
use crate::geometry::Span;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Request(Pair);

impl Tool for Request {
    const NAME: &'static str = "relative_motion";
    const DESCRIPTION: &'static str = "Where object a is relative to object b at each timestep: \
        a's centroid minus b's, as [right, down, away] (null: hidden or absent).";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.relative_motion(self.0.a, self.0.b, self.0.range.0)?)
    }
}

/// The result of [`Toolbox::relative_motion`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RelativeMotion {
    /// What the series covers.
    #[serde(flatten)]
    pub scope: Scope,
    /// The centroid of `a` minus that of `b`.
    pub offsets: Vec<Option<[f32; 3]>>,
}

impl Toolbox {
    /// The offset of `a` from `b` over time.
    pub fn relative_motion(
        &self,
        a: impl Into<ObjectRef>,
        b: impl Into<ObjectRef>,
        range: Option<Span>,
    ) -> Result<RelativeMotion> {
        let (pair, scope) = (self.find_pair(a.into(), b.into())?, self.scope(range)?);
        let offsets = self.joined(scope.range, |part| {
            let [a, b] = pair.map(|object| Body::of(&part.window, object.id));
            let centre = |body: &Body, t| body.centroid(t).filter(|_| body.is_seen(t));
            Ok(part
                .span
                .timesteps()
                .map(|t| Some((centre(&a, t)? - centre(&b, t)?).into()))
                .collect())
        })?;
        Ok(RelativeMotion { scope, offsets })
    }
}
