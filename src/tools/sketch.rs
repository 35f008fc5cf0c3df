//! Tiny scenes of sliding rectangles for tests, with any names, windows and cuts.

use std::sync::Arc;

use image::RgbImage;
use tempfile::TempDir;

use super::Toolbox;
use crate::geometry::{
    Camera, Grid, Intrinsics, Pose, Rect, Scaling, Size, SourceFrame, Span, Units,
};
use crate::media::images::encode_jpeg;
use crate::scene::{
    Cloud, DepthQuality, Draft, FORMAT, Kind, Manifest, Maps, Object, Sources, Window, WindowEntry,
};

const SIZE: Size = Size::new(160, 120);
const LENS: Intrinsics = Intrinsics { fx: 160.0, fy: 160.0, cx: 79.5, cy: 59.5 };
const STRIDE: usize = 4;

/// A rectangle that faces the camera: left, top, width and height in pixels, and its depth.
pub(crate) type Slab = [f32; 5];

/// One window: its timesteps, its segment, and what its lengths are multiplied by.
pub(crate) type Cut = (Span, usize, f32);

/// The names of [`story`]'s objects.
pub(crate) const OBJECTS: [&str; 4] = ["liver", "gallbladder", "grasper", "hook"];

/// Every 20 timesteps the grasper arrives, holds the gallbladder from 4 to 12, lifting it by 18
/// pixels from 5 to 11, and leaves. From 10 on the hook's shaft crosses in front of the gallbladder.
pub(crate) fn story(object: usize, timestep: usize) -> Option<Slab> {
    let t = (timestep % 20) as f32;
    let ramp = |from: f32, to: f32| ((t - from) / (to - from)).clamp(0.0, 1.0);
    let lift = 18.0 * ramp(5.0, 11.0);
    let away = 1.0 - ramp(0.0, 4.0) + ramp(12.0, 16.0);
    match object {
        0 => Some([0.0, 0.0, 160.0, 120.0, 1.3]),
        1 => Some([60.0, 40.0 - lift * (1.0 - ramp(12.0, 15.0)), 50.0, 60.0, 1.0]),
        2 => Some([
            -20.0 - 48.0 * away,
            56.0 - lift * (1.0 - ramp(16.0, 20.0)),
            100.0,
            8.0,
            0.99 - 0.3 * away,
        ]),
        _ => (t >= 10.0).then_some([30.0 + t / 2.0, 72.0, 140.0, 6.0, 0.97]),
    }
}

fn maps(slabs: &[Option<Slab>], scale: f32) -> Maps {
    let front = Grid::from_fn(SIZE, |x, y| {
        let covers = |[left, top, width, height, _]: Slab| {
            (left..left + width).contains(&(x as f32)) && (top..top + height).contains(&(y as f32))
        };
        let covering = (1..)
            .zip(slabs)
            .filter_map(|(label, slab)| Some((label, slab.filter(|&s| covers(s))?[4])));
        covering.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, 2.0))
    });
    Maps { objects: front.map(|cell| cell.0), depth: front.map(|cell| cell.1 * scale) }
}

fn window((span, segment, scale): Cut, slabs: &[Vec<Option<Slab>>], maps: &[Maps]) -> Window {
    let camera = Camera { intrinsics: LENS, camera_from_world: Pose::IDENTITY };
    let mut spots = Vec::new();
    for object in 0..slabs[0].len() {
        let Some([_, _, width, height, _]) = slabs.iter().find_map(|all| all[object]) else {
            continue;
        };
        let along = |length: f32| (1..length as usize).step_by(3).map(|at| at as f32);
        spots.extend(along(width).flat_map(|x| along(height).map(move |y| (object, x, y))));
    }
    let mut cloud = Cloud {
        source_frame: vec![(span.first.0 * STRIDE) as u32; spots.len()],
        source_pixel: vec![[0.0; 2]; spots.len()],
        instance: spots.iter().map(|spot| spot.0 as i32).collect(),
        colour: vec![[0; 3]; spots.len()],
        ..Cloud::default()
    };
    for (slabs, maps) in slabs.iter().zip(maps) {
        for &(object, x, y) in &spots {
            let [left, top, _, _, depth] = slabs[object].unwrap_or([f32::NAN; 5]);
            cloud.positions.push(camera.unproject([left + x, top + y], depth * scale));
            cloud
                .observed
                .push(maps.objects.nearest([left + x, top + y]) == Some(object as u16 + 1));
        }
    }
    Window { span, segment, scene_depth: scale, cameras: vec![camera; span.count()], cloud }
}

/// Tools on a scene of `names`, each of which is where `place(object, timestep)` says.
pub(crate) fn sketch(
    names: &[&str],
    cuts: &[Cut],
    place: impl Fn(usize, usize) -> Option<Slab>,
) -> (Toolbox, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let draft = Draft::begin(&folder.path().join("scene"), false).unwrap();
    let picture = encode_jpeg(&RgbImage::new(SIZE.width as u32, SIZE.height as u32), 50).unwrap();
    let mut windows = Vec::new();
    for (index, &(span, segment, scale)) in cuts.iter().enumerate() {
        let slabs: Vec<Vec<_>> = span
            .timesteps()
            .map(|t| (0..names.len()).map(|object| place(object, t.0)).collect())
            .collect();
        let maps: Vec<Maps> = slabs.iter().map(|slabs| maps(slabs, scale)).collect();
        let window = window((span, segment, scale), &slabs, &maps);
        let (frames, points) = ((span.count() - 1) * STRIDE + 1, window.points());
        let pictures = vec![picture.clone(); frames];
        draft
            .write_window(index, &window, maps.into_iter(), None, span.first.0 * STRIDE, &pictures)
            .unwrap();
        windows.push(WindowEntry {
            span,
            segment,
            frames,
            points,
            scene_depth: scale,
            tallies: Vec::new(),
        });
    }
    let object = |(id, name): (usize, &&str)| Object {
        id,
        name: name.to_string(),
        class: name.trim_end_matches(|c: char| !c.is_alphabetic()).to_string(),
        kind: Kind::from_name(name),
    };
    let manifest = Manifest {
        format: FORMAT,
        lap4d: String::new(),
        scaling: Scaling { input: SIZE, working: SIZE },
        content: Rect::whole(SIZE),
        fps: 25.0,
        stride: STRIDE,
        first_frame: SourceFrame(0),
        units: Units::Relative,
        sources: Sources {
            depth_quality: Some(DepthQuality { error: 0.001, sees_instruments: true }),
            ..Sources::default()
        },
        warnings: Vec::new(),
        objects: names.iter().enumerate().map(object).collect(),
        windows,
        times_s: (0..=cuts[cuts.len() - 1].0.last.0 * STRIDE)
            .map(|frame| frame as f64 / 25.0)
            .collect(),
    };
    (Toolbox::new(Arc::new(draft.finish(&manifest).unwrap())), folder)
}

/// One window of 20 timesteps.
pub(crate) const ONCE: [Cut; 1] = [(Span::new(0, 19), 0, 1.0)];
