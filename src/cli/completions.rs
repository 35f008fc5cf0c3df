//! `lap4d completions`.

use clap::CommandFactory;

/// Print a completion script for your shell
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  source <(lap4d completions bash)")]
pub(crate) struct Args {
    /// The shell to complete in
    shell: clap_complete::Shell,
}

pub(crate) fn run(args: Args) -> crate::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "lap4d", &mut script);
    super::console::print(String::from_utf8_lossy(&script))
}
