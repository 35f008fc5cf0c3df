//! The stretches that should be distrusted, and why.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::tuning::flags::*;
use super::{Picture, Recording, Tip, Tool};
use crate::geometry::Point;
use crate::geometry::stats::median;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Flag {
    pub reason: String,
    /// `None` if it holds for the whole picture.
    pub object: Option<String>,
    pub start_s: f64,
    pub end_s: f64,
}

impl Tip {
    fn depth_error(&self) -> f32 {
        self.state.place.map_or(f32::INFINITY, |place| place.sigma_depth / place.depth)
    }

    pub(super) fn is_usable(&self) -> bool {
        self.depth_error() < DEPTH_ERRORS[1]
    }

    /// Whether nothing about the tip itself is flagged.
    pub(super) fn is_sure(&self) -> bool {
        !self.state.hidden && !self.is_doubtful && self.depth_error() < DEPTH_ERRORS[0]
    }
}

impl Recording {
    /// Takes the place from tips that cannot be right, so that no path runs through them.
    pub(crate) fn vetted(mut self) -> Self {
        for Tool { tips, .. } in &mut self.tools {
            let usual = median(tips.iter().flatten().map(|it| it.state.shaft.width)).unwrap_or(0.0);
            let mut before: Option<(Point, f64)> = None;
            for (tip, moment) in tips.iter_mut().zip(&self.moments) {
                let Some(Tip { state, diameter: Some(diameter), .. }) = tip else { continue };
                let now = state.place.map(|it| (it.position - moment.eye, moment.seconds));
                let speed = now.zip(before).map(|(a, b)| (a.0 - b.0).norm() / (a.1 - b.1) as f32);
                state.place.take_if(|_| {
                    speed > Some(FASTEST * *diameter) || state.shaft.width < THINNEST * usual
                });
                before = now;
            }
        }
        self
    }

    /// For each moment, what spoils its picture.
    pub(super) fn faults(&self) -> Vec<Option<&'static str>> {
        let usual = |of: fn(&Picture) -> f32| {
            median(self.moments.iter().map(|it| of(&it.picture))).unwrap_or(0.0)
        };
        let (greyness, sharpness) = (usual(|it| it.greyness), usual(|it| it.sharpness));
        let fault = |picture: Picture| {
            let is_smoky =
                picture.greyness > greyness + GREYER || picture.contrast < LEAST_CONTRAST;
            is_smoky
                .then_some("smoke")
                .or((picture.sharpness < BLURRED * sharpness).then_some("blur"))
        };
        self.moments.iter().map(|moment| fault(moment.picture)).collect()
    }

    fn span(&self, run: Range<usize>) -> [f64; 2] {
        [self.moments[run.start].seconds, self.moments[run.end - 1].seconds + 1.0 / self.fps]
    }

    /// In order of time.
    pub(super) fn flags(&self, faults: &[Option<&'static str>]) -> Vec<Flag> {
        let mut flags = Vec::new();
        let mut add = |reason: &str, tool: Option<&Tool>, spans: Vec<[f64; 2]>| {
            for run in spans.chunk_by(|a, b| b[0] - a[1] < BRIEF_S) {
                let (start_s, end_s) = (run[0][0], run[run.len() - 1][1]);
                let object = tool.map(|it| it.name.clone());
                flags.extend((end_s - start_s >= BRIEF_S).then(|| Flag {
                    reason: reason.into(),
                    object,
                    start_s,
                    end_s,
                }));
            }
        };
        let spans = |holds: &dyn Fn(usize) -> bool| -> Vec<_> {
            self.stretches(holds).into_iter().map(|run| self.span(run)).collect()
        };
        let edges =
            [&self.seconds[..1], spans(&|_| true).as_flattened(), &self.seconds[1..]].concat();
        let gaps = edges.as_chunks::<2>().0.iter().filter(|[start, end]| end - start >= BRIEF_S);
        add("left out", None, gaps.copied().collect());
        for reason in ["smoke", "blur"] {
            add(reason, None, spans(&|n| faults[n] == Some(reason)));
        }
        for tool in &self.tools {
            let when =
                |holds: fn(&Tip) -> bool| spans(&|n| tool.tips[n].as_ref().is_some_and(holds));
            add("tip out of view", Some(tool), when(|tip| tip.state.hidden));
            add("uncertain depth", Some(tool), when(|tip| tip.depth_error() >= DEPTH_ERRORS[0]));
            add("uncertain identity", Some(tool), when(|tip| tip.is_doubtful));
        }
        flags.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        flags
    }
}
