//! SAM 2's graphs as typed calls. `models/export_sam2.py` defines them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use image::RgbImage;
use rayon::prelude::*;
use serde::Deserialize;

use super::anchor::Anchor;
use super::step::STEP;
use super::tokens::Tokens;
use super::view::View;
use crate::geometry::{Grid, Rect, Size};
use crate::perceive::Context;
use crate::perceive::networks::cache::{self, Key};
use crate::perceive::networks::{
    Model, Network, Normalisation, Place, Resident, Task, planes, runtime,
};
use crate::{Error, Result};

pub(super) const DEFAULT_MODEL: &str = "sam2.1-tiny";

pub(super) const POINTER_LENGTH: usize = 256;
pub(super) const MEMORY_CHANNELS: usize = 64;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    side: usize,
    normalisation: Normalisation,
    /// The tokens that the graph `step` takes of the new frame, and of each memory.
    tokens: Option<[usize; 2]>,
}

/// What the encoder sees in one frame, at 1/4, 1/8 and 1/16 of the network's side.
pub(super) struct Features {
    pub fine: Resident,
    pub medium: Resident,
    pub coarse: Resident,
}

/// What a point tells the decoder. The numbers are SAM's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum PointLabel {
    Nothing = -1,
    Outside = 0,
    Inside = 1,
    TopLeft = 2,
    BottomRight = 3,
}

/// A working pixel and what it says.
pub(super) type Point = ([f32; 2], PointLabel);

/// One reading of a prompt.
#[derive(Clone)]
pub(super) struct Proposal {
    pub logits: Grid<f32>,
    /// The decoder's own guess at its IoU.
    pub quality: f32,
    /// A summary of the object, for later frames to attend to.
    pub pointer: Vec<f32>,
}

/// The decoder's answer to one prompt.
#[derive(Clone)]
pub(super) struct Decoded {
    /// The first is its one best mask; the others are part, whole and so on.
    pub proposals: Vec<Proposal>,
    pub present: bool,
}

impl Decoded {
    /// The best of the readings that allow for ambiguity.
    pub(super) fn likeliest(&self) -> &Proposal {
        let best = self.proposals[1..].iter().max_by(|a, b| a.quality.total_cmp(&b.quality));
        best.unwrap_or(&self.proposals[0])
    }
}

/// What SAM 2 remembers of an object in one frame.
#[derive(Clone)]
pub(super) struct Memory {
    pub cells: Vec<f32>,
    pub pointer: Vec<f32>,
}

/// The model. No graph is loaded until one is needed, so a cached job loads none.
pub(super) struct Sam {
    model: Model,
    settings: Settings,
    fingerprint: String,
    pub view: View,
    /// Whether every graph will be needed, so that they had better load side by side.
    pub will_follow: bool,
    /// Set if it has the graph `step`.
    pub tokens: Option<[usize; 2]>,
    pub step_has_failed: AtomicBool,
    pub context: Context,
    /// Recent anchors by their keys, since every window of a long video goes back to its prompts.
    pub anchors: HashMap<String, Anchor>,
    networks: Mutex<HashMap<&'static str, Arc<Network>>>,
}

fn scalar(set: bool) -> Result<Resident> {
    Resident::new([1], vec![f32::from(set)])
}

impl Sam {
    pub(super) fn new(model: Model, context: &Context) -> Result<Self> {
        model.expect_task(Task::VideoSegmentation)?;
        let settings: Settings = model.settings()?;
        if !(64..=2048).contains(&settings.side) || !settings.side.is_multiple_of(32) {
            let cause = "its \"side\" must be a multiple of 32 from 64 to 2048";
            return Err(Error::bad_input(model.name(), cause, "Correct its manifest"));
        }
        let tokens = settings.tokens.filter(|_| model.manifest().graphs.contains_key(STEP));
        if !tokens.iter().flatten().all(|&count| Tokens::fit(settings.side / 16, count)) {
            return Err(Error::bad_input(
                model.name(),
                "its \"tokens\" do not divide its cells",
                "Correct its manifest",
            ));
        }
        // Each frame buffer sets its own crop.
        let view = View { crop: Rect::whole(Size::new(1, 1)), side: settings.side };
        let (fingerprint, context) = (model.fingerprint(), context.clone());
        let (anchors, networks) = Default::default();
        Ok(Self {
            model,
            settings,
            fingerprint,
            view,
            will_follow: false,
            tokens,
            step_has_failed: false.into(),
            context,
            anchors,
            networks,
        })
    }

