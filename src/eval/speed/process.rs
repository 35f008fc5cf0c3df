//! Runs a program to its end and times it.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde::de::DeserializeOwned;

use crate::monitor::check_interrupt;
use crate::{Error, Result};

/// Runs a script as `__main__`, and then prints the process's own peak memory. The system's
/// figure for a child would count this process's memory as well.
const WITH_PEAK_MEMORY: &str = "\
import json, os, re, runpy, sys
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name='__main__')
status = open('/proc/self/status').read() if os.path.exists('/proc/self/status') else ''
found = re.search(r'VmHWM:\\s*(\\d+)', status)
print(json.dumps(found and round(int(found[1]) / 1024)))";

pub(super) struct Finished {
    pub seconds: f64,
    pub stdout: String,
}

/// This program with these arguments, in `folder`.
pub(super) fn lap4d(folder: &Path, arguments: &[&str]) -> Result<Command> {
    let program =
        std::env::current_exe().map_err(|error| Error::reading("lap4d".as_ref(), error))?;
    let mut command = Command::new(program);
    command.current_dir(folder).args(arguments).env("LAP4D_LOG", "error");
    Ok(command)
}

/// Runs a command from [`lap4d`].
pub(super) fn run(command: &mut Command) -> Result<Finished> {
    finish(command, |last_line, code| {
        let message = last_line.trim_start_matches("error: ").to_owned();
        if code == Some(2) { Error::BadInput(message) } else { Error::Failed(message) }
    })
}

/// Runs a Python script that prints JSON, and returns that with its peak memory in MB.
pub(super) fn peer<T: DeserializeOwned>(
    python: &Path,
    script: &Path,
    arguments: &[&Path],
    packages: &str,
) -> Result<(T, Option<f64>)> {
    let remedy = format!("Name the peer's script, and with --python one that has {packages}");
    let mut command = Command::new(python);
    command.args(["-c", WITH_PEAK_MEMORY]).arg(script).args(arguments);
    let failed =
        |last_line: &str, _| Error::bad_file(script, format!("it failed ({last_line})"), &remedy);
    let stdout = finish(&mut command, failed)?.stdout;
    let (printed, peak) = stdout.trim_end().rsplit_once('\n').unwrap_or_default();
    let result = serde_json::from_str(printed).map_err(|error| {
        Error::bad_file(script, format!("it did not print the peer's timings ({error})"), &remedy)
    })?;
    Ok((result, peak.parse().ok()))
}

fn finish(command: &mut Command, failed: impl Fn(&str, Option<i32>) -> Error) -> Result<Finished> {
    let start = Instant::now();
    let output = command.stdin(Stdio::null()).output().map_err(|error| {
        let cause = format!("it does not start ({error})");
        Error::bad_file(command.get_program().as_ref(), cause, "Check the path")
    })?;
    let seconds = start.elapsed().as_secs_f64();
    check_interrupt()?;
    if !output.status.success() {
        let (stderr, status) = (String::from_utf8_lossy(&output.stderr), output.status.to_string());
        return Err(failed(stderr.trim().lines().last().unwrap_or(&status), output.status.code()));
    }
    Ok(Finished { seconds, stdout: String::from_utf8_lossy(&output.stdout).into_owned() })
}
