//! One frame as the tracker sees it, in reduced pixels.

use super::texture::within_outlines;
use crate::geometry::ring;
use crate::geometry::stats::median;
use crate::media::Clip;
use crate::perceive::flow::plane::{Plane, split};
use crate::perceive::flow::simd::{Lanes, Simd, vectorised};
use crate::perceive::flow::{Pyramid, Reduction, Rim, calmed};
use crate::perceive::track::tuning::view::*;
use crate::scene::Masks;

/// The layer of all tissue. Outlines between organs waver, and one rarely hides another.
pub(super) const TISSUE: f32 = 0.0;
/// The layer of the scope's border and of everything beyond the picture.
const OUTSIDE: f32 = -1.0;

pub(super) struct View {
    pub pyramid: Pyramid,
    /// What templates are matched on.
    pub texture: Plane,
    /// How far red exceeds grey, whatever the light.
    pub redness: Plane,
    /// The root of brightness, from 0 to 1.
    pub shade: Plane,
    /// [`TISSUE`], [`OUTSIDE`] or an instrument's label.
    pub layers: Plane,
    pub has_masks: bool,
}

/// What tells a surface from one that passes in front of it.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Appearance {
    pub redness: f32,
    pub shade: f32,
    pub layer: f32,
}

/// Makes the views of one clip.
pub(super) struct ViewMaker<'a> {
    pub clip: &'a Clip,
    pub masks: Option<&'a Masks>,
    pub reduction: Reduction,
    pub rim: Rim,
    field: Plane,
    /// For each label.
    layer_of: [f32; 256],
}

impl<'a> ViewMaker<'a> {
    pub(super) fn new(clip: &'a Clip, masks: Option<&'a Masks>) -> Self {
        let reduction = Reduction::of(clip.size());
        let field =
            reduction.sample(&clip.field, OUTSIDE, |inside| if inside { TISSUE } else { OUTSIDE });
        let layer_of = std::array::from_fn(|label| {
            // A layer plus 1 fits in a byte.
            let is_instrument = masks.is_some_and(|masks| masks.is_instrument(label as u8));
            if is_instrument { label.min(254) as f32 } else { TISSUE }
        });
        Self { clip, masks, reduction, rim: Rim::new(&clip.field), field, layer_of }
    }

    pub(super) fn view(&self, frame: usize) -> View {
        let (grey, mut redness) = self.reduction.grey_and_red(&self.clip.images[frame]);
        let grey = calmed(&grey);
        let pyramid = Pyramid::from_grey(self.reduction, &grey).without(&self.rim);
        let mut shade = grey.clone();
        vectorised!(_simd => for y in 0..shade.size().height {
            for (grey, red) in shade.row_mut(y).iter_mut().zip(redness.row_mut(y)) {
                // The constant calms the ratio where it is dark.
                *red = (*red - *grey) / (*red + 40.0);
                *grey = (*grey / 255.0).sqrt();
            }
        });
        let layers = self.layers(frame);
        let texture =
            vectorised!(simd => within_outlines(simd, &grey, [&redness, &shade, &layers]));
        View { pyramid, texture, redness, shade, layers, has_masks: self.masks.is_some() }
    }

    /// What a GPU makes the same view from: each pixel's grey, red and layer in one word.
    pub(super) fn packed(&self, frame: usize) -> Vec<u32> {
        let (grey, red) = self.reduction.grey_and_red(&self.clip.images[frame]);
        let layers = self.layers(frame);
        let mut words = Vec::with_capacity(grey.size().area());
        for y in 0..grey.size().height {
            let pixels = grey.row(y).iter().zip(red.row(y)).zip(layers.row(y));
            words.extend(pixels.map(|((grey, red), layer)| {
                (64.0 * grey) as u32 | (((4.0 * red) as u32) << 14) | (((layer + 1.0) as u32) << 24)
            }));
        }
        words
    }

