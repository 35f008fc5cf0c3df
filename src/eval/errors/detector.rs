//! Runs the agents over the clips of some videos, for the benchmark and for `detect` alike.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::CLIP_S;
use super::agents::{Agents, Method, Opinion, Rule, View};
use super::class::Class;
use super::score::Prediction;
use crate::Result;
use crate::eval::evidence::{self, Evidence};
use crate::eval::pictures::{self, Footage};
use crate::eval::report::counted;
use crate::eval::run::{Item, Outcome, Phase, Run, RunOptions};
use crate::eval::texts::{Texts, built_in};
use crate::llm::Client;
use crate::media::{Input, ReadOptions};
use crate::monitor::Monitor;

pub(super) const TEXTS: &[(&str, &str)] = built_in!("errors":
    "agent.txt", "single.txt", "evidence.txt", "knowledge.json", "perspective-temporal.txt",
    "perspective-spatial.txt", "perspective-procedural.txt", "level-resident.txt",
    "level-attending.txt", "level-expert.txt",
);
/// The paper's.
pub(crate) const THRESHOLD: f64 = 2.25;
/// Unpublished. These keep the paper's order, and make the temporal vote necessary as it says.
pub(crate) const WEIGHTS: [f64; 3] = [1.3, 1.2, 1.0];

pub(crate) struct DetectorOptions {
    pub method: Method,
    /// Empty for all six.
    pub classes: Vec<Class>,
    pub weights: [f64; 3],
    pub threshold: f64,
    pub frames: usize,
    pub image_side: usize,
    pub scene: Option<PathBuf>,
    pub texts: Option<PathBuf>,
    pub model: Option<Client>,
}

pub(super) struct Video {
    pub path: PathBuf,
    pub options: ReadOptions,
    pub scene: Option<PathBuf>,
    /// Whether to keep its border and out-of-body frames from the model. Benchmarks are left whole.
    pub is_private: bool,
}

impl Video {
    pub(super) fn footage(&self, side: usize, monitor: &Monitor) -> Result<Footage> {
        let reading = pictures::reading_for(side, self.options.clone());
        let footage = Footage::new(Input::open(&self.path, &reading, monitor)?, side);
        Ok(if self.is_private { footage.private() } else { footage })
    }
}

pub(super) struct Clip {
    pub id: String,
    /// Its place among the videos.
    pub video: usize,
    /// Its start and end in seconds.
    pub window: [f64; 2],
}

impl Item for Clip {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn asked(&self) -> Value {
        json!(self.window)
    }
}

pub(super) struct Detector<'a> {
    options: &'a DetectorOptions,
    texts: Texts,
    pub classes: Vec<Class>,
}

/// The agents' opinions by run and clip, and how they were got.
pub(super) struct Detections {
    pub opinions: Vec<Vec<Outcome<Vec<Opinion>>>>,
    pub classes: Vec<Class>,
    /// Such as "cares+scene".
    pub method: String,
    pub notes: Vec<String>,
    rule: Rule,
}

impl<'a> Detector<'a> {
    pub(super) fn new(options: &'a DetectorOptions, run: &RunOptions) -> Result<Self> {
        let texts = Texts::load(TEXTS, options.texts.as_deref(), run.scored_run())?;
        Agents::new(&texts, options.method)?;
        let chosen: BTreeSet<Class> = options.classes.iter().copied().collect();
        let classes =
            if chosen.is_empty() { Class::ALL.to_vec() } else { chosen.into_iter().collect() };
        Ok(Self { options, texts, classes })
    }

    pub(super) fn plan(&self, clips: usize, runs: usize) -> String {
        let (classes, agents) = (self.classes.len(), self.options.method.requests_per_class());
        let repeated = if runs > 1 { format!(" x {runs} runs") } else { String::new() };
        format!(
            "{} in all: {} x {} x {}{repeated}, each with up to {}",
            counted(clips * classes * agents * runs, "request", "requests"),
            counted(clips, "clip", "clips"),
            counted(classes, "class", "classes"),
            counted(agents, "agent", "agents"),
            counted(self.options.frames, "frame", "frames"),
        )
    }

