//! Classes from a small head on frozen SAM 2 and DINOv2 features: the built-in instrument finder,
//! and what `lap4d learn` makes.

mod cells;
mod head;
mod learner;
mod outline;
mod train;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use self::cells::{Cells, Encoder};
use self::head::Head;
pub(crate) use self::learner::Learner;

use super::anchor::tidied;
use super::classes::ClassRegion;
use super::frame_buffer::FrameBuffer;
use super::patch::{self, Patch};
use super::prompts::MOST_OBJECTS;

use super::view::{CERTAIN, Scores};
use crate::geometry::Grid;
use crate::media::atomic;

use crate::perceive::networks::{FOLDER_MANIFEST, Model, Task};
use crate::scene::{Kind, Label};
use crate::{Error, Result};

/// The finder that ships. Its manifest also has the DINOv2 that every head reads.
pub(crate) const BUILT_IN: &str = "instrument-finder";
const HEAD: &str = "head";
const HEAD_FILE: &str = "head.bin";

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// The head's outputs after the first, which is the background.
    classes: Vec<Class>,
    /// Taken from the background's logit. A head that learnt from renders is less sure of real things.
    #[serde(default)]
    leniency: f32,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Class {
    name: String,
    kind: Kind,
}

/// A head, and the names of its classes.
pub(crate) struct Trained {
    head: Head,
    legend: Vec<Label>,
}

/// A trained head, ready to look at pictures.
pub(super) struct Learnt {
    model: Trained,
    encoder: Encoder,
    pub description: String,
}

/// What a head says about one frame.
struct Beliefs(Vec<Grid<f32>>);

impl Beliefs {
    /// In each cell, the log odds of the labels that are `wanted` against the rest.
    fn odds(&self, wanted: impl Fn(usize) -> bool) -> Scores {
        Grid::from_fn(self.0[0].size(), |x, y| {
            let top = self.0.iter().map(|class| class[(x, y)]).fold(f32::MIN, f32::max);
            let mut sums = [1e-9; 2];
            for (label, class) in self.0.iter().enumerate() {
                sums[usize::from(wanted(label))] += (class[(x, y)] - top).exp();
            }
            (sums[1] / sums[0]).ln()
        })
    }

    /// In each cell, how far a label leads the best of the others.
    fn lead(&self, label: usize) -> Scores {
        Grid::from_fn(self.0[0].size(), |x, y| {
            let others = self.0.iter().enumerate().filter(|(other, _)| *other != label);
            self.0[label][(x, y)] - others.map(|(_, it)| it[(x, y)]).fold(f32::MIN, f32::max)
        })
    }
}

impl Learnt {
    pub(super) fn is_one(model: &Model) -> bool {
        model.manifest().graphs.contains_key(HEAD)
    }

    pub(super) fn open(model: &Model) -> Result<Self> {
        model.expect_task(Task::ClassSegmentation)?;
        let refuse = |cause| Error::bad_input(model.name(), cause, "Make it with `lap4d learn`");
        let graph =
            model.manifest().graphs.get(HEAD).ok_or_else(|| refuse("it is no learnt model"))?;
        let Settings { classes, leniency } = model.settings()?;
        let mut head = Head::from_bytes(&model.data(&graph.file)?, classes.len() + 1)
            .filter(|_| (1..=MOST_OBJECTS).contains(&classes.len()))
            .ok_or_else(|| refuse("its weights are damaged, or do not fit its classes"))?;
        head.classes[(head::HIDDEN, 0)] -= leniency;
        let label = |(value, class): (u16, Class)| Label {
            kind: class.kind,
            ..Label::of_class(&class.name, value)
        };
        let legend = (1..).zip(classes).map(label).collect();
        Ok(Self {
            model: Trained { head, legend },
            encoder: Encoder::new()?,
            description: model.describe(),
        })
    }

    pub(super) fn legend(&self) -> &[Label] {
        &self.model.legend
    }

    /// The log odds of an instrument in each cell, and the outline of each that they suggest.
    pub(super) fn instruments(
        &mut self,
        buffer: &mut FrameBuffer,
        frame: usize,
        scenery: &Patch,
    ) -> Result<(Scores, Vec<Scores>)> {
        let beliefs = Beliefs(self.model.head.logits(&self.encoder.cells(buffer, frame)?));
        let odds = beliefs.odds(|label| self.model.is_instrument(label));
        let odds =
            Grid::from_fn(
                odds.size(),
                |x, y| if scenery[(x, y)] { -CERTAIN } else { odds[(x, y)] },
            );
        let outlines = outline::instruments(buffer, frame, &odds)?;
        Ok((odds, outlines))
    }

