//! `lap4d phantom`, `lap4d track` and `lap4d eval track`.

mod evaluation;
mod network;

use std::fs;
use std::io::Read;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{read_json, refused, run};

/// The shape and bytes of one array in an `.npz`.
fn array(path: &Path, name: &str) -> (Vec<u64>, Vec<u8>) {
    let mut archive = zip::ZipArchive::new(fs::File::open(path).unwrap()).unwrap();
    let mut entry = archive.by_name(&format!("{name}.npy")).unwrap();
    let shape = npyz::NpyHeader::from_reader(&mut entry).unwrap().shape().to_vec();
    let mut bytes = Vec::new();
    entry.read_to_end(&mut bytes).unwrap();
    (shape, bytes)
}

/// `[frame][point]` as the position and whether it is visible.
fn read_tracks(path: &Path) -> Vec<Vec<([f32; 2], bool)>> {
    let ((shape, positions), (_, visible)) = (array(path, "tracks"), array(path, "visibility"));
    let positions: Vec<[f32; 2]> = bytemuck::pod_collect_to_vec(&positions);
    let cells: Vec<_> = positions.into_iter().zip(visible.iter().map(|&flag| flag == 1)).collect();
    cells.chunks(shape[1] as usize).map(<[_]>::to_vec).collect()
}

fn write_json(path: &Path, value: Value) {
    fs::write(path, value.to_string()).unwrap();
}

fn gap(a: [f32; 2], b: [f32; 2]) -> f32 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// A folder with a small phantom in `p`.
fn with_phantom(flags: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), &[&["phantom", "-o", "p", "--size", "200x170"], flags].concat());
    folder
}

#[test]
fn the_phantom_writes_files_that_agree_and_never_overwrites() {
    let folder = with_phantom(&["--frames", "12", "--seed", "2"]);
    let (here, phantom) = (folder.path(), folder.path().join("p"));
    assert_eq!(fs::read_dir(&phantom).unwrap().count(), 6);
    assert_eq!(array(&phantom.join("geometry.npz"), "depth").0, [12, 170, 200]);
    assert_eq!(
        read_json(&phantom.join("truth.json"))["truth"]["hook_gaps"].as_array().unwrap().len(),
        12
    );
    let classes = read_json(&phantom.join("masks/classes.json"));
    for object in read_json(&phantom.join("prompts.json"))["objects"].as_array().unwrap() {
        let prompt = &object["prompts"][0];
        let frame = prompt["frame"].as_u64().unwrap();
        let mask = image::open(phantom.join(format!("masks/{frame:06}.png"))).unwrap().into_luma8();
        let clicks: Vec<[u32; 2]> = serde_json::from_value(prompt["points"].clone()).unwrap();
        assert_eq!(clicks.len(), 3);
        for [x, y] in clicks {
            assert_eq!(classes[mask.get_pixel(x, y)[0].to_string()], object["class"]);
        }
    }
    refused(here, &["phantom", "-o", "p"], &["p:", "already there"]);
    refused(here, &["phantom", "-o", "q", "--size", "546"], &["546x476"]);
    refused(here, &["phantom", "-o", "q", "--depth-scale", "-1"], &["--depth-scale"]);
    assert!(!here.join("q").exists());
}

#[test]
fn masks_add_points_on_instruments_unless_the_preset_is_the_papers() {
    let folder = with_phantom(&["--frames", "24"]);
    let points = |flags: &[&str]| {
        run(
            folder.path(),
            &[&["track", "p/frames", "-o", "t.npz", "--points", "500"], flags].concat(),
        );
        let tracks = read_tracks(&folder.path().join("t.npz"));
        assert_eq!(tracks.len(), 24);
        tracks[0].len()
    };
    assert_eq!(points(&[]), 500);
    assert_eq!(points(&["--masks", "p/masks", "--preset", "paper"]), 500);
    assert!(points(&["--masks", "p/masks"]) > 520);
}

#[test]
fn queries_are_followed_both_ways_through_a_long_input_in_its_own_pixels() {
    let folder = with_phantom(&["--frames", "70", "--passes", "4"]);
    let here = folder.path();
    let truth = read_tracks(&here.join("p/tracks.npz"));
    let always_seen = (0..truth[0].len()).filter(|&point| truth.iter().all(|frame| frame[point].1));
    let chosen: Vec<(usize, usize)> =
        always_seen.take(30).zip([25, 150, 279].into_iter().cycle()).collect();
    let row = |&(point, frame): &(usize, usize)| {
        json!([frame, truth[frame][point].0[0], truth[frame][point].0[1]])
    };
    write_json(
        &here.join("q.json"),
        json!({"queries": chosen.iter().map(row).collect::<Value>(), "note": 1}),
    );
    let track = ["track", "p/frames", "--queries", "q.json", "-o", "t.npz", "--start", "1"];
    for flags in [&["--working-pixels", "20000"], &["--masks", "p/masks"]] {
        run(here, &[&track[..], flags].concat());
        let tracks = read_tracks(&here.join("t.npz"));
        assert_eq!((tracks.len(), tracks[0].len()), (255, 30));
        for frame in [25, 100, 210, 279] {
            let pairs = chosen.iter().zip(&tracks[frame - 25]);
            let near = pairs
                .filter(|((point, _), (at, seen))| *seen && gap(*at, truth[frame][*point].0) < 1.5);
            assert!(near.count() >= 27, "{flags:?}, frame {frame}");
        }
    }
    // Without queries each window has fresh points, which take turns in the columns.
    run(here, &["track", "p/frames", "--points", "50", "-o", "t.npz"]);
    let tracks = read_tracks(&here.join("t.npz"));
    assert_eq!(tracks.len(), 280);
    assert!(tracks.iter().all(|frame| frame.iter().filter(|(_, seen)| *seen).count() > 35));
}

#[test]
fn bad_queries_and_flags_are_refused_and_leave_nothing() {
    let folder = with_phantom(&["--frames", "8"]);
    let here = folder.path();
    let track = ["track", "p/frames", "-o", "t.npz"];
    for (queries, words) in [
        (json!({"queries": []}), "no queries"),
        (json!({"queries": [[0, 5, 5], [8, 5, 5]]}), "query 1"),
        (json!({"queries": [[0.5, 5, 5]]}), "frame from 0 to 7"),
        (json!({"queries": [[0, 5, 190]]}), "200x170"),
        (json!({"queries": [[5, 5]]}), "queries"),
        (json!({"points": [[0, 5, 5]]}), "queries"),
    ] {
        write_json(&here.join("q.json"), queries);
        refused(here, &[&track[..], &["--queries", "q.json"]].concat(), &["q.json", words]);
    }
    refused(here, &[&track[..], &["--queries", "absent.json"]].concat(), &["absent.json"]);
    refused(here, &[&track[..], &["--points", "0"]].concat(), &["--points"]);
    refused(here, &[&track[..], &["--tracker", "cotraker"]].concat(), &["cotracker3"]);
    refused(here, &["track", "p/frames", "-o", "t.json"], &["t.json", ".npz"]);
    assert_eq!(fs::read_dir(here).unwrap().count(), 2);
}
