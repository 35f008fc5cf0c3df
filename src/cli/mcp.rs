//! `lap4d mcp`.

/// Serve the tools over MCP on stdio
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args) -> crate::Result<()> {
    Err(crate::Error::unavailable("mcp", "this command is not built yet", "See `lap4d --help`"))
}
