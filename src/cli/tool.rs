//! `lap4d tool`.

/// Call one tool on a scene and print its JSON
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("tool", "this command is not built yet", "See `lap4d --help`"))
}
