//! One frame as the tracker sees it, in reduced pixels.

use super::texture::within_outlines;
use crate::geometry::Grid;
use crate::media::Clip;
use crate::perceive::flow::plane::Plane;
use crate::perceive::flow::simd::{Lanes, Simd, vectorised};
use crate::perceive::flow::{Pyramid, Reduction, Rim};
use crate::scene::Masks;

/// The layer of all tissue. Outlines between organs waver, and one rarely hides another.
pub(super) const TISSUE: f32 = 0.0;
/// The layer of the scope's border and of everything beyond the picture.
const OUTSIDE: f32 = -1.0;
/// Differences in redness and in shade at which a pixel stops counting as the same surface.
/// Vessels stay within them; steel against tissue does not.
const REDNESS_RANGE: f32 = 0.2;
const SHADE_RANGE: f32 = 0.25;
/// How much wider those ranges are where a mask already tells the instrument from the rest.
const MASKED_RANGE: f32 = 2.5;
/// The weight left to a pixel of another colour: an outline is worth something too.
const LEAST_SUPPORT: f32 = 0.02;
/// The squared distance in colour beyond which something else is taken to cover a point.
const ADMITTED: f32 = 0.8;
/// The shade above which a pixel is a highlight and tells nothing of the surface's colour.
const GLARE: f32 = 0.92;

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
pub(super) struct Look {
    pub redness: f32,
    pub shade: f32,
    pub layer: f32,
}

/// Makes the views of one clip.
pub(super) struct Viewer<'a> {
    pub clip: &'a Clip,
    pub masks: Option<&'a Masks>,
    pub reduction: Reduction,
    rim: Rim,
    field: Plane,
}

impl<'a> Viewer<'a> {
    pub(super) fn new(clip: &'a Clip, masks: Option<&'a Masks>) -> Self {
        let reduction = Reduction::of(clip.size());
        let field =
            reduction.sample(&clip.field, OUTSIDE, |inside| if inside { TISSUE } else { OUTSIDE });
        Self { clip, masks, reduction, rim: Rim::new(&clip.field), field }
    }

    pub(super) fn view(&self, frame: usize) -> View {
        let (grey, mut redness) = self.reduction.grey_and_red(&self.clip.images[frame]);
        let pyramid = Pyramid::from_grey(self.reduction, &grey).without(&self.rim);
        let mut shade = grey.clone();
        vectorised!(_simd => for y in 0..shade.size().height {
            for (grey, red) in shade.row_mut(y).iter_mut().zip(redness.row_mut(y)) {
                // The constant calms the ratio where it is dark.
                *red = (*red - *grey) / (*red + 40.0);
                *grey = (*grey / 255.0).sqrt();
            }
        });
        let mut layers = self.field.clone();
        if let Some(masks) = self.masks {
            let layer_of: [f32; 256] = std::array::from_fn(|value| {
                if masks.is_instrument(value as u8) { value as f32 } else { TISSUE }
            });
            for y in 0..layers.size().height {
                let labels = masks.frames[frame].row(y * self.reduction.factor);
                let labels = labels.iter().step_by(self.reduction.factor);
                for (layer, &label) in layers.row_mut(y).iter_mut().zip(labels) {
                    *layer += layer_of[usize::from(label)];
                }
            }
        }
        let texture =
            vectorised!(simd => within_outlines(simd, &grey, [&redness, &shade, &layers]));
        View { pyramid, texture, redness, shade, layers, has_masks: self.masks.is_some() }
    }

    pub(super) fn labels(&self, frame: usize) -> Option<&Grid<u8>> {
        self.masks.map(|masks| &masks.frames[frame])
    }
}

impl View {
    #[inline(always)]
    pub(super) fn look(&self, at: [f32; 2]) -> Look {
        Look {
            redness: self.redness.bilinear(at),
            shade: self.shade.bilinear(at),
            layer: self.layers.nearest(at),
        }
    }
}

impl Look {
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

    /// Whether `seen` can be this surface.
    #[inline(always)]
    pub(super) fn admits(self, seen: Self) -> bool {
        self.layer == seen.layer
            && (self.layer > TISSUE
                || self.is_glare()
                || seen.is_glare()
                || self.distance_squared(seen) < ADMITTED)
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
