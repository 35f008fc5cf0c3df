//! `deformation`: how much an object is stretched.

use nalgebra::Matrix3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measure::{Body, GRIP_RADIUS, Patch, Vec3, in_camera_axes};
use super::registry::{Range, Tool};
use super::{Near, ObjectRef, Output, Scope, Toolbox};
use crate::Result;
use crate::geometry::{Span, Timestep};

/// Tissue in a jaw moves as one; the strain lies around it.
const RADIUS: f32 = 4.0 * GRIP_RADIUS;
/// Less than this has no peak and no axis.
const LEAST_STRETCH: f32 = 1.01;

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

impl Tool for Request {
    const NAME: &'static str = "deformation";
    const DESCRIPTION: &'static str = "How stretched an object is at each timestep, relative to \
        the first: 1.1 is 10 % longer, below 1 is compressed (null: hidden or absent). axis is the \
        line [right, down, away] along which it is stretched most at peak_timestep.";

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
    /// When the stretch is greatest.
    pub peak_timestep: Option<Timestep>,
    /// The unit vector, in the camera's axes and of either sign, along which it has grown most by
    /// then. In a long scene that is since the start of that window.
    pub axis: Option<[f32; 3]>,
}

fn seen_at_both<'a>(body: &Body<'a>, from: Timestep, to: Timestep) -> Body<'a> {
    let seen = |body: &Body<'a>, timestep| Body {
        window: body.window,
        points: body.seen(timestep).map(|it| it.0).collect(),
    };
    seen(&seen(body, from), to)
}

/// The growth of the spread of the points seen at both timesteps.
fn growth(body: &Body, from: Timestep, to: Timestep) -> Option<f32> {
    let both = seen_at_both(body, from, to);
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

/// The direction that the best linear map between two timesteps lengthens most. Tissue is a sheet,
/// so the map is from its own plane.
fn main_axis(body: &Body, from: Timestep, to: Timestep) -> Option<Vec3> {
    let both = seen_at_both(body, from, to);
    let (start, end) = (both.centroid(from)?, both.centroid(to)?);
    let (camera, moved) = (body.window.camera(to)?, both.placed(from).zip(both.placed(to)));
    let moved: Vec<_> =
        moved.map(|(a, b)| (Vec3::from(a.1) - start, Vec3::from(b.1) - end)).collect();
    let spread = moved
        .iter()
        .map(|it| it.0 * it.0.transpose())
        .sum::<Matrix3<f32>>()
        .try_svd(true, true, 1e-6, 100)?;
    let thickness = spread.singular_values[2];
    let map = moved.iter().map(|it| it.1 * it.0.transpose()).sum::<Matrix3<f32>>()
        * spread.pseudo_inverse(thickness).ok()?;
    Some(in_camera_axes(camera, map.try_svd(true, false, 1e-6, 100)?.u?.column(0).into()))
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
        let (peak_timestep, mut axis) = (
            scope
                .known(&stretch)
                .filter(|it| it.1 > LEAST_STRETCH)
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map(|it| it.0),
            None,
        );
        if let Some((patch, peak)) = patch.zip(peak_timestep) {
            self.visit_patch(patch, Span { last: peak, ..scope.range }, &mut |body, span| {
                let first = span
                    .timesteps()
                    .find(|&t| body.is_seen(t))
                    .filter(|&first| first < peak && span.last == peak);
                axis =
                    first.and_then(|first| main_axis(body, first, peak)).map(Vec3::into).or(axis);
            })?;
        }
        Ok(Deformation { scope, stretch, peak_timestep, axis })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::sketch::{OBJECTS, ONCE, sketch, story};

    #[test]
    fn the_axis_is_that_of_the_stretch() {
        let (toolbox, _folder) = sketch(&OBJECTS, &ONCE, story);
        let stored = toolbox.scene().window(0).unwrap();
        let (mut cloud, points) = (stored.cloud.clone(), stored.points());
        cloud.positions[points..2 * points].iter_mut().for_each(|[_, y, _]| *y *= 1.2);
        let window = crate::scene::Window { cloud, cameras: stored.cameras.clone(), ..*stored };
        let axis = main_axis(&Body::of(&window, 1), Timestep(0), Timestep(1)).unwrap();
        assert!(axis.y.abs() > 0.99, "{axis}");
    }
}
