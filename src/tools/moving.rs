//! `moving`: when an object really moves.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measure::{Body, Motion, Noise, Patch, Step, Vec3, in_camera_axes};
use super::registry::{Range, Tool};
use super::scope::column;
use super::{ObjectRef, Output, Scope, Toolbox};
use crate::Result;
use crate::geometry::stats::{median, quantile};
use crate::geometry::{Span, Timestep};
use crate::scene::Kind;

/// A step must stand this many deviations clear of the noise.
const SIGNIFICANT: f32 = 3.0;
/// Breathing and tremor, as a share of depth per second: 1.5 mm/s at a working distance of 8 cm.
const RESTING_SPEED: f32 = 0.02;
/// A movement lasts while it keeps this share of its median speed.
const OF_MEDIAN: f32 = 0.3;
/// A movement's steps must add up to this many times the threshold.
const DECISIVE: f32 = 3.0;
/// An organ moves when this share of it does: one end may be pulled while the rest is fixed.
const MOBILE_SHARE: f32 = 1.0 / 3.0;
/// The camera does not breathe and is fitted to the whole picture, so this much less motion counts.
const CAMERA_KEENNESS: f32 = 5.0;
/// Motion goes a way if this share of its speed does: within 70 degrees.
const ALONG: f32 = 0.35;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    object: ObjectRef,
    #[serde(default)]
    range: Range,
    /// Only motion this way: [x, y, z] of -1, 0, 1 for right, down and away
    #[serde(default)]
    direction: [i8; 3],
}

impl Tool for Request {
    const NAME: &'static str = "moving";
    const DESCRIPTION: &'static str = "When an object moves significantly, camera motion and noise \
        removed: ranges of timesteps, and its speed and velocity [right, down, away] per second. \
        object may be \"camera\".";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.moving_along(self.object, self.direction, self.range.0)?)
    }
}

/// The result of [`Toolbox::moving`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Moving {
    /// What the series cover.
    #[serde(flatten)]
    pub scope: Scope,
    /// Each movement, from the timestep that it leaves to the one that it reaches.
    pub ranges: Vec<Span>,
    /// When the object is hidden or absent.
    pub unknown: Vec<Span>,
    /// Lengths per second, of an instrument's working end or of the third of an organ that moves most.
    pub speeds: Vec<Option<f32>>,
    /// The same as vectors in the camera's axes.
    pub velocities: Vec<Option<[f32; 3]>>,
}

/// The points of `body` that get farthest across the picture during its window.
fn most_mobile<'a>(body: &Body<'a>) -> Body<'a> {
    let window = body.window;
    let reach = |&point: &usize| {
        let seen = window.span().timesteps().filter(|&t| window.observed(t)[point]);
        let camera = window.cameras.first();
        let mut pixels = seen.filter_map(|t| camera?.project(window.positions(t)[point]));
        let Some([x0, y0]) = pixels.next() else { return 0.0 };
        pixels.map(|[x, y]| (x - x0).hypot(y - y0)).fold(0.0, f32::max)
    };
    let reaches: Vec<f32> = body.points.iter().map(reach).collect();
    let least = quantile(reaches.iter().copied(), 1.0 - MOBILE_SHARE).unwrap_or(0.0);
    let mobile = body.points.iter().zip(reaches).filter(|(_, reach)| *reach >= least);
    Body { window, points: mobile.map(|(&point, _)| point).collect() }
}

/// How many times over each step passes the threshold for motion.
fn strengths(steps: &[Option<Step>], seconds: &[f32], depth_error: f32) -> Vec<f32> {
    let noise = Noise::of(steps);
    let strength = |step: &Step, seconds: f32| {
        let rest = RESTING_SPEED * seconds;
        let across = (SIGNIFICANT * noise.across).max(rest);
        // Depth estimates also wander smoothly, so motion in depth alone must be twice as clear.
        let along = 2.0 * (SIGNIFICANT * noise.along).max(rest) + depth_error;
        (step.slide.norm() / across).hypot(step.recede / along)
    };
    let timed = steps.iter().zip(seconds);
    timed
        .map(|(step, &seconds)| step.as_ref().map_or(0.0, |step| strength(step, seconds)))
        .collect()
}

