//! Tests of the evaluators, and of the runner and report that they share.

#[path = "../../support/chat_server.rs"]
pub mod chat_server;

mod detect;
mod errors;
mod m3cot;
mod runs;
mod surgcot;
mod surgraw;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use self::chat_server::{ChatServer, Scripted};
use crate::support;

fn repository(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

fn copy_folder(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from).into_iter().map(Result::unwrap) {
        let copy = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy).unwrap();
        } else {
            fs::write(copy, fs::read(entry.path()).unwrap()).unwrap();
        }
    }
}

/// A copy of the samples in `examples/evaluators`, and a scripted model.
struct Lab {
    folder: TempDir,
    server: ChatServer,
}

impl Lab {
    /// `model` gives the reply to a request's text.
    fn new(model: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        Self::with(ChatServer::start(move |request| Scripted::text(&model(&request.text()))))
    }

    fn saying(reply: &'static str) -> Self {
        Self::new(move |_| reply.to_owned())
    }

    fn with(server: ChatServer) -> Self {
        let folder = tempfile::tempdir().unwrap();
        copy_folder(&repository("examples/evaluators"), folder.path());
        Self { folder, server }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    #[track_caller]
    fn edit(&self, relative: &str, old: &str, new: &str) {
        let text = self.read(relative);
        assert!(text.contains(old), "no {old:?} in {relative}");
        self.write(relative, text.replacen(old, new, 1));
    }

    /// In a command line, `ASK` stands for the flags that name the model, with one request at a
    /// time so that their order is known. `URL` is its address.
    fn with_arguments<T>(&self, line: &str, act: impl FnOnce(&Path, &[&str]) -> T) -> T {
        let line = line.replace("ASK", "--endpoint URL --model tiny --concurrency 1");
        let line = line.replace("URL", &self.server.url());
        act(self.folder.path(), &line.split_whitespace().collect::<Vec<_>>())
    }

    fn command(&self, line: &str) -> std::process::Command {
        self.with_arguments(line, support::command)
    }

    /// Runs a command into the folder `run`, and returns its metrics.
    #[track_caller]
    fn score(&self, line: &str, run: &str) -> Value {
        support::succeeds(&mut self.command(&format!("{line} -o {run}")));
        support::read_json(&self.path(run).join("metrics.json"))
    }

    /// The command must exit 2 with these words, ask nothing and leave nothing.
    #[track_caller]
    fn refuses(&self, line: &str, words: &[&str]) {
        let before = self.server.requests().len();
        let line = format!("{line} -o refused");
        self.with_arguments(&line, |folder, arguments| support::refused(folder, arguments, words));
        assert_eq!(self.server.requests().len(), before, "{line}");
        assert!(!self.path("refused").exists(), "{line}");
    }

    /// The text of each request so far.
    fn prompts(&self) -> Vec<String> {
        self.server.requests().iter().map(|request| request.text()).collect()
    }

    fn images_per_request(&self) -> Vec<usize> {
        self.server.requests().iter().map(|request| request.images().len()).collect()
    }

    /// The phantom's frames in `phantom/frames`, and its scene in `scene`.
    fn add_phantom(&self) {
        for line in [
            "phantom --size 160x128 --frames 40 -o phantom",
            "reconstruct phantom/frames --masks phantom/masks --geometry phantom/geometry.npz \
             --tracks phantom/tracks.npz --backend cpu --no-cache -o scene",
        ] {
            support::succeeds(&mut self.command(line));
        }
    }
}

/// Asserts that the number at each JSON pointer rounds to the expected one.
#[track_caller]
fn assert_scores(metrics: &Value, expected: &[(&str, f64)]) {
    for (pointer, expected) in expected {
        let score = metrics.pointer(pointer).and_then(Value::as_f64);
        let is_near = score.is_some_and(|score| (score - expected).abs() < 0.005);
        assert!(is_near, "{pointer} is {score:?}, not {expected}: {metrics}");
    }
}

/// The times, in seconds, of the frames that a prompt shows.
fn frame_times(prompt: &str) -> Vec<f64> {
    prompt.lines().filter_map(|line| line.strip_suffix(" s:")?.parse().ok()).collect()
}
