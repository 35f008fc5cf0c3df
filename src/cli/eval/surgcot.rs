//! `lap4d eval surgcot`.

/// surgcot
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable(
        "eval surgcot",
        "this command is not built yet",
        "See `lap4d --help`",
    ))
}
