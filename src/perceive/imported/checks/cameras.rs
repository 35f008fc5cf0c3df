//! Extrinsics against the tracks and the depth.

use super::super::cameras::converted;
use crate::geometry::stats::median;
use crate::geometry::{Grid, Intrinsics, Pose};
use crate::scene::Tracks;

const POINTS: usize = 300;
/// Cameras that miss the tracks by less than this share of the picture's side are not doubted.
const LEAST_MISS: f32 = 0.008;
/// Another reading wins if it misses by less than this share of that.
const FAR_BETTER: f32 = 0.5;

pub(crate) fn misfit(
    tracks: &Tracks,
    depth: &[Grid<f32>],
    lenses: &[Intrinsics],
    poses: &[Pose],
) -> Option<String> {
    let last = depth.len() - 1;
    let mut seen = Vec::new();
    for [from, to] in [[0, last], [last, 0], [0, last / 2], [last, last / 2]] {
        for point in (0..tracks.points).step_by(tracks.points.div_ceil(POINTS).max(1)) {
            let [start, end] = [from, to].map(|frame| tracks.positions_at(frame)[point]);
            let is_seen = tracks.visible_at(from)[point] && tracks.visible_at(to)[point];
            let depth = depth[from].nearest(start).filter(|&it| is_seen && it > 0.0);
            seen.extend(depth.map(|depth| (from, to, lenses[from].unproject(start, depth), end)));
        }
    }
    // Most tissue keeps still, so the median is the camera's.
    let miss = |poses: &[Pose]| {
        median(seen.iter().map(|&(from, to, point, [x, y])| {
            let pixel = lenses[to].project(poses[to].apply(poses[from].apply_inverse(point)));
            pixel.map_or(f32::MAX, |[u, v]| (u - x).hypot(v - y))
        }))
    };
    let as_they_are =
        miss(poses).filter(|&it| seen.len() >= 50 && it > LEAST_MISS * depth[0].size().side())?;
    let lengthened =
        |pose: Pose, factor: f32| Pose(pose.0.map(|[a, b, c, shift]| [a, b, c, shift * factor]));
    let readings: [(&str, &dyn Fn(Pose) -> Pose); 5] = [
        ("with --read-as camera-to-world", &|it| converted(it, [true, false])),
        ("with --read-as opengl", &|it| converted(it, [false, true])),
        ("with --read-as camera-to-world,opengl", &|it| converted(it, [true, true])),
        ("in the depth's unit, which is 1000 times as long", &|it| lengthened(it, 0.001)),
        ("in the depth's unit, which is 1000 times as short", &|it| lengthened(it, 1000.0)),
    ];
    let misses = readings.into_iter().filter_map(|(name, read)| {
        Some((name, miss(&poses.iter().copied().map(read).collect::<Vec<_>>())?))
    });
    let ((name, best), still) =
        (misses.min_by(|a, b| a.1.total_cmp(&b.1))?, miss(&vec![Pose::IDENTITY; poses.len()])?);
    log::debug!(
        "the cameras miss by {as_they_are:.1} px, {name} by {best:.1}, and a still one by \
         {still:.1}"
    );
    if best < FAR_BETTER * as_they_are.min(still) {
        return Some(format!("the imported extrinsics do not fit the tracks, but would {name}"));
    }
    (FAR_BETTER * as_they_are > still).then(|| {
        "the imported extrinsics fit the tracks far worse than a still camera does; check that \
         both are of this video, and that the extrinsics take the world to the camera in the \
         depth's unit"
            .into()
    })
}
