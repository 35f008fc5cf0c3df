//! Arithmetic on plain arrays, which the cameras take and which stays quick in unoptimised builds.

pub(super) type Point = [f32; 3];

#[inline(always)]
pub(super) fn minus(a: Point, b: Point) -> Point {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

#[inline(always)]
pub(super) fn times(a: Point, factor: f32) -> Point {
    [a[0] * factor, a[1] * factor, a[2] * factor]
}

/// `from + direction * distance`.
#[inline(always)]
pub(super) fn along(from: Point, direction: Point, distance: f32) -> Point {
    [
        from[0] + direction[0] * distance,
        from[1] + direction[1] * distance,
        from[2] + direction[2] * distance,
    ]
}

#[inline(always)]
pub(super) fn dot(a: Point, b: Point) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(super) fn cross(a: Point, b: Point) -> Point {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

pub(super) fn length(a: Point) -> f32 {
    dot(a, a).sqrt()
}

pub(super) fn unit(a: Point) -> Point {
    times(a, 1.0 / length(a))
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
