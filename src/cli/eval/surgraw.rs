//! `lap4d eval surgraw`.

/// surgraw
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable(
        "eval surgraw",
        "this command is not built yet",
        "See `lap4d --help`",
    ))
}
