//! `frame`: the picture at a timestep.

use image::RgbImage;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::registry::Arguments;
use super::{Output, Toolbox};
use crate::geometry::Timestep;
use crate::{Error, Result, draw};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    timestep: Timestep,
    /// Outline each object and write its id and name on it
    #[serde(default)]
    marks: bool,
}

impl Arguments for Request {
    const NAME: &'static str = "frame";
    const DESCRIPTION: &'static str = "The video frame at a timestep. Use it for what geometry \
        cannot tell, such as smoke, colour or whether jaws are open.";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        let image = toolbox.frame(self.timestep, self.marks)?;
        let value =
            json!({"timestep": self.timestep, "width": image.width(), "height": image.height()});
        Ok(Output { value, image: Some(image) })
    }
}

impl Toolbox {
    /// The picture at a timestep, at the input's size; with `marks`, its objects are numbered.
    pub fn frame(&self, timestep: Timestep, marks: bool) -> Result<RgbImage> {
        let frame = self.checked("timestep", timestep)?.0 * self.scene.stride();
        let mut image = self.scene.image(frame)?.ok_or_else(|| {
            let cause = format!("the scene keeps no picture at timestep {timestep}");
            Error::bad_input(
                "timestep",
                cause,
                "Choose one at which `objects` lists something as present",
            )
        })?;
        if marks && let Some(maps) = self.scene.maps(timestep)? {
            let objects = self.scene.objects().iter();
            let captions: Vec<String> = objects.map(|o| format!("{} {}", o.id, o.name)).collect();
            draw::numbered(&mut image, &maps.objects, &captions);
        }
        Ok(image)
    }
}
