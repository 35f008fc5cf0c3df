//! Moves hidden controls with the observed controls around them.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use crate::compute::backend::{Carry, Control};

/// The widest vector, in floats. Columns are padded to it so that no loop has a tail.
const PADDING: usize = 16;

pub(super) fn run(
    controls: &[Control],
    groups: &[[u32; 2]],
    settings: Carry,
    state: f32,
) -> Vec<Control> {
    let width = groups.len();
    let rows: Vec<&[Control]> = controls.chunks(width).collect();
    let mut carried = controls.to_vec();
    for &[first, end] in groups.chunk_by(|a, b| a == b).map(|run| &run[0]) {
        let group = first as usize..end as usize;
        let donors: Vec<Donors> = rows.iter().map(|row| Donors::new(&row[group.clone()])).collect();
        carried.par_chunks_mut(width).enumerate().for_each(|(key, row)| {
            for index in group.clone().filter(|&index| rows[key][index].state == state) {
                let observed = |other: &usize| rows[*other][index].state == Control::OBSERVED;
                let predict = |from: usize| {
                    let (start, reach) = (rows[from][index].position, settings.reach);
                    let (then, now) = (&donors[from], &donors[key]);
                    let motion = pulp::Arch::new().dispatch(Motion { start, reach, then, now });
                    Prediction { start, motion, keys_away: from.abs_diff(key) as f32 }
                };
                let before = (0..key).rev().find(observed).map(predict);
                let after = (key + 1..rows.len()).find(observed).map(predict);
                row[index] = match state == Control::HIDDEN {
                    true => fill(before, after),
                    false => settle(row[index], before.or(after), settings.tolerance),
                };
            }
        });
    }
    carried
}

#[derive(Clone, Copy)]
struct Prediction {
    start: [f32; 3],
    /// `None` if no neighbour was observed at both moments.
    motion: Option<[f32; 3]>,
    keys_away: f32,
}

impl Prediction {
    fn position(self) -> [f32; 3] {
        let motion = self.motion.unwrap_or_default();
        [0, 1, 2].map(|axis| self.start[axis] + motion[axis])
    }
}

fn fill(before: Option<Prediction>, after: Option<Prediction>) -> Control {
    let position = match (before, after) {
        (Some(before), Some(after)) => {
            let share = before.keys_away / (before.keys_away + after.keys_away);
            let (from, to) = (before.position(), after.position());
            [0, 1, 2].map(|axis| from[axis] + (to[axis] - from[axis]) * share)
        }
        (Some(only), None) | (None, Some(only)) => only.position(),
        (None, None) => return Control::DROPPED,
    };
    Control { position, state: Control::HIDDEN }
}

/// With nothing to check it against, a doubtful control is believed.
fn settle(control: Control, prediction: Option<Prediction>, tolerance: f32) -> Control {
    let length = |vector: [f32; 3]| vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    let astray = prediction.is_some_and(|prediction| {
        let expected = prediction.position();
        let error = length([0, 1, 2].map(|axis| control.position[axis] - expected[axis]));
        prediction.motion.is_some_and(|motion| error > tolerance + 0.5 * length(motion))
    });
    Control { state: if astray { Control::HIDDEN } else { Control::OBSERVED }, ..control }
}

/// A group's controls at one key as columns: x, y, z, and 1 where observed.
struct Donors([Vec<f32>; 4]);

impl Donors {
    fn new(group: &[Control]) -> Self {
        let step = group.len().div_ceil(Carry::MOST_DONORS);
        let length = group.len().div_ceil(step).next_multiple_of(PADDING);
        let mut columns = [(); 4].map(|()| vec![0.0; length]);
        for (index, control) in group.iter().step_by(step).enumerate() {
            if control.state == Control::OBSERVED {
                let [x, y, z] = control.position;
                for (column, value) in columns.iter_mut().zip([x, y, z, 1.0]) {
                    column[index] = value;
                }
            }
        }
        Self(columns)
    }
}

/// The weighted mean motion from `then` to `now` of the donors around `start`.
struct Motion<'a> {
    start: [f32; 3],
    reach: f32,
    then: &'a Donors,
    now: &'a Donors,
}

impl WithSimd for Motion<'_> {
    type Output = Option<[f32; 3]>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let then = self.then.0.each_ref().map(|column| S::as_simd_f32s(column).0);
        let now = self.now.0.each_ref().map(|column| S::as_simd_f32s(column).0);
        let reach = simd.splat_f32s(self.reach * self.reach);
        let mut sums = [simd.splat_f32s(0.0); 4];
        for index in 0..then[0].len() {
            let mut squared = reach;
            for (column, start) in then.iter().zip(self.start) {
                let apart = simd.sub_f32s(column[index], simd.splat_f32s(start));
                squared = simd.mul_add_e_f32s(apart, apart, squared);
            }
            let nearness = simd.div_f32s(reach, squared);
            let usable = simd.mul_f32s(then[3][index], now[3][index]);
            let weight = simd.mul_f32s(simd.mul_f32s(nearness, nearness), usable);
            for axis in 0..3 {
                let moved = simd.sub_f32s(now[axis][index], then[axis][index]);
                sums[axis] = simd.mul_add_e_f32s(weight, moved, sums[axis]);
            }
            sums[3] = simd.add_f32s(sums[3], weight);
        }
        let total = simd.reduce_sum_f32s(sums[3]);
        let (x, y) = (simd.reduce_sum_f32s(sums[0]), simd.reduce_sum_f32s(sums[1]));
        let z = simd.reduce_sum_f32s(sums[2]);
        (total > 0.0).then(|| [x / total, y / total, z / total])
    }
}
