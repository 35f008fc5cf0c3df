//! A model: a manifest, and the files that it names.

use std::fs;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use serde::de::DeserializeOwned;

use super::cache::Key;
use super::hub::{self, HubFile};
use super::manifest::{FORMAT, Graph, Manifest, Task};
use super::network::{Network, Providers};
use super::session::{Blueprints, GraphSource};
use super::{cache_folder, runtime};
use crate::perceive::Context;
use crate::{Error, Result};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/models");

/// The manifest of a model that is a folder.
pub(crate) const FOLDER_MANIFEST: &str = "model.json";
const SEE_DOCS: &str = "See docs/models.md for the manifest's format";

/// A built-in model or one of the user's own. Finding one downloads nothing.
#[derive(Debug, Clone)]
pub(crate) struct Model {
    manifest: Manifest,
    /// The user's manifest or ONNX file; `None` for a built-in model.
    file: Option<PathBuf>,
    providers: Providers,
}

impl Model {
    fn new(manifest: Manifest, file: Option<&Path>) -> Self {
        Self { manifest, file: file.map(Path::to_owned), providers: Providers::default() }
    }

    /// The built-in models, and those whose manifests are in the cache's `models` folder. Such a
    /// manifest replaces a built-in one of its name.
    pub(crate) fn all() -> Result<Vec<Self>> {
        let is_manifest = |path: &Path| path.extension().is_some_and(|ending| ending == "json");
        let mut models = Vec::new();
        for file in BUILT_IN.files().filter(|file| is_manifest(file.path())) {
            models.push(Self::new(parse(file.path(), file.contents())?, None));
        }
        let own = fs::read_dir(exports_folder()).into_iter().flatten().flatten();
        for path in own.map(|entry| entry.path()).filter(|path| is_manifest(path)) {
            match Self::from_manifest(&path) {
                Ok(model) => {
                    models.retain(|other| other.name() != model.name());
                    models.push(model);
                }
                Err(error) => log::warn!("{error}"),
            }
        }
        models.sort_by(|a, b| a.name().cmp(b.name()));
        Ok(models)
    }

    /// A model by name, or by the path of its folder, its manifest or its ONNX file.
    pub(crate) fn find(name_or_path: &str) -> Result<Self> {
        let path = Path::new(name_or_path);
        if path.join(FOLDER_MANIFEST).is_file() {
            return Self::from_manifest(&path.join(FOLDER_MANIFEST));
        }
        match path.extension().map(|ending| ending.to_ascii_lowercase()) {
            Some(ending) if ending == "json" => return Self::from_manifest(path),
            Some(ending) if ending == "onnx" => return Self::from_graph(path),
            _ => {}
        }
        let models = Self::all()?;
        let named = |model: &&Self| model.name().eq_ignore_ascii_case(name_or_path);
        models.iter().find(named).cloned().ok_or_else(|| {
            let names = models.iter().map(Self::name).collect::<Vec<_>>().join(", ");
            let remedy = format!("Name one of {names}, or give an .onnx file or a .json manifest");
            Error::bad_input(name_or_path, "no such model", remedy)
        })
    }

    fn from_manifest(path: &Path) -> Result<Self> {
        let text = fs::read(path).map_err(|error| Error::reading(path, error))?;
        Ok(Self::new(parse(path, &text)?, Some(path)))
    }

    fn from_graph(path: &Path) -> Result<Self> {
        fs::File::open(path).map_err(|error| Error::reading(path, error))?;
        let beside = path.with_extension("json");
        if beside.is_file() {
            return Self::from_manifest(&beside);
        }
        let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let manifest = Manifest {
            format: FORMAT,
            name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            graphs: [("main".to_owned(), Graph { file, ..Graph::default() })].into(),
            ..Manifest::default()
        };
        Ok(Self::new(manifest, Some(path)))
    }

    pub(crate) fn name(&self) -> &str {
        &self.manifest.name
    }

