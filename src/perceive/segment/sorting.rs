//! Keeps each instrument to one shaft. Of two that look alike, SAM 2 often takes both for
//! one, or moves to the other; but their shafts lead to different sides.

use super::anchor::Clicks;
use super::follow::Trail;
use super::patch::{self, Field, Patch};
use super::prompts::Target;
use super::tuning::sorting::*;
use super::view::{CERTAIN, Scores, View};
use crate::geometry::{Grid, Pixel, nearest_seeds};

/// The way from a patch to the border that it comes in by, if there is one.
fn way_out(patch: &Patch, field: &Field) -> Option<Pixel> {
    let (bar, side) = (patch::bar(patch)?, patch.size().width as f32);
    let on_rim = patch::centre(&patch::cells(&patch::both(patch, &field.rim)));
    let room = |way: &Pixel| {
        let is_inside = |step: &u16| {
            field.inside.nearest((bar.centre + way * f32::from(*step)).into()) == Some(true)
        };
        (0..).take_while(is_inside).count() as f32 - bar.length / 2.0
    };
    let along =
        [bar.direction, -bar.direction].into_iter().min_by(|a, b| room(a).total_cmp(&room(b)))?;
    match on_rim {
        Some(entry) if bar.is_stubby() => (Pixel::from(entry) - bar.centre).try_normalize(0.0),
        _ => Some(along).filter(|way| on_rim.is_some() || room(way) < FADING * side),
    }
}

/// The parts of a mask between its necks and gaps, the largest first, each with its way out.
fn shafts(mask: &Patch, field: &Field) -> Vec<(Patch, Option<Pixel>)> {
    let depths = patch::depths(mask, u16::MAX / 2);
    let neck = NECK * f32::from(depths.values().iter().copied().max().unwrap_or(0));
    let cores = patch::parts(&depths.map(|&it| f32::from(it) > neck), SMALLEST_CORE);
    let owners = nearest_seeds(mask.size(), |x, y| {
        cores.iter().position(|it| it[(x, y)]).map(|it| it as u8)
    });
    let part = |own: usize| {
        Grid::from_fn(mask.size(), |x, y| mask[(x, y)] && usize::from(owners[(x, y)].1) == own)
    };
    (0..cores.len())
        .map(part)
        .map(|it| (way_out(&it, field), it))
        .map(|(way, it)| (it, way))
        .collect()
}

/// The way out of the main shaft in these masks.
pub(super) fn port(masks: impl IntoIterator<Item = Patch>, field: &Field) -> Option<Pixel> {
    let main = |mask: Patch| {
        shafts(&mask, field).into_iter().find_map(|(it, way)| Some(way? * patch::count(&it) as f32))
    };
    masks.into_iter().filter_map(main).sum::<Pixel>().try_normalize(0.0)
}

/// The way out of the shafts that were clicked, in the frames of the trail.
pub(super) fn clicked_port(
    trail: &Trail,
    target: &Target,
    view: View,
    field: &Field,
) -> Option<Pixel> {
    let clicked = |(frame, clicks): (&usize, &Clicks)| {
        let is_clicked = |part: &Patch| {
            clicks.inside.is_empty()
                || clicks.inside.iter().any(|&at| part.nearest(view.to_cell(at)) == Some(true))
        };
        shafts(&patch::of(trail.get(frame)?), field).into_iter().find(|it| is_clicked(&it.0))?.1
    };
    target.prompts.iter().filter_map(clicked).sum::<Pixel>().try_normalize(0.0)
}

pub(super) fn are_opposite(a: Pixel, b: Pixel) -> bool {
    a.dot(&b) < OPPOSITE
}

/// What of a mask is another instrument than the one from `port`.
pub(super) fn strangers(mask: &Patch, port: Pixel, field: &Field) -> Patch {
    let foreign = shafts(mask, field)
        .into_iter()
        .filter(|it| it.1.is_some_and(|way| are_opposite(way, port)));
    foreign.fold(mask.map(|_| false), |all, it| patch::either(&all, &it.0))
}

pub(super) fn erase_strangers(trail: &mut Trail, port: Pixel, field: &Field) {
    trail
        .values_mut()
        .for_each(|scores| erase(scores, &strangers(&patch::of(scores), port, field)));
}

pub(super) fn erase(scores: &mut Scores, patch: &Patch) {
    let cells = scores.values_mut().iter_mut().zip(patch.values());
    cells.filter(|it| *it.1).for_each(|(score, _)| *score = -CERTAIN);
}

/// The parts of a mask that reach no border and lie in a larger `other`: they are its working end.
pub(super) fn borrowed(mask: &Patch, other: &Patch, field: &Field) -> Patch {
    let is_borrowed = |part: &Patch| {
        patch::share_in(part, &field.rim) == 0.0
            && patch::share_in(part, other) > 0.3
            && patch::count(part) < patch::count(other)
    };
    patch::parts(mask, 1)
        .into_iter()
        .filter(is_borrowed)
        .fold(mask.map(|_| false), |all, it| patch::either(&all, &it))
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::geometry::Size;

    #[test]
    fn a_shaft_from_the_other_side_is_a_stranger_and_an_end_behind_a_crossing_is_not() {
        let whole = Grid::filled(Size::new(128, 128), true);
        let field = Field::new(&whole, View::new(&whole, 512));
        let drawn = |half_width: fn(usize) -> usize| {
            Grid::from_fn(whole.size(), |x, y| y.abs_diff(64) < half_width(x))
        };
        let meeting = drawn(|x| {
            if (65..75).contains(&x) {
                2
            } else if x < 118 {
                7
            } else {
                0
            }
        });
        let own = port([meeting.clone()], &field).unwrap();
        let found = strangers(&meeting, own, &field);
        assert!(own.x < -0.9 && found[(100, 64)] && !found[(50, 64)], "{own}");
        let crossed = drawn(|x| if (50..60).contains(&x) || x > 85 { 0 } else { 7 });
        assert_eq!(patch::count(&strangers(&crossed, own, &field)), 0);
    }
}
