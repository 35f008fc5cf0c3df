//! `contacts`: when two objects touch.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measure::{Body, Observation, Patch, Step, depth_of, nearest_in_picture};
use super::registry::{Pair, Tool};
use super::scope::{Part, column};
use super::{ObjectRef, Output, Scope, Toolbox};
use crate::Result;
use crate::geometry::{Span, Timestep};
use crate::instrument;
use crate::scene::{Kind, Object, ObjectId};

/// Stands for all tissue, labelled or not, unless this name or class picks out one object.
pub(crate) const ANY_TISSUE: &str = "tissue";
/// The probabilities that are called unsure.
const UNSURE: std::ops::Range<f32> = 0.25..0.75;
/// Two tissues whose points come this near, as a share of depth, are as likely to touch as not.
const ADJOINING: f32 = 0.035;
/// A touch that is out of view for no longer than this has gone on.
const COVERED_S: f64 = 1.0;
/// A step of less than this, in focal lengths, is noise.
const RESTING: f32 = 0.002;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Request(Pair);

impl Tool for Request {
    const NAME: &'static str = "contacts";
    const DESCRIPTION: &'static str = "When objects a and b touch or one grips the other: ranges \
        of timesteps, already decided, and when that is unsure. unknown lists when either is out \
        of view. b may be \"tissue\" for any tissue, labelled or not.";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.contacts(self.0.a, self.0.b, self.0.range.0)?)
    }
}

/// The result of [`Toolbox::contacts`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Contacts {
    /// What the series cover.
    #[serde(flatten)]
    pub scope: Scope,
    /// When they more likely touch than not. A range runs through a second or less of `unknown`.
    pub ranges: Vec<Span>,
    /// When the probability is between 0.25 and 0.75. These lie both inside and outside `ranges`.
    pub unsure: Vec<Span>,
    /// When the tip or the other object is out of view. This is not the same as apart.
    pub unknown: Vec<Span>,
    /// The probability that they touch.
    pub probabilities: Vec<Option<f32>>,
    /// The length between the instrument's tip, or the nearest part of a tissue, and the other.
    pub gaps: Vec<Option<f32>>,
    /// From 1, if the two move as one up to the next timestep, to -1, if one slides past the
    /// other; 0 while both rest.
    pub moving_together: Vec<Option<f32>>,
}

/// What one timestep comes to.
#[derive(Debug, Clone, Copy)]
struct Verdict {
    probability: f32,
    gap: Option<f32>,
    together: Option<f32>,
}

impl Toolbox {
    /// When two objects touch. An instrument touches with its tip, so a shaft that crosses in
    /// front of an organ does not. With an instrument, the name `tissue` stands for any tissue.
    pub fn contacts(
        &self,
        a: impl Into<ObjectRef>,
        b: impl Into<ObjectRef>,
        range: Option<Span>,
    ) -> Result<Contacts> {
        let (a, b) = self.contact_pair(a.into(), b.into())?;
        self.contacts_of(a, b, range)
    }

    /// When an instrument touches any tissue, whatever the scene's objects are named.
    pub(crate) fn contacts_with_any(
        &self,
        instrument: &Object,
        range: Option<Span>,
    ) -> Result<Contacts> {
        self.contacts_of(instrument, None, range)
    }

    pub(super) fn contacts_of(
        &self,
        a: &Object,
        b: Option<&Object>,
        range: Option<Span>,
    ) -> Result<Contacts> {
        let scope = self.scope(range)?;
        let rows = self.joined(scope.range, |part| match b {
            Some(b) if a.kind != Kind::Instrument => self.between_tissues(part, [a.id, b.id]),
            Some(b) if b.kind == Kind::Instrument => self.between_instruments(part, [a.id, b.id]),
            _ => self.at_tissue(part, a.id, b.map(|b| b.id)),
        })?;
        let moving_together = match b {
            // Only a tip's evidence for touch holds the motion of the tissue around it.
            Some(b) if a.kind == b.kind => self.moving_alike([a.id, b.id], scope.range)?,
            _ => column(&rows, |verdict| verdict.together),
        };
        let segments = self.segments();
        let longest = (COVERED_S * self.scene.fps()) as usize / self.scene.stride();
        let touches = scope.runs(&touching(&rows, longest), |&touches| touches);
        let within_segments =
            |touch: Span| segments.iter().filter_map(move |s| s.shared_with(touch));
        Ok(Contacts {
            ranges: touches.into_iter().flat_map(within_segments).collect(),
            unsure: scope.runs(&rows, |row| row.is_some_and(|it| UNSURE.contains(&it.probability))),
            probabilities: column(&rows, |verdict| {
                Some((verdict.probability * 100.0).round() / 100.0)
            }),
            unknown: scope.runs(&rows, Option::is_none),
            gaps: column(&rows, |verdict| verdict.gap),
            moving_together,
            scope,
        })
    }

