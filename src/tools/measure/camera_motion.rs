//! The camera's own motion, as that of the point which it looks at.

use super::{Motion, Step, Vec3};
use crate::Result;
use crate::geometry::{Span, Timestep};
use crate::tools::{ObjectRef, Toolbox};

/// Stands for the camera, unless an object has this name or class.
pub(crate) const CAMERA: &str = "camera";

impl Toolbox {
    pub(in crate::tools) fn is_camera(&self, object: &ObjectRef) -> bool {
        matches!(object, ObjectRef::Name(name) if name.eq_ignore_ascii_case(CAMERA))
            && self.find(object.clone()).is_err()
    }

    pub(in crate::tools) fn camera_motion(&self, range: Span) -> Result<Motion> {
        let mut steps = self.joined(range, |part| {
            let depth = part.window.scene_depth;
            let step = |timestep: Timestep| {
                let (camera, next) =
                    (*part.window.camera(timestep)?, part.window.camera(Timestep(timestep.0 + 1))?);
                let [from, to] = [&camera, next]
                    .map(|it| Vec3::from(it.camera_from_world.apply_inverse([0.0, 0.0, depth])));
                let seen = Vec3::from(camera.camera_from_world.apply(to.into()));
                let (slide, recede) = (seen.xy() / seen.z, (seen.z / depth).ln());
                Some(Step { vector: to - from, slide, recede, depth, observed: 1.0, camera })
            };
            Ok(part.span.timesteps().map(step).collect())
        })?;
        steps.pop();
        Ok(Motion { range, steps })
    }
}
