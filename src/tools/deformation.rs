//! `deformation`: how much an object is stretched.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measure::{Body, GRIP_RADIUS, Patch, Vec3};
use super::registry::{Arguments, Range};
use super::{Near, ObjectRef, Output, Scope, Toolbox};
use crate::Result;
use crate::geometry::{Span, Timestep};

/// Tissue in a jaw moves as one; the strain lies around it.
const RADIUS: f32 = 4.0 * GRIP_RADIUS;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    object: ObjectRef,
    /// Only the part next to this object, or at this pixel [x, y] at the first timestep
    #[serde(default)]
    #[schemars(with = "Near")]
    near: Option<Near>,
    #[serde(default)]
    range: Range,
}

impl Arguments for Request {
    const NAME: &'static str = "deformation";
    const DESCRIPTION: &'static str = "How stretched an object is at each timestep, relative to \
        the first: 1.1 is 10 % longer, below 1 is compressed (null: hidden or absent).";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.deformation(self.object, self.near, self.range.0)?)
    }
}

/// The result of [`Toolbox::deformation`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Deformation {
    /// What the series covers.
    #[serde(flatten)]
    pub scope: Scope,
    /// The root mean square distance between its points, over that when first seen in the range.
    /// It is unknown after a cut.
    pub stretch: Vec<Option<f32>>,
}

/// The growth of the spread of the points seen at both timesteps.
fn growth(body: &Body, from: Timestep, to: Timestep) -> Option<f32> {
    let seen_first =
        Body { window: body.window, points: body.seen(from).map(|(p, _)| p).collect() };
    let both = Body { window: body.window, points: seen_first.seen(to).map(|(p, _)| p).collect() };
    let spread = |timestep| {
        let centre = both.centroid(timestep)?;
        Some(
            both.placed(timestep)
                .map(|(_, at)| (Vec3::from(at) - centre).norm_squared())
                .sum::<f32>(),
        )
    };
    Some((spread(to)? / spread(from)?).sqrt()).filter(|growth| growth.is_finite() && *growth > 0.0)
}

impl Toolbox {
    /// The stretch of an object, or of its part `near` a place, over time.
    pub fn deformation(
        &self,
        object: impl Into<ObjectRef>,
        near: Option<Near>,
        range: Option<Span>,
    ) -> Result<Deformation> {
        let (object, scope) = (self.find(object)?, self.scope(range)?);
        let patch = match near {
            Some(near) => self.patch_near(object, &near, scope.range, RADIUS)?,
            None => Some(Patch::whole(object.id)),
        };
        // Each window measures against its own first sight of the object.
        let mut pieces: Vec<(Timestep, Vec<_>)> = Vec::new();
        if let Some(patch) = patch {
            self.visit_patch(patch, scope.range, &mut |body, span| {
                let Some(first) = span.timesteps().find(|&t| growth(body, t, t).is_some()) else {
                    return;
                };
                let later = Span { first, ..span }.timesteps();
                pieces.push((first, later.map(|t| (t, growth(body, first, t))).collect()));
            })?;
        }
        pieces.sort_by_key(|(first, _)| *first);
        let mut stretch = vec![None; scope.range.count()];
        for (k, (first, growths)) in pieces.into_iter().enumerate() {
            let so_far = if k == 0 { Some(1.0) } else { scope.at(&stretch, first) };
            let Some(so_far) = so_far else { break };
            for (timestep, growth) in growths {
                stretch[timestep.0 - scope.range.first.0] = growth.map(|growth| growth * so_far);
            }
        }
        Ok(Deformation { scope, stretch })
    }
}