    /// Compares two whole objects' steps across the picture.
    fn moving_alike(&self, [a, b]: [ObjectId; 2], range: Span) -> Result<Vec<Option<f32>>> {
        let steps = |id| self.motion(Patch::whole(id), range).map(|motion| motion.steps);
        let alike = |(a, b): (Option<Step>, Option<Step>)| {
            let (a, b) = (a?.slide, b?.slide);
            let motion = a.norm_squared() + b.norm_squared();
            let alike = motion - 2.0 * (a - b).norm_squared();
            Some((alike / (motion + RESTING.powi(2))).max(-1.0))
        };
        Ok(steps(a)?.into_iter().zip(steps(b)?).map(alike).chain([None]).collect())
    }

    /// An instrument first, if there is one. `None` is any tissue.
    pub(super) fn contact_pair(
        &self,
        a: ObjectRef,
        b: ObjectRef,
    ) -> Result<(&Object, Option<&Object>)> {
        for (one, other) in [(&a, &b), (&b, &a)] {
            let is_any = matches!(other, ObjectRef::Name(name) if name.eq_ignore_ascii_case(ANY_TISSUE))
                && self.find(other.clone()).is_err();
            if is_any && self.find(one.clone())?.kind == Kind::Instrument {
                return Ok((self.find(one.clone())?, None));
            }
        }
        let [a, b] = self.find_pair(a, b)?;
        Ok(if a.kind == Kind::Instrument { (a, Some(b)) } else { (b, Some(a)) })
    }

    fn at_tissue(
        &self,
        part: &Part,
        instrument: ObjectId,
        tissue: Option<ObjectId>,
    ) -> Result<Vec<Option<Verdict>>> {
        let body = tissue.map(|id| Body::of(&part.window, id));
        let judge = |(timestep, tip): (Timestep, Option<Observation>)| {
            let tip = tip?;
            let (touch, state) = (tip.touch.as_ref()?, tip.state);
            let wanted =
                touch.neighbours.iter().filter(|it| tissue.is_none() || it.object == tissue);
            let Some(likeliest) =
                wanted.clone().max_by(|a, b| a.probability.total_cmp(&b.probability))
            else {
                let nearest = nearest_in_picture(body.as_ref()?, timestep, state.tip, 0.0)
                    .centroid(timestep)?;
                let gap = tip.position().map(|tip| (tip - nearest).norm());
                return Some(Verdict { probability: 0.0, gap, together: None });
            };
            let beside = ((likeliest.pixel - state.tip).norm() - state.shaft.width / 2.0).max(0.0);
            let gap =
                state.place.map(|it| it.depth * touch.gap.hypot(beside / tip.camera.intrinsics.fx));
            let probability = wanted.map(|it| it.probability).sum::<f32>().min(1.0);
            Some(Verdict { probability, gap, together: likeliest.moving_together })
        };
        Ok(part
            .span
            .timesteps()
            .zip(self.observations_over(instrument, part.span)?)
            .map(judge)
            .collect())
    }

    fn between_instruments(
        &self,
        part: &Part,
        [a, b]: [ObjectId; 2],
    ) -> Result<Vec<Option<Verdict>>> {
        let judge = |(a, b): (Option<Observation>, Option<Observation>)| {
            let (a, b) = (a?, b?);
            // Either tip may do the touching.
            let sides = [(&a, &b), (&b, &a)]
                .map(|(a, b)| instrument::clash(&a.state, &b.state, a.camera.intrinsics.fx));
            let likelier =
                |a: &(f32, f32), b: &(f32, f32)| a.0.total_cmp(&b.0).then(b.1.total_cmp(&a.1));
            let (probability, gap) = sides.into_iter().flatten().max_by(likelier)?;
            Some(Verdict { probability, gap: Some(gap), together: None })
        };
        let pairs = self
            .observations_over(a, part.span)?
            .into_iter()
            .zip(self.observations_over(b, part.span)?);
        Ok(pairs.map(judge).collect())
    }

    /// Tissues have no tip, so their nearest parts in space count.
    fn between_tissues(&self, part: &Part, pair: [ObjectId; 2]) -> Result<Vec<Option<Verdict>>> {
        let bodies = pair.map(|id| Body::of(&part.window, id));
        let judge = |timestep: Timestep| {
            let closest = self.closest(&bodies, timestep)?.zip(part.window.camera(timestep));
            Ok(closest.map(|(closest, camera)| {
                let apart = closest.distance / depth_of(camera, closest.position).abs() / ADJOINING;
                Verdict {
                    probability: 1.0 / (1.0 + apart.powi(4)),
                    gap: Some(closest.distance),
                    together: None,
                }
            }))
        };
        part.span.timesteps().map(judge).collect()
    }
}

/// Whether each timestep is one of touch, which outlasts up to `longest` unknown ones.
fn touching(rows: &[Option<Verdict>], longest: usize) -> Vec<bool> {
    let mut flags: Vec<bool> =
        rows.iter().map(|row| row.is_some_and(|it| it.probability >= 0.5)).collect();
    let known: Vec<usize> = (0..rows.len()).filter(|&n| rows[n].is_some()).collect();
    for pair in known.windows(2).filter(|pair| pair[1] - pair[0] <= longest + 1) {
        let lasts = flags[pair[0]] && flags[pair[1]];
        flags[pair[0] + 1..pair[1]].fill(lasts);
    }
    flags
}
