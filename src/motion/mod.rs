//! How instruments moved: the field's measures, and how far to trust them. `docs/motion.md`
//! defines each.

mod flags;
mod measures;
mod of_scene;
mod path;
mod picture;
mod smoothness;
#[cfg(test)]
pub(crate) mod tests;
mod tuning;

use serde::{Deserialize, Serialize};

pub(crate) use self::flags::Flag;
pub(crate) use self::measures::{CameraMeasures, Measures, Motion, Pair};
pub(crate) use self::path::{Path, RATE};
pub(crate) use self::picture::Picture;
pub(crate) use self::tuning::flags::THINNEST;
use crate::geometry::{Camera, Pixel, Point, Rect, Units};
use crate::scene::InstrumentState;

/// A port is taken to lie this many picture widths behind the tip, along the shaft.
const PORT_REACH: f32 = 0.8;

/// All that the measures are taken from.
pub(crate) struct Recording {
    /// In order. Frames outside the body, and a few at each cut, are not among them.
    pub moments: Vec<Moment>,
    pub tools: Vec<Tool>,
    /// When the first frame begins and the last ends, left out or not.
    pub seconds: [f64; 2],
    pub fps: f64,
    /// The focal length, in widths of the scope's picture.
    pub focal: f32,
    pub units: Units,
}

/// One frame.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Moment {
    /// In the whole input.
    pub frame: usize,
    pub seconds: f64,
    /// Counts the cuts so far. Each shot has a world of its own.
    pub shot: usize,
    /// Where the camera is, and the point that it looks at.
    pub eye: Point,
    pub gaze: Point,
    pub picture: Picture,
}

pub(crate) struct Tool {
    pub name: String,
    /// One for each moment; `None` while it is absent.
    pub tips: Vec<Option<Tip>>,
}

/// One instrument in one frame, in the input's pixels.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Tip {
    pub state: InstrumentState,
    /// The way from the middle of the picture to its port, as a unit vector.
    pub port: Pixel,
    /// Its diameter in the recording's units, by its width and depth.
    pub diameter: Option<f32>,
    /// Whether it might be another instrument.
    pub is_doubtful: bool,
}

impl Moment {
    /// The camera looks at a point `depth` ahead.
    pub(crate) fn new(
        frame: usize,
        seconds: f64,
        shot: usize,
        camera: &Camera,
        depth: f32,
        picture: Picture,
    ) -> Self {
        let [eye, gaze] =
            [0.0, depth].map(|z| camera.camera_from_world.apply_inverse([0.0, 0.0, z]).into());
        Self { frame, seconds, shot, eye, gaze, picture }
    }
}

impl Tip {
    /// `content` is the scope's picture, in the pixels of `state` and `focal`.
    pub(crate) fn new(state: InstrumentState, content: Rect, focal: f32) -> Self {
        let [x, y, width, height] = <[usize; 4]>::from(content).map(|it| it as f32);
        let port = state.shaft.end - state.shaft.heading * PORT_REACH * width;
        let port = port - Pixel::new(x + width / 2.0, y + height / 2.0);
        let diameter = state.place.map(|place| state.shaft.width * place.depth / focal);
        Self {
            state,
            port: port.try_normalize(0.0).unwrap_or_default(),
            diameter,
            is_doubtful: false,
        }
    }
}

/// The side of the picture that these tips' ports are on. Surgeons speak of left and right, so
/// those take in the corners.
pub(crate) fn side<'a>(tips: impl Iterator<Item = &'a Tip>) -> &'static str {
    let way: Pixel = tips.map(|tip| tip.port).sum();
    match (way.y.abs() > 3.0 * way.x.abs(), way.x < 0.0, way.y < 0.0) {
        (false, true, _) => "left",
        (false, false, _) => "right",
        (true, _, true) => "top",
        (true, _, false) => "bottom",
    }
}
