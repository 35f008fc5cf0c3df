//! What a job's result was made from, so that it can be shown beside prompts that have changed.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::edit::kind_of;
use super::presence::Presence;
use crate::Result;
use crate::media::atomic;
use crate::perceive::segment::{Entry, PromptsFile};

pub(super) const FILE: &str = "made-from.json";

/// It lies in the folder of the masks or the scene.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Followed {
    /// The whole input's fingerprint.
    pub input: String,
    pub stretch: [usize; 2],
    pub prompts: PromptsFile,
    /// One for each object of the prompts. A scene has none.
    pub presence: Vec<Presence>,
    pub warnings: Vec<String>,
}

fn share_a_click(old: &Entry, new: &Entry) -> bool {
    old.prompts.iter().any(|a| {
        new.prompts.iter().filter(|b| a.frame == b.frame).any(|b| {
            // A box may have been drawn again.
            let is_boxed =
                a.bounds.zip(b.bounds).is_some_and(|(a, b)| a == b || old.name == new.name);
            is_boxed || a.points.iter().any(|it| b.points.contains(it))
        })
    })
}

impl Followed {
    /// `None` if the folder holds no result for this input.
    pub(super) fn read(folder: &Path, input: &str) -> Option<Self> {
        let followed: Self =
            serde_json::from_slice(&std::fs::read(folder.join(FILE)).ok()?).ok()?;
        (followed.input == input).then_some(followed)
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        atomic::write_json(&folder.join(FILE), self)
    }

    /// For each of its objects, which of `now` that has become through renaming or merging.
    pub(super) fn successors(&self, now: &PromptsFile) -> Vec<Option<usize>> {
        let successor = |old: &Entry| {
            let sharing = now.objects.iter().enumerate().filter(|(_, new)| share_a_click(old, new));
            sharing.min_by_key(|(_, new)| new.name != old.name).map(|(index, _)| index)
        };
        self.prompts.objects.iter().map(successor).collect()
    }

    /// Whether following these prompts would give the same masks. Names do not change them.
    pub(super) fn has_masks_of(&self, now: &PromptsFile, stretch: [usize; 2]) -> bool {
        let [old, new] = [&self.prompts, now]
            .map(|file| file.objects.iter().map(|it| (kind_of(it), &it.prompts)));
        self.stretch == stretch && old.eq(new)
    }
}
