//! A benchmark made of phantoms: generated questions with exact answers, depth included.

use std::ops::Range;
use std::path::Path;

use super::clips::{Ablation, PendingScene, SceneSets};
use super::queries::{self, Label, Query};
use crate::geometry::{Span, Timestep, stride_for};
use crate::phantom::{Phantom, PhantomOptions, Truth, Variant};
use crate::reconstruct::{self, Options};
use crate::{Error, Result, monitor};

/// An axis counts as labelled if the motion along it is this share of that along the main one.
const LABELLED_SHARE: f32 = 0.35;
/// A motion shorter than this, in scene depths, is not asked about.
const LEAST_MOTION: f32 = 0.03;

/// What the reconstruction of a phantom is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, clap::ValueEnum)]
pub(crate) enum Given {
    /// Frames and masks; depth and tracks are estimated
    #[default]
    Frames,
    /// Also depth and tracks, with the faults of real models
    Noisy,
    /// Also exact depth and tracks
    Exact,
}

impl Given {
    /// Given tracks cannot be seeded otherwise.
    pub(crate) fn allows(self, ablation: Ablation) -> bool {
        self == Self::Frames || ablation != Ablation::MultiFrame
    }
}

#[derive(Debug, Clone)]
pub(crate) struct PhantomSet {
    pub seeds: Range<u64>,
    pub given: Given,
}

impl PhantomSet {
    /// Each phantom with its clip name, which differs wherever the scene would.
    fn phantoms(&self) -> impl Iterator<Item = (String, Phantom)> {
        let given = format!("{:?}", self.given).to_lowercase();
        self.seeds.clone().map(move |seed| {
            // A third, so that it does not keep step with the phantom's own cycle of four.
            let variant = if seed % 3 == 2 { Variant::Dragged } else { Variant::Drift };
            let phantom = Phantom::new(&PhantomOptions { seed, variant, ..Default::default() });
            (format!("phantom-{given}-{seed:04}"), phantom)
        })
    }

    /// Refuses what cannot apply to the tracks that a phantom is given.
    pub(crate) fn check(&self, sets: &SceneSets) -> Result<()> {
        if sets.ablations.iter().all(|&ablation| self.given.allows(ablation)) {
            return Ok(());
        }
        let cause = "multi-frame changes the tracker, and these phantoms are given their tracks";
        Err(Error::bad_input("--ablations", cause, "Name the others, or use --given frames"))
    }

    /// Writes the questions to `annotations`, and makes the scenes that are missing.
    pub(crate) fn prepare(
        &self,
        annotations: &Path,
        sets: &SceneSets,
        options: &Options,
    ) -> Result<Vec<Query>> {
        let mut queries = Vec::new();
        for (clip, phantom) in self.phantoms() {
            monitor::check_interrupt()?;
            self.reconstruct(&phantom, sets.missing(&clip, options)?)?;
            queries.extend(questions(&clip, &phantom));
        }
        queries::write(annotations, &queries)?;
        Ok(queries)
    }

    fn reconstruct(&self, phantom: &Phantom, jobs: Vec<PendingScene>) -> Result<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        if self.given == Given::Frames {
            let files = tempfile::tempdir()
                .map_err(|error| Error::writing(&std::env::temp_dir(), error))?;
            phantom.write(files.path(), false)?;
            let make = |scene: &Path, mut options: Options| {
                options.segment.masks = Some(files.path().join("masks"));
                reconstruct::reconstruct(files.path().join("frames"), scene, &options)
            };
            return jobs.into_iter().try_for_each(|job| job.run(make));
        }
        let (clip, (masks, tracks, geometry)) =
            (phantom.clip(), phantom.perceived(self.given == Given::Noisy));
        let make = |scene: &Path, options: Options| {
            let (masks, tracks, geometry) = (masks.clone(), tracks.clone(), geometry.clone());
            reconstruct::from_perceived(scene, &clip, masks, tracks, geometry, &options)
        };
        jobs.into_iter().try_for_each(|job| job.run(make))
    }
}

/// A phantom's truth, counted in timesteps.
struct Story<'a> {
    phantom: &'a Phantom,
    truth: Truth,
    stride: usize,
}

