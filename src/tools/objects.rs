//! `objects`: what the scene holds, and when.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measure::{Body, Vec3};
use super::registry::{Range, Tool};
use super::{Output, Scope, Toolbox};
use crate::Result;
use crate::geometry::stats::quantile;
use crate::geometry::{Span, Timestep};
use crate::scene::Object;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    #[serde(default)]
    range: Range,
}

impl Tool for Request {
    const NAME: &'static str = "objects";
    const DESCRIPTION: &'static str = "Lists the instruments and tissues: when each is present, \
        and its centroid, extent and pixel when first seen. Axes: x right, y down, z away.";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.objects(self.range.0)?)
    }
}

/// The result of [`Toolbox::objects`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Objects {
    /// The range looked at, and the units.
    #[serde(flatten)]
    pub scope: Scope,
    /// Every object of the scene, by id.
    pub objects: Vec<ObjectSummary>,
}

/// One object over a range.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ObjectSummary {
    /// Its id, name, class and kind.
    #[serde(flatten)]
    pub object: Object,
    /// The most points that it has in one window.
    pub points: usize,
    /// When it has a position.
    pub present: Vec<Span>,
    /// When it is present but none of it is seen.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<Span>,
    /// When it is first seen, which is when the rest was measured.
    pub timestep: Option<Timestep>,
    /// The mean of its points.
    pub centroid: Option<[f32; 3]>,
    /// Its size along the world's axes, without the outermost hundredth of its points.
    pub extent: Option<[f32; 3]>,
    /// Where the picture shows the centroid.
    pub pixel: Option<[f32; 2]>,
}

impl ObjectSummary {
    fn measure(&mut self, body: &Body, timestep: Timestep) {
        let positions = body.positions(timestep);
        let side = |axis: usize| {
            let at = |share| quantile(positions.iter().map(|position| position[axis]), share);
            at(0.995).zip(at(0.005)).map_or(0.0, |(high, low)| high - low)
        };
        let centroid = body.centroid(timestep);
        self.timestep = Some(timestep);
        self.centroid = centroid.map(Vec3::into);
        self.extent = Some([0, 1, 2].map(side));
        self.pixel = centroid.and_then(|centroid| body.pixel(timestep, centroid));
    }
}

impl Toolbox {
    /// The scene's objects, with when and where each is.
    pub fn objects(&self, range: Option<Span>) -> Result<Objects> {
        let scope = self.scope(range)?;
        let blank = |object: &Object| ObjectSummary {
            object: object.clone(),
            points: 0,
            present: Vec::new(),
            hidden: Vec::new(),
            timestep: None,
            centroid: None,
            extent: None,
            pixel: None,
        };
        let mut objects: Vec<ObjectSummary> = self.scene.objects().iter().map(blank).collect();
        let mut present = vec![Vec::new(); objects.len()];
        let mut seen = present.clone();
        for part in self.parts(scope.range) {
            let part = part?;
            for (id, summary) in objects.iter_mut().enumerate() {
                let body = Body::of(&part.window, id);
                summary.points = summary.points.max(body.points.len());
                present[id]
                    .extend(part.span.timesteps().filter(|&t| body.placed(t).next().is_some()));
                seen[id].extend(part.span.timesteps().filter(|&t| body.is_seen(t)));
                if let (None, Some(&timestep)) = (summary.timestep, seen[id].first()) {
                    summary.measure(&body, timestep);
                }
            }
        }
        for ((summary, present), seen) in objects.iter_mut().zip(present).zip(seen) {
            let hidden = present.iter().copied().filter(|t| seen.binary_search(t).is_err());
            summary.hidden = Span::runs(hidden);
            summary.present = Span::runs(present);
        }
        Ok(Objects { scope, objects })
    }
}
