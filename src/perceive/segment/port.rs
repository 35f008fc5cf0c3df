//! Keeps an instrument to its port. Once it has left, SAM 2 takes any other of its make for it.

use super::competing::Followed;
use super::patch::{self, Field, Patch};
use super::tuning::port::*;
use super::view::CERTAIN;

/// Whether two masks come in too far apart to be one instrument.
pub(super) fn are_apart(a: &Patch, b: &Patch, field: &Field) -> bool {
    let reach = OTHER_PORT * field.inside.size().width as f32;
    let entries = field.entry(a).zip(field.entry(b));
    entries.is_some_and(|(a, b)| (a[0] - b[0]).hypot(a[1] - b[1]) > reach)
        && patch::likeness(a, b) == 0.0
}

/// Empties the masks that jump to another port, going both ways from the first prompt.
pub(super) fn keep_to_port(object: &mut Followed, field: &Field) {
    let frames: Vec<usize> = object.trail.keys().copied().collect();
    let origin = frames.iter().position(|frame| object.prompted.contains(frame)).unwrap_or(0);
    let (earlier, later) = frames.split_at(origin);
    let backward = later.iter().take(1).chain(earlier.iter().rev()).copied().collect();
    for order in [later.to_vec(), backward] {
        let mut last: Option<Patch> = None;
        for frame in order {
            let Some(scores) = object.trail.get_mut(&frame) else { continue };
            let mask = patch::of(scores);
            let has_jumped = last.as_ref().is_some_and(|before| are_apart(before, &mask, field));
            if has_jumped && !object.prompted.contains(&frame) {
                scores.values_mut().fill(-CERTAIN);
            } else if patch::count(&mask) > 0 {
                last = Some(mask);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::view::{View, area};
    use super::*;
    use crate::geometry::{Grid, Size};
    use crate::scene::Kind;

    #[test]
    fn a_mask_from_another_port_is_dropped_and_a_return_by_its_own_is_kept() {
        let whole = Grid::filled(Size::new(128, 128), true);
        let shaft = |row: usize| {
            patch::scores(&Grid::from_fn(whole.size(), |x, y| x < 40 && y.abs_diff(row) < 3))
        };
        let trail = (0..).zip([110, 20, 999, 110, 108, 40].map(shaft)).collect();
        let mut object = Followed { label: 1, kind: Kind::Instrument, trail, prompted: vec![1] };
        keep_to_port(&mut object, &Field::new(&whole, View::new(&whole, 512)));
        assert_eq!(object.trail.values().map(area).collect::<Vec<_>>(), [0, 200, 0, 0, 0, 200]);
    }
}
