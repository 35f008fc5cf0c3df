//! `lap4d export`.

/// Write a scene in another format
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("export", "this command is not built yet", "See `lap4d --help`"))
}
