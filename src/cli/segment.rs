//! `lap4d segment`.

/// Write object masks for a clip
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("segment", "this command is not built yet", "See `lap4d --help`"))
}