    /// Tells outputs of this model and view from any other's.
    pub(super) fn key(&self) -> Key {
        Key::new("sam").text(&self.fingerprint).json(&self.view.crop)
    }

    /// Fails unless its features are those that the head of this name was trained on.
    pub(super) fn expect_default(&self, head: &str) -> Result<()> {
        let cause =
            format!("it reads the features of {DEFAULT_MODEL}, not those of {}", self.model.name());
        let is_default = self.model.name() == DEFAULT_MODEL && self.view.side == 512;
        is_default.then_some(()).ok_or_else(|| Error::bad_input(head, cause, "Leave out --sam"))
    }

    pub(super) fn describe(&self) -> String {
        self.model.describe()
    }

    pub(super) fn network(&self, graph: &'static str) -> Result<Arc<Network>> {
        let mut networks = self.networks.lock().unwrap_or_else(PoisonError::into_inner);
        if networks.is_empty() && self.will_follow {
            let load = |graph| Some((graph, self.model.load(graph, &self.context).ok()?.into()));
            let step = if self.tokens.is_some() { STEP } else { "recall" };
            // A download should happen once. A graph that fails here says why when it is needed.
            self.model.pull(None)?;
            runtime::get()?;
            *networks =
                ["encoder", "decoder", "memorise", step].into_par_iter().filter_map(load).collect();
            #[cfg(all(target_os = "linux", target_env = "gnu"))]
            // SAFETY: it has no preconditions. Each loading thread would keep all that it has freed.
            unsafe {
                libc::malloc_trim(0)
            };
        }
        Ok(match networks.entry(graph) {
            Entry::Occupied(loaded) => loaded.get().clone(),
            Entry::Vacant(slot) => {
                slot.insert(self.model.load(graph, &self.context)?.into()).clone()
            }
        })
    }

    /// Runs a graph, and checks that each output has the expected number of values.
    pub(super) fn run<const N: usize>(
        &self,
        graph: &'static str,
        inputs: &[(&str, &Resident)],
        outputs: [(&str, usize); N],
        place: Place,
    ) -> Result<[Resident; N]> {
        let network = self.network(graph)?;
        let arrays = network.run_in_place(inputs, outputs.map(|(name, _)| (name, place)))?;
        let length = |array: &Resident| array.shape().iter().product::<usize>();
        match outputs.iter().zip(&arrays).find(|((_, count), array)| length(array) != *count) {
            Some(((name, count), _)) => {
                Err(network.unsuitable(format!("its {name:?} must hold {count} values")))
            }
            None => Ok(arrays),
        }
    }

    fn feature_shapes(&self) -> [[usize; 4]; 3] {
        let side = self.view.side;
        [(32, 4), (64, 8), (256, 16)]
            .map(|(channels, step)| [1, channels, side / step, side / step])
    }

    pub(super) fn memory_length(&self) -> usize {
        (self.view.side / 16).pow(2) * MEMORY_CHANNELS
    }

    pub(super) fn encode(&self, image: &RgbImage) -> Result<Features> {
        let shapes = self.feature_shapes();
        let counts = shapes.map(|shape| shape.iter().product::<usize>());
        let key = self.key().text("features").image(image);
        let keys = [0, 1, 2].map(|level| key.clone().json(&level));
        let cached = |level: usize| {
            let values = cache::get_floats(&self.context, &keys[level])?;
            (values.len() == counts[level]).then(|| Resident::new(shapes[level], values))
        };
        if let [Some(fine), Some(medium), Some(coarse)] = [0, 1, 2].map(cached) {
            return Ok(Features { fine: fine?, medium: medium?, coarse: coarse? });
        }
        let View { crop, side } = self.view;
        let pixels = planes(image, crop, Size::new(side, side), &self.settings.normalisation);
        let picture = Resident::new([1, 3, side, side], pixels)?;
        let outputs = [("fine", counts[0]), ("medium", counts[1]), ("coarse", counts[2])];
        let levels = self.run("encoder", &[("image", &picture)], outputs, Place::Device)?;
        // A GPU encodes a frame faster than its features could be read back.
        for (key, level) in keys.iter().zip(&levels).filter(|(_, level)| level.is_on_host()) {
            cache::put_floats(&self.context, key, &level.read()?.values);
        }
        let [fine, medium, coarse] = levels;
        Ok(Features { fine, medium, coarse })
    }

    /// The masks that these points describe, in a frame seen without any memory.
    pub(super) fn prompt(&self, features: &Features, points: &[Point]) -> Result<Decoded> {
        self.decode(features, None, points)
    }

