//! The 4D grounding benchmark of Surg4D: where, when and which way.

mod cards;
mod clips;
pub(crate) mod compare;
mod methods;
mod offsets;
mod phantoms;
mod predictions;
mod queries;
mod results;
mod rows;
mod score;
mod statistics;
mod tables;
mod trivial;
mod verdict;

use std::collections::BTreeMap;
use std::path::Path;

use clap::ValueEnum;
use serde_json::Value;

pub(crate) use self::clips::{Ablation, SceneSets};
pub(crate) use self::methods::Method;
use self::methods::Trial;
pub(crate) use self::offsets::Offsets;
pub(crate) use self::phantoms::{Given, PhantomSet};
use self::queries::{Label, Query};
use self::results::Results;
use super::run::{Finished, Phase, Run, RunOptions};
use crate::agent::AgentOptions;
use crate::agent::model::Protocol;
use crate::geometry::Size;
use crate::llm::Client;
use crate::reconstruct::Options;
use crate::scene::Scene;
use crate::{Error, Result};

/// The picture that the released labels were made on.
const CHOLEC80: Size = Size::new(854, 480);

/// The queries, and what is known of their clips.
pub(crate) struct Benchmark {
    queries: Vec<Query>,
    /// How many queries there were before any was skipped or cut off by a limit.
    annotated: usize,
    /// The annotated clips that have no scene.
    skipped: Vec<String>,
    scenes: BTreeMap<String, Scene>,
    /// From the scenes' pixels to the labels'.
    offsets: Offsets,
    label_size: Option<Size>,
    is_phantom: bool,
    notes: Vec<String>,
}

/// Who answers.
pub(crate) struct Answerers<'a> {
    pub methods: &'a [Method],
    pub model: Option<&'a Client>,
    /// Without frames, and with them.
    pub agent: [AgentOptions; 2],
}

impl Benchmark {
    /// `timesteps` is the length of a clip that has no scene to tell it.
    pub(crate) fn read(annotations: &Path, timesteps: usize) -> Result<Self> {
        Ok(Self::of(queries::read(annotations, timesteps)?))
    }

    /// Makes the phantoms' scenes, and leaves their questions in the run for others to use.
    pub(crate) fn of_phantoms(
        phantoms: &PhantomSet,
        sets: &SceneSets,
        options: &Options,
        run: &Run,
    ) -> Result<Self> {
        let queries = phantoms.prepare(&run.folder().join("annotations"), sets, options)?;
        Ok(Self { is_phantom: true, ..Self::of(queries) })
    }

    fn of(queries: Vec<Query>) -> Self {
        Self {
            annotated: queries.len(),
            queries,
            skipped: Vec::new(),
            scenes: BTreeMap::new(),
            offsets: Offsets::None,
            label_size: None,
            is_phantom: false,
            notes: Vec::new(),
        }
    }

    pub(crate) fn clips(&self) -> Vec<&str> {
        self.queries
            .chunk_by(|a, b| a.clip == b.clip)
            .map(|of_clip| of_clip[0].clip.as_str())
            .collect()
    }

    /// Reconstructs those of the clips that `download` has and that have no scene yet.
    pub(crate) fn reconstruct(
        &self,
        download: &Path,
        sets: &SceneSets,
        options: &Options,
    ) -> Result<()> {
        clips::reconstruct_all(download, &self.clips(), sets, options)
    }

