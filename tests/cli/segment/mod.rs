//! `lap4d segment`, `models` and `doctor`. Tiny graphs stand in for SAM 2 wherever its judgement
//! is not what is being tested.

mod batched;
mod classes;
mod discovery;
mod downloads;
mod learn;
mod motion;
mod prompts;
mod real;
mod runtime;
mod stills;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use image::{GrayImage, RgbImage};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::equipment::python;
use crate::support::{command, stderr, succeeds};

const SIDE: u32 = 128;
const GREEN: [u8; 3] = [40, 200, 60];
const BLUE: [u8; 3] = [60, 70, 210];

/// A folder with what `tests/support/segment_graphs.py` writes, and caches of its own.
struct Bench(TempDir);

impl Bench {
    fn new() -> Option<Self> {
        let bench = Self(TempDir::new().unwrap());
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/support/segment_graphs.py");
        succeeds(Command::new(python()?).arg(script).current_dir(bench.path()));
        Some(bench)
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    /// ONNX Runtime from the user's own cache, downloaded if this is a new machine.
    fn library(&self) -> &'static Path {
        static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
        LIBRARY.get_or_init(|| {
            let said = succeeds(&mut command(self.path(), &["models", "pull", "toy.json"]));
            said.lines().next().unwrap().strip_prefix("ONNX Runtime: ").unwrap().into()
        })
    }

    fn command(&self, line: &str) -> Command {
        let mut command = command(self.path(), &line.split(' ').collect::<Vec<_>>());
        command.env("ORT_DYLIB_PATH", self.library());
        command.env("LAP4D_CACHE", self.path().join("cache")).env_remove("LAP4D_CACHE_MB");
        command
    }

    fn run(&self, line: &str) -> String {
        succeeds(&mut self.command(line))
    }

    fn write(&self, name: &str, content: &Value) {
        fs::write(self.path().join(name), content.to_string()).unwrap();
    }

    /// Writes `frames/`: red tissue, a green bar that sways and is in view during `shown`, and a
    /// blue block that stays.
    fn film(&self, frames: u32, shown: &[Range<u32>]) {
        fs::create_dir(self.path().join("frames")).unwrap();
        for frame in 0..frames {
            let is_shown = shown.iter().any(|range| range.contains(&frame));
            let picture = RgbImage::from_fn(SIDE, SIDE, |x, y| {
                let colour = match () {
                    () if is_shown && on_bar(frame, x, y) => GREEN,
                    () if (80..116).contains(&x) && (88..116).contains(&y) => BLUE,
                    () => [170, 60, 55],
                };
                // The bar takes its texture with it.
                let y = if colour == GREEN { y - bar_top(frame) } else { y };
                colour.map(|level| level + ((x / 3 * 7 + y / 3 * 13) % 11) as u8).into()
            });
            picture.save(self.path().join(format!("frames/{frame}.png"))).unwrap();
        }
    }
}

fn bar_top(frame: u32) -> u32 {
    20 + (frame % 40).abs_diff(20)
}

fn on_bar(frame: u32, x: u32, y: u32) -> bool {
    x < 72 && (bar_top(frame)..bar_top(frame) + 16).contains(&y)
}

fn clicked(name: &str, frame: u32, point: [u32; 2]) -> Value {
    json!({"name": name, "prompts": [{"frame": frame, "points": [point]}]})
}

fn mask(folder: &Path, frame: u32) -> GrayImage {
    image::open(folder.join(format!("{frame:06}.png"))).unwrap().into_luma8()
}

fn area(mask: &GrayImage, value: u8) -> usize {
    mask.iter().filter(|&&own| own == value).count()
}

fn overlap(mask: &GrayImage, value: u8, truth: impl Fn(u32, u32) -> bool) -> f64 {
    let pairs = || mask.enumerate_pixels().map(|(x, y, own)| (own[0] == value, truth(x, y)));
    pairs().filter(|&(a, b)| a && b).count() as f64
        / pairs().filter(|&(a, b)| a || b).count() as f64
}

/// Runs a command that must exit with `status` and a message that holds each of `words`.
#[track_caller]
fn fails(command: &mut Command, status: i32, words: &[&str]) {
    let output = command.output().unwrap();
    let message = stderr(&output);
    assert_eq!(output.status.code(), Some(status), "{command:?}: {message}");
    assert!(words.iter().all(|word| message.contains(word)), "no {words:?} in {message:?}");
}