    fn decode(
        &self,
        features: &Features,
        recalled: Option<&Resident>,
        points: &[Point],
    ) -> Result<Decoded> {
        let places = points.iter().flat_map(|(pixel, _)| self.view.to_network(*pixel)).collect();
        let meanings = points.iter().map(|(_, meaning)| f32::from(*meaning as i8)).collect();
        let inputs = [
            ("fine", &features.fine),
            ("medium", &features.medium),
            ("coarse", recalled.unwrap_or(&features.coarse)),
            ("fresh", &scalar(recalled.is_none())?),
            ("points", &Resident::new([1, points.len(), 2], places)?),
            ("labels", &Resident::new([1, points.len()], meanings)?),
        ];
        let cells = self.view.cells();
        let outputs = [
            ("masks", 4 * cells.area()),
            ("quality", 4),
            ("pointers", 4 * POINTER_LENGTH),
            ("presence", 1),
        ];
        let [masks, quality, pointers, presence] =
            self.run("decoder", &inputs, outputs, Place::Host)?.map(|array| array.read());
        let (masks, quality, pointers, presence) = (masks?, quality?, pointers?, presence?);
        let proposal = |index: usize| Proposal {
            logits: Grid::new(cells, masks.values[index * cells.area()..][..cells.area()].to_vec()),
            quality: quality.values[index],
            pointer: pointers.values[index * POINTER_LENGTH..][..POINTER_LENGTH].to_vec(),
        };
        Ok(Decoded { proposals: (0..4).map(proposal).collect(), present: presence.values[0] > 0.0 })
    }

    /// Finds a remembered object in a new frame.
    ///
    /// Each memory has an age: 0 for a prompted frame, else steps back, from 1 to 6. Each pointer
    /// has its steps back, up to 15. There must be at least one of each.
    pub(super) fn find(
        &self,
        features: &Features,
        memories: &[(usize, &[f32])],
        pointers: &[(usize, &[f32])],
    ) -> Result<Decoded> {
        let steps = |list: &[(usize, &[f32])]| {
            Resident::new([list.len()], list.iter().map(|(steps, _)| *steps as f32).collect())
        };
        let joined = |list: &[(usize, &[f32])]| {
            list.iter().map(|(_, values)| *values).collect::<Vec<_>>().concat()
        };
        let shape = [memories.len(), self.memory_length() / MEMORY_CHANNELS, MEMORY_CHANNELS];
        let inputs = [
            ("coarse", &features.coarse),
            ("memories", &Resident::new(shape, joined(memories))?),
            ("ages", &steps(memories)?),
            ("pointers", &Resident::new([pointers.len(), POINTER_LENGTH], joined(pointers))?),
            ("offsets", &steps(pointers)?),
        ];
        let outputs = [("recalled", self.feature_shapes()[2].iter().product())];
        let [recalled] = self.run("recall", &inputs, outputs, Place::Device)?;
        self.decode(features, Some(&recalled), &[([0.0; 2], PointLabel::Nothing)])
    }

    /// Remembers a mask. A `prompted` one counts as certain; `None` says that the object is away.
    pub(super) fn memorise(
        &self,
        features: &Features,
        logits: Option<&Grid<f32>>,
        prompted: bool,
    ) -> Result<Vec<f32>> {
        /// The logit that SAM 2 gives every cell of an absent object.
        const ABSENT: f32 = -1024.0;
        let cells = self.view.cells();
        let mask = logits.map_or_else(|| vec![ABSENT; cells.area()], |mask| mask.values().to_vec());
        let inputs = [
            ("coarse", &features.coarse),
            ("mask", &Resident::new([1, 1, cells.height, cells.width], mask)?),
            ("sure", &scalar(prompted)?),
            ("present", &scalar(logits.is_some())?),
        ];
        let outputs = [("memory", self.memory_length())];
        let [memory] = self.run("memorise", &inputs, outputs, Place::Host)?;
        Ok(memory.read()?.values)
    }

    /// Splits what [`Memory::cells`] and [`Memory::pointer`] were joined into, if it fits.
    pub(super) fn memory_from(&self, joined: &[f32]) -> Option<Memory> {
        let (cells, pointer) = joined.split_at_checked(self.memory_length())?;
        (pointer.len() == POINTER_LENGTH)
            .then(|| Memory { cells: cells.to_vec(), pointer: pointer.to_vec() })
    }
}
