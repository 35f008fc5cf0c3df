//! `segment --stills` and `eval segment`.

use std::fs;

use image::{GrayImage, RgbImage};
use serde_json::json;
use tempfile::TempDir;

use super::{Bench, SIDE, fails, on_bar, overlap};
use crate::equipment::shared;
use crate::support::{command, read_json, run};

const TOY: &str = "--segmenter scores.json --sam toy.json";

/// Three frames with the bar and one without, and `truth/` for them.
fn labelled() -> Option<Bench> {
    let bench = Bench::new()?;
    bench.film(4, &[0..1, 1..3]);
    fs::create_dir(bench.path().join("truth")).unwrap();
    for frame in 0..4 {
        let mask = GrayImage::from_fn(SIDE, SIDE, |x, y| {
            [9 * u8::from(frame < 3 && on_bar(frame, x, y))].into()
        });
        mask.save(bench.path().join(format!("truth/{frame}.png"))).unwrap();
    }
    bench.write("truth/classes.json", &json!({"9": "grasper"}));
    Some(bench)
}

#[test]
fn pictures_of_any_size_get_a_mask_and_tips_under_their_own_names() {
    let Some(bench) = labelled() else { return };
    let here = bench.path();
    let small = image::open(here.join("frames/0.png")).unwrap();
    small
        .resize_exact(2 * SIDE, 2 * SIDE, image::imageops::Nearest)
        .save(here.join("frames/large, one.png"))
        .unwrap();
    let job = format!("segment frames --stills {TOY} -o masks");
    bench.run(&job);
    let large = image::open(here.join("masks/large, one.png")).unwrap().into_luma8();
    assert!(overlap(&large, 1, |x, y| on_bar(0, x / 2, y / 2)) > 0.7);
    let tips = fs::read_to_string(here.join("masks/tips.csv")).unwrap();
    let rows: Vec<_> = tips.trim_start_matches('\u{feff}').lines().collect();
    assert_eq!((rows[0], rows.len()), ("image,object,x_px,y_px", 5), "{tips}");
    let tip = rows[4].strip_prefix("\"large, one\",Grasper,").unwrap().split(',');
    assert!(
        tip.zip([143.0, 96.0])
            .all(|(found, truth)| (found.parse::<f32>().unwrap() - truth).abs() < 10.0),
        "{tips}"
    );

    bench.run(&job);
    fs::remove_file(here.join("frames/3.png")).unwrap();
    fails(&mut bench.command(&job), 2, &["masks", "other images"]);
    fails(&mut bench.command("segment masks --stills -o masks"), 2, &["own inputs"]);
}

#[test]
fn every_source_is_scored_and_a_changed_one_is_not_resumed() {
    let Some(bench) = labelled() else { return };
    let score = |run: &str, flags: &str| {
        bench.run(&format!("eval segment frames --truth truth -o {run} {flags}"));
        read_json(&bench.path().join(run).join("metrics.json"))
    };
    for (run, flags, least) in
        [("a", TOY, 0.7), ("b", &format!("{TOY} --clip"), 0.5), ("c", "--masks truth", 1.0)]
    {
        let metrics = score(run, flags);
        assert!(metrics["classes"]["grasper"]["iou"].as_f64().unwrap() >= least, "{metrics}");
        assert_eq!(metrics["instruments_found"], json!({"share": 1.0, "n": 3}));
    }
    let first = score("a", TOY);
    assert_eq!(score("a", &format!("{TOY} --score-only"))["classes"], first["classes"]);
    assert!(fs::read_to_string(bench.path().join("a/report.html")).unwrap().contains("data:image"));
    fails(
        &mut bench.command("eval segment frames --truth truth -o a --masks truth"),
        2,
        &["source"],
    );
}

#[test]
fn the_finder_gets_real_instruments_and_none_on_bare_tissue() {
    let Some(data) = shared("data") else { return };
    let folder = TempDir::new().unwrap();
    let (here, pictures) = (folder.path(), folder.path().join("pictures"));
    let [images, masks] =
        ["rigid/images", "rigid/masks"].map(|it| data.join(it).display().to_string());
    run(here, &["eval", "segment", &images, "--truth", &masks, "--limit", "4", "-o", "run"]);
    let metrics = read_json(&here.join("run/metrics.json"));
    assert!(metrics["classes"]["any instrument"]["iou"].as_f64().unwrap() > 0.8, "{metrics}");

    fs::create_dir(&pictures).unwrap();
    fs::copy(data.join("hamlyn/h6_301.png"), pictures.join("ligament.png")).unwrap();
    RgbImage::new(320, 240).save(pictures.join("black.png")).unwrap();
    let said = run(here, &["segment", "pictures", "--stills", "-o", "masks"]);
    assert!(!said.contains("instrument"), "{said}");
    fails(
        &mut command(here, &["segment", "pictures", "--stills", "--end", "1", "-o", "m"]),
        2,
        &["--end"],
    );
}
