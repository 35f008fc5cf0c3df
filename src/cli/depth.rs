//! `lap4d depth`.

/// Write depth and cameras for a clip or an image
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("depth", "this command is not built yet", "See `lap4d --help`"))
}
