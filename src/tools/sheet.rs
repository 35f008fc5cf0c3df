//! `sheet`: several timesteps in one picture.

use image::RgbImage;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Tool;
use super::picture::Annotations;
use super::{Output, Toolbox};
use crate::geometry::{Scaling, Timestep};
use crate::{Error, Result, draw};

const MOST_TIMESTEPS: usize = 12;
/// Models shrink a larger picture themselves.
const MOST_AREA: usize = 1_500_000;
const GAP: usize = 4;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    /// Up to 12
    timesteps: Vec<Timestep>,
    /// Outline and name each object
    #[serde(default)]
    marks: bool,
    /// A point [x, y] to ring in all
    #[serde(default)]
    #[schemars(with = "[f32; 2]")]
    pixel: Option<[f32; 2]>,
    /// A candidate track: one point to ring for each timestep
    #[serde(default)]
    pixels: Vec<[f32; 2]>,
    /// Magnify 1 to 8 times around that point, with coordinate ticks
    #[serde(default)]
    #[schemars(with = "f32")]
    zoom: Option<f32>,
    #[serde(default)]
    #[schemars(skip)]
    in_thousandths: bool,
}

impl Tool for Request {
    const NAME: &'static str = "sheet";
    const DESCRIPTION: &'static str = "The frames at several timesteps side by side. Use it to see \
        when something starts or ends, or which way it goes.";

    const GIVES_PICTURE: bool = true;

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        let (count, Self { marks, zoom, in_thousandths, .. }) = (self.timesteps.len(), &self);
        if !(1..=MOST_TIMESTEPS).contains(&count) || ![0, count].contains(&self.pixels.len()) {
            let cause = format!("there are {count}, with {} pixels", self.pixels.len());
            let remedy = format!("Give 1 to {MOST_TIMESTEPS}, and a pixel for each or for none");
            return Err(Error::bad_input("timesteps", cause, remedy));
        }
        let (size, columns) = (
            Scaling::within(toolbox.scene().size(), MOST_AREA / count).working,
            (count - 1).isqrt() + 1,
        );
        let [across, down] = [size.width + GAP, size.height + GAP];
        let [width, height] =
            [columns * across, count.div_ceil(columns) * down].map(|it| (it - GAP) as u32);
        let mut sheet = RgbImage::from_pixel(width, height, draw::WHITE.into());
        for (n, &timestep) in self.timesteps.iter().enumerate() {
            let point = self.pixels.get(n).copied().or(self.pixel);
            let annotations = Annotations {
                marks: *marks,
                point,
                track: &[],
                zoom: *zoom,
                in_thousandths: *in_thousandths,
            };
            let (mut image, mut tags) = toolbox.picture(timestep, &annotations, size)?;
            tags.put(
                &mut image,
                [across as f32, down as f32],
                &format!("timestep {timestep}"),
                draw::BLACK,
            );
            image::imageops::replace(
                &mut sheet,
                &image,
                (n % columns * across) as i64,
                (n / columns * down) as i64,
            );
        }
        Ok(Output {
            value: json!({"timesteps": self.timesteps, "width": width, "height": height}),
            image: Some(sheet),
        })
    }
}
