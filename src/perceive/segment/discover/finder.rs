//! Finds the instruments in one frame: a head proposes, SAM 2 outlines, and cues decide.

use super::super::frame_buffer::FrameBuffer;
use super::super::learnt::{BUILT_IN, Learnt};
use super::super::patch::{self, Field, Patch};
use super::super::sam::Sam;
use super::super::view::Scores;
use super::cues::Cues;
use super::probe::regions;
use super::scenery::Scenery;
use crate::perceive::networks::Model;
use crate::perceive::segment::tuning::finder::*;
use crate::scene::Kind;
use crate::{Error, Result};

/// An instrument seen in one frame.
pub(in super::super) struct Detection {
    pub frame: usize,
    pub scores: Scores,
    pub patch: Patch,
    /// Its log odds.
    pub evidence: f32,
}

pub(in super::super) struct Finder {
    pub(super) head: Option<Learnt>,
    /// A head that the user named runs or fails.
    is_required: bool,
    pub(super) scenery: Scenery,
}

impl Finder {
    pub(in super::super) fn open(name: Option<&str>, sam: &Sam) -> Result<Self> {
        let model = Model::find(name.unwrap_or(BUILT_IN))?;
        let head = Learnt::open(&model)?;
        if head.legend().iter().all(|label| label.kind != Kind::Instrument) {
            let remedy = "Learn it with a class such as \"instrument\" or \"Grasper\"";
            return Err(Error::bad_input(model.name(), "it knows no instrument", remedy));
        }
        let mut finder =
            Self { head: Some(head), is_required: name.is_some(), scenery: Scenery::default() };
        if let Err(error) = sam.expect_default(model.name()) {
            finder.do_without(error, sam)?;
        }
        Ok(finder)
    }

    fn do_without(&mut self, error: Error, sam: &Sam) -> Result<()> {
        if self.is_required || matches!(error, Error::Interrupted) {
            return Err(error);
        }
        self.head = None;
        sam.context.monitor.warn(format!(
            "instruments are told by shape, colour and motion alone, which misses many: {error}"
        ));
        Ok(())
    }

    pub(in super::super) fn describe(&self) -> &str {
        self.head.as_ref().map_or("geometry and motion", |head| &head.description)
    }

    /// All that may be an instrument in a frame, and what it is judged by.
    pub(super) fn candidates(
        &mut self,
        buffer: &mut FrameBuffer,
        frame: usize,
        field: &Field,
    ) -> Result<(Cues, Vec<Scores>)> {
        // If SAM 2 itself cannot be had, there is nothing to fall back on.
        buffer.features(frame)?;
        let scenery =
            self.scenery.seen_in(&buffer.clip.images[frame - buffer.first()], buffer.sam.view);
        match self.head.as_mut().map(|head| head.instruments(buffer, frame, &scenery)) {
            Some(Ok((odds, outlines))) => {
                return Ok((Cues::new(buffer, frame, field, Some(odds)), outlines));
            }
            Some(Err(error)) => self.do_without(error, buffer.sam)?,
            None => {}
        }
        let usable = regions(buffer, frame, &field.inside)?.into_iter().filter_map(|region| {
            // The mask must be one thing: four fifths of it in one piece.
            let patch = patch::parts(&region.patch, patch::count(&region.patch) * 4 / 5).pop()?;
            (region.quality >= LEAST_QUALITY && SIZES.contains(&field.share(&patch)))
                .then(|| patch::scores(&patch))
        });
        Ok((Cues::new(buffer, frame, field, None), usable.collect()))
    }

    /// The instruments of a frame, most convincing first.
    pub(super) fn search(
        &mut self,
        buffer: &mut FrameBuffer,
        frame: usize,
        field: &Field,
    ) -> Result<(Cues, Vec<Detection>)> {
        let (cues, candidates) = self.candidates(buffer, frame, field)?;
        let judge = |scores: Scores| {
            let patch = patch::both(&patch::of(&scores), &field.inside);
            let evidence = cues.verdict(&patch, field);
            log::debug!("frame {frame}: odds {evidence:.1} at {:?}", patch.bounds(|set| set));
            (evidence > 0.0).then_some(Detection { frame, scores, patch, evidence })
        };
        let mut likely: Vec<Detection> = candidates.into_iter().filter_map(judge).collect();
        // Of a shaft and the whole instrument that it is a part of, the whole is wanted.
        likely.sort_by_key(|it| std::cmp::Reverse(patch::count(&it.patch)));
        let mut found: Vec<Detection> = Vec::new();
        for candidate in likely {
            if found.iter().all(|other| patch::share_in(&candidate.patch, &other.patch) < 0.2) {
                found.push(candidate);
            }
        }
        found.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
        Ok((cues, found))
    }

    pub(in super::super) fn detections(
        &mut self,
        buffer: &mut FrameBuffer,
        frame: usize,
    ) -> Result<Vec<Detection>> {
        Ok(self.search(buffer, frame, &Field::new(&buffer.clip.field, buffer.sam.view))?.1)
    }
}
