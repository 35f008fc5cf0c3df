//! Following prompts through windows, and the cache.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use super::{Bench, area, bar_top, clicked, fails, mask, on_bar, overlap};
use crate::support::succeeds;

const JOB: &str = "segment frames --prompts p.json --sam toy.json -o masks";

#[test]
fn an_object_enters_leaves_and_returns_as_itself_in_every_window() {
    let Some(bench) = Bench::new() else { return };
    bench.film(260, &[30..100, 190..260]);
    let objects = [clicked("grasper", 213, [30, bar_top(213) + 8]), clicked("liver", 0, [98, 100])];
    bench.write("p.json", &json!({"objects": objects}));
    let said = bench.run(&format!("{JOB} --no-cache"));
    assert!(said.contains("masks of 260 frames") && said.contains("instrument"), "{said}");

    let masks = bench.path().join("masks");
    for frame in (32..=96).chain(192..260) {
        let found = overlap(&mask(&masks, frame), 1, |x, y| on_bar(frame, x, y));
        assert!(found > 0.6, "frame {frame}: IoU {found}");
    }
    assert!((0..=28).chain(100..=188).all(|frame| area(&mask(&masks, frame), 1) == 0));
    assert!((0..260).all(|frame| mask(&masks, frame)[(98, 100)][0] == 2));
    assert!(!bench.path().join("cache").exists());
}

#[test]
fn a_prompt_outside_the_selection_still_names_its_object() {
    let Some(bench) = Bench::new() else { return };
    bench.film(40, &[0..20, 20..40]);
    bench.write("p.json", &json!({"objects": [clicked("grasper", 2, [30, bar_top(2) + 8])]}));
    bench.run(&format!("{JOB} --start 0.8 --end 1.3"));
    let masks = bench.path().join("masks");
    assert!(overlap(&mask(&masks, 24), 1, |x, y| on_bar(24, x, y)) > 0.8);
    assert!(!masks.join("000019.png").exists());
}

#[test]
fn changing_one_prompt_repeats_only_that_object() {
    let Some(bench) = Bench::new() else { return };
    bench.film(17, &[0..9, 9..17]);
    let entries = || -> BTreeSet<_> {
        fs::read_dir(bench.path().join("cache/stages"))
            .unwrap()
            .map(|e| e.unwrap().path())
            .collect()
    };
    let segment = |liver: [u32; 2]| {
        let objects = [clicked("grasper", 0, [30, 48]), clicked("liver", 0, liver)];
        bench.write("p.json", &json!({"objects": objects}));
        bench.run(JOB);
        mask(&bench.path().join("masks"), 10)
    };
    let first = segment([98, 100]);
    let before = entries();
    assert_eq!(segment([98, 100]), first);
    assert_eq!(entries(), before);

    // Both clicked frames are decoded again, but no frame is encoded and one object is followed.
    let moved = segment([100, 20]);
    assert_eq!(entries().difference(&before).count(), 3);
    assert_eq!((area(&moved, 1) > 900, moved[(100, 20)][0], moved[(98, 100)][0]), (true, 2, 0));

    entries().iter().for_each(|path| fs::write(path, "damaged").unwrap());
    assert_eq!(segment([98, 100]), first);
}

#[test]
fn the_cache_keeps_within_its_limit() {
    let Some(bench) = Bench::new() else { return };
    bench.film(41, &[0..20, 20..41]);
    bench.write("p.json", &json!({"objects": [clicked("liver", 0, [98, 100])]}));
    succeeds(bench.command(JOB).env("LAP4D_CACHE_MB", "1"));
    let entries = fs::read_dir(bench.path().join("cache/stages")).unwrap();
    let used: u64 = entries.map(|entry| entry.unwrap().metadata().unwrap().len()).sum();
    assert!((500_000..=1_000_000).contains(&used), "{used}");
}

#[test]
fn wrong_prompts_are_refused_before_anything_is_written() {
    let Some(bench) = Bench::new() else { return };
    bench.film(5, &[]);
    let misspelt = json!({"name": "a", "prompts": [{"frame": 0, "point": [[9, 9]]}]});
    let cases = [
        (clicked("a", 5, [9, 9]), "frames are 0 to 4"),
        (clicked("a", 0, [9, 300]), "outside the 128x128 picture"),
        (misspelt, "point"),
    ];
    for (object, words) in cases {
        bench.write("p.json", &json!({"objects": [object]}));
        fails(&mut bench.command(JOB), 2, &["p.json", words]);
        assert!(!bench.path().join("masks").exists());
    }
}