    /// Opens whichever scenes the folder has. With `label_size`, each is a centred crop of that.
    pub(crate) fn open_scenes(&mut self, folder: &Path, label_size: Option<Size>) -> Result<()> {
        std::fs::read_dir(folder).map_err(|error| Error::reading(folder, error))?;
        let present = self.clips().into_iter().filter(|clip| folder.join(clip).exists());
        let opened = present.map(|clip| Ok((clip.to_owned(), Scene::open(folder.join(clip))?)));
        self.scenes = opened.collect::<Result<_>>()?;
        if self.scenes.is_empty() {
            let example = self.clips().first().map_or(folder.to_owned(), |clip| folder.join(clip));
            let remedy = format!("Give each scene its clip's name, as in {}", example.display());
            return Err(Error::bad_file(folder, "it holds no annotated clip's scene", remedy));
        }
        for query in &mut self.queries {
            let Some(scene) = self.scenes.get(&query.clip) else { continue };
            query.timesteps = scene.timesteps();
            check_fit(query, scene, label_size)?;
        }
        let sizes = self.scenes.iter().map(|(clip, scene)| (clip.clone(), scene.size()));
        if let Some(labels) = label_size {
            self.offsets = Offsets::Centred { labels, scenes: sizes.collect() };
            self.notes.push(format!("Each scene is taken to be a centred crop of {labels}."));
        } else if let Some(doubt) = self.doubt_about_label_size() {
            log::warn!("{doubt}");
            self.notes.push(doubt);
        }
        self.label_size = label_size;
        Ok(())
    }

    /// A sign that the places were labelled on a larger picture than the scenes have.
    fn doubt_about_label_size(&self) -> Option<String> {
        let mut places = self.queries.iter().filter_map(|query| match query.label {
            Label::Point { pixel, .. } => {
                Some((query, pixel, self.scenes.get(&query.clip)?.size()))
            }
            _ => None,
        });
        if let Some((query, _, size)) = places.clone().find(|(_, at, size)| !holds(*size, *at)) {
            return Some(format!(
                "The label of {} lies outside its scene's {size} pixels, so the errors of place \
                 are wrong. Give the size of the labels' picture with --label-size WxH.",
                query.id
            ));
        }
        let is_cholec80 = |clip: &str| clip.starts_with("video") && clip.contains('_');
        let is_crop = places.any(|(it, _, size)| is_cholec80(&it.clip) && size != CHOLEC80);
        is_crop.then(|| {
            format!(
                "Some scenes are not of Cholec80's size. If the labels were made on its pictures, \
                 give --label-size {CHOLEC80}."
            )
        })
    }

    /// Drops the queries whose clip has no scene.
    pub(crate) fn skip_clips_without_scene(&mut self) {
        let missing = self.clips().into_iter().filter(|clip| !self.scenes.contains_key(*clip));
        self.skipped = missing.map(str::to_owned).collect();
        self.queries.retain(|query| self.scenes.contains_key(&query.clip));
    }

    /// Scores prediction files, whose pixels `offsets` move to the labels'.
    pub(crate) fn score(
        mut self,
        folder: &Path,
        offsets: &Offsets,
        options: &RunOptions,
    ) -> Result<Finished> {
        let beyond =
            |query: &&Query| query.last_timestep().is_some_and(|at| at.0 >= query.timesteps);
        if let Some(Query { id, timesteps, .. }) = self.queries.iter().find(beyond) {
            let note =
                format!("The label of {id} lies beyond {timesteps} timesteps; see --timesteps.");
            self.notes.push(note);
        }
        let (mut rows, notes) = predictions::read(folder, &self.queries, offsets)?;
        self.notes.extend(notes);
        self.queries = options.limited(self.queries);
        rows.iter_mut().for_each(|row| row.attempts.truncate(self.queries.len()));
        Results::new(&self, &rows).write(Run::open(options, "grounding")?)
    }

    /// Opens each ablation's scenes, all of which must be there for the rows to compare.
    pub(crate) fn open_ablations(&self, sets: &SceneSets) -> Result<Vec<AblatedScenes>> {
        let open = |ablation: Ablation, clip: &str| {
            let path = sets.path(Some(ablation), clip);
            if !path.exists() {
                let remedy = "Add --clips DIR, which reconstructs what is missing";
                return Err(Error::bad_file(&path, "this ablation's scene is missing", remedy));
            }
            Ok((clip.to_owned(), Scene::open(path)?))
        };
        let of_ablation = |&ablation: &Ablation| {
            let scenes = self.clips().into_iter().map(|clip| open(ablation, clip));
            Ok(AblatedScenes(ablation, scenes.collect::<Result<_>>()?))
        };
        sets.ablations.iter().map(of_ablation).collect()
    }

