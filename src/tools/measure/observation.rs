//! An instrument at one timestep, as the scene has it.

use std::sync::{Arc, PoisonError};

use super::{Vec2, Vec3};
use crate::Result;
use crate::geometry::{Camera, Span, Timestep};
use crate::instrument;
use crate::scene::{Instrument, InstrumentState, ObjectId, Touch};
use crate::tools::Toolbox;

/// Windows whose instruments stay in memory: about half an hour of video.
const WINDOWS_KEPT: usize = 256;

#[derive(Debug, Clone)]
pub(crate) struct Observation {
    pub state: InstrumentState,
    pub touch: Option<Touch>,
    pub camera: Camera,
}

impl Observation {
    pub(crate) fn position(&self) -> Option<Vec3> {
        Some(self.state.place?.position)
    }

    /// The middle of the working end.
    pub(crate) fn jaw(&self) -> Vec2 {
        (self.state.tip + self.state.wrist) / 2.0
    }
}

impl Toolbox {
    /// A window's instruments, on each of its frames.
    pub(crate) fn instruments(&self, window: usize) -> Result<Arc<Vec<Instrument>>> {
        let cache = || self.instruments.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache().get(&window) {
            return Ok(known.clone());
        }
        let all = Arc::new(instrument::of_window(&self.scene, window)?);
        let mut cache = cache();
        if cache.len() >= WINDOWS_KEPT {
            cache.clear();
        }
        cache.insert(window, all.clone());
        Ok(all)
    }

    /// An instrument at each timestep of one window.
    pub(in crate::tools) fn observations(
        &self,
        window: usize,
        object: ObjectId,
    ) -> Result<Vec<Option<Observation>>> {
        let (all, window) = (self.instruments(window)?, self.scene.window(window)?);
        let own = all.iter().find(|instrument| instrument.object == object);
        let observation = |(k, &camera): (usize, &Camera)| {
            let frame = k * self.scene.stride();
            Some(Observation {
                state: own?.states[frame]?,
                touch: own?.touches[frame].clone(),
                camera,
            })
        };
        Ok(window.cameras.iter().enumerate().map(observation).collect())
    }

    /// The same for each timestep of `range`.
    pub(in crate::tools) fn observations_over(
        &self,
        instrument: ObjectId,
        range: Span,
    ) -> Result<Vec<Option<Observation>>> {
        self.joined(range, |part| {
            let skipped = part.span.first.0 - part.window.span().first.0;
            Ok(self.observations(part.index, instrument)?.into_iter().skip(skipped).collect())
        })
    }

    pub(in crate::tools) fn observation(
        &self,
        instrument: ObjectId,
        timestep: Timestep,
    ) -> Result<Option<Observation>> {
        let moment = Span { first: timestep, last: timestep };
        Ok(self.observations_over(instrument, moment)?.pop().flatten())
    }
}