    pub(super) fn things(
        &mut self,
        buffer: &mut FrameBuffer,
        frame: usize,
    ) -> Result<Vec<ClassRegion>> {
        let cells = self.encoder.cells(buffer, frame)?;
        self.model.things(buffer, frame, &cells)
    }
}

impl Trained {
    fn is_instrument(&self, label: usize) -> bool {
        label.checked_sub(1).is_some_and(|index| self.legend[index].kind == Kind::Instrument)
    }

    /// Writes a folder that `--segmenter` takes. The manifest comes last.
    pub(crate) fn save(&self, folder: &Path, name: &str, description: &str) -> Result<()> {
        let class = |label: &Label| Class { name: label.class.clone(), kind: label.kind };
        let manifest = json!({
            "format": 1,
            "name": name,
            "task": Task::ClassSegmentation,
            "description": description,
            "graphs": {HEAD: {"file": HEAD_FILE}},
            "settings": Settings { classes: self.legend.iter().map(class).collect(), leniency: 0.0 },
        });
        atomic::write(&folder.join(HEAD_FILE), &self.head.to_bytes())?;
        atomic::write_json(&folder.join(FOLDER_MANIFEST), &manifest)
    }

    /// Each class of tissue, and each instrument with the class that it is most like.
    fn things(
        &self,
        buffer: &mut FrameBuffer,
        frame: usize,
        cells: &Cells,
    ) -> Result<Vec<ClassRegion>> {
        let beliefs = Beliefs(self.head.logits(cells));
        let (tools, tissues): (Vec<usize>, Vec<usize>) =
            (1..=self.legend.len()).partition(|&label| self.is_instrument(label));
        let thing = |label: usize, scores| ClassRegion { label: label as u8, scores };
        let mut things: Vec<_> =
            tissues.into_iter().map(|label| thing(label, tidied(&beliefs.lead(label)))).collect();
        let odds = beliefs.odds(|label| self.is_instrument(label));
        for scores in outline::instruments(buffer, frame, &odds)? {
            let within = |map: &Grid<f32>| patch::mean_within(map, &patch::of(&scores));
            let likeliest = tools
                .iter()
                .max_by(|&&a, &&b| within(&beliefs.0[a]).total_cmp(&within(&beliefs.0[b])));
            if let Some(&label) = likeliest.filter(|_| within(&odds) > 0.0) {
                things.push(thing(label, scores));
            }
        }
        Ok(things)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::perceive::networks::Tensor;

    /// Users keep these folders, so their layout is written out here and must not change.
    #[test]
    fn a_model_of_format_1_opens_and_reads_the_same_channels() {
        let folder = tempfile::tempdir().unwrap();
        let manifest = r#"{"format": 1, "name": "organs", "task": "class-segmentation",
            "description": "", "graphs": {"head": {"file": "head.bin"}},
            "settings": {"classes": [{"name": "liver", "kind": "tissue"}], "leniency": 0.0}}"#;
        let mut weights = vec![0f32; 737 * 64 + 65 * 2];
        // The second unit reads the first channel of each level, and the liver reads that unit.
        for (row, weight) in [(0, 1.0), (384, 2.0), (640, 3.0), (704, 4.0), (736, 0.5)] {
            weights[737 + row] = weight;
        }
        weights[737 * 64 + 65 + 1] = 2.0;
        let bytes: Vec<u8> = weights.into_iter().flat_map(f32::to_le_bytes).collect();
        std::fs::write(folder.path().join("model.json"), manifest).unwrap();
        std::fs::write(folder.path().join("head.bin"), bytes).unwrap();
        let learnt = Learnt::open(&Model::find(folder.path().to_str().unwrap()).unwrap()).unwrap();
        let level = |(channels, value)| Tensor::new([1, channels, 1, 1], vec![value; channels]);
        let cells = Cells([(384, 1000.0), (256, 100.0), (64, 10.0), (32, 1.0)].map(level));
        assert_eq!(learnt.model.head.logits(&cells)[1].values(), [2469.0]);
        assert_eq!(learnt.legend()[0].class, "liver");
    }
}
