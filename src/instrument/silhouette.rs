//! One instrument's mask in one frame.

use super::Bar;
use super::frame::{Frame, is_at_border};
use super::tuning::silhouette::*;
use crate::geometry::{Component, Pixel};

/// A point where the mask meets tissue.
#[derive(Clone, Copy)]
pub(super) struct Boundary {
    pub at: Pixel,
    pub outward: Pixel,
}

pub(super) struct Silhouette<'a> {
    pub frame: Frame<'a>,
    pub label: u8,
    pub bar: Bar,
    /// Its pixels on a lattice of this spacing.
    pub samples: Vec<Pixel>,
    pub spacing: f32,
    pub boundary: Vec<Boundary>,
    /// Where it meets the picture's border.
    pub entry: Option<Pixel>,
}

fn pixels(piece: &Component<u8>, spacing: usize) -> impl Iterator<Item = Pixel> + '_ {
    piece.runs.iter().filter(move |run| run.y % spacing == 0).flat_map(move |run| {
        let columns = (run.start.next_multiple_of(spacing)..run.end).step_by(spacing);
        columns.map(|x| Pixel::new(x as f32, run.y as f32))
    })
}

impl<'a> Silhouette<'a> {
    pub(super) fn of(frame: Frame<'a>, label: u8) -> Option<Self> {
        let mut pieces = frame.labels.components(|value| value == label);
        let main = pieces.iter().max_by_key(|piece| piece.area())?;
        let area = Some(main.area()).filter(|&area| area >= FEWEST_PIXELS)?;
        let spacing = (area / SAMPLES).isqrt() + 1;
        let body = Bar::fit(pixels(main, spacing))?;
        // What crosses an instrument cuts it into pieces on one line; others are the mask's errors.
        pieces.retain(|piece| {
            let Some(bar) = Bar::fit(pixels(piece, spacing)) else { return false };
            let gap = body.distance(bar.centre) - bar.length / 2.0;
            let is_large = piece.area() as f32 >= LARGE_PIECE * area as f32;
            let is_in_line = body.offsets(bar.centre)[1] < body.width + 0.2 * gap.max(0.0);
            // An open jaw points back at its hinge.
            let points_back = |share: f32| {
                bar.offsets(body.centre + body.direction * body.length * share)[1] < body.width
            };
            let is_jaw =
                !bar.is_stubby() && [-0.5, -0.25, 0.0, 0.25, 0.5].into_iter().any(points_back);
            let reach = if is_large { body.length } else { 2.0 * body.width };
            piece.area() >= FEWEST_PIXELS && (is_large || is_in_line || is_jaw) && gap < reach
        });
        let samples: Vec<Pixel> = pieces.iter().flat_map(|it| pixels(it, spacing)).collect();

        let (mut boundary, mut at_border) = (Vec::new(), Vec::new());
        for (x, y) in pieces.iter().flat_map(Component::pixels) {
            let here = Pixel::new(x as f32, y as f32);
            for step in [Pixel::x(), -Pixel::x(), Pixel::y(), -Pixel::y()] {
                if frame.label_at(here + step) == label {
                    continue;
                }
                if is_at_border(frame.field, here) {
                    at_border.push(here);
                } else if !frame.shows_instrument(here + step) {
                    let at = here + step / 2.0;
                    boundary.extend(
                        outward(&frame, label, here).map(|outward| Boundary { at, outward }),
                    );
                }
            }
        }
        let (bar, entry) = (Bar::fit(samples.iter().copied())?, Bar::fit(at_border));
        let (entry, spacing) = (entry.map(|entry| entry.centre), spacing as f32);
        Some(Self { frame, label, bar, samples, spacing, boundary, entry })
    }

    pub(super) fn contains(&self, pixel: Pixel) -> bool {
        self.frame.label_at(pixel) == self.label
    }

    /// Whether it covers a pixel, or may do so beyond the picture's border.
    pub(super) fn may_contain(&self, pixel: Pixel) -> bool {
        self.contains(pixel) || !self.frame.in_field(pixel)
    }

    /// The sample that lies farthest this way.
    pub(super) fn front(&self, way: Pixel) -> Pixel {
        self.farthest(|at| at.dot(&way))
    }

    /// The sample with the highest score.
    pub(super) fn farthest(&self, score: impl Fn(Pixel) -> f32) -> Pixel {
        let scored = self.samples.iter().map(|&pixel| (score(pixel), pixel));
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(self.bar.centre, |best| best.1)
    }
}

fn outward(frame: &Frame, label: u8, pixel: Pixel) -> Option<Pixel> {
    let offsets = (0..49).map(|at| Pixel::new((at % 7 - 3) as f32, (at / 7 - 3) as f32));
    let inward: Pixel = offsets.filter(|offset| frame.label_at(pixel + offset) == label).sum();
    (-inward).try_normalize(0.5)
}
