//! What is known about one window of video before it is lifted to 4D: masks, tracks and depth.
//!
//! Everything here has one entry per frame of the window, in working pixels.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{Kind, Shape};
use crate::geometry::stats::median;
use crate::geometry::{Camera, Grid, Units};

/// What one value in the masks stands for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Label {
    /// Set when the label is one object. `None` is a class, which may cover several objects.
    pub name: Option<String>,
    pub class: String,
    pub kind: Kind,
    /// Its value in mask files. The paper's method numbers its instances in this order.
    pub value: u16,
    /// An instrument's shaft, if the user gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diameter_mm: Option<f32>,
}

impl Label {
    pub(crate) const DIAMETERS_MM: RangeInclusive<f32> = 0.5..=50.0;

    /// A class, whose kind its name tells.
    pub(crate) fn of_class(class: &str, value: u16) -> Self {
        Self {
            name: None,
            class: class.into(),
            kind: Kind::from_name(class),
            value,
            diameter_mm: None,
        }
    }

    pub(crate) fn shape(&self) -> Shape {
        Shape::of(self.name.as_deref().unwrap_or_default(), &self.class)
    }
}

/// Which label each pixel has.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Masks {
    /// 0 is no object, the border included; `n` is `legend[n - 1]`.
    pub frames: Vec<Grid<u8>>,
    /// From one window of a job to the next it only grows.
    pub legend: Vec<Label>,
}

impl Masks {
    pub(crate) fn label(&self, value: u8) -> Option<&Label> {
        self.legend.get(usize::from(value).checked_sub(1)?)
    }

    pub(crate) fn is_instrument(&self, value: u8) -> bool {
        self.label(value).is_some_and(|label| label.kind == Kind::Instrument)
    }
}

/// Points followed through the frames.
#[derive(Debug, Clone, PartialEq, Default)]
pub(crate) struct Tracks {
    /// How many points each frame has; it may be 0.
    pub points: usize,
    /// `[frame][point]`. A hidden point has an estimate; imported tracks may hold NaN.
    pub positions: Vec<[f32; 2]>,
    /// `[frame][point]`.
    pub visible: Vec<bool>,
}

impl Tracks {
    pub(crate) fn positions_at(&self, frame: usize) -> &[[f32; 2]] {
        &self.positions[frame * self.points..][..self.points]
    }

    pub(crate) fn visible_at(&self, frame: usize) -> &[bool] {
        &self.visible[frame * self.points..][..self.points]
    }
}

/// What a source of depth says of itself.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct DepthQuality {
    /// The usual error of one surface's depth against another's, as a share of depth.
    pub error: f32,
    /// False if its instruments are placed by their masks, and so tell nothing new.
    pub sees_instruments: bool,
}

impl DepthQuality {
    /// For a source that states nothing: depth from one camera errs by 7 to 18 % on real pictures.
    pub(crate) const UNSTATED: Self = Self { error: 0.15, sees_instruments: true };
    /// What a source may state.
    pub(crate) const ERRORS: RangeInclusive<f32> = 0.001..=1.0;
}

/// Depth and cameras.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Geometry {
    /// Along the optical axis: finite and positive, or 0 where unknown, the border included.
    pub depth: Vec<Grid<f32>>,
    pub cameras: Vec<Camera>,
    pub units: Units,
    pub quality: DepthQuality,
}

impl Geometry {
    /// The median depth, which thresholds are relative to; `None` if no depth is known.
    pub(crate) fn scene_depth(&self) -> Option<f32> {
        // A prime step, so that the samples do not line up in columns.
        let samples = self.depth.iter().flat_map(|map| map.values().iter().step_by(211));
        let every = self.depth.iter().flat_map(|map| map.values());
        let known = |depth: &f32| (*depth > 0.0).then_some(*depth);
        median(samples.filter_map(known)).or_else(|| median(every.filter_map(known)))
    }

    /// Multiplies every length by `factor`.
    pub(crate) fn scale(&mut self, factor: f32) {
        if factor == 1.0 {
            return;
        }
        for depth in self.depth.iter_mut().flat_map(Grid::values_mut) {
            *depth *= factor;
        }
        for camera in &mut self.cameras {
            camera.camera_from_world = camera.camera_from_world.scaled(factor);
        }
    }
}
