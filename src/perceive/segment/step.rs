//! One step of SAM 2: finds remembered objects in a new frame, and remembers them there.
//!
//! The graph `step` does that for a batch of objects. A model without one, or a device on which
//! it fails, takes three graphs for each object.

use std::sync::atomic::Ordering::Relaxed;

use super::sam::{Features, MEMORY_CHANNELS, Memory, POINTER_LENGTH, Sam};
use super::tokens::Tokens;
use super::view::{Scores, area};
use crate::geometry::Grid;
use crate::perceive::networks::{Place, Resident};
use crate::{Error, Result};

pub(super) const STEP: &str = "step";
/// The graph has this many slots for an object's memories and pointers.
const SLOTS: [usize; 2] = [5, 17];

/// An object in a frame that a pass has left behind.
#[derive(Clone)]
pub(super) struct Seen {
    /// `None` if it was away.
    pub mask: Option<Scores>,
    pub memory: Memory,
}

/// What is recalled of one object. There is at least one memory and one pointer.
pub(super) struct Recalled<'a> {
    /// Each has an age: 0 for a prompted frame, else steps back, from 1 to 6.
    pub memories: Vec<(usize, &'a Seen)>,
    /// Each has its steps back, up to 15.
    pub pointers: Vec<(usize, &'a [f32])>,
    /// Where it was last.
    pub last: &'a Scores,
}

impl Sam {
    /// The masks are the decoder's logits.
    pub(super) fn step(&self, features: &Features, objects: &[Recalled]) -> Result<Vec<Seen>> {
        if let Some(counts) = self.tokens.filter(|_| !self.step_has_failed.load(Relaxed)) {
            match self.step_together(features, objects, counts) {
                Err(error @ (Error::Failed(_) | Error::BadInput(_))) => {
                    log::info!("{error}");
                    let warning = "SAM 2's batched graph failed, so objects go one at a time";
                    self.context.monitor.warn(warning);
                    self.step_has_failed.store(true, Relaxed);
                }
                found => return found,
            }
        }
        objects.iter().map(|object| self.step_alone(features, object)).collect()
    }

    fn step_alone(&self, features: &Features, object: &Recalled) -> Result<Seen> {
        let memories = object.memories.iter().map(|(age, it)| (*age, &it.memory.cells[..]));
        let found = self.find(features, &memories.collect::<Vec<_>>(), &object.pointers)?;
        let best = found.likeliest();
        let mask = Some(&best.logits).filter(|logits| found.present && area(logits) > 0);
        let cells = self.memorise(features, mask, false)?;
        Ok(Seen { mask: mask.cloned(), memory: Memory { cells, pointer: best.pointer.clone() } })
    }

    fn step_together(
        &self,
        features: &Features,
        objects: &[Recalled],
        counts: [usize; 2],
    ) -> Result<Vec<Seen>> {
        let network = self.network(STEP)?;
        let port = network.inputs().iter().find(|port| port.name == "tokens");
        let batch = port.and_then(|port| *port.shape.first()?).unwrap_or(1).max(1);
        let (cells, length, mut found) = (self.view.cells(), self.memory_length(), Vec::new());
        for objects in objects.chunks(batch) {
            let arrays = self.arrays(objects, batch, counts)?;
            let levels = [
                ("fine", &features.fine),
                ("medium", &features.medium),
                ("coarse", &features.coarse),
            ];
            let inputs: Vec<_> =
                levels.into_iter().chain(arrays.iter().map(|(name, it)| (*name, it))).collect();
            let outputs = [
                ("mask", cells.area()),
                ("pointer", POINTER_LENGTH),
                ("present", 1),
                ("memory", length),
            ];
            let outputs = outputs.map(|(name, count)| (name, batch * count));
            let [masks, pointers, present, memories] = self
                .run(STEP, &inputs, outputs, Place::Host)?
                .map(|it| it.read().map(|it| it.values));
            let (masks, pointers, present, memories) = (masks?, pointers?, present?, memories?);
            // Half floats can overflow.
            if !masks.iter().chain(&pointers).chain(&memories).all(|it| it.is_finite()) {
                return Err(Error::failed(
                    self.describe(),
                    "its step gave no number",
                    "Report this",
                ));
            }
            let part = |values: &[f32], index: usize| {
                values[index * (values.len() / batch)..][..values.len() / batch].to_vec()
            };
            found.extend((0..objects.len()).map(|index| Seen {
                mask: (present[index] > 0.0).then(|| Grid::new(cells, part(&masks, index))),
                memory: Memory { cells: part(&memories, index), pointer: part(&pointers, index) },
            }));
        }
        Ok(found)
    }

    /// The graph's inputs. Empty slots repeat the first with an age of -1, and spare places in the
    /// batch repeat an object.
    fn arrays(
        &self,
        objects: &[Recalled],
        batch: usize,
        [queries, kept]: [usize; 2],
    ) -> Result<Vec<(&'static str, Resident)>> {
        let [mut tokens, mut owners, mut memories, mut places, mut ages, mut pointers, mut offsets] =
            [(); 7].map(|()| Vec::new());
        for (index, object) in objects.iter().cycle().take(batch).enumerate() {
            let own = Tokens::around(object.last, queries);
            tokens.extend(own.nodes.iter().map(|&node| node as f32));
            owners.extend(own.owners.iter().map(|token| (index * queries + token) as f32));
            for slot in 0..SLOTS[0] {
                let (_, seen) = object.memories.get(slot).unwrap_or(&object.memories[0]);
                let division = Tokens::around(seen.mask.as_ref().unwrap_or(object.last), kept);
                memories.extend(division.means(&seen.memory.cells));
                places.extend(division.nodes.iter().map(|&node| node as f32));
                ages.push(object.memories.get(slot).map_or(-1.0, |it| it.0 as f32));
            }
            for slot in 0..SLOTS[1] {
                pointers.extend(object.pointers.get(slot).unwrap_or(&object.pointers[0]).1);
                offsets.push(object.pointers.get(slot).map_or(-1.0, |it| it.0 as f32));
            }
        }
        let cells = owners.len() / batch;
        Ok(vec![
            ("tokens", Resident::new([batch, queries], tokens)?),
            ("owners", Resident::new([batch, cells], owners)?),
            ("memories", Resident::new([batch, SLOTS[0], kept, MEMORY_CHANNELS], memories)?),
            ("places", Resident::new([batch, SLOTS[0], kept], places)?),
            ("ages", Resident::new([batch, SLOTS[0]], ages)?),
            ("pointers", Resident::new([batch, SLOTS[1], POINTER_LENGTH], pointers)?),
            ("offsets", Resident::new([batch, SLOTS[1]], offsets)?),
        ])
    }
}
