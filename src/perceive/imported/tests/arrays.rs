use super::super::{GeometryWriter, ImportedGeometry, TrackWriter, frames_of, tracks};
use super::*;
use crate::geometry::{Camera, Grid, Intrinsics, Pose, Units};
use crate::media::npz::{NpzReader, NpzWriter};
use crate::media::samples::{assert_refused, warned};
use crate::scene::{Geometry, Tracks};

const LENS: [f32; 9] = [40.0, 0.0, 23.5, 0.0, 40.0, 15.5, 0.0, 0.0, 1.0];

/// A name, a shape, and values that repeat to fill it.
type Array<'a> = (&'a str, &'a [usize], &'a [f32]);

fn save(scratch: &Scratch, arrays: &[Array]) -> std::path::PathBuf {
    let mut writer = NpzWriter::create(&scratch.path("a.npz")).unwrap();
    for (name, shape, values) in arrays {
        let values: Vec<f32> =
            values.iter().copied().cycle().take(shape.iter().product()).collect();
        writer.put(name, shape, &values).unwrap();
    }
    writer.finish().unwrap();
    scratch.path("a.npz")
}

#[test]
fn geometry_written_by_window_reads_back_exactly() {
    let scratch = scratch(200);
    let input = from_frame(&scratch, 3);
    let intrinsics = Intrinsics { fx: 40.1, fy: 40.2, cx: 23.3, cy: 15.7 };
    let geometry = |clip: &Clip| Geometry {
        quality: crate::scene::DepthQuality { error: 0.02, sees_instruments: false },
        depth: frames_of(clip)
            .map(|t| Grid::from_fn(SIZE, |x, y| (t + x * y) as f32 / 7.0))
            .collect(),
        cameras: frames_of(clip)
            .map(|t| Pose::new(nalgebra::Matrix3::identity(), [t as f32 / 3.0; 3].into()))
            .map(|camera_from_world| Camera { intrinsics, camera_from_world })
            .collect(),
        units: Units::EstimatedMillimetres,
    };
    let mut writer = GeometryWriter::create(&scratch.path("g.npz"), input.scaling()).unwrap();
    windows(&input).iter().for_each(|clip| writer.append(clip, &geometry(clip), &[]).unwrap());
    writer.finish().unwrap();

    let mut imported = ImportedGeometry::open(&scratch.path("g.npz"), &input).unwrap();
    assert_eq!(imported.units(), Units::EstimatedMillimetres);
    for clip in windows(&input) {
        let (depth, lenses, poses) = imported.read(&clip).unwrap();
        let cameras = lenses.unwrap().into_iter().zip(poses.unwrap());
        let cameras =
            cameras.map(|(intrinsics, camera_from_world)| Camera { intrinsics, camera_from_world });
        assert!(depth == geometry(&clip).depth && cameras.eq(geometry(&clip).cameras));
    }
}

#[test]
fn depth_may_have_any_size_a_batch_axis_and_holes() {
    let scratch = scratch(4);
    let row =
        [[1.0; 10], [5.0; 10]].concat().into_iter().chain([f32::NAN, -1.0, f32::INFINITY, 0.0]);
    let row: Vec<f32> = row.collect();
    let turn = [0., -1., 0., 7., 1., 0., 0., 8., 0., 0., 1., 9., 0., 0., 0., 1.];
    let lens = [20.0, 0.0, 11.5, 0.0, 20.0, 7.5, 0.0, 0.0, 1.0];
    let arrays: [Array; 3] = [
        ("depth", &[1, 4, 16, 24], &row),
        ("intrinsics", &[3, 3], &lens),
        ("extrinsics", &[1, 4, 4, 4], &turn),
    ];
    let input = from_frame(&scratch, 1);
    let mut imported = ImportedGeometry::open(&save(&scratch, &arrays), &input).unwrap();
    let (depth, lenses, poses) = imported.read(&windows(&input)[0]).unwrap();
    assert_eq!(depth[2].row(9), [&[1.0; 20][..], &[5.0; 20], &[0.0; 8]].concat());
    assert_eq!(lenses.unwrap()[2].matrix().as_flattened(), LENS);
    assert_eq!(poses.unwrap()[2].0.as_flattened(), &turn[..12]);
    assert!(input.monitor().warnings().is_empty());
}

