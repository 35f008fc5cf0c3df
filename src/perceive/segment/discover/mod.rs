//! Masks with no prompts: objects are found, prompted, and followed as a user's would be.

mod cues;
mod finder;
#[cfg(test)]
mod fit;

mod probe;
mod scenery;
mod search;

mod tissue;

use std::collections::BTreeSet;
use std::path::Path;

use image::RgbImage;

pub(super) use self::finder::Finder;
use super::frame_buffer::FrameBuffer;
use super::prompted::{labels_before, masks_of};
use super::prompts::{PromptsFile, Target};
use super::sam::Sam;
use super::tuning::follow::ANCHORS_RECALLED;
use crate::geometry::Grid;
use crate::media::{Clip, Input, atomic, images, outputs};
use crate::perceive::{Segmented, Segmenter};
use crate::scene::Masks;
use crate::{Result, draw};

pub(super) const PROMPTS_FILE: &str = "prompts.json";
/// Not a PNG, which would pass for a mask.
pub(super) const PICTURE_FILE: &str = "prompts.jpg";
/// The picture shows this many frames at most.
const MOST_PANELS: usize = 12;

pub(super) struct Discovery {
    sam: Sam,
    finder: Finder,
    input: Input,
    targets: Vec<Target>,
    /// The frames where objects were first prompted, with their numbers drawn on.
    panels: Vec<RgbImage>,
    wants_tissue: bool,
}

impl Discovery {
    pub(super) fn new(sam: Sam, mut finder: Finder, input: Input) -> Result<Self> {
        finder.scenery = scenery::Scenery::of(&input, sam.view.side)?;
        Ok(Self { sam, finder, input, targets: Vec::new(), panels: Vec::new(), wants_tissue: true })
    }

    pub(super) fn of_instruments_alone(self) -> Self {
        Self { wants_tissue: false, ..self }
    }

    /// Keeps an hour's prompts few: an instrument in view keeps its latest, and any other none.
    fn forget(&mut self, shown: Option<&Grid<u8>>) {
        for (label, target) in (1..=u8::MAX).zip(&mut self.targets) {
            let is_shown = shown.is_some_and(|labels| labels.values().contains(&label));
            while target.prompts.len() > usize::from(is_shown) * ANCHORS_RECALLED {
                target.prompts.pop_first();
            }
        }
    }

    fn add_panels(&mut self, clip: &Clip, masks: &Masks, known: usize) {
        let firsts = self.targets[known..].iter().filter_map(|target| target.prompts.keys().next());
        let mut frames: BTreeSet<usize> = firsts.copied().collect();
        if frames.is_empty() && self.panels.is_empty() {
            frames.insert(clip.first_frame.0);
        }
        let names: Vec<String> = self.targets.iter().map(|target| target.name.clone()).collect();
        for frame in frames.into_iter().take(MOST_PANELS - self.panels.len()) {
            let index = frame - clip.first_frame.0;
            if self.input.withholds(&clip.images[index]) {
                self.sam.context.monitor.warn(
                    "prompts.jpg leaves out frames that look out of body; --keep-out-of-body \
                     shows them",
                );
                continue;
            }
            let mut image = clip.images[index].clone();
            draw::numbered(&mut image, &masks.frames[index].map(|&label| label.into()), &names);
            let heading = draw::caption(&format!("frame {frame}"), image.width());
            self.panels.push(draw::stacked(&[heading, image]));
        }
    }
}

impl Segmenter for Discovery {
    fn describe(&self) -> String {
        format!("{} with no prompts, by {}", self.sam.describe(), self.finder.describe())
    }

    fn segment(&mut self, clip: &Clip, previous: Option<&Segmented>) -> Result<Masks> {
        if let Some(previous) = previous.filter(|_| self.targets.is_empty()) {
            self.targets.clone_from(&previous.found);
        }
        if !self.wants_tissue {
            self.forget(labels_before(clip, previous));
        }
        let known = self.targets.len();
        let mut buffer = FrameBuffer::new(&mut self.sam, clip, Some(&self.input));
        let objects = search::Search::run(
            &mut buffer,
            &mut self.finder,
            &mut self.targets,
            labels_before(clip, previous),
            self.wants_tissue,
        )?;
        let masks = masks_of(&buffer, &self.targets, objects);
        if self.wants_tissue {
            self.add_panels(clip, &masks, known);
        }
        Ok(masks)
    }

    fn save_findings(&self, folder: &Path) -> Result<()> {
        if self.targets.is_empty() {
            self.sam.context.monitor.warn("no object was found; give --prompts");
            return Ok(());
        }
        let prompts = PromptsFile::of(&self.targets, self.input.scaling());
        atomic::write_json(&folder.join(PROMPTS_FILE), &prompts)?;
        if self.panels.is_empty() {
            // An earlier one would pass for the key to these objects.
            return outputs::remove(&folder.join(PICTURE_FILE));
        }
        let picture = images::encode_jpeg(&draw::stacked(&self.panels), 90)?;
        atomic::write(&folder.join(PICTURE_FILE), &picture)
    }

    fn found(&self) -> Vec<Target> {
        self.targets.clone()
    }
}
