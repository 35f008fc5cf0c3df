//! Labels that keep off each other, and off the spots that a reader must see.

use image::RgbImage;

use super::text::tag_box;
use super::{BLACK, Colour, WHITE, colour, innermost_pixels, line, mark_scale, tag};
use crate::geometry::Grid;

/// A label keeps this many pixels of a 640x480 picture from a spot.
const CLEARANCE: f32 = 22.0;
const MOST_TICKS: f32 = 7.0;

/// The boxes of one picture that are taken: `[x, y, width, height]`.
#[derive(Default)]
pub(crate) struct Tags(Vec<[f32; 4]>);

fn overlap(a: [f32; 4], b: [f32; 4]) -> bool {
    (0..2).all(|axis| a[axis] < b[axis] + b[axis + 2] && b[axis] < a[axis] + a[axis + 2])
}

impl Tags {
    pub(crate) fn sparing(image: &RgbImage, spots: impl IntoIterator<Item = [f32; 2]>) -> Self {
        let mut tags = Self::default();
        spots.into_iter().for_each(|spot| tags.spare(image, spot));
        tags
    }

    pub(crate) fn spare(&mut self, image: &RgbImage, [x, y]: [f32; 2]) {
        let reach = CLEARANCE * mark_scale(image);
        self.0.push([x - reach, y - reach, 2.0 * reach, 2.0 * reach]);
    }

    fn is_free(&self, wanted: [f32; 4]) -> bool {
        !self.0.iter().any(|other| overlap(wanted, *other))
    }

    /// Writes `text` at `at`, or as little above or below it as is free. With no room it is left out.
    pub(crate) fn put(&mut self, image: &mut RgbImage, at: [f32; 2], text: &str, colour: Colour) {
        let step = tag_box(image, at, text)[3] / 2.0 + 1.0;
        let shifts = (0..(image.height() as f32 / step) as usize)
            .flat_map(|n| [-step * n as f32, step * n as f32]);
        if let Some(at) = shifts
            .map(|shift| [at[0], at[1] + shift])
            .find(|&at| self.is_free(tag_box(image, at, text)))
        {
            self.0.push(tag_box(image, at, text));
            tag(image, at, text, colour);
        }
    }

    /// Writes `texts[id]` on each object, or its id if it has no text.
    pub(crate) fn captions(&mut self, image: &mut RgbImage, labels: &Grid<u16>, texts: &[String]) {
        let stretch = [
            image.width() as f32 / labels.size().width as f32,
            image.height() as f32 / labels.size().height as f32,
        ];
        for (label, (x, y)) in innermost_pixels(labels) {
            let id = usize::from(label) - 1;
            let text = texts.get(id).cloned().unwrap_or_else(|| id.to_string());
            self.put(
                image,
                [(x as f32 + 0.5) * stretch[0], (y as f32 + 0.5) * stretch[1]],
                &text,
                colour(id),
            );
        }
    }

    /// Round numbers along the top and the left edge. Each axis has its value at pixel 0, and per pixel.
    pub(crate) fn ticks(&mut self, image: &mut RgbImage, axes: [[f32; 2]; 2]) {
        let (sides, length) =
            ([image.width() as f32, image.height() as f32], 9.0 * mark_scale(image));
        for (axis, [start, per_pixel]) in axes.into_iter().enumerate() {
            let span = sides[axis] * per_pixel;
            let step = [5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0]
                .into_iter()
                .find(|it| span / it < MOST_TICKS)
                .unwrap_or(1000.0);
            for n in (start / step).ceil() as usize..=((start + span) / step) as usize {
                let (text, along) =
                    ((n as f32 * step).to_string(), (n as f32 * step - start) / per_pixel);
                let at = |inward: f32| if axis == 0 { [along, inward] } else { [inward, along] };
                line(image, &[at(0.0), at(length)], WHITE);
                let place = at(length + tag_box(image, at(0.0), &text)[3 - axis] / 2.0 + 2.0);
                // A number that had to move would mislead.
                if self.is_free(tag_box(image, place, &text)) {
                    self.put(image, place, &text, BLACK);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_label_covers_a_spot_wherever_it_is() {
        for spot in [[0.0f32, 0.0], [160.0, 120.0], [319.0, 239.0]] {
            let mut image = RgbImage::new(320, 240);
            let mut tags = Tags::sparing(&image, [spot]);
            (0..3).for_each(|_| tags.put(&mut image, spot, "grasper touches gallbladder", WHITE));
            let inked = || image.enumerate_pixels().filter(|it| it.2[0] > 0);
            assert!(inked().all(|(x, y, _)| (x as f32 - spot[0]).hypot(y as f32 - spot[1]) > 12.0));
            assert!(tags.0.len() == 4 && inked().count() > 3000);
        }
    }
}
