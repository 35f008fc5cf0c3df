//! `lap4d doctor`.

/// Say which backends and runtimes work here, and what is missing
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("doctor", "this command is not built yet", "See `lap4d --help`"))
}
