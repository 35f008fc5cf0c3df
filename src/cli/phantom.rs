//! `lap4d phantom`.

/// Write the phantom's frames, masks, depth, tracks and ground truth
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("phantom", "this command is not built yet", "See `lap4d --help`"))
}
