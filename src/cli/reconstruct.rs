//! `lap4d reconstruct`.

/// Turn a clip into a 4D scene
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable(
        "reconstruct",
        "this command is not built yet",
        "See `lap4d --help`",
    ))
}
