//! Whose experiment a model is put through: ours, or as nearly as we can the Surg4D paper's.

use serde_json::Value;

use crate::Result;
use crate::tools::{Output, PAPERS_TOOLS, Spec, Toolbox};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Protocol {
    /// All tools with summarised results, and frames as pictures
    #[default]
    Lap4d,
    /// The paper's sampling, steps, tools and role, and the clip as a video for the 2D baselines
    Paper,
}

impl Protocol {
    pub(super) fn tools(self, toolbox: &Toolbox) -> Vec<Spec> {
        let mut specs = toolbox.specs();
        if self == Self::Paper {
            specs.truncate(PAPERS_TOOLS);
            for Spec { schema, .. } in &mut specs {
                let required = schema["required"].as_array().cloned().unwrap_or_default();
                let arguments = schema["properties"].as_object_mut();
                arguments
                    .into_iter()
                    .for_each(|all| all.retain(|key, _| required.iter().any(|it| it == key)));
            }
        }
        specs
    }

    pub(super) fn call(self, toolbox: &Toolbox, name: &str, arguments: Value) -> Result<Output> {
        if self == Self::Lap4d {
            return toolbox.call_for_model(name, arguments);
        }
        // The paper's model gets measurements, and no verdicts on them.
        let mut output = toolbox.call(name, arguments)?;
        let verdicts = ["direction", "noise", "shares", "confidence"];
        output
            .value
            .as_object_mut()
            .into_iter()
            .for_each(|keys| keys.retain(|key, _| !verdicts.contains(&key.as_str())));
        Ok(output)
    }

    /// The most replies to one question, where the user sets none.
    pub(crate) fn steps(self, frames: bool) -> usize {
        match self {
            Self::Lap4d => 16,
            Self::Paper if frames => 30,
            Self::Paper => 20,
        }
    }

    /// What a report says of it.
    pub(crate) fn statement(self) -> &'static str {
        match self {
            Self::Lap4d => {
                "Protocol: lap4d. The models' rows are not the paper's experiment: sampling, \
                 steps, prompts and tools differ, results are summarised, and frames go as \
                 pictures. See --protocol paper."
            }
            Self::Paper => {
                "Protocol: paper, unless the settings below override it. What still differs: the \
                 prompts and tool descriptions are our own words, a tool's result has our keys, \
                 only the latest 8 fetched frames stay, and the scenes have the sources listed \
                 here."
            }
        }
    }
}
