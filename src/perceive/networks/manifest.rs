//! What a model's JSON manifest states. `docs/models.md` describes the format.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use super::download::is_sha256;

pub(super) const FORMAT: u32 = 1;

/// What a model is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Task {
    Depth,
    Tracking,
    ClassSegmentation,
    VideoSegmentation,
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Depth => "depth",
            Self::Tracking => "tracking",
            Self::ClassSegmentation => "class-segmentation",
            Self::VideoSegmentation => "video-segmentation",
        })
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    pub format: u32,
    pub name: String,
    /// `None` for an ONNX file that came without a manifest.
    pub task: Option<Task>,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub licence: String,
    /// A warning for whoever uses the model.
    pub notice: Option<String>,
    /// How to get a model that is not on the hub.
    pub export: Option<String>,
    pub source: Option<Source>,
    /// The files to download from `source`.
    #[serde(default)]
    pub files: BTreeMap<String, Pin>,
    pub graphs: BTreeMap<String, Graph>,
    /// Read by the stage that runs the model.
    #[serde(default)]
    pub settings: serde_json::Map<String, serde_json::Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Source {
    pub repository: String,
    pub revision: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pin {
    /// Without it, the download is checked against the hash that the hub states.
    pub sha256: Option<String>,
    pub bytes: Option<u64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Graph {
    pub file: String,
    /// What the CPU runs instead, such as an 8-bit twin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_file: Option<String>,
    /// The length that the axis named `batch` is given on the CPU, and on CUDA.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<[u8; 2]>,
    #[serde(default)]
    pub inputs: Vec<String>,
    #[serde(default)]
    pub outputs: Vec<String>,
}

impl Manifest {
    /// The file of every graph, twins included.
    pub(super) fn graph_files(&self) -> impl Iterator<Item = &String> {
        self.graphs.values().flat_map(|graph| std::iter::once(&graph.file).chain(&graph.cpu_file))
    }

    /// What is wrong with it, if anything.
    pub(super) fn fault(&self) -> Option<String> {
        if self.format != FORMAT {
            return Some(format!("its format is {}, and this lap4d reads {FORMAT}", self.format));
        }
        if self.graphs.is_empty() {
            return Some("it lists no \"graphs\"".into());
        }
        if self.source.is_none() && !self.files.is_empty() {
            return Some("it lists \"files\" to download but no \"source\"".into());
        }
        let malformed = |pin: &Pin| pin.sha256.as_deref().is_some_and(|hash| !is_sha256(hash));
        if let Some((name, _)) = self.files.iter().find(|(_, pin)| malformed(pin)) {
            return Some(format!("the \"sha256\" of {name} is not 64 hexadecimal digits"));
        }
        // These become paths inside the hub's cache.
        let source = self.source.iter().flat_map(|source| [&source.repository, &source.revision]);
        let is_plain = |name: &str| {
            let mut parts = Path::new(name).components();
            !name.is_empty() && parts.all(|part| matches!(part, Component::Normal(_)))
        };
        let stray = source.chain(self.files.keys()).find(|name| !is_plain(name))?;
        Some(format!("{stray:?} is not a name on the hub"))
    }
}