    pub(crate) fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The execution providers that its graphs have really run on.
    pub(crate) fn providers(&self) -> Vec<&'static str> {
        self.providers.names()
    }

    /// How errors name it.
    fn subject(&self) -> String {
        self.file.as_ref().map_or_else(|| self.name().into(), |path| path.display().to_string())
    }

    /// Its name and source, with no path.
    pub(crate) fn describe(&self) -> String {
        match &self.manifest.source {
            Some(source) => {
                format!("{} ({}@{:.8})", self.name(), source.repository, source.revision)
            }
            None => self.name().to_owned(),
        }
    }

    /// Text that changes whenever the model does, for cache keys.
    pub(crate) fn fingerprint(&self) -> String {
        let add = |key: Key, file: &String| match self.embedded(file) {
            Some(bytes) => key.bytes(bytes),
            None if self.manifest.files.contains_key(file) => key,
            None => {
                let path = self.local_path(file);
                key.json(&fs::canonicalize(&path).ok()).json(&hub::state_of(&path))
            }
        };
        self.manifest.graph_files().fold(Key::new("model").json(&self.manifest), add).digest()
    }

    /// Fails if the manifest says that the model is for something else.
    pub(crate) fn expect_task(&self, task: Task) -> Result<()> {
        match self.manifest.task {
            Some(own) if own != task => Err(Error::bad_input(
                self.subject(),
                format!("this is a model for {own}, not for {task}"),
                "See `lap4d models list`",
            )),
            _ => Ok(()),
        }
    }

    /// The manifest's `settings`, as the stage that runs the model understands them.
    pub(crate) fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        let settings = serde_json::Value::Object(self.manifest.settings.clone());
        serde_path_to_error::deserialize(settings).map_err(|error| {
            Error::bad_input(
                self.subject(),
                format!("its \"settings\" are wrong: {error}"),
                SEE_DOCS,
            )
        })
    }

    fn embedded(&self, file: &str) -> Option<&'static [u8]> {
        BUILT_IN.get_file(file).filter(|_| self.file.is_none()).map(|file| file.contents())
    }

    fn local_path(&self, file: &str) -> PathBuf {
        match &self.file {
            Some(path) => path.with_file_name(file),
            None => exports_folder().join(file),
        }
    }

    fn missing(&self, path: &Path) -> Error {
        let remedy = self.manifest.export.as_deref().unwrap_or("Check the manifest's file names");
        Error::unavailable(self.subject(), format!("{} is missing", path.display()), remedy)
    }

    /// A file that is built in, or beside the user's manifest.
    pub(crate) fn data(&self, file: &str) -> Result<Vec<u8>> {
        let path = self.local_path(file);
        match self.embedded(file) {
            Some(bytes) => Ok(bytes.to_vec()),
            None if !path.exists() => Err(self.missing(&path)),
            None => fs::read(&path).map_err(|error| Error::reading(&path, error)),
        }
    }

    fn hub_files(&self) -> impl Iterator<Item = HubFile<'_>> {
        let files = &self.manifest.files;
        let of = move |source| files.iter().map(move |(name, pin)| HubFile { source, name, pin });
        self.manifest.source.iter().flat_map(of)
    }

    /// The hub cache that has its files: the one that `models pull --to` stocked, or the user's.
    fn hub_folder(&self) -> PathBuf {
        let stocked = cache_folder().join("hub");
        let complete = self.hub_files().all(|file| file.path_in(&stocked).is_file());
        if complete { stocked } else { hub::folder() }
    }

    /// The first graph that the user has yet to export.
    fn unexported(&self) -> Option<PathBuf> {
        self.manifest
            .graph_files()
            .filter(|file| {
                self.embedded(file).is_none() && !self.manifest.files.contains_key(*file)
            })
            .map(|file| self.local_path(file))
            .find(|path| !path.is_file())
    }

    /// Whether all its files are on this machine.
    pub(crate) fn is_stocked(&self) -> bool {
        let hub = self.hub_folder();
        self.unexported().is_none() && self.hub_files().all(|file| file.path_in(&hub).is_file())
    }

    /// Downloads what is missing or damaged, to the usual place or into the folder `stock`.
    /// Returns the hub's files by name.
    pub(crate) fn pull(&self, stock: Option<&Path>) -> Result<Vec<(String, PathBuf)>> {
        if let Some(path) = self.unexported() {
            return Err(self.missing(&path));
        }
        let hub = stock.map_or_else(|| self.hub_folder(), |folder| folder.join("hub"));
        self.hub_files().map(|file| Ok((file.name.to_owned(), file.fetch(&hub)?))).collect()
    }

    /// One of its graphs, ready to run. The runtime and the weights are fetched on first use.
    pub(crate) fn load(&self, graph: &str, context: &Context) -> Result<Network> {
        let Some(entry) = self.manifest.graphs.get(graph) else {
            let cause = format!("its manifest has no graph named {graph:?}");
            return Err(Error::bad_input(self.subject(), cause, SEE_DOCS));
        };
        let runtime = runtime::get()?;
        let files = self.pull(None)?;
        if let Some(notice) = &self.manifest.notice {
            context.monitor.warn(format!("{}: {notice}", self.name()));
        }
        let graph_source = |file: &String| -> Result<GraphSource> {
            Ok(match files.iter().find(|(name, _)| name == file) {
                Some((_, path)) => GraphSource::File(path.clone()),
                None if files.is_empty() && self.embedded(file).is_none() => {
                    GraphSource::File(self.local_path(file))
                }
                None => GraphSource::Weightless { graph: self.data(file)?, files: files.clone() },
            })
        };
        let blueprints = Blueprints {
            cpu: graph_source(entry.cpu_file.as_ref().unwrap_or(&entry.file))?,
            cuda: graph_source(&entry.file)?,
            batch: entry.batch,
            key: Key::new("graph").text(&self.fingerprint()).text(graph),
            subject: self.subject(),
        };
        let network = Network::open(runtime, blueprints, &self.providers, context)?;
        network.expect_ports(&entry.inputs, &entry.outputs)?;
        Ok(network)
    }
}

