//! Projects dense points a block at a time, in a form that vectorises.

use crate::geometry::Camera;

pub(super) const BLOCK: usize = 256;

/// What `place` makes of each point's pixel and depth. A point behind the camera has no pixel,
/// and `place` must not branch.
#[inline(always)]
pub(super) fn projected<T: Copy + Default>(
    camera: &Camera,
    positions: &[[f32; 3]],
    place: impl Fn([f32; 2], f32) -> T,
) -> [T; BLOCK] {
    let (lens, mut spots) = (camera.intrinsics, [T::default(); BLOCK]);
    for (spot, &position) in spots.iter_mut().zip(positions) {
        let [x, y, z] = camera.camera_from_world.apply(position);
        let nearness = if z > 0.0 { 1.0 / z } else { f32::NAN };
        *spot = place([x * nearness * lens.fx + lens.cx, y * nearness * lens.fy + lens.cy], z);
    }
    spots
}

/// The nearest integer to a number under 2^22. Adding 1.5 x 2^23 leaves it in the last bits, where
/// `round` and `as` would each go one number at a time.
#[inline(always)]
pub(super) fn nearest(number: f32) -> i32 {
    ((number + 12_582_912.0).to_bits() & 0x7f_ffff) as i32 - 0x40_0000
}
