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
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            let (lens, mut spots) = (camera.intrinsics, [T::default(); BLOCK]);
            for (spot, &position) in spots.iter_mut().zip(positions) {
                let [x, y, z] = camera.camera_from_world.apply(position);
                let nearness = if z > 0.0 { 1.0 / z } else { f32::NAN };
                *spot =
                    place([x * nearness * lens.fx + lens.cx, y * nearness * lens.fy + lens.cy], z);
            }
            spots
        },
    )
}

/// A whole number from 0 to 2^23 as an integer. `as` would check its range, one number at a time.
#[inline(always)]
pub(super) fn index(whole: f32) -> u32 {
    (whole + 8_388_608.0).to_bits() & 0x7f_ffff
}
