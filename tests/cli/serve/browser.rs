//! The page in headless Chromium. `tests/python/page.py` does the clicking and the checks.

use std::path::Path;
use std::process::Command;

use super::{Served, ffmpeg, with_phantom};
use crate::equipment::python;
use crate::support::succeeds;

fn drive(folder: &Path, story: &str) {
    let Some(python) = python() else { return };
    let served = Served::start(folder, "serve videos --depth builtin");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/python/page.py");
    succeeds(Command::new(python).arg(script).args([story, &served.address]).current_dir(folder));
}

#[test]
fn from_a_clip_to_named_objects_a_corrected_mask_and_a_drawn_answer() {
    drive(with_phantom(&[]).path(), "main_path");
}

#[test]
fn a_click_lands_on_its_pixel_in_any_video_and_window() {
    let folder = with_phantom(&["--size", "160x120"]);
    let spot = "drawbox=x=100:y=30:w=6:h=6:c=lime:t=fill";
    for line in [
        format!("-vf {spot} -pix_fmt yuv444p plain.mp4"),
        "-i plain.mp4 -map 1 -c copy -metadata:s:v rotate=90 videos/rotated.mp4".into(),
        format!("-vf {spot},setsar=2 -c:v ffv1 videos/stretched.mkv"),
        format!(
            "-vf {spot},scale=1280:960,pad=1920:1080:400:60 -frames 3 -c:v mjpeg -q:v 2 \
             videos/bordered.avi"
        ),
    ] {
        ffmpeg(folder.path(), &format!("-i videos/a.mp4 {line}"));
    }
    drive(folder.path(), "pixels");
}
