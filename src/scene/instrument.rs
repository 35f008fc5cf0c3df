//! An instrument in each frame: its shaft, its working end, its place in space and its touch.

use serde::{Deserialize, Serialize};

use super::ObjectId;
use crate::geometry::stats::ramp;
use crate::geometry::{Pixel, Point, Scaling};

/// Where one instrument is in one frame, from [`Scene::instrument_poses`](super::Scene::instrument_poses).
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct InstrumentPose {
    /// Which instrument.
    pub object: ObjectId,
    /// The scene's frame.
    pub frame: usize,
    /// The tip in the input's pixels.
    pub pixel: [f32; 2],
    /// Whether the tip is behind something or outside the picture, and so only an estimate.
    pub hidden: bool,
    /// The tip in world axes; `None` where no depth is known.
    pub position: Option<[f32; 3]>,
    /// A unit vector along the shaft toward the tip, in world axes.
    pub axis: Option<[f32; 3]>,
    /// The gap between the jaws' ends over their length, if it has jaws and they are seen.
    pub jaw_opening: Option<f32>,
    /// The probability that the tip touches tissue; `None` while none is seen there.
    pub touch: Option<f32>,
}

/// All that is stored of one instrument in one frame.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct InstrumentState {
    /// Whether the tip is behind something or outside the picture, and so only an estimate.
    pub hidden: bool,
    /// Midway between the jaws' ends.
    pub tip: Pixel,
    /// About nine true tips in ten lie within twice this.
    pub sigma_px: f32,
    /// Where the jaws begin.
    pub wrist: Pixel,
    /// The jaws' ends; `None` for an instrument without jaws, and while the tip is hidden.
    pub jaws: Option<[Pixel; 2]>,
    /// The gap between those ends over the jaws' length.
    pub jaw_opening: Option<f32>,
    pub shaft: Shaft,
    /// `None` until it is placed, and where no depth is known.
    pub place: Option<Place>,
}

/// The picture of a straight cylinder.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shaft {
    /// The point of the axis that is level with the tip.
    pub end: Pixel,
    /// A unit vector along the axis, toward the tip.
    pub heading: Pixel,
    /// The width that the shaft would have at `end`, in pixels.
    pub width: f32,
    /// The standard deviation of the logarithm of `width`.
    pub sigma_width: f32,
    /// The growth of width, and so of inverse depth, per pixel toward the port, as a share of
    /// its value at `end`.
    pub taper: f32,
}

/// Where an instrument is in space, in the scene's units.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Place {
    /// The tip in world axes.
    pub position: Point,
    /// The tip's depth along the optical axis, and its standard deviation.
    pub depth: f32,
    pub sigma_depth: f32,
    /// A unit vector along the shaft toward the tip, in world axes.
    pub axis: Point,
}

/// Whether the tip touches tissue, labelled or not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Touch {
    pub probability: f32,
    /// The likeliest distance in front of the tissue, in log depth.
    pub gap: f32,
    /// Their probabilities add up to the tip's.
    pub neighbours: Vec<Neighbour>,
}

/// One tissue beside a tip in the picture.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Neighbour {
    /// `None` is tissue without a label.
    pub object: Option<ObjectId>,
    pub probability: f32,
    /// Where it comes closest.
    pub pixel: Pixel,
    /// From 1, if it moves with the tip, to -1, if one slides past the other.
    pub moving_together: Option<f32>,
}

/// One instrument through one window. Until it is stored, objects are labels in the masks, and
/// pixels are the working ones.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Instrument {
    pub object: ObjectId,
    /// One per frame; `None` while it is absent.
    pub states: Vec<Option<InstrumentState>>,
    /// One per frame; `None` while no tissue is seen at its tip.
    pub touches: Vec<Option<Touch>>,
}

