//! Finding objects with no prompts.

use std::fs;

use super::{Bench, area, fails, mask, on_bar, overlap};
use crate::support::{read_json, stderr};

const JOB: &str = "segment frames --sam toy.json -o masks";

#[test]
fn an_instrument_that_enters_late_and_returns_windows_later_has_one_name() {
    let Some(bench) = Bench::new() else { return };
    bench.film(260, &[30..78, 190..260]);
    let said = bench.run(JOB);
    assert!(said.contains("instrument 1") && !said.contains("instrument 2"), "{said}");
    let masks = bench.path().join("masks");
    for frame in (32..=76).chain(192..260) {
        let found = overlap(&mask(&masks, frame), 1, |x, y| on_bar(frame, x, y));
        assert!(found > 0.6, "frame {frame}: IoU {found}");
    }
    assert!((0..=28).chain(80..=188).all(|frame| area(&mask(&masks, frame), 1) == 0));
}

#[test]
fn another_sam_finds_without_the_head_and_says_so() {
    let Some(bench) = Bench::new() else { return };
    bench.film(9, &[]);
    let output = bench.command(JOB).output().unwrap();
    assert!(output.status.success() && stderr(&output).contains("motion alone"), "{output:?}");
    assert!(!String::from_utf8_lossy(&output.stdout).contains("instrument"), "{output:?}");
    for flag in ["--finder", "--segmenter"] {
        fails(&mut bench.command(&format!("{JOB} {flag} instrument-finder")), 2, &["--sam"]);
    }
}

#[test]
fn a_corrected_prompts_file_survives_another_search() {
    let Some(bench) = Bench::new() else { return };
    bench.film(9, &[0..4, 4..9]);
    bench.run(JOB);
    let saved = bench.path().join("masks/prompts.json");
    fs::write(&saved, fs::read_to_string(&saved).unwrap().replace("instrument 1", "hook")).unwrap();
    assert!(bench.run(&format!("{JOB} --prompts masks/prompts.json")).contains("hook"));
    bench.run(JOB);
    assert_eq!(read_json(&saved)["objects"][0]["name"], "instrument 1");
    assert_eq!(read_json(&saved.with_extension("1.json"))["objects"][0]["name"], "hook");
}
