//! `lap4d mcp`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Result;
use crate::agent::serve_mcp;
use crate::scene::Scene;
use crate::tools::Toolbox;

/// Serve the tools to an MCP client, on stdio
///
/// With several scenes, each tool takes a `scene` argument: the name of the scene's folder.
#[derive(Debug, clap::Args)]
#[command(after_help = r#"Example, in the client's configuration:
  {"mcpServers": {"lap4d": {"command": "lap4d", "args": ["mcp", "/path/to/scene"]}}}"#)]
pub(crate) struct Args {
    /// Folders that `lap4d reconstruct` wrote
    #[arg(required = true, value_name = "SCENE")]
    scenes: Vec<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let mut scenes: Vec<(String, Toolbox)> = Vec::new();
    for folder in &args.scenes {
        let toolbox = Toolbox::new(Arc::new(Scene::open(folder)?));
        let plain = name_of(folder);
        let mut name = plain.clone();
        for number in 2.. {
            if scenes.iter().all(|(taken, _)| *taken != name) {
                break;
            }
            name = format!("{plain}-{number}");
        }
        log::info!("serving {} as \"{name}\"", folder.display());
        scenes.push((name, toolbox));
    }
    serve_mcp(scenes)
}

/// The folder's own name, which tells the client nothing of the path to it.
fn name_of(folder: &Path) -> String {
    let real = folder.canonicalize().unwrap_or_default();
    let name = folder.file_name().or(real.file_name());
    name.map_or("scene".to_owned(), |name| name.to_string_lossy().into_owned())
}
