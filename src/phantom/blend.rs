//! Blends of colours and of other short rows of numbers.

pub(super) fn shaded(colour: [f32; 3], light: f32) -> [f32; 3] {
    colour.map(|channel| channel * light)
}

/// `a` where `share` is 0 and `b` where it is 1.
#[inline(always)]
pub(super) fn mix<const N: usize>(mut a: [f32; N], b: [f32; N], share: f32) -> [f32; N] {
    for index in 0..N {
        a[index] += (b[index] - a[index]) * share;
    }
    a
}

/// Rises smoothly from 0 at `from` to 1 at `to`.
pub(super) fn smoothstep(from: f32, to: f32, value: f32) -> f32 {
    let share = ((value - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}
