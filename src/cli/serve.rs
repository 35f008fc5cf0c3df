//! `lap4d serve`.

use std::path::PathBuf;

use super::ask::LimitArgs;
use super::console;
use super::endpoint::EndpointArgs;
use super::flags::{CacheArgs, ModelArgs};
use super::input::InputArgs;
use crate::Result;
use crate::reconstruct::{BackendChoice, Options};
use crate::serve::{Server, Settings};

const EXAMPLES: &str = "\
Examples:
  lap4d serve operations
  lap4d serve clip.mp4 --endpoint http://127.0.0.1:8000/v1 --model NAME
  ssh -t -L 8765:127.0.0.1:8765 server lap4d serve operations --port 8765 --no-open";

/// Click, name, correct, look and ask on a page in the browser
///
/// The first line of the output is the page's address. It works on this machine only.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A video, a scene, or a folder of them
    #[arg(value_name = "DIR|VIDEO|SCENE", default_value = ".")]
    path: PathBuf,
    /// The port to listen on [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Print the address, and open no browser
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    models: ModelArgs,
    /// `auto` is Depth Anything 3, or `builtin` if that cannot be had; MODEL is as for `reconstruct`
    #[arg(long, value_name = "auto|builtin|MODEL", default_value = "auto")]
    depth: String,
    /// The horizontal field of view across the scope's picture [default: 70]
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true)]
    fov: Option<f32>,
    /// Where the geometry stage and the built-in tracker run
    #[arg(long, value_enum, default_value_t)]
    backend: BackendChoice,
    #[command(flatten)]
    cache: CacheArgs,
    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    endpoint: EndpointArgs,
    /// Let the model fetch no frames, so that no picture leaves this machine
    #[arg(long)]
    no_frames: bool,
    #[command(flatten)]
    limits: LimitArgs,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let mut options = Options {
        read: args.reading.options(),
        backend: args.backend,
        no_cache: args.cache.no_cache,
        ..Options::default()
    };
    options.read.check()?;
    (options.segment.finder, options.segment.sam) = (args.models.finder, args.models.sam);
    (options.depth.source, options.depth.field_of_view) =
        (super::depth::named(&args.depth), args.fov);
    let client = args.endpoint.client_with(args.limits.sampling())?;
    let settings = Settings { options, client, agent: args.limits.options(!args.no_frames) };
    let server = Server::bind(&args.path, args.port.unwrap_or(0), settings)?;
    console::print(server.address())?;
    log::info!(
        "Whoever has this address on this machine can see the videos. Ctrl-C stops the page"
    );
    if !args.no_open
        && let Err(error) = open::that_detached(server.address_for_one_use())
    {
        log::warn!("no browser could be opened ({error}); open the address yourself");
    }
    server.run()
}
