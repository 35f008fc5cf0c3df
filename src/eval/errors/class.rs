//! The six classes of error, and what the agents know of each.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::eval::statement::words;
use crate::eval::texts::Texts;

/// In the paper's order, which numbers them from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Class {
    MultipleAttempts,
    OutOfView,
    NeedleHandling,
    TissueHandling,
    SutureHandling,
    InstrumentControl,
}

impl Class {
    pub(super) const ALL: [Self; 6] = [
        Self::MultipleAttempts,
        Self::OutOfView,
        Self::NeedleHandling,
        Self::TissueHandling,
        Self::SutureHandling,
        Self::InstrumentControl,
    ];

    pub(super) fn key(self) -> &'static str {
        match self {
            Self::MultipleAttempts => "multiple_attempts",
            Self::OutOfView => "out_of_view",
            Self::NeedleHandling => "needle_handling",
            Self::TissueHandling => "tissue_handling",
            Self::SutureHandling => "suture_handling",
            Self::InstrumentControl => "instrument_control",
        }
    }

    pub(super) fn name(self) -> String {
        self.key().replace('_', " ")
    }

    /// By number or by name, in any case and punctuation. The error is the remedy.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut said = words(text);
        said.retain(|word| word != "error" && word != "errors");
        let number = text.trim().parse().ok().or(said
            .concat()
            .parse::<f64>()
            .ok()
            .filter(|_| said.len() == 1));
        let is_meant = |class: &Self| {
            said.concat() == class.key().replace('_', "")
                || number == Some(f64::from(*class as u8 + 1))
        };
        let remedy = || format!("Use 1 to 6, or one of: {}", Self::ALL.map(Self::key).join(", "));
        Self::ALL.into_iter().find(is_meant).ok_or_else(remedy)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Level {
    Resident,
    Attending,
    Expert,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Knowledge {
    name: String,
    technical_intricacy: u8,
    clinical_impact: u8,
    definition: String,
    normal: Vec<String>,
    signs: Vec<String>,
    focus: Vec<String>,
}

impl Knowledge {
    /// One entry per class, in the order of [`Class::ALL`].
    pub(super) fn read(texts: &Texts) -> Result<Vec<Self>> {
        let mut library: BTreeMap<String, Self> = texts.json("knowledge.json")?;
        let entry = |class: Class| {
            let fault =
                |cause: &str| texts.fault("knowledge.json", format!("{} {cause}", class.key()));
            let entry = library.remove(class.key()).ok_or_else(|| fault("is missing"))?;
            let scores = [entry.technical_intricacy, entry.clinical_impact];
            let are_valid = scores.iter().all(|score| (1..=3).contains(score));
            if are_valid { Ok(entry) } else { Err(fault("has a risk score outside 1 to 3")) }
        };
        Class::ALL.into_iter().map(entry).collect()
    }

    pub(super) fn level(&self) -> Level {
        match self.technical_intricacy + self.clinical_impact {
            ..=3 => Level::Resident,
            4 | 5 => Level::Attending,
            6.. => Level::Expert,
        }
    }
}
