//! `lap4d bench`.

/// Time lap4d beside its peers on the same input
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("bench", "this command is not built yet", "See `lap4d --help`"))
}
