//! `lap4d eval track`.

/// track
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable(
        "eval track",
        "this command is not built yet",
        "See `lap4d --help`",
    ))
}
