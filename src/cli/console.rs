//! The terminal: results on stdout, everything else on stderr, and Ctrl-C.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::{Error, Result, monitor};

/// Spells out the characters by which a name could command the terminal, as JSON does.
fn harmless(text: impl Display) -> String {
    let spell = |letter: char| match letter.is_control() && !matches!(letter, '\n' | '\t') {
        true => format!("\\u{:04x}", u32::from(letter)),
        false => letter.into(),
    };
    text.to_string().chars().map(spell).collect()
}

struct Stderr;

impl Log for Stderr {
    fn enabled(&self, metadata: &Metadata) -> bool {
        // Ours alone, at any level: the HTTP client would print requests, API key included.
        metadata.target().starts_with("lap4d")
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let prefix = match record.level() {
            Level::Error => "error: ",
            Level::Warn => "warning: ",
            _ => "",
        };
        // With stderr gone there is nowhere left to report that.
        monitor::between_bars(|| {
            drop(writeln!(io::stderr(), "{prefix}{}", harmless(record.args())))
        });
    }

    fn flush(&self) {}
}

/// False inside another program, whose Ctrl-C is its own.
static HAS_TERMINAL: AtomicBool = AtomicBool::new(false);

/// Sends the log to stderr, at the level in `LAP4D_LOG` (`info` by default).
pub(super) fn take_terminal() {
    HAS_TERMINAL.store(true, Relaxed);

    let level = std::env::var("LAP4D_LOG").ok().and_then(|level| level.parse().ok());
    if log::set_logger(&Stderr).is_ok() {
        log::set_max_level(level.unwrap_or(LevelFilter::Info));
    }
}

/// False when another program calls `run_command`.
pub(super) fn is_own_process() -> bool {
    HAS_TERMINAL.load(Relaxed)
}

/// For commands that have something to tidy: the first Ctrl-C stops the work at its next check,
/// and the second ends the process at once.
pub(super) fn stop_gently_on_ctrl_c() {
    if !is_own_process() {
        return;
    }
    let installed = ctrlc::set_handler(|| {
        if monitor::interrupt() {
            std::process::exit(130);
        }
    });
    if let Err(error) = installed {
        log::debug!("Ctrl-C will end the process at once: {error}");
    }
}

/// Prints a result. Unlike `println!`, it does not panic when a pipe such as `head` closes.
pub(super) fn print(text: impl Display) -> Result<()> {
    match writeln!(io::stdout().lock(), "{}", harmless(text)) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::writing(Path::new("stdout"), error))
        }
        _ => Ok(()),
    }
}

pub(super) fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value);
    print(text.map_err(|error| Error::writing(Path::new("stdout"), error))?)
}
