//! Keeps objects apart when SAM 2, which follows each alone, puts two on the same thing.

use std::ops::Range;

use super::follow::Trail;
use super::tuning::competing::*;
use super::view::{Scores, area, likeness, shared};
use crate::scene::Kind;

/// One object with its masks.
pub(super) struct Followed {
    /// Its value in the label maps.
    pub label: u8,
    pub kind: Kind,
    pub trail: Trail,
    /// The frames where it was prompted, in this window or not.
    pub prompted: Vec<usize>,
}

fn in_dispute(a: &Scores, b: &Scores) -> bool {
    let both = shared(a, b);
    both > 0 && both as f32 >= DISPUTED * area(a).min(area(b)) as f32
}

/// Gives each disputed region to one object for as long as the dispute lasts, so that it neither
/// flickers nor is shared out in patches. Every trail has each of `keys`.
pub(super) fn settle(objects: &mut [Followed], keys: &[usize]) {
    for split in 1..objects.len() {
        let (earlier, later) = objects.split_at_mut(split);
        let second = &mut later[0];
        for first in earlier.iter_mut() {
            if first.kind == second.kind {
                settle_pair(first, second, keys);
            }
        }
    }
}

fn settle_pair(a: &mut Followed, b: &mut Followed, keys: &[usize]) {
    let disputed: Vec<bool> = keys.iter().map(|k| in_dispute(&a.trail[k], &b.trail[k])).collect();
    let mut end = 0;
    for run in disputed.chunk_by(|x, y| x == y) {
        let dispute = end..end + run.len();
        end = dispute.end;
        if !run[0] {
            continue;
        }
        let a_is_owner = claim(a, keys, &dispute) >= claim(b, keys, &dispute);
        for key in &keys[dispute] {
            let (Some(of_a), Some(of_b)) = (a.trail.get_mut(key), b.trail.get_mut(key)) else {
                continue;
            };
            // A mask that has swallowed another keeps only the rest.
            let same = likeness(of_a, of_b) >= SAME_THING;
            let a_wins = if same { a_is_owner } else { area(of_a) < area(of_b) };
            let (winner, loser) = if a_wins { (of_a, of_b) } else { (of_b, of_a) };
            for (lost, &won) in loser.values_mut().iter_mut().zip(winner.values()) {
                *lost = if same { -lost.abs() } else { lost.min(-won) };
            }
        }
    }
}

/// How good an object's claim is: a prompt during the dispute, then how smoothly its mask leads
/// into and out of it, then how near its nearest prompt is.
fn claim(object: &Followed, keys: &[usize], dispute: &Range<usize>) -> (bool, f32, isize) {
    let (first, last) = (keys[dispute.start], keys[dispute.end - 1]);
    let gap = |frame: &usize| first.saturating_sub(*frame) + frame.saturating_sub(last);
    let nearest = object.prompted.iter().map(gap).min().unwrap_or(0);
    let step = |inside: usize, outside: Option<&usize>| {
        outside.map_or(0.0, |outside| likeness(&object.trail[&inside], &object.trail[outside]))
    };
    let before = dispute.start.checked_sub(1).map(|index| &keys[index]);
    (nearest == 0, step(first, before) + step(last, keys.get(dispute.end)), -(nearest as isize))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::{Grid, Size};

    fn object(columns: [Range<usize>; 3]) -> Followed {
        let mask = |columns: Range<usize>| {
            Grid::from_fn(Size::new(30, 1), |x, _| if columns.contains(&x) { 5.0 } else { -5.0 })
        };
        let trail = [0, 4, 8].into_iter().zip(columns.map(mask)).collect();
        Followed { label: 1, kind: Kind::Instrument, trail, prompted: vec![0] }
    }

    fn areas(object: &Followed) -> Vec<usize> {
        object.trail.values().map(area).collect()
    }

    #[test]
    fn an_object_that_jumps_onto_another_is_absent_instead() {
        let mut pair = [object([0..5, 19..30, 20..30]), object([20..30, 20..30, 20..30])];
        settle(&mut pair, &[0, 4, 8]);
        assert_eq!((areas(&pair[0]), areas(&pair[1])), (vec![5, 0, 0], vec![10, 10, 10]));
    }

    #[test]
    fn an_object_that_swallows_another_keeps_only_its_own_part() {
        let mut pair = [object([0..20, 0..30, 0..20]), object([20..30, 20..30, 20..30])];
        settle(&mut pair, &[0, 4, 8]);
        assert_eq!((areas(&pair[0]), areas(&pair[1])), (vec![20, 20, 20], vec![10, 10, 10]));
    }
}
