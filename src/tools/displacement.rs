//! `displacement`: which way something moves between two timesteps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measure::{GRIP_RADIUS, Motion, Noise, Patch, Step, Vec2, Vec3, in_camera_axes};
use super::registry::Arguments;
use super::{Near, ObjectRef, Output, Toolbox};
use crate::geometry::{Span, Timestep, Units};
use crate::scene::Kind;
use crate::{Error, Result};

/// Motion must stand this many deviations clear of the noise to count at all: across the line of
/// sight and along it. Noise passes each about once in twenty times.
const SIGNIFICANT: [f32; 2] = [2.5, 2.0];
/// Slow errors of the camera's pose reach this share of depth, and leave no jitter to measure.
const DRIFT: f32 = 0.003;
/// A component under this share of the whole is within 6 degrees of no motion on its axis.
const MINOR: f32 = 0.1;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    pub object: ObjectRef,
    /// First timestep
    pub start: Timestep,
    /// Last timestep
    pub end: Timestep,
    /// Only the part next to this object, or at this pixel [x, y] at start
    #[serde(default)]
    #[schemars(with = "Near")]
    pub near: Option<Near>,
}

impl Arguments for Request {
    const NAME: &'static str = "displacement";
    const DESCRIPTION: &'static str = "How far and which way an object (an instrument's tip) moves \
        from start to end, camera motion removed. direction is [x, y, z] of -1, 0, 1: x right, y \
        down, z away from the camera.";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.displacement(self.object, self.start, self.end, self.near)?)
    }
}

/// The result of [`Toolbox::displacement`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Displacement {
    /// The unit of length.
    pub units: Units,
    /// The motion in the camera's axes at the start.
    pub vector: Option<[f32; 3]>,
    /// Its signs, with 0 for a component that is within noise.
    pub direction: Option<[i8; 3]>,
    /// The standard deviation of each component.
    pub noise: Option<[f32; 3]>,
    /// The mean share of the points that was seen on the way.
    pub observed: f32,
    /// Why there is no vector.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// The sum of some steps, judged against the noise.
#[derive(Debug, Clone, Copy)]
pub(super) struct Travel {
    pub vector: Vec3,
    pub noise: Vec3,
    pub direction: [i8; 3],
    pub observed: f32,
}

impl Travel {
    /// `None` without steps, or if one is unknown.
    /// A component of less than `grain` pixels is no motion, however little noise there is.
    pub(super) fn of(steps: &[Option<Step>], noise: Noise, grain: f32) -> Option<Self> {
        let steps: Vec<Step> = steps.iter().copied().collect::<Option<_>>()?;
        let first = steps.first()?;
        let vector = in_camera_axes(&first.camera, steps.iter().map(|step| step.vector).sum());
        let slide: Vec2 = steps.iter().map(|step| step.slide).sum();
        let recede: f32 = steps.iter().map(|step| step.recede).sum();
        let moved = slide.norm() > (SIGNIFICANT[0] * noise.across).max(DRIFT)
            || recede.abs() > (SIGNIFICANT[1] * noise.along).max(DRIFT);
        let across = noise.across.max(grain / first.camera.intrinsics.fx);
        let noise = Vec3::new(across, across, noise.along) * first.depth;
        let sign = |axis: usize| {
            let counts = moved && vector[axis].abs() > noise[axis].max(MINOR * vector.norm());
            if counts { vector[axis].signum() as i8 } else { 0 }
        };
        let observed = steps.iter().map(|step| step.observed).sum::<f32>() / steps.len() as f32;
        Some(Self { vector, noise, direction: [0, 1, 2].map(sign), observed })
    }
}

impl Toolbox {
    /// How an object, or its part `near` a place, moves between two timesteps. For an instrument
    /// this is its working end.
    pub fn displacement(
        &self,
        object: impl Into<ObjectRef>,
        start: Timestep,
        end: Timestep,
        near: Option<Near>,
    ) -> Result<Displacement> {
        let object = self.find(object)?;
        let span = Span { first: self.checked("start", start)?, last: self.checked("end", end)? };
        if end <= start {
            let cause = format!("timestep {end} is not after start ({start})");
            return Err(Error::bad_input("end", cause, "Give two timesteps, the earlier as start"));
        }
        let wide = self.widened(span);
        let motion = match (&near, object.kind) {
            (None, Kind::Instrument) => Some(self.stroke(object.id, wide)?),
            (None, _) => Some(self.motion(Patch::whole(object.id), wide)?),
            (Some(near), _) => {
                let patch = self.patch_near(object, near, span, GRIP_RADIUS)?;
                patch.map(|patch| self.motion(patch, wide)).transpose()?
            }
        };
        // A tip is good to a pixel or two, and tissue is tracked between pixels.
        let scaling = self.scene.scaling();
        let step = 2.0 * scaling.magnification();
        let grain = if object.kind == Kind::Instrument { step } else { 0.0 };
        let travel = motion.as_ref().and_then(|m| Travel::of(m.within(span), m.noise(), grain));
        let travel = travel.filter(|travel| travel.observed > 0.0);
        Ok(Displacement {
            units: self.scene.units(),
            vector: travel.map(|travel| travel.vector.into()),
            direction: travel.map(|travel| travel.direction),
            noise: travel.map(|travel| travel.noise.into()),
            observed: travel.map_or(0.0, |travel| travel.observed),
            note: travel.is_none().then(|| self.why_unknown(&object.name, span, motion.as_ref())),
        })
    }

    fn why_unknown(&self, name: &str, span: Span, motion: Option<&Motion>) -> String {
        if !self.segments().iter().any(|segment| segment.shared_with(span) == Some(span)) {
            return "a cut or a stretch without geometry lies between start and end".into();
        }
        let Some(motion) = motion else {
            return format!("{name} is not seen near that place from timestep {}", span.first);
        };
        let steps = span.timesteps().zip(motion.within(span));
        let seen = steps.filter(|(_, step)| step.is_some_and(|step| step.observed > 0.0));
        let longest = Span::runs(seen.map(|(t, _)| t)).into_iter().max_by_key(|run| run.count());
        match longest {
            Some(run) => {
                format!("{name} is only in view from timestep {} to {}", run.first, run.last.0 + 1)
            }
            None => {
                format!("{name} is hidden or absent from timestep {} to {}", span.first, span.last)
            }
        }
    }
}
