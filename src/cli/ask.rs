//! `lap4d ask`.

/// Answer a question about a scene
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("ask", "this command is not built yet", "See `lap4d --help`"))
}
