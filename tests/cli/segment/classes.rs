//! `--segmenter`.

use std::fs;

use super::{Bench, area, fails, mask, on_bar, overlap};
use crate::support::read_json;

#[test]
fn a_class_is_prompted_when_it_appears_and_dropped_when_it_vanishes() {
    let Some(bench) = Bench::new() else { return };
    bench.film(49, &[12..25, 40..49]);
    for model in ["scores.json", "numbers.onnx"] {
        bench.run(&format!("segment frames --segmenter {model} --sam toy.json -o masks"));
        let masks = bench.path().join("masks");
        assert_eq!(read_json(&masks.join("classes.json"))["1"], "Grasper");
        for frame in (12..=24).chain(40..49) {
            let found = overlap(&mask(&masks, frame), 1, |x, y| on_bar(frame, x, y));
            assert!(found > 0.6, "{model}, frame {frame}: IoU {found}");
        }
        assert!((0..=8).chain(28..=36).all(|frame| area(&mask(&masks, frame), 1) == 0));
        assert!((0..49).all(|frame| mask(&masks, frame)[(98, 100)][0] == 2));
    }
}

#[test]
fn an_unsuitable_model_is_refused_with_what_it_takes() {
    let Some(bench) = Bench::new() else { return };
    bench.film(5, &[]);
    let here = bench.path();
    let mut fewer = read_json(&here.join("scores.json"));
    fewer["settings"]["classes"] = serde_json::json!([null, "Liver"]);
    bench.write("fewer.json", &fewer);
    fs::copy(here.join("scores.onnx"), here.join("bare.onnx")).unwrap();
    fs::write(here.join("numbers.onnx"), &fs::read(here.join("numbers.onnx")).unwrap()[..50])
        .unwrap();
    let cases = [
        ("video.onnx", "takes clip [1, 8, 3, 96, 96]"),
        ("fewer.json", "its manifest names 2 classes"),
        ("bare.onnx", "its classes are not known"),
        ("numbers.onnx", "cannot load it"),
        ("absent.onnx", "no such file"),
        ("depth-builtin", "a model for depth"),
        ("sasvi", "Name one of"),
    ];
    for (model, words) in cases {
        let job = format!("segment frames --segmenter {model} --sam toy.json -o masks");
        fails(&mut bench.command(&job), 2, &[words]);
        assert!(!here.join("masks").exists(), "{model}");
    }
}

#[test]
fn check_fails_a_segmenter_whose_normalisation_is_in_the_wrong_unit() {
    let Some(bench) = Bench::new() else { return };
    let mut manifest = read_json(&bench.path().join("scores.json"));
    manifest["settings"]["normalisation"]["mean"] = serde_json::json!([104, 116, 124]);
    bench.write("wrong.json", &manifest);
    fails(&mut bench.command("models check wrong.json"), 1, &["scores", "fails on the phantom"]);
}
