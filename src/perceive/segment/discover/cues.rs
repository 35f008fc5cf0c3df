//! What speaks for a patch being an instrument: its shape, colour and motion, and a head's belief.

use std::sync::LazyLock;

use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::super::frame_buffer::FrameBuffer;
use super::super::patch::{self, Field, Patch};
use super::super::view::{CERTAIN, Scores, View};
use crate::geometry::stats::{median, ramp};
use crate::geometry::{Grid, Size};
use crate::perceive::flow::{self, Pyramid};
use crate::perceive::segment::tuning::cues::*;

pub(super) const COUNT: usize = 13;

/// Logistic regressions, which `models/train_finder.py` fits to renders.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Weights {
    pub with_head: [f32; COUNT],
    pub without_head: [f32; COUNT],
}

static WEIGHTS: LazyLock<Weights> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../../models/instrument-finder/cues.json"))
        .expect("a test reads the built-in weights")
});

/// All that is known of one frame, by cell.
pub(super) struct Cues {
    colours: Colours,
    /// Along x and y, to a neighbouring key frame.
    motion: Option<[Grid<f32>; 2]>,
    /// A head's log odds of an instrument.
    pub odds: Option<Scores>,
}

impl Cues {
    pub(super) fn new(
        buffer: &FrameBuffer,
        frame: usize,
        field: &Field,
        odds: Option<Scores>,
    ) -> Self {
        let (view, image) = (buffer.sam.view, |frame| &buffer.clip.images[frame - buffer.first()]);
        let other =
            buffer.keys.iter().filter(|&&key| key != frame).min_by_key(|key| key.abs_diff(frame));
        let motion = other.map(|&other| {
            let flow = flow::between(&Pyramid::new(image(frame)), &Pyramid::new(image(other)));
            let shift = |x, y| flow.at(view.to_pixel([x as f32, y as f32]));
            [0, 1].map(|axis| {
                Grid::from_fn(view.cells(), |x, y| shift(x, y)[axis] / view.crop.size().side())
            })
        });
        Self { colours: Colours::new(image(frame), view, field), motion, odds }
    }

    /// The log odds that a patch is an instrument.
    pub(super) fn verdict(&self, patch: &Patch, field: &Field) -> f32 {
        let weights = if self.odds.is_some() { &WEIGHTS.with_head } else { &WEIGHTS.without_head };
        let sum =
            |cues: [f32; COUNT]| cues.iter().zip(weights).map(|(cue, weight)| cue * weight).sum();
        self.of(patch, field).map_or(-CERTAIN, sum)
    }

    /// No cue is reliable alone: a gallbladder is grey, a fold is slender, and a shaft seen end-on
    /// is neither long nor, in blood, grey. The last two are 0 in a still.
    pub(super) fn of(&self, patch: &Patch, field: &Field) -> Option<[f32; COUNT]> {
        let bar = patch::bar(patch)?;
        let sides = patch::cells(&patch::without(&patch::outline(patch), &field.rim));
        let around = patch::both(&patch::without(&patch::grown(patch, 5), patch), &field.inside);
        // The rim is two cells deep. An instrument meets it with its end; tissue lies along it.
        let contact = patch::count(&patch::both(patch, &field.rim)) as f32 / 2.0 / bar.length;
        let Colours { warmth, brightness, usual_warmth, usual_brightness } = &self.colours;
        let [warm, bright] = [warmth, brightness].map(|map| median_over(map, patch));
        let apart = self.motion.as_ref().map(|maps| {
            let [x, y] =
                maps.each_ref().map(|map| median_over(map, patch) - median_over(map, &around));
            (x.hypot(y) / RESTING).ln_1p()
        });
        let belief = |odds: &Scores| patch::mean_within(&odds.map(|it| it.clamp(-4.0, 4.0)), patch);
        Some([
            1.0,
            self.odds.as_ref().map_or(0.0, belief),
            patch::straightness(&sides),
            (bar.length / bar.width).min(8.0).ln(),
            field.share(patch).max(1e-4).ln(),
            f32::from(contact > 0.0),
            contact.min(1.5),
            ramp(warm / usual_warmth, 1.0, 0.2),
            ramp(bright / usual_brightness, 1.0, 0.4),
            ramp(bright, 200.0, 240.0),
            ramp(median_over(warmth, &around) - warm, 0.0, 0.2),
            f32::from(apart.is_some()),
            apart.unwrap_or(0.0),
        ])
    }
}

/// A frame's colours. They are read against the frame's own, since scopes differ in white balance.
struct Colours {
    /// 0 for grey and blue, towards 1 for red and yellow.
    warmth: Grid<f32>,
    brightness: Grid<f32>,
    usual_warmth: f32,
    usual_brightness: f32,
}

fn median_over(values: &Grid<f32>, patch: &Patch) -> f32 {
    let inside = values.values().iter().zip(patch.values()).filter(|(_, set)| **set);
    median(inside.map(|(value, _)| *value)).unwrap_or(0.0)
}

impl Colours {
    fn new(image: &RgbImage, view: View, field: &Field) -> Self {
        let map = |measure: fn([f32; 3]) -> f32| {
            let at = |x, y| measure(image.get_pixel(x as u32, y as u32).0.map(f32::from));
            view.average(Size::of(image), at)
        };
        // The offset keeps the noise in dark cells from counting as colour.
        let warmth = map(|[red, green, blue]| (red - green.min(blue)) / (red + 8.0));
        let brightness = map(|[red, green, blue]| red.max(green).max(blue));
        let usual_warmth = median_over(&warmth, &field.inside).max(0.05);
        let usual_brightness = median_over(&brightness, &field.inside).max(1.0);
        Self { warmth, brightness, usual_warmth, usual_brightness }
    }
}
