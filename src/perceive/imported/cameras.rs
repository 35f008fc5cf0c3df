//! Imported intrinsics and extrinsics.

use nalgebra::Matrix3;

use super::{Rows, wrong_shape};
use crate::Result;
use crate::geometry::{Intrinsics, Pose, Rect};
use crate::media::npz::NpzArray;
use crate::media::{Convention, Input};

/// How far a rotation saved as float16 may be from orthonormal.
const ROTATION_SLACK: f32 = 0.02;
/// The principal point's distance from the middle, as a share of the side, beyond which the
/// intrinsics are surely, or perhaps, for another size.
const SURELY_OFF_CENTRE: f32 = 0.45;
const PERHAPS_OFF_CENTRE: f32 = 0.2;

/// One matrix per selected frame, each flat. A single matrix serves every frame.
fn matrices(array: &mut NpzArray, input: &Input) -> Result<Vec<Vec<f32>>> {
    array.verify()?;
    if array.shape()[0] == 1 {
        return Ok(vec![array.read_all()?; input.selection().len()]);
    }
    let length = array.shape()[1] * array.shape()[2];
    let rows = Rows::of(array, input)?.at(input.selection());
    Ok(array.read(rows)?.chunks_exact(length).map(<[f32]>::to_vec).collect())
}

/// The lens of each selected frame, for the part of the depth maps that shows the `picture`.
pub(super) fn intrinsics(array: NpzArray, picture: Rect, input: &Input) -> Result<Vec<Intrinsics>> {
    let (mut array, size) = (array.with_rank(3), picture.size());
    if !matches!(array.shape(), [_, 3, 3]) {
        return Err(wrong_shape(&array, "[frames, 3, 3]"));
    }
    let mut lenses = Vec::new();
    for (frame, k) in input.selection().zip(matrices(&mut array, input)?) {
        let lens = Intrinsics {
            fx: k[0],
            fy: k[4],
            cx: k[2] - picture.x as f32,
            cy: k[5] - picture.y as f32,
        };
        let finite = k.iter().all(|entry| entry.is_finite());
        if !(finite && lens.fx > 0.0 && lens.fy > 0.0 && k[6] == 0.0 && k[7] == 0.0) {
            let cause = format!("is no camera at frame {frame}: {k:?}");
            return Err(array.error(cause, "Save [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] in pixels"));
        }
        let off = |at: f32, side: usize| ((at + 0.5) / side as f32 - 0.5).abs();
        let off_centre = off(lens.cx, size.width).max(off(lens.cy, size.height));
        if off_centre > SURELY_OFF_CENTRE {
            let (cx, cy) = (lens.cx, lens.cy);
            let cause = format!("puts the principal point at ({cx}, {cy}) in a {size} depth map");
            return Err(array.error(cause, "Give intrinsics in pixels, for the depth's own size"));
        }
        if off_centre > PERHAPS_OFF_CENTRE {
            input.monitor().warn(format!(
                "the imported principal point is far from the middle; check that the intrinsics \
                 are for the depth's size, {size}"
            ));
        }
        lenses.push(lens);
    }
    Ok(lenses)
}

/// The world-to-camera motion of each selected frame.
pub(super) fn extrinsics(array: NpzArray, input: &Input) -> Result<Vec<Pose>> {
    let mut array = array.with_rank(3);
    if !matches!(array.shape(), [_, 3 | 4, 4]) {
        return Err(wrong_shape(&array, "[frames, 3, 4] or [frames, 4, 4]"));
    }
    let mut poses = Vec::new();
    for (frame, matrix) in input.selection().zip(matrices(&mut array, input)?) {
        let rows = matrix.as_chunks::<4>().0;
        let pose = Pose([rows[0], rows[1], rows[2]]);
        let rotation = pose.rotation();
        // A transposed 4x4 has a good rotation, and its translation in the last row.
        let rigid = matrix.iter().all(|entry| entry.is_finite())
            && rows.get(3).is_none_or(|last| last[..3].iter().all(|entry| entry.abs() < 1e-5))
            && (rotation * rotation.transpose() - Matrix3::identity()).amax() < ROTATION_SLACK
            && rotation.determinant() > 0.0;
        if !rigid {
            let cause = format!("is no rigid motion at frame {frame}");
            return Err(array.error(cause, "Save world-to-camera [rotation | translation] rows"));
        }
        poses.push(converted(
            pose,
            [Convention::CameraToWorld, Convention::Opengl].map(|it| input.says(it)),
        ));
    }
    Ok(poses)
}

/// World to camera in our axes, from a matrix that may be its inverse, and may be in OpenGL's.
pub(super) fn converted(stored: Pose, [is_inverse, is_opengl]: [bool; 2]) -> Pose {
    let Pose([x, y, z]) = if is_inverse { stored.inverse() } else { stored };
    let turned = |row: [f32; 4]| row.map(|it| if is_opengl { -it } else { it });
    Pose([x, turned(y), turned(z)])
}
