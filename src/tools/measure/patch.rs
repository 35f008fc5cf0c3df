//! A piece of an object, followed from window to window.

use super::{Body, Motion, Vec2, Vec3, depth_of};
use crate::Result;
use crate::geometry::{Span, Timestep};
use crate::scene::{Kind, Object, ObjectId, Window};
use crate::tools::{Near, Toolbox};

/// The tissue that moves with a jaw, as a share of its depth: 4 mm at a working distance of 8 cm.
pub(crate) const GRIP_RADIUS: f32 = 0.05;
/// A patch grows until it has this many points.
const FEWEST_POINTS: usize = 8;
/// A mean over more points than this is no steadier.
const MOST_POINTS: usize = 1500;

/// A place on an object at one timestep.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Anchor {
    pub timestep: Timestep,
    pub position: Vec3,
}

/// A whole object, or its points around an anchor.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Patch {
    /// `None` stands for the points of no object.
    pub object: Option<ObjectId>,
    pub anchor: Option<Anchor>,
    /// As a share of the anchor's depth.
    pub radius: f32,
}

impl Patch {
    pub(crate) fn whole(object: ObjectId) -> Self {
        Self { object: Some(object), anchor: None, radius: f32::INFINITY }
    }

    pub(crate) fn all_points(self, window: &Window) -> Body<'_> {
        let id = self.object.map_or(-1, |id| id as i32);
        let points = (0..window.points()).filter(|&point| window.cloud.instance[point] == id);
        Body { window, points: points.collect() }
    }

    fn points(self, window: &Window, anchor: Option<Anchor>) -> Body<'_> {
        let body = self.all_points(window);
        let Some(Anchor { timestep, position }) = anchor else { return body.thinned(MOST_POINTS) };
        let depth = window.camera(timestep).map_or(0.0, |camera| depth_of(camera, position.into()));
        let gaps =
            body.placed(timestep).map(|(point, at)| ((Vec3::from(at) - position).norm(), point));
        Body { window, points: nearest(gaps.collect(), self.radius * depth) }.thinned(MOST_POINTS)
    }
}

/// The points within `reach`, and at least the few nearest.
fn nearest(mut gaps: Vec<(f32, usize)>, reach: f32) -> Vec<usize> {
    let mut reach = reach;
    if let Some(last) = gaps.len().min(FEWEST_POINTS).checked_sub(1) {
        reach = reach.max(gaps.select_nth_unstable_by(last, |a, b| a.0.total_cmp(&b.0)).1.0);
    }
    let mut points: Vec<usize> =
        gaps.into_iter().filter(|(gap, _)| *gap <= reach).map(|(_, point)| point).collect();
    points.sort_unstable();
    points
}

/// The seen points of `body` that are at most `margin` pixels farther from `pixel` than the nearest.
pub(crate) fn nearest_in_picture<'a>(
    body: &Body<'a>,
    timestep: Timestep,
    pixel: Vec2,
    margin: f32,
) -> Body<'a> {
    let gap = |(point, position): (usize, [f32; 3])| {
        Some(((Vec2::from(body.pixel(timestep, position.into())?) - pixel).norm(), point))
    };
    let gaps: Vec<(f32, usize)> = body.seen(timestep).filter_map(gap).collect();
    let least = gaps.iter().map(|(gap, _)| *gap).fold(f32::INFINITY, f32::min);
    Body { window: body.window, points: nearest(gaps, least + margin) }
}