impl Story<'_> {
    /// The timesteps within a range of frames.
    fn span(&self, [first, last]: [usize; 2]) -> Span {
        Span::new(first.div_ceil(self.stride), last / self.stride)
    }

    /// Where a spot is, if it is in the picture. `path` has its position at each frame.
    fn place(&self, path: &[[f32; 3]], timestep: Timestep) -> Option<Label> {
        let frame = timestep.0 * self.stride;
        let (camera, position) = (self.phantom.camera(frame), *path.get(frame)?);
        let pixel = camera.project(position)?;
        self.phantom.size().pixel_at(pixel)?;
        let depth = camera.camera_from_world.apply(position)[2] / self.truth.scene_depth;
        Some(Label::Point { pixel: pixel.map(f64::from), timestep, depth: Some(depth.into()) })
    }

    /// Which way a spot goes, over the part of `range` from when it is in the picture.
    fn direction(&self, path: &[[f32; 3]], range: Span) -> Option<Label> {
        let first = range.timesteps().find(|&timestep| self.place(path, timestep).is_some())?;
        self.place(path, range.last)?;
        let pose = self.phantom.camera(first.0 * self.stride).camera_from_world;
        let [from, to] = [first, range.last].map(|at| pose.apply(path[at.0 * self.stride]));
        let motion = [0, 1, 2].map(|axis| to[axis] - from[axis]);
        let main = motion.iter().fold(0.0, |main: f32, along| main.max(along.abs()));
        let sign =
            |along: f32| if along.abs() < LABELLED_SHARE * main { 0 } else { along.signum() as i8 };
        let label = Label::Direction { axes: motion.map(sign), range: Span { first, ..range } };
        (main >= LEAST_MOTION * self.truth.scene_depth).then_some(label)
    }
}

fn questions(clip: &str, phantom: &Phantom) -> Vec<Query> {
    let story = Story { phantom, truth: phantom.truth(), stride: stride_for(Phantom::FPS) };
    let (truth, timesteps) = (&story.truth, phantom.frames().div_ceil(story.stride));
    let [grip, pull, hover] = [truth.grip, truth.pull, truth.hover].map(|range| story.span(range));
    let (gripped, grasper, hook) =
        (&truth.contact_positions, &truth.grasper_tips, &truth.hook_tips);
    let release = Some(Timestep(grip.last.0 + 1)).filter(|release| release.0 < timesteps);
    let entry = Span { last: hover.first, ..story.span([truth.hook_enters, truth.hover[0]]) };
    let near_miss = format!("When is the hook touching the {}?", truth.hovered.name());

    let where_gripped = "Where does the grasper grip the gallbladder?";
    let asked = [
        (where_gripped, story.place(gripped, pull.first)),
        (where_gripped, story.place(gripped, pull.last)),
        ("Where is the tip of the hook?", story.place(hook, hover.last)),
        ("When does the grasper first touch the gallbladder?", Some(Label::Moment(grip.first))),
        ("When has the grasper let go of the gallbladder?", release.map(Label::Moment)),
        ("When is the grasper gripping the gallbladder?", Some(Label::Ranges(vec![grip]))),
        ("When is the grasper moving the gallbladder?", Some(Label::Ranges(vec![pull]))),
        (&near_miss, Some(Label::Never)),
        (
            "In which direction does the grasper move the gallbladder?",
            story.direction(gripped, pull),
        ),
        (
            "In which direction does the grasper move?",
            story.direction(grasper, Span::new(0, grip.first.0)),
        ),
        ("In which direction does the hook move?", story.direction(hook, entry)),
    ];
    let query = |(number, (text, label)): (usize, (&str, Option<Label>))| {
        let (clip, id, text) = (clip.to_owned(), format!("{clip}_{number}"), text.to_owned());
        Some(Query { clip, id, text, label: label?, timesteps })
    };
    asked.into_iter().enumerate().filter_map(query).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_questions_cover_every_kind_and_survive_their_files() {
        let set = PhantomSet { seeds: 2..4, given: Given::Exact };
        let mut all = Vec::new();
        for (clip, phantom) in set.phantoms() {
            let asked = questions(&clip, &phantom);
            let pull = asked.iter().find(|query| query.text.ends_with("move the gallbladder?"));
            let Label::Direction { axes, .. } = pull.unwrap().label else { panic!("{pull:?}") };
            let truth = phantom.truth().pull_direction;
            assert!(
                (0..3).all(|axis| [0, truth[axis]].contains(&axes[axis])),
                "{axes:?} {truth:?}"
            );
            assert!(asked.len() >= 9 && asked.iter().any(|query| query.label == Label::Never));
            all.extend(asked);
        }
        let folder = tempfile::tempdir().unwrap();
        queries::write(folder.path(), &all).unwrap();
        assert_eq!(queries::read(folder.path(), 20).unwrap(), all);
    }
}
