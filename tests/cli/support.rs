//! Runs the binary and checks how it ended.

use std::path::Path;
use std::process::{Command, Output};

/// `lap4d` with these arguments, run in `folder`, and with no chat server inherited.
pub fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lap4d"));
    command.current_dir(folder).args(arguments);
    command.env_remove("OPENAI_BASE_URL").env_remove("OPENAI_API_KEY");
    command
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// Runs a command that must succeed, and returns its stdout.
#[track_caller]
pub fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, stderr(&output));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn run(folder: &Path, arguments: &[&str]) -> String {
    succeeds(&mut command(folder, arguments))
}

#[track_caller]
pub fn run_json(folder: &Path, arguments: &[&str]) -> serde_json::Value {
    serde_json::from_str(&run(folder, arguments)).unwrap()
}

/// Runs a command that must exit 2 with a message that holds each of `words`.
#[track_caller]
pub fn refused(folder: &Path, arguments: &[&str], words: &[&str]) {
    let output = command(folder, arguments).output().unwrap();
    let message = stderr(&output);
    assert_eq!(output.status.code(), Some(2), "{arguments:?}: {message}");
    for word in words {
        assert!(message.contains(word), "{arguments:?}: no {word:?} in {message:?}");
    }
}

#[track_caller]
pub fn read_json(path: &Path) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

pub fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

#[track_caller]
pub fn ffmpeg(folder: &Path, line: &str) {
    succeeds(
        Command::new("ffmpeg")
            .current_dir(folder)
            .args(["-nostdin", "-v", "error"])
            .args(words(line)),
    );
}
