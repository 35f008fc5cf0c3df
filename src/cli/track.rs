//! `lap4d track`.

/// Write point tracks for a clip
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("track", "this command is not built yet", "See `lap4d --help`"))
}