impl Instrument {
    /// As it is stored: in the input's pixels, and with each label's object.
    pub(crate) fn stored(
        mut self,
        scaling: Scaling,
        object: impl Fn(usize) -> Option<ObjectId>,
    ) -> Option<Self> {
        // JSON has no NaN, so one such number would make the whole window unreadable.
        for (state, touch) in self.states.iter_mut().zip(&mut self.touches) {
            *state = state.map(|it| it.in_input(scaling)).filter(InstrumentState::is_finite);
            touch.take_if(|it| state.is_none() || !(it.probability + it.gap).is_finite());
        }
        for neighbour in self.touches.iter_mut().flatten().flat_map(|touch| &mut touch.neighbours) {
            neighbour.object = neighbour.object.and_then(&object);
            neighbour.pixel = scaling.to_input(neighbour.pixel.into()).into();
        }
        Some(Self { object: object(self.object)?, ..self })
    }
}

impl Shaft {
    /// No part of a shaft in view is nearer or farther than its end by more than this factor.
    pub(crate) const DEPTH_RANGE: f32 = 4.0;
    /// Jaws and hinge reach this many shaft widths back from the tip.
    pub(crate) const WORKING_END: f32 = 2.5;

    /// How far behind `end` a pixel lies.
    pub(crate) fn behind(&self, pixel: Pixel) -> f32 {
        (self.end - pixel).dot(&self.heading)
    }

    /// The depth at `end` over the axis's depth beside `pixel`.
    pub(crate) fn nearness(&self, pixel: Pixel) -> f32 {
        (1.0 + self.taper * self.behind(pixel)).clamp(1.0 / Self::DEPTH_RANGE, Self::DEPTH_RANGE)
    }

    /// The depth of the cylinder's surface at `pixel`, over the depth at `end`.
    pub(crate) fn surface(&self, pixel: Pixel, focal: f32) -> f32 {
        let (nearness, aside) = (self.nearness(pixel), self.heading.perp(&(pixel - self.end)));
        let width = self.width * nearness;
        let height = (1.0 - (2.0 * aside / width).powi(2)).max(0.0).sqrt();
        1.0 / nearness / (1.0 + height * self.radius(pixel, focal))
    }

    /// How far the axis lies behind the surface beside `pixel`, as a share of depth: one radius, and
    /// more along a slanted line of sight. The jaws are flat, so that a tip that touches has no gap.
    pub(crate) fn radius(&self, pixel: Pixel, focal: f32) -> f32 {
        let thickness = ramp(self.behind(pixel) / self.width, 0.0, Self::WORKING_END);
        thickness * self.width * (self.nearness(pixel) / focal).hypot(self.taper) / 2.0
    }
}

impl InstrumentState {
    /// The point of its middle line, through tip, wrist and shaft, that is nearest to `pixel`.
    pub(crate) fn nearest(&self, pixel: Pixel) -> Pixel {
        let (jaw, Shaft { end, heading, .. }) = (self.wrist - self.tip, self.shaft);
        let share = ((pixel - self.tip).dot(&jaw) / jaw.norm_squared().max(1.0)).clamp(0.0, 1.0);
        let on_jaw = self.tip + jaw * share;
        let on_shaft = end - heading * self.shaft.behind(pixel).max(self.shaft.behind(self.wrist));
        if (on_jaw - pixel).norm() < (on_shaft - pixel).norm() { on_jaw } else { on_shaft }
    }

    fn is_finite(&self) -> bool {
        let Shaft { end, heading, width, sigma_width, taper } = self.shaft;
        let pixels =
            self.tip + self.wrist + end + heading + self.jaws.iter().flatten().sum::<Pixel>();
        (pixels.sum() + self.sigma_px + width + sigma_width + taper).is_finite()
    }

    fn in_input(self, scaling: Scaling) -> Self {
        let moved = |pixel: Pixel| Pixel::from(scaling.to_input(pixel.into()));
        let factor = scaling.magnification();
        let Shaft { end, width, taper, .. } = self.shaft;
        let (end, width, taper) = (moved(end), width * factor, taper / factor);
        Self {
            tip: moved(self.tip),
            sigma_px: self.sigma_px * factor,
            wrist: moved(self.wrist),
            jaws: self.jaws.map(|ends| ends.map(moved)),
            shaft: Shaft { end, width, taper, ..self.shaft },
            ..self
        }
    }
}
