//! The crate's one error type. Every message names its subject, the cause and the remedy.

use std::fmt::Display;
use std::io;
use std::path::Path;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, flag or argument is wrong, and only the caller can mend it.
    #[error("{0}")]
    BadInput(String),
    /// A backend, runtime or model that was asked for is not on this machine.
    #[error("{0}")]
    Unavailable(String),
    /// The input was fine but the work failed: a full disk, a lost device, a broken download.
    #[error("{0}")]
    Failed(String),
    /// The user pressed Ctrl-C.
    #[error("interrupted")]
    Interrupted,
}

fn message(subject: impl Display, cause: impl Display, remedy: impl Display) -> String {
    let (cause, remedy) = (cause.to_string(), remedy.to_string());
    let (cause, remedy) = (cause.trim_end_matches('.'), remedy.trim_end_matches('.'));
    format!("{subject}: {cause}. {remedy}.")
}

impl Error {
    /// A wrong flag or argument. `cause` starts in lower case; `remedy` is a sentence.
    pub(crate) fn bad_input(
        subject: impl Display,
        cause: impl Display,
        remedy: impl Display,
    ) -> Self {
        Self::BadInput(message(subject, cause, remedy))
    }

    pub(crate) fn bad_file(path: &Path, cause: impl Display, remedy: impl Display) -> Self {
        Self::bad_input(path.display(), cause, remedy)
    }

    pub(crate) fn unavailable(
        subject: impl Display,
        cause: impl Display,
        remedy: impl Display,
    ) -> Self {
        Self::Unavailable(message(subject, cause, remedy))
    }

    pub(crate) fn failed(subject: impl Display, cause: impl Display, remedy: impl Display) -> Self {
        Self::Failed(message(subject, cause, remedy))
    }

    /// A file that the user named cannot be read.
    pub(crate) fn reading(path: &Path, error: impl Into<io::Error>) -> Self {
        let error = error.into();
        match error.kind() {
            io::ErrorKind::NotFound => {
                Self::bad_file(path, "no such file or folder", "Check the path")
            }
            io::ErrorKind::IsADirectory => {
                Self::bad_file(path, "this is a folder, not a file", "Name the file itself")
            }
            _ => Self::bad_file(
                path,
                format!("cannot be read ({error})"),
                "Check its permissions, or copy it again",
            ),
        }
    }

    /// Output cannot be written. A place that can never work is the caller's mistake.
    pub(crate) fn writing(path: &Path, error: impl Into<io::Error>) -> Self {
        use io::ErrorKind::*;
        let error = error.into();
        let cause = format!("cannot be written ({error})");
        match error.kind() {
            NotFound | NotADirectory | IsADirectory | AlreadyExists | PermissionDenied
            | ReadOnlyFilesystem | InvalidFilename => {
                Self::bad_file(path, cause, "Choose a path in a folder that you can write to")
            }
            StorageFull | QuotaExceeded | FileTooLarge => {
                Self::failed(path.display(), cause, "Free some disk space and run again")
            }
            _ => Self::failed(path.display(), cause, "Check the disk and run again"),
        }
    }

    /// The process exit status for this error: 2 for bad input or usage, 1 otherwise.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::BadInput(_) | Self::Unavailable(_) => 2,
            Self::Failed(_) | Self::Interrupted => 1,
        }
    }
}
