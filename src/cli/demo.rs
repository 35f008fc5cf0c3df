//! `lap4d demo`.

/// Reconstruct the built-in phantom and answer questions about it, with no download
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("demo", "this command is not built yet", "See `lap4d --help`"))
}
