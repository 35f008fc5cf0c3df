//! `lap4d batch`.

/// Reconstruct every clip in a folder
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("batch", "this command is not built yet", "See `lap4d --help`"))
}
