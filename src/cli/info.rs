//! `lap4d info`.

/// Describe an input or a scene
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("info", "this command is not built yet", "See `lap4d --help`"))
}