    /// `clips` are in order of video and time. `identity` tells this run's input from another's.
    pub(super) fn run(
        &self,
        run: &mut Run,
        videos: &[Video],
        clips: &[Clip],
        identity: Value,
    ) -> Result<Detections> {
        let options = self.options;
        let scenes = options.scene.as_deref().map(evidence::fingerprint).transpose()?;
        let phase = Phase::answers(
            options.model.as_ref(),
            json!({
                "method": options.method, "classes": self.classes, "frames": options.frames,
                "image_side": options.image_side, "scene": scenes, "input": identity,
                "texts": self.texts.digest(false),
            }),
        );
        let (agents, monitor) = (Agents::new(&self.texts, options.method)?, Monitor::default());
        let mut open: Option<(usize, Footage, Option<Evidence>)> = None;
        let view = |clip: &Clip| {
            let (_, footage, evidence) = match open.take() {
                Some(same) if same.0 == clip.video => open.insert(same),
                _ => {
                    let video = &videos[clip.video];
                    let footage = video.footage(options.image_side, &monitor)?;
                    let evidence =
                        video.scene.as_ref().map(|scene| Evidence::open(scene, &footage.input));
                    let evidence = evidence.transpose()?;
                    open.insert((clip.video, footage, evidence))
                }
            };
            footage.forget_before(clip.window[0]);
            let evidence =
                evidence.as_ref().map(|evidence| evidence.between(clip.window)).transpose()?;
            let stills = footage.at(sample_times(clip.window, options.frames))?;
            Ok(View {
                seconds: clip.window[1] - clip.window[0],
                stills,
                evidence: evidence.unwrap_or_default(),
            })
        };
        let files =
            |video: &Video| [video.path.clone()].into_iter().chain(video.scene.clone()).collect();
        run.depends_on(clips, |clip| files(&videos[clip.video]))?;
        let opinions = run.answer_prepared(&phase, clips, view, |_, view, calls| {
            agents.ask(&self.classes, view, calls)
        })?;
        self.texts.save_in(run.folder())?;

        let stored = |key: &str| run.setting(&phase, key).clone();
        let method = serde_json::from_value(stored("method")).unwrap_or(options.method);
        let rule = Rule { method, weights: options.weights, threshold: options.threshold };
        let has_scene = !stored("scene").is_null();
        let [t, s, p] = rule.weights;
        let vote = format!(
            "A class fires if {t} temporal + {s} spatial + {p} procedural > {}.",
            rule.threshold
        );
        let notes = [
            (method == Method::Cares).then_some(vote),
            has_scene.then(|| evidence::NOTE.to_owned()),
        ];
        Ok(Detections {
            opinions,
            classes: serde_json::from_value(stored("classes"))
                .unwrap_or_else(|_| self.classes.clone()),
            method: format!(
                "{}{}",
                json!(method).as_str().unwrap_or_default(),
                if has_scene { "+scene" } else { "" }
            ),
            notes: notes.into_iter().flatten().collect(),
            rule,
        })
    }
}

impl Detections {
    pub(super) fn prediction(&self, run: usize, clip: usize) -> Prediction {
        match &self.opinions[run][clip] {
            Err(_) => Prediction { failed: true, ..Prediction::default() },
            Ok(opinions) => Prediction::new(
                self.classes
                    .iter()
                    .map(|&class| (class, self.rule.decide(class, opinions)))
                    .collect(),
            ),
        }
    }
}

/// Times on one grid for the whole video, so that clips share the frames of their overlap. A
/// video shorter than a clip gets as many frames, closer together.
fn sample_times([start, end]: [f64; 2], frames: usize) -> impl Iterator<Item = f64> {
    let step = (end - start).min(CLIP_S as f64) / frames as f64;
    let first = (start / step - 0.5 - 1e-9).ceil();
    (0..frames).map(move |at| (first + at as f64 + 0.5) * step)
}

/// An agent's vote and reason, as a card's fact.
pub(super) fn described(opinion: &Opinion) -> (String, String) {
    let vote = opinion.vote.map_or("no verdict", |vote| if vote { "error" } else { "no error" });
    (format!("{}: {vote}", opinion.agent), opinion.reason.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_clips_share_their_frames() {
        let times = |start: f64| sample_times([start, start + 10.0], 4).collect::<Vec<_>>();
        assert_eq!([times(0.0), times(1.0)], [[1.25, 3.75, 6.25, 8.75]; 2]);
        assert_eq!(times(2.0), [3.75, 6.25, 8.75, 11.25]);
    }
}
