//! `displacement`: which way something moves between two timesteps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tool;
use super::measure::{GRIP_RADIUS, Motion, Noise, Patch, Step, Vec2, Vec3, in_camera_axes};
use super::{CAMERA, Near, ObjectRef, Output, Toolbox};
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

impl Tool for Request {
    const NAME: &'static str = "displacement";
    const DESCRIPTION: &'static str = "How far and which way an object (an instrument's tip) moves \
        from start to end, camera motion removed. direction is [x, y, z] of -1, 0, 1: x right, y \
        down, z away from the camera. shares says how much of the motion is on each axis, and \
        confidence how likely its sign is right. object may be \"camera\".";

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
    /// Each component's share of the squared length.
    pub shares: Option<[f32; 3]>,
    /// The probability that each component has the right sign, from 0.5 to 1.
    pub confidence: Option<[f32; 3]>,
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
    depth: f32,
}

impl Travel {
    /// Depth may be off by `depth_error`, a share of it, beyond its jitter.
    fn confidence(&self, depth_error: f32) -> [f32; 3] {
        let slow = [DRIFT, DRIFT, depth_error.max(DRIFT)].map(|share| share * self.depth);
        // The logistic curve with this slope is the normal distribution's to within 0.01.
        [0, 1, 2].map(|axis| {
            1.0 / (1.0
                + (-1.702 * self.vector[axis].abs() / self.noise[axis].hypot(slow[axis])).exp())
        })
    }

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
        Some(Self { vector, noise, direction: [0, 1, 2].map(sign), observed, depth: first.depth })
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
        let object = object.into();
        let object = (!self.is_camera(&object)).then(|| self.find(object)).transpose()?;
        let span = Span { first: self.checked("start", start)?, last: self.checked("end", end)? };
        if end <= start {
            let cause = format!("timestep {end} is not after start ({start})");
            return Err(Error::bad_input("end", cause, "Give two timesteps, the earlier as start"));
        }
        let wide = self.widened(span);
        let is_instrument = object.is_some_and(|it| it.kind == Kind::Instrument);
        let motion = match (object, &near) {
            (None, _) => Some(self.camera_motion(wide)?),
            (Some(object), None) if is_instrument => Some(self.tip_motion(object.id, wide)?),
            (Some(object), None) => Some(self.motion(Patch::whole(object.id), wide)?),
            (Some(object), Some(near)) => {
                let patch = self.patch_near(object, near, span, GRIP_RADIUS)?;
                patch.map(|patch| self.motion(patch, wide)).transpose()?
            }
        };
        // A tip is good to a pixel or two, and tissue is tracked between pixels.
        let scaling = self.scene.scaling();
        let step = 2.0 * scaling.magnification();
        let grain = if is_instrument { step } else { 0.0 };
        let travel = motion.as_ref().and_then(|m| Travel::of(m.within(span), m.noise(), grain));
        let travel = travel.filter(|travel| travel.observed > 0.0);
        Ok(Displacement {
            units: self.scene.units(),
            vector: travel.map(|travel| travel.vector.into()),
            direction: travel.map(|travel| travel.direction),
            noise: travel.map(|travel| travel.noise.into()),
            shares: travel.map(|it| {
                it.vector.try_normalize(0.0).unwrap_or_default().map(|it| it * it).into()
            }),
            confidence: travel.map(|it| it.confidence(self.depth_error())),
            observed: travel.map_or(0.0, |travel| travel.observed),
            note: travel.is_none().then(|| {
                self.why_unknown(object.map_or(CAMERA, |it| &it.name), span, motion.as_ref())
            }),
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