    /// Asks every method every query, on the scenes and on each ablation of them.
    pub(crate) fn ask(
        mut self,
        answerers: &Answerers,
        ablated: &[AblatedScenes],
        options: &RunOptions,
        mut run: Run,
    ) -> Result<Finished> {
        self.queries = options.limited(self.queries);
        let mut rows = Vec::new();
        for &method in answerers.methods {
            let agent = &answerers.agent[usize::from(method == Method::AgentFrames)];
            let ablations = ablated.iter().filter(|_| method.uses_geometry());
            let ablations = ablations.map(|it| (it.0.row_of(method), &it.1));
            for (name, scenes) in
                [(method.name().to_owned(), &self.scenes)].into_iter().chain(ablations)
            {
                let scenes = self.queries.iter().map(|query| &scenes[&query.clip]).collect();
                let trial = Trial { name, method, scenes, model: answerers.model, agent };
                rows.push(trial.run(&mut run, &self.queries, &self.offsets)?);
            }
        }
        if answerers.methods.iter().any(|it| *it != Method::Rules) {
            // A run that is only scored again knows its protocol better than the flags do.
            let is_papers = |row: &rows::Row| {
                run.setting(
                    &Phase { name: &row.name, settings: Value::Null, model: None, repeated: false },
                    "protocol",
                ) == "paper"
            };
            let protocol =
                if rows.iter().any(is_papers) { Protocol::Paper } else { Protocol::Lap4d };
            self.notes.push(protocol.statement().to_owned());
        }
        predictions::write(&run.folder().join("predictions"), &self.queries, &rows)?;
        Results::new(&self, &rows).write(run)
    }
}

/// The methods and the ablations that a run has answers of, for scoring it again.
pub(crate) fn rows_in(run: &Run) -> (Vec<Method>, Vec<Ablation>) {
    let holds = |name: &str| {
        run.includes(&Phase { name, settings: Value::Null, model: None, repeated: false })
    };
    let methods: Vec<Method> =
        Method::value_variants().iter().copied().filter(|it| holds(it.name())).collect();
    let is_held = |ablation: &Ablation| methods.iter().any(|&it| holds(&ablation.row_of(it)));
    let ablations = Ablation::value_variants().iter().copied().filter(is_held).collect();
    (methods, ablations)
}

/// One ablation's scenes, by clip.
pub(crate) struct AblatedScenes(Ablation, BTreeMap<String, Scene>);

/// Refuses a label that cannot have been made on this scene.
fn check_fit(query: &Query, scene: &Scene, label_size: Option<Size>) -> Result<()> {
    let refuse = |cause: String, remedy| Err(Error::bad_file(scene.folder(), cause, remedy));
    let (id, size) = (&query.id, scene.size());
    let asked_about = query.question().timestep.or(query.question().range.map(|range| range.last));
    if let Some(timestep) = asked_about.filter(|at| at.0 >= scene.timesteps()) {
        let cause =
            format!("it has {} timesteps, but {id} asks about {timestep}", scene.timesteps());
        return refuse(cause, "Reconstruct the whole clip that was annotated");
    }
    let Some(labels) = label_size else { return Ok(()) };
    let cause = match query.label {
        _ if size.width > labels.width || size.height > labels.height => {
            format!("at {size} it cannot be a crop of {labels}")
        }
        Label::Point { pixel, .. } if !holds(labels, pixel) => {
            format!("the label of {id} at {pixel:?} lies outside a picture of {labels}")
        }
        _ => return Ok(()),
    };
    refuse(cause, "Correct --label-size")
}

fn holds(picture: Size, pixel: [f64; 2]) -> bool {
    picture.pixel_at(pixel.map(|at| at as f32)).is_some()
}
