//! `detect`.

use serde_json::{Value, json};

use super::{Lab, frame_times};
use crate::support;

/// Frames at one a second in `frames`, red like tissue or blue like drapes.
fn film(lab: &Lab, seconds: usize, is_inside: impl Fn(usize) -> bool) {
    std::fs::create_dir(lab.path("frames")).unwrap();
    for second in 0..seconds {
        let colour = if is_inside(second) { [170, 70, 60] } else { [40, 120, 170] };
        let frame = image::RgbImage::from_pixel(48, 32, image::Rgb(colour));
        frame.save(lab.path(&format!("frames/{second}.png"))).unwrap();
    }
}

#[test]
fn clips_that_fire_merge_into_events_with_frames_and_reasons() {
    let lab = Lab::new(|prompt| {
        let shows_it = frame_times(prompt).iter().any(|time| [2.0, 30.0].contains(time));
        match shows_it && prompt.contains("Needle Handling") {
            true => "The <b>needle</b> falls.\nAnswer: yes".to_owned(),
            false => "Answer: no".to_owned(),
        }
    });
    film(&lab, 35, |_| true);
    let line = "detect frames --fps 1 --class 1,3 --stride 2";
    let plan = "84 requests in all: 14 clips x 2 classes x 3 agents";
    assert!(
        support::succeeds(&mut lab.command(&format!("{line} --dry-run -o run"))).contains(plan)
    );
    assert!(!lab.path("run").exists());

    let output = lab.command(&format!("{line} ASK -o run")).output().unwrap();
    assert!(output.status.success() && support::stderr(&output).contains(plan), "{output:?}");
    assert_eq!(lab.prompts().len(), 84);
    let found = support::read_json(&lab.path("run/events.json"));
    let events = found["events"].as_array().unwrap();
    let spans: Value = events.iter().map(|e| json!([e["class"], e["start"], e["end"]])).collect();
    assert_eq!(spans, json!([["needle_handling", 0.0, 12.0], ["needle_handling", 22.0, 35.0]]));
    assert_eq!(events[0]["agents"][1]["agent"], "spatial attending");

    let page = lab.read("run/report.html");
    assert_eq!(page.matches("<img ").count(), 8);
    assert!(page.contains("href=\"#item-1\"") && page.contains("The &lt;b&gt;needle"));
    assert!(!page.contains(lab.folder.path().to_str().unwrap()));
}

#[test]
fn frames_outside_the_body_are_not_sent_unless_there_are_no_others() {
    let line = "detect frames --fps 1 --class 1 --method plain --stride 10 ASK";
    let lab = Lab::saying("Answer: no");
    film(&lab, 30, |second| second >= 15);
    lab.score(line, "run");
    assert_eq!(lab.images_per_request(), [5, 10]);
    assert_eq!(
        support::read_json(&lab.path("run/events.json"))["unanswered"],
        json!([[0.0, 10.0]])
    );
    lab.score(&format!("{line} --keep-out-of-body"), "kept");
    assert_eq!(lab.images_per_request()[2..], [10; 3]);

    // As on a training bench. This one is also shorter than a clip.
    let lab = Lab::saying("Answer: no");
    film(&lab, 4, |_| false);
    let output = lab.command(&format!("{line} -o run")).output().unwrap();
    assert!(support::stderr(&output).contains("no part of the video looks like"), "{output:?}");
    assert_eq!(lab.images_per_request(), [4]);
}