#[test]
fn geometry_that_cannot_be_right_is_refused_when_opened() {
    let scratch = scratch(4);
    let input = from_frame(&scratch, 0);
    let depth: Array = ("depth", &[4, 32, 48], &[1.0]);
    let cases: [(&[Array], &str); 9] = [
        (&[("depth", &[4, 32, 48], &[0.0, f32::NAN, -2.0])], "no valid value"),
        (&[("depth", &[3, 32, 48], &[1.0])], "has 3 frames, but the input has 4"),
        (&[("depth", &[4, 48, 32], &[1.0])], "upright"),
        (&[("depth", &[4, 32, 48, 3], &[1.0])], "[frames, height, width]"),
        (&[("dept", &[4, 32, 48], &[1.0])], "did you mean"),
        (&[depth, ("intrinsix", &[3, 3], &LENS)], "`intrinsics` by `intrinsix`"),
        (&[("depth", &[4, 16, 24], &[1.0]), ("intrinsics", &[3, 3], &LENS)], "depth's own size"),
        (&[depth, ("intrinsics", &[2, 3, 3], &LENS)], "has 2 frames"),
        (&[depth, ("extrinsics", &[4, 3, 4], &[0.0])], "no rigid motion at frame 0"),
    ];
    for (arrays, words) in cases {
        assert_refused(ImportedGeometry::open(&save(&scratch, arrays), &input), &["a.npz", words]);
    }
    let only_lens =
        save(&scratch, &[depth, ("intrinsics", &[3, 3], &LENS), ("poses", &[1], &[0.0])]);
    assert!(ImportedGeometry::open(&only_lens, &input).is_ok() && warned(&input, "poses"));
}

#[test]
fn each_window_gets_its_own_tracks_back() {
    let scratch = scratch(340);
    let input = from_frame(&scratch, 0);
    let made = |clip: &Clip, points: usize| {
        let samples = frames_of(clip).flat_map(|t| (0..points).map(move |point| (t, point)));
        let positions = samples.clone().map(|(t, point)| [t as f32 / 9.0, point as f32]).collect();
        Tracks { points, positions, visible: samples.map(|(t, point)| t % 5 != point).collect() }
    };
    let points = |clip: &Clip| 3 + clip.first_frame.0 / 80;
    let mut writer = TrackWriter::create(&scratch.path("t.npz"), input.scaling()).unwrap();
    for clip in windows(&input) {
        writer.append(&clip, &made(&clip, points(&clip))).unwrap();
    }
    writer.finish().unwrap();
    let stored = NpzReader::open(&scratch.path("t.npz")).unwrap().array("tracks").unwrap();
    assert_eq!(stored.shape(), [340, 21, 2]);
    let mut imported = tracks(&scratch.path("t.npz"), &input).unwrap();
    for clip in windows(&input) {
        assert!(imported.track(&clip, None, &[]).unwrap() == made(&clip, points(&clip)));
    }
}

#[test]
fn tracks_that_cannot_be_right_are_refused_when_opened() {
    let scratch = scratch(4);
    let input = from_frame(&scratch, 0);
    let seen: Array = ("visibility", &[4, 5], &[1.0]);
    let good: Array = ("tracks", &[1, 4, 5, 2], &[9.0]);
    let cases: [(&[Array], &str); 7] = [
        (&[("tracks", &[3, 5, 2], &[9.0]), seen], "has 3 frames"),
        (&[("tracks", &[5, 4, 2], &[9.0]), seen], "frames first"),
        (&[("tracks", &[4, 5, 2], &[0.5]), seen], "normalised"),
        (&[("tracks", &[4, 5, 2], &[90.0]), seen], "the input is 48x32"),
        (&[("tracks", &[4, 300_000, 2], &[9.0]), seen], "limit"),
        (&[good, ("visibility", &[4, 6], &[1.0])], "[4, 5]"),
        (&[good], "no array `visibility`"),
    ];
    for (arrays, words) in cases {
        assert_refused(tracks(&save(&scratch, arrays), &input), &["a.npz", words]);
    }
    assert!(tracks(&save(&scratch, &[good, seen]), &input).is_ok());
}
