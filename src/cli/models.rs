//! `lap4d models`.

/// List, download and check the networks
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("models", "this command is not built yet", "See `lap4d --help`"))
}
