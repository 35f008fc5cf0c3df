//! `lap4d eval m3cot`.

/// m3cot
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable(
        "eval m3cot",
        "this command is not built yet",
        "See `lap4d --help`",
    ))
}