    /// The label and the look at `at`. Masks are read at their full size, so that a point on an
    /// instrument's very edge belongs to it.
    pub(super) fn identify(&self, frame: usize, view: &View, at: [f32; 2]) -> (u8, Appearance) {
        let pixel = self.reduction.enlarge(at);
        let label = self.masks.and_then(|masks| masks.frames[frame].nearest(pixel)).unwrap_or(0);
        let mut appearance = view.appearance(at);
        if appearance.is_glare() {
            // A highlight has the lamp's colour, so the surface's is read beside it.
            let around = BESIDE_GLARE
                .map(|radius| ring(at.into(), radius).map(|at| view.appearance(at.into())));
            let matt =
                around.iter().flatten().filter(|it| !it.is_glare() && it.layer == appearance.layer);
            appearance.redness =
                median(matt.take(8).map(|it| it.redness)).unwrap_or(appearance.redness);
        }
        if appearance.layer != OUTSIDE {
            appearance.layer = self.layer_of[usize::from(label)];
        }
        (label, appearance)
    }

    fn layers(&self, frame: usize) -> Plane {
        let mut layers = self.field.clone();
        let Some(masks) = self.masks else { return layers };
        for y in 0..layers.size().height {
            let labels = masks.frames[frame].row(y * self.reduction.factor);
            let labels = labels.iter().step_by(self.reduction.factor);
            for (layer, &label) in layers.row_mut(y).iter_mut().zip(labels) {
                if *layer != OUTSIDE {
                    *layer = self.layer_of[usize::from(label)];
                }
            }
        }
        layers
    }
}

impl View {
    #[inline(always)]
    pub(super) fn appearance(&self, at: [f32; 2]) -> Appearance {
        Appearance {
            redness: self.redness.bilinear(at),
            shade: self.shade.bilinear(at),
            layer: self.layers.nearest(at),
        }
    }
}

impl Appearance {
    #[inline(always)]
    fn strictness(self) -> [f32; 2] {
        let range = if self.layer > TISSUE { MASKED_RANGE } else { 1.0 };
        [1.0 / (range * REDNESS_RANGE), 1.0 / (range * SHADE_RANGE)]
    }

    /// 0 for the same colour, and 1 at the edge of what one surface spans.
    #[inline(always)]
    pub(super) fn distance_squared(self, other: Self) -> f32 {
        let [per_redness, per_shade] = self.strictness();
        ((other.redness - self.redness) * per_redness).powi(2)
            + ((other.shade - self.shade) * per_shade).powi(2)
    }

    #[inline(always)]
    pub(super) fn is_glare(self) -> bool {
        self.shade > GLARE
    }

    /// Whether what lies at `at` can be this surface.
    #[inline(always)]
    pub(super) fn is_shown(self, view: &View, at: [f32; 2]) -> bool {
        if self.layer > TISSUE {
            let around = view.layers.square::<2>(split(at).0);
            return around.row(0).contains(&self.layer) || around.row(1).contains(&self.layer);
        }
        let seen = view.appearance(at);
        self.layer == seen.layer
            && (self.is_glare() || seen.is_glare() || self.distance_squared(seen) < ADMITTED)
    }

    /// Follows a change of light, but not into a highlight.
    #[inline(always)]
    pub(super) fn adapt(&mut self, seen: Self, rate: f32) {
        let rate = match (self.is_glare(), seen.is_glare()) {
            (true, _) => 1.0,
            (false, true) => 0.0,
            (false, false) => rate,
        };
        self.redness += rate * (seen.redness - self.redness);
        self.shade += rate * (seen.shade - self.shade);
    }

    /// How much pixels of this redness, shade and layer count when this surface is matched.
    #[inline(always)]
    pub(super) fn support<S: Simd>(
        self,
        simd: S,
        [redness, shade, layer]: [Lanes<S>; 3],
    ) -> Lanes<S> {
        let [per_redness, per_shade] = self.strictness();
        let redness =
            (redness - Lanes::splat(simd, self.redness)) * Lanes::splat(simd, per_redness);
        let shade = (shade - Lanes::splat(simd, self.shade)) * Lanes::splat(simd, per_shade);
        let layer = layer - Lanes::splat(simd, self.layer);
        let one = Lanes::splat(simd, 1.0);
        (one - redness * redness - shade * shade).max(Lanes::splat(simd, LEAST_SUPPORT))
            * (one - layer * layer).max(Lanes::splat(simd, 0.0))
    }
}
