//! `lap4d motion`.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Stdio;

use serde_json::json;
use tempfile::TempDir;

use super::{Bench, clicked, fails};
use crate::support::{command, read_json, run, run_json, stderr, words};

fn rows(path: &Path) -> Vec<HashMap<String, String>> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

fn number(row: &HashMap<String, String>, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("{column} in {row:?}"))
}

/// One case in `cases`, with its prompts beside it.
fn study(name: &str, frames: u32) -> Option<Bench> {
    let bench = Bench::new()?;
    bench.film(frames, std::slice::from_ref(&(0..frames)));
    fs::create_dir(bench.path().join("cases")).unwrap();
    fs::rename(bench.path().join("frames"), bench.path().join("cases").join(name)).unwrap();
    let objects = [clicked("grasper", 0, [30, 48]), clicked("liver", 0, [100, 100])];
    bench.write(&format!("cases/{name}.json"), &json!({"objects": objects}));
    Some(bench)
}

#[test]
fn a_bad_video_is_reported_the_rest_are_measured_and_names_stay_text() {
    let Some(bench) = study("=1+<b>", 81) else { return };
    let here = bench.path();
    fs::write(here.join("cases/broken.mp4"), "no video").unwrap();
    fs::write(here.join("g.csv"), "case,<i>level\n=1+<b>,<u>new\nghost,old\n").unwrap();
    let job = "motion cases --sam toy.json --groups g.csv -o out";
    fails(
        &mut bench.command(job),
        2,
        &["1 of 2 cases failed (broken)", "inputs: ghost", "no row for: broken", "relative"],
    );

    let table = rows(&here.join("out/motion.csv"));
    let [row] = &table[..] else { panic!("{table:?}") };
    assert_eq!(
        [&row["case"], &row["object"], &row["side"], &row["units"]],
        ["'=1+<b>", "grasper", "left", "relative"]
    );
    // It sways by 80 of 128 pixels, less the corners that smoothing rounds off. The toy's masks are
    // too coarse to tell its depth.
    assert!((0.47..0.625).contains(&number(row, "path_length_picture")), "{row:?}");
    assert_eq!((number(row, "seconds_in_view"), number(row, "camera_moving_share")), (3.24, 0.0));
    assert_eq!(rows(&here.join("out/=1+<b>/tips.csv")).len(), 81);
    let page = fs::read_to_string(here.join("out/report.html")).unwrap();
    assert!(
        page.contains("=1+&lt;b&gt;")
            && ["<b>", "<i>l", "<u>", "data:image", "://"].iter().all(|it| !page.contains(it))
    );

    fs::remove_file(here.join("cases/broken.mp4")).unwrap();
    let made = || fs::metadata(here.join("out/=1+<b>/tips.csv")).unwrap().modified().unwrap();
    let before = made();
    bench.run(&format!("{job} --frames"));
    assert!(
        made() == before
            && fs::read_to_string(here.join("out/report.html")).unwrap().contains("data:image")
    );
    bench.run(&format!("{job} --shaft-diameter 5"));
    let scaled = &rows(&here.join("out/motion.csv"))[0];
    assert!((number(scaled, "path_length") / number(row, "path_length") - 5.0).abs() < 0.01);
}

#[test]
fn a_killed_job_resumes_and_writes_the_same_bytes() {
    let Some(bench) = study("a", 400) else { return };
    bench.run("motion cases --sam toy.json -o whole");
    let mut job = bench.command("motion cases --sam toy.json -o out");
    let mut child = job.stderr(Stdio::null()).spawn().unwrap();
    let journal = bench.path().join("out/a/unfinished.jsonl");
    while fs::read_to_string(&journal).map_or(0, |it| it.matches('\n').count()) < 2 {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it could be killed");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let said = stderr(&job.stderr(Stdio::piped()).output().unwrap());
    assert!(said.contains("resuming after frame") && !journal.exists(), "{said}");
    for file in ["motion.csv", "a/tips.csv"] {
        let [resumed, whole] = ["out", "whole"]
            .map(|it| fs::read_to_string(bench.path().join(it).join(file)).unwrap());
        assert!(resumed == whole, "{file}");
    }
}

#[test]
fn scenes_are_measured_in_shards_as_the_tool_measures_them() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    run(here, &words("demo -o scenes/a"));
    run(here, &words("demo -o scenes/b"));
    for (shard, cases) in [("1/2", vec!["b", "b"]), ("0/2", vec!["a", "a", "b", "b"])] {
        run(here, &words(&format!("motion scenes --shard {shard} -o out")));
        assert_eq!(
            rows(&here.join("out/motion.csv")).iter().map(|it| &it["case"]).collect::<Vec<_>>(),
            cases
        );
    }
    // Another shard's case of other settings is not mixed in, and a user's own case.json is kept.
    run(here, &words("motion scenes --end 2 --shard 1/2 -o mixed"));
    run(here, &words("motion scenes --shard 0/2 -o mixed"));
    assert!(rows(&here.join("mixed/motion.csv")).iter().all(|it| it["case"] == "a"));
    fs::write(here.join("mixed/b/case.json"), "{}").unwrap();
    fails(&mut command(here, &words("motion scenes -o mixed")), 2, &["did not write this"]);
    let (row, tool) =
        (&rows(&here.join("out/motion.csv"))[0], run_json(here, &words("tool scenes/a motion")));
    assert_eq!(tool["instruments"][0]["path_length"], number(row, "path_length"));
    let part = run_json(here, &["tool", "scenes/a", "motion", r#"{"range": [0, 5]}"#]);
    assert_eq!(part["instruments"][0]["seconds_in_view"], 0.84);
    assert_eq!(read_json(&here.join("out/a/case.json"))["pairs"], tool["pairs"]);
}

#[test]
fn nothing_to_measure_is_said_and_a_users_table_is_kept() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    fs::create_dir_all(here.join("bare")).unwrap();
    fails(&mut command(here, &words("motion bare -o out")), 2, &["holds no videos"]);
    for frame in 0..3 {
        let tissue =
            |x: u32, y: u32| image::Rgb([170, 60, 55].map(|it| it + ((x / 9 + y / 7) % 5) as u8));
        image::RgbImage::from_fn(160, 128, tissue)
            .save(here.join(format!("bare/{frame}.png")))
            .unwrap();
    }
    fs::write(here.join("motion.csv"), "mine").unwrap();
    fails(&mut command(here, &words("motion bare -o .")), 2, &["did not write this"]);
    fails(&mut command(here, &words("motion bare -o out")), 0, &["no instrument was found"]);
    let row = &rows(&here.join("out/motion.csv"))[0];
    assert_eq!([&row["case"], &row["object"], &row["path_length"]], ["bare", "", ""]);
}
