//! `follow`: where the spot under a pixel goes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measure::{Anchor, Patch, Vec3, depth_of};
use super::registry::{Range, Tool};
use super::scope::column;
use super::{Output, Scope, Toolbox};
use crate::Result;
use crate::geometry::{Scaling, Span, Timestep};
use crate::scene::ObjectId;

/// A spot is only followed by points within this share of the picture's height of it.
const REACH: f32 = 0.05;

/// The spot's position and pixel at one timestep, and whether it is hidden.
type Row = (Vec3, Option<[f32; 2]>, bool);

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    /// [x, y]
    pixel: [f32; 2],
    timestep: Timestep,
    #[serde(default)]
    range: Range,
}

impl Tool for Request {
    const NAME: &'static str = "follow";
    const DESCRIPTION: &'static str = "Names the object at a pixel at one timestep, and gives that \
        spot's 3D position and pixel at every timestep (null: absent).";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.follow(self.pixel, self.timestep, self.range.0)?)
    }
}

/// The result of [`Toolbox::follow`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Followed {
    /// What the series cover.
    #[serde(flatten)]
    pub scope: Scope,
    /// The name of the object at the pixel, if there is one.
    pub object: Option<String>,
    /// The spot's position, up to the nearest cuts.
    pub positions: Vec<Option<[f32; 3]>>,
    /// Where the picture shows it.
    pub pixels: Vec<Option<[f32; 2]>>,
    /// When it is hidden, so that its position is an estimate.
    pub hidden: Vec<Span>,
}

impl Toolbox {
    /// Follows the spot that `pixel` shows at `timestep`, forward and backward in time.
    pub fn follow(
        &self,
        pixel: [f32; 2],
        timestep: Timestep,
        range: Option<Span>,
    ) -> Result<Followed> {
        let (pixel, scope) = (self.checked_pixel("pixel", pixel)?, self.scope(range)?);
        let (object, anchor) = self.spot(pixel, self.checked("timestep", timestep)?)?;
        let wide =
            Span { first: scope.range.first.min(timestep), last: scope.range.last.max(timestep) };
        let mut rows: Vec<Option<Row>> = vec![None; wide.count()];
        if let Some(origin) = anchor {
            let patch = Patch { object, anchor, radius: 0.0 };
            self.visit_patch(patch, wide, &mut |body, span| {
                // Windows come in the order in which the spot is handed on, so one end is known.
                let from = timestep.clamp(span.first, span.last);
                let known = rows[from.0 - wide.first.0].map_or(origin.position, |row| row.0);
                for t in span.timesteps() {
                    let shift =
                        body.centroid(t).zip(body.centroid(from)).map(|(to, from)| to - from);
                    let row = |shift| {
                        (known + shift, body.pixel(t, known + shift), body.observed_share(t) < 0.5)
                    };
                    rows[t.0 - wide.first.0] = shift.map(row);
                }
            })?;
        }
        let rows = scope.cut(wide, &rows);
        Ok(Followed {
            object: object.and_then(|id| self.scene.objects().get(id)).map(|o| o.name.clone()),
            positions: column(&rows, |row| Some(row.0.into())),
            pixels: column(&rows, |row| row.1),
            hidden: scope.runs(&rows, |row| row.is_some_and(|row| row.2)),
            scope,
        })
    }

    /// The object at a pixel, and the pixel's place on it if any point is near enough to follow.
    fn spot(
        &self,
        pixel: [f32; 2],
        timestep: Timestep,
    ) -> Result<(Option<ObjectId>, Option<Anchor>)> {
        let Some((maps, window)) = self.scene.maps(timestep)?.zip(self.scene.window_at(timestep)?)
        else {
            return Ok((None, None));
        };
        let at =
            Scaling { input: self.scene.size(), working: maps.objects.size() }.to_working(pixel);
        let object = maps.objects.nearest(at).and_then(|label| usize::from(label).checked_sub(1));
        let nearest =
            self.anchor_at(Patch { object, anchor: None, radius: 0.0 }, pixel.into(), timestep)?;
        let anchor = nearest.zip(window.camera(timestep)).and_then(|(nearest, camera)| {
            let [x, y] = camera.project(nearest.position.into())?;
            let is_near =
                (x - pixel[0]).hypot(y - pixel[1]) <= REACH * self.scene.size().height as f32;
            let is_border = object.is_none() && maps.depth.nearest(at)? <= 0.0;
            let depth = depth_of(camera, nearest.position.into());
            let position = camera.unproject(pixel, depth).into();
            (is_near && !is_border).then_some(Anchor { timestep, position })
        });
        Ok((object, anchor))
    }
}
