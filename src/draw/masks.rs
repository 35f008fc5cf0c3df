//! Object masks over a frame. In `labels`, 0 is no object and `n` is the object with id `n - 1`.

use std::collections::BTreeMap;

use image::RgbImage;

use super::{Tags, blend, colour, mark_scale};
use crate::geometry::{Grid, Size};

/// Light enough that the tissue's own colour and texture stay readable, for a model too.
const TINT: f32 = 0.16;
const OUTLINE: f32 = 0.95;

/// Tints and outlines each object. `labels` covers the whole image, at any size.
pub(crate) fn masks(image: &mut RgbImage, labels: &Grid<u16>) {
    let size = Size::of(image);
    if size.area() == 0 || labels.size().area() == 0 {
        return;
    }
    let labels = labels.resized_nearest(size);
    let reach = (2.0 * mark_scale(image)).round() as usize;
    for (x, y, label) in labels.pixels().filter(|&(_, _, label)| label != 0) {
        let columns = x.saturating_sub(reach)..=(x + reach).min(size.width - 1);
        let rows = y.saturating_sub(reach)..=(y + reach).min(size.height - 1);
        let ([left, right], [above, below]) =
            ([*columns.start(), *columns.end()], [*rows.start(), *rows.end()]);
        let corners = [(left, above), (right, above), (left, below), (right, below)];
        let mut around = [(left, y), (right, y), (x, above), (x, below)].into_iter().chain(corners);
        let mut opacity = TINT;
        if around.any(|at| labels[at] != label) {
            // Fading with the share of foreign neighbours smooths the outline's stairs.
            let window = rows.flat_map(|y| columns.clone().map(move |x| (x, y)));
            let foreign = window.filter(|&at| labels[at] != label).count() as f32;
            let share = foreign / ((2 * reach + 1) as f32).powi(2);
            opacity += (OUTLINE - TINT) * (share / 0.3).min(1.0);
        }
        blend(image, [x as i64, y as i64], colour(usize::from(label) - 1), opacity);
    }
}

/// [`masks`], and `texts[id]` on each object.
pub(crate) fn numbered(image: &mut RgbImage, labels: &Grid<u16>, texts: &[String]) {
    masks(image, labels);
    Tags::default().captions(image, labels, texts);
}

/// Each label's pixel that is farthest from its edge. A centroid may lie outside a bent shape.
pub(crate) fn innermost_pixels(labels: &Grid<u16>) -> BTreeMap<u16, (usize, usize)> {
    let Size { width, height } = labels.size();
    let mut inset = Grid::filled(labels.size(), 0u32);
    let through = |inset: &Grid<u32>, at: (usize, usize), from: (usize, usize)| {
        let is_same = from.0 < width && from.1 < height && labels[from] == labels[at];
        if is_same { inset[from] + 1 } else { 1 }
    };
    for (x, y, _) in labels.pixels() {
        let [left, above] = [(x.wrapping_sub(1), y), (x, y.wrapping_sub(1))];
        inset[(x, y)] = through(&inset, (x, y), left).min(through(&inset, (x, y), above));
    }
    let mut best: BTreeMap<u16, (u32, (usize, usize))> = BTreeMap::new();
    for at in (0..height).rev().flat_map(|y| (0..width).rev().map(move |x| (x, y))) {
        let [right, below] = [(at.0 + 1, at.1), (at.0, at.1 + 1)];
        inset[at] = inset[at].min(through(&inset, at, right)).min(through(&inset, at, below));
        if labels[at] != 0 {
            let entry = best.entry(labels[at]).or_default();
            *entry = (*entry).max((inset[at], at));
        }
    }
    best.into_iter().map(|(label, (_, at))| (label, at)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ring_around_a_disc() -> Grid<u16> {
        Grid::from_fn(Size::new(60, 60), |x, y| match (x as f32 - 30.0).hypot(y as f32 - 30.0) {
            ..12.0 => 1,
            ..28.0 => 2,
            _ => 0,
        })
    }

    #[test]
    fn a_ring_is_marked_on_the_ring_and_not_in_its_hole() {
        let labels = ring_around_a_disc();
        let places = innermost_pixels(&labels);
        assert_eq!(places.keys().collect::<Vec<_>>(), [&1, &2]);
        assert_eq!(places[&1], (30, 30));
        assert_eq!(labels[places[&2]], 2);
    }

    #[test]
    fn masks_of_another_size_tint_their_objects_and_nothing_else() {
        let mut image = RgbImage::new(120, 120);
        masks(&mut image, &ring_around_a_disc());
        assert_eq!(image[(0, 0)].0, [0; 3]);
        assert_eq!(image[(60, 60)].0, colour(0).map(|band| (f32::from(band) * TINT + 0.5) as u8));
    }
}
