//! Small groups of flags that several commands take.

use std::path::PathBuf;

use crate::geometry::Span;

#[derive(Debug, Clone, clap::Args)]
pub(super) struct CacheArgs {
    /// Neither read nor write the networks' cached outputs
    #[arg(long)]
    pub no_cache: bool,
}

#[derive(Debug, Clone, clap::Args)]
pub(super) struct ModelArgs {
    /// Another export of SAM 2 to follow objects with (its name or manifest) [default: sam2.1-tiny]
    #[arg(long, value_name = "MODEL")]
    pub sam: Option<String>,
    /// A model from `lap4d learn` to find instruments with [default: instrument-finder]
    #[arg(long, value_name = "MODEL")]
    pub finder: Option<String>,
}

#[derive(Debug, Clone, clap::Args)]
pub(super) struct TextArgs {
    /// Your own prompts and other texts, to replace those of the same name (see RUN/texts)
    #[arg(long, value_name = "DIR")]
    pub texts: Option<PathBuf>,
}

#[derive(Debug, Clone, clap::Args)]
pub(super) struct TimeArgs {
    /// Only this moment
    #[arg(long, value_name = "K", conflicts_with = "range")]
    pub timestep: Option<usize>,
    /// Only these timesteps, both included
    #[arg(long, num_args = 2, value_names = ["FIRST", "LAST"], action = clap::ArgAction::Set)]
    range: Option<Vec<usize>>,
}

impl TimeArgs {
    pub(super) fn range(&self) -> Option<Span> {
        self.range.as_deref()?.first_chunk().map(|&[first, last]| Span::new(first, last))
    }
}
