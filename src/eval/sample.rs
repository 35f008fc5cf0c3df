//! A labelled clip as an item of a run that asks no model.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::run::{Item, digest};
use crate::Result;
use crate::media::{Input, content, series};
use crate::monitor::Monitor;
use crate::reconstruct::{Options, inputs, job_fingerprint};

pub(super) struct Opened {
    pub input: Input,
    pub truth: PathBuf,
    id: String,
}

impl Opened {
    /// `scoring` stands for the settings that `options` lack.
    pub(super) fn new(
        input: &Path,
        truth: &Path,
        options: &Options,
        scoring: &str,
    ) -> Result<Self> {
        let (name, files) = (series::name(input), inputs::checksums(input, options)?);
        let input = Input::open(input, &options.read, &Monitor::default())?;
        // With `--no-cache`, no earlier answer may pass for this one.
        let sitting = options.no_cache.then(rand::random::<u64>);
        let job = (job_fingerprint(&input, options, &files), content::of(truth)?, scoring, sitting);
        Ok(Self {
            id: format!("{name} {}", digest(format!("{job:?}"))),
            input,
            truth: truth.into(),
        })
    }
}

impl Item for Opened {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn asked(&self) -> Value {
        Value::Null
    }
}