/// The movements, as runs of steps counted from 0, each with the timestep that it ends on.
fn movements(strengths: &[f32]) -> Vec<Timestep> {
    let above = (0..strengths.len()).filter(|&k| strengths[k] >= 1.0).map(Timestep);
    let mut timesteps = Vec::new();
    for run in Span::runs(above) {
        let usual = median(run.timesteps().map(|k| strengths[k.0])).unwrap_or(0.0);
        let whole: f32 = run.timesteps().map(|k| strengths[k.0]).sum();
        let kept =
            run.timesteps().filter(|k| whole >= DECISIVE && strengths[k.0] >= OF_MEDIAN * usual);
        timesteps.extend(kept.flat_map(|k| [k, Timestep(k.0 + 1)]));
    }
    timesteps
}

impl Toolbox {
    /// When an object moves more than breathing and the scene's noise account for.
    pub fn moving(&self, object: impl Into<ObjectRef>, range: Option<Span>) -> Result<Moving> {
        self.moving_along(object.into(), [0; 3], range)
    }

    /// `ranges` has only the motion that goes each way in `direction`.
    pub(crate) fn moving_along(
        &self,
        object: ObjectRef,
        direction: [i8; 3],
        range: Option<Span>,
    ) -> Result<Moving> {
        let object = (!self.is_camera(&object)).then(|| self.find(object)).transpose()?;
        let scope = self.scope(range)?;
        let wide = self.widened(scope.range);
        let Motion { mut steps, .. } = match object {
            None => self.camera_motion(wide)?,
            Some(object) if object.kind == Kind::Instrument => self.tip_motion(object.id, wide)?,
            Some(object) => {
                let mut steps = vec![None; wide.count() - 1];
                self.visit_patch(Patch::whole(object.id), wide, &mut |body, span| {
                    let mobile = most_mobile(body);
                    for timestep in span.timesteps().take(span.count() - 1) {
                        let seen = mobile.step(timestep).filter(|step| step.observed > 0.0);
                        steps[timestep.0 - wide.first.0] = seen.or_else(|| body.step(timestep));
                    }
                })?;
                Motion { range: wide, steps }
            }
        };
        steps.iter_mut().for_each(|step| *step = step.filter(|step| step.observed > 0.0));

        let seconds: Vec<f32> = wide.timesteps().map(|t| self.duration(t) as f32).collect();
        let mut strengths = strengths(&steps, &seconds, self.depth_error());
        strengths.iter_mut().filter(|_| object.is_none()).for_each(|it| *it *= CAMERA_KEENNESS);
        let moving = movements(&strengths).into_iter();
        let moving =
            moving.map(|k| Timestep(wide.first.0 + k.0)).filter(|&t| scope.range.contains(t));
        let velocity = |k: usize| {
            let of = |k: usize| steps[k].map(|s| in_camera_axes(&s.camera, s.vector) / seconds[k]);
            let around = k.saturating_sub(1)..steps.len().min(k + 1);
            let each: Vec<Vec3> = around.filter_map(of).collect();
            (!each.is_empty()).then(|| each.iter().sum::<Vec3>() / each.len() as f32)
        };
        let velocities = scope.cut(wide, &(0..wide.count()).map(velocity).collect::<Vec<_>>());
        let goes = |&timestep: &Timestep| {
            let velocity = scope.at(&velocities, timestep);
            let along = |axis: usize| {
                velocity.is_some_and(|it| {
                    it[axis] * f32::from(direction[axis].signum()) >= ALONG * it.norm()
                })
            };
            (0..3).all(|axis| direction[axis] == 0 || along(axis))
        };
        Ok(Moving {
            ranges: Span::runs(moving.filter(goes)),
            unknown: scope.runs(&velocities, Option::is_none),
            speeds: column(&velocities, |velocity| Some(velocity.norm())),
            velocities: column(&velocities, |&velocity| Some(velocity.into())),
            scope,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_movement_loses_its_slow_tail_and_a_twitch_is_none() {
        let found = Span::runs(movements(&[0.2, 8.0, 20.0, 4.0, 2.0, 0.5, 0.1, 1.5, 0.3, 3.0]));
        assert_eq!(found, [Span::new(1, 4), Span::new(9, 10)]);
    }
}
