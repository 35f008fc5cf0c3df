//! `lap4d view`.

/// Show a scene in the Rerun viewer, or save the recording
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("view", "this command is not built yet", "See `lap4d --help`"))
}
