//! `frame`: the picture at a timestep.

use image::RgbImage;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Tool;
use super::picture::Annotations;
use super::{Output, Toolbox};
use crate::Result;
use crate::geometry::Timestep;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    timestep: Timestep,
    /// Outline each object and write its id and name on it
    #[serde(default)]
    marks: bool,
    /// A candidate point [x, y] to ring
    #[serde(default)]
    #[schemars(with = "[f32; 2]")]
    pixel: Option<[f32; 2]>,
    /// A candidate track to draw as a line
    #[serde(default)]
    pixels: Vec<[f32; 2]>,
    /// Magnify 1 to 8 times around pixel, with coordinate ticks
    #[serde(default)]
    #[schemars(with = "f32")]
    zoom: Option<f32>,
    #[serde(default)]
    #[schemars(skip)]
    in_thousandths: bool,
}

impl Tool for Request {
    const NAME: &'static str = "frame";
    const DESCRIPTION: &'static str = "The video frame at a timestep. Use it for what geometry \
        cannot tell, such as smoke or colour, and zoomed to check a place.";

    const GIVES_PICTURE: bool = true;

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        let Self { marks, pixel: point, zoom, in_thousandths, .. } = self;
        let annotations = Annotations { marks, point, track: &self.pixels, zoom, in_thousandths };
        let (image, _) = toolbox.picture(self.timestep, &annotations, toolbox.scene().size())?;
        let value =
            json!({"timestep": self.timestep, "width": image.width(), "height": image.height()});
        Ok(Output { value, image: Some(image) })
    }
}

impl Toolbox {
    /// The picture at a timestep, at the input's size; with `marks`, its objects are numbered.
    pub fn frame(&self, timestep: Timestep, marks: bool) -> Result<RgbImage> {
        Ok(self
            .picture(timestep, &Annotations { marks, ..Annotations::default() }, self.scene.size())?
            .0)
    }
}
