//! `lap4d detect`.

/// Look for surgical errors in a video with a multimodal model
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("detect", "this command is not built yet", "See `lap4d --help`"))
}