impl Toolbox {
    /// Shows `visit` the patch's points in each window of `range`, with the timesteps held there.
    /// An anchored patch is handed on where windows meet, both ways in time, and ends at a cut.
    pub(in crate::tools) fn visit_patch(
        &self,
        patch: Patch,
        range: Span,
        visit: &mut dyn FnMut(&Body, Span),
    ) -> Result<()> {
        let Some(origin) = patch.anchor else {
            for part in self.parts(range) {
                let part = part?;
                visit(&patch.points(&part.window, None), part.span);
            }
            return Ok(());
        };
        let spans = self.scene.spans();
        let Some(home) = spans.iter().rposition(|span| span.contains(origin.timestep)) else {
            return Ok(());
        };
        let mut enter = |index: usize, anchor: Anchor| -> Result<[Option<Anchor>; 2]> {
            let window = self.scene.window(index)?;
            let body = patch.points(&window, Some(anchor));
            if let Some(span) = window.span().shared_with(range) {
                visit(&body, span);
            }
            let carried = |timestep| {
                let shift = body.centroid(timestep)? - body.centroid(anchor.timestep)?;
                Some(Anchor { timestep, position: anchor.position + shift })
            };
            Ok([carried(window.span().first), carried(window.span().last)])
        };
        let [mut earlier, mut later] = enter(home, origin)?;
        for index in (0..home).rev() {
            let meets = |a: &Anchor| a.timestep == spans[index].last && a.timestep > range.first;
            let Some(anchor) = earlier.filter(meets) else { break };
            earlier = enter(index, anchor)?[0];
        }
        for (index, span) in spans.iter().enumerate().skip(home + 1) {
            let meets = |a: &Anchor| a.timestep == span.first && a.timestep < range.last;
            let Some(anchor) = later.filter(meets) else { break };
            later = enter(index, anchor)?[1];
        }
        Ok(())
    }

    pub(in crate::tools) fn motion(&self, patch: Patch, range: Span) -> Result<Motion> {
        let mut steps = vec![None; range.count() - 1];
        self.visit_patch(patch, range, &mut |body, span| {
            for timestep in span.timesteps().take(span.count() - 1) {
                steps[timestep.0 - range.first.0] = body.step(timestep);
            }
        })?;
        Ok(Motion { range, steps })
    }

    /// The seen spot of `patch`'s object that is nearest to `pixel`.
    pub(in crate::tools) fn anchor_at(
        &self,
        patch: Patch,
        pixel: Vec2,
        timestep: Timestep,
    ) -> Result<Option<Anchor>> {
        let Some(window) = self.scene.window_at(timestep)? else { return Ok(None) };
        let spot = nearest_in_picture(&patch.all_points(&window), timestep, pixel, 0.0);
        Ok(spot.centroid(timestep).map(|position| Anchor { timestep, position }))
    }

    /// The piece of `object` that is `near` a place during `range`; `None` if the two are never
    /// in view together.
    pub(in crate::tools) fn patch_near(
        &self,
        object: &Object,
        near: &Near,
        range: Span,
        radius: f32,
    ) -> Result<Option<Patch>> {
        let whole = Patch::whole(object.id);
        let place = match near {
            Near::Pixel(pixel) => {
                Some((range.first, self.checked_off_border("near", *pixel, range.first)?.into()))
            }
            Near::Object(other) => self.meeting(object, self.find(other.clone())?, range)?,
        };
        let Some((timestep, pixel)) = place else { return Ok(None) };
        let anchor = self.anchor_at(whole, pixel, timestep)?;
        Ok(anchor.map(|anchor| Patch { anchor: Some(anchor), radius, ..whole }))
    }

    /// When and where in the picture `other` meets `object`: where an instrument first touches it,
    /// else where the two are when first seen together.
    fn meeting(
        &self,
        object: &Object,
        other: &Object,
        range: Span,
    ) -> Result<Option<(Timestep, Vec2)>> {
        let mut start = range.first;
        if other.kind == Kind::Instrument && other.id != object.id {
            let touches = self.contacts(other.id, object.id, Some(range))?.ranges;
            start = touches.first().map_or(start, |touch| touch.first);
        }
        for timestep in (Span { first: start, ..range }).timesteps() {
            let pixel = if other.kind == Kind::Instrument {
                self.observation(other.id, timestep)?.map(|tip| tip.state.tip)
            } else {
                self.contact_point(object.id, other.id, timestep)?.pixel.map(Vec2::from)
            };
            if let Some(pixel) = pixel {
                return Ok(Some((timestep, pixel)));
            }
        }
        Ok(None)
    }
}
