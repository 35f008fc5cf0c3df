//! `motion`: the measures of `lap4d motion`, for any range of a scene.

use schemars::JsonSchema;
use serde::Deserialize;

use super::registry::{Range, Tool};
use super::{Output, Toolbox};
use crate::Result;
use crate::geometry::Span;
use crate::motion::{Motion, Recording};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    #[serde(default)]
    range: Range,
}

impl Tool for Request {
    const NAME: &'static str = "motion";
    const DESCRIPTION: &'static str = "How every instrument's tip moved over the range: time in \
        view, path length, speed per second, idle share, movements, smoothness (nearer 0 is \
        smoother), working volume and jaw closings; the distance between tips; the camera's \
        motion; and `flags`, the seconds to distrust.";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.measures(self.range.0)?)
    }
}

impl Toolbox {
    pub(crate) fn measures(&self, range: Option<Span>) -> Result<Motion> {
        let (scene, range) = (self.scene(), self.scope(range)?.range);
        let last = if range.last.0 + 1 == scene.timesteps() {
            scene.frames() - 1
        } else {
            range.last.0 * scene.stride()
        };
        Ok(Recording::of_scene(scene, range.first.0 * scene.stride()..last + 1)?.measure())
    }
}
