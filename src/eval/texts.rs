//! An evaluator's prompts and knowledge: built in from `assets/evaluators`, and replaceable.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{run, template};
use crate::media::{self, atomic};
use crate::{Error, Result};

/// Where a run keeps its texts.
const FOLDER: &str = "texts";

/// The named files of one folder in `assets/evaluators`, as [`Texts::load`] takes them.
macro_rules! built_in {
    ($folder:literal: $($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"), "/assets/evaluators/", $folder, "/", $name
        )))),+]
    };
}
pub(super) use built_in;

pub(super) struct Texts {
    sources: BTreeMap<&'static str, String>,
    /// Where the user's own came from.
    paths: BTreeMap<&'static str, PathBuf>,
    /// Every `.txt` among the sources.
    templates: minijinja::Environment<'static>,
}

impl Texts {
    /// Files in `replacements` take the place of the built-in ones of the same name. A run that is
    /// only scored has its own, since a judge's saved replies are found by their prompts.
    pub(super) fn load(
        built_in: &[(&'static str, &str)],
        replacements: Option<&Path>,
        scored_run: Option<&Path>,
    ) -> Result<Self> {
        let sources = built_in.iter().map(|&(name, text)| (name, text.to_owned())).collect();
        let mut texts =
            Self { sources, paths: BTreeMap::new(), templates: template::environment() };
        for &(name, _) in built_in {
            let saved = scored_run.map(|run| run.join(FOLDER).join(name));
            saved.filter(|path| path.exists()).map(|path| texts.replace(name, path)).transpose()?;
        }
        if let Some(folder) = replacements {
            texts.replace_from(folder)?;
        }
        for (name, source) in texts.sources.clone() {
            if name.ends_with(".txt") {
                let added = texts.templates.add_template_owned(name, source);
                added.map_err(|error| texts.fault(name, error))?;
            }
        }
        Ok(texts)
    }

    fn replace_from(&mut self, folder: &Path) -> Result<()> {
        for entry in std::fs::read_dir(folder).map_err(|error| Error::reading(folder, error))? {
            let path = entry.map_err(|error| Error::reading(folder, error))?.path();
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            if file.starts_with('.') || file.ends_with('~') {
                continue;
            }
            let Some(name) = self.sources.keys().copied().find(|name| *name == file) else {
                let names = self.sources.keys().copied().collect::<Vec<_>>().join(", ");
                let remedy = format!("Remove it, or name it as one of: {names}");
                return Err(Error::bad_file(&path, "this evaluator has no such text", remedy));
            };
            self.replace(name, path)?;
        }
        Ok(())
    }

    fn replace(&mut self, name: &'static str, path: PathBuf) -> Result<()> {
        self.sources.insert(name, media::text::read(&path)?);
        self.paths.insert(name, path);
        Ok(())
    }

    pub(super) fn render(&self, name: &str, context: Value) -> Result<String> {
        let template = self.templates.get_template(name);
        let text = template.and_then(|template| template.render(template::value(&context)));
        Ok(text.map_err(|error| self.fault(name, error))?.trim().to_owned())
    }

    pub(super) fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        match self.paths.get(name) {
            Some(path) => media::json::read(path),
            None => serde_json::from_str(self.sources.get(name).map_or("", String::as_str))
                .map_err(|error| self.fault(name, error)),
        }
    }

    pub(super) fn fault(&self, name: &str, cause: impl std::fmt::Display) -> Error {
        let path = self.paths.get(name).map_or(Path::new(name), PathBuf::as_path);
        Error::bad_file(path, cause, "Mend it, or remove it to use the built-in text")
    }

    /// Stands in a phase's settings for the judge's texts (`judge*`), or else for all the others.
    pub(super) fn digest(&self, of_judge: bool) -> String {
        let sources = self.sources.iter().filter(|(name, _)| name.starts_with("judge") == of_judge);
        run::digest(sources.map(|(name, source)| format!("{name}\0{source}\0")).collect::<String>())
    }

    /// Puts the texts in `RUN/texts`, as a record and to be copied. One that the user has edited
    /// there is kept, with `~` after its name.
    pub(super) fn save_in(&self, run: &Path) -> Result<()> {
        for (name, source) in &self.sources {
            let path = run.join(FOLDER).join(name);
            if path.exists() {
                if media::text::read(&path).is_ok_and(|saved| saved == *source) {
                    continue;
                }
                let backup = path.with_file_name(format!("{name}~"));
                let backup =
                    if backup.exists() { media::outputs::numbered(&backup) } else { backup };
                std::fs::rename(&path, backup).map_err(|error| Error::writing(&path, error))?;
            }
            atomic::write(&path, source.as_bytes())?;
        }
        Ok(())
    }
}