/// Where exported models, and manifests that should be known by name, are kept.
fn exports_folder() -> PathBuf {
    cache_folder().join("models")
}

fn parse(path: &Path, text: &[u8]) -> Result<Manifest> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let wrong = |cause: String| Error::bad_file(path, format!("not a manifest: {cause}"), SEE_DOCS);
    let mut reader = serde_json::Deserializer::from_slice(text);
    let manifest: Manifest =
        serde_path_to_error::deserialize(&mut reader).map_err(|error| wrong(error.to_string()))?;
    manifest.fault().map_or(Ok(manifest), |fault| Err(wrong(fault)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_manifests_state_their_task_and_licence_and_how_to_get_them() {
        let models = Model::all().unwrap();
        assert!(models.iter().any(|model| model.name() == "sam2.1-tiny"));
        for model in models.iter().filter(|model| model.file.is_none()) {
            let manifest = model.manifest();
            assert!(manifest.task.is_some() && !manifest.licence.is_empty(), "{}", model.name());
            assert!(model.unexported().is_none() || manifest.export.is_some(), "{}", model.name());
        }
    }

    #[test]
    fn a_manifest_cannot_name_a_file_outside_the_hub_cache() {
        let text = br#"{"format": 1, "name": "m", "graphs": {"main": {"file": "m.onnx"}},
            "source": {"repository": "a/b", "revision": "c"}, "files": {"../m.onnx": {}}}"#;
        let error = parse(Path::new("m.json"), text).unwrap_err().to_string();
        assert!(error.contains("\"../m.onnx\" is not a name on the hub"), "{error}");
    }
}
