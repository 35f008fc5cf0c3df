//! One case of a study: its folder, and the results that the tables and the report are made from.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::follow::follow;
use crate::media::{Input, atomic, json, outputs};
use crate::motion::{Motion, RATE, Recording, Tool};
use crate::perceive::Context;
use crate::reconstruct::batch::{Found, prompted};
use crate::reconstruct::{Options, inputs, job_fingerprint};
use crate::scene::Scene;
use crate::view::tips::TipWriter;
use crate::{Error, Result, eval};

const FORMAT: u32 = 1;
const LEAST_FPS: f64 = 10.0;
const RESULTS: &str = "case.json";
const TIPS: &str = "tips.csv";
const JOURNAL: &str = "unfinished.jsonl";
/// The report draws a path with at most this many points, and speeds in this many steps.
const DRAWN: [usize; 2] = [1500, 400];

#[derive(Serialize, Deserialize)]
pub(super) struct Case {
    format: u32,
    /// Stands for the input and the settings.
    job: String,
    /// Stands for the settings that all cases share.
    settings: String,
    #[serde(flatten)]
    pub motion: Motion,
    pub warnings: Vec<String>,
    pub start_s: f64,
    /// The input's width and height.
    pub size: [usize; 2],
    /// A frame inside the body, in the whole input.
    pub frame: Option<usize>,
    /// One for each instrument.
    pub traces: Vec<Trace>,
}

/// What the report draws of one instrument.
#[derive(Serialize, Deserialize)]
pub(super) struct Trace {
    /// Its tip in the input's pixels; `None` parts two stretches.
    pub pixels: Vec<Option<[i32; 2]>>,
    /// Its mean speed in equal steps of the case's time.
    pub speeds: Vec<Option<f32>>,
}

impl Trace {
    fn of(all: &Recording, tool: &Tool) -> Self {
        let (mut pixels, step) = (Vec::new(), all.moments.len().div_ceil(DRAWN[0]));
        for run in all.stretches(|n| tool.tips[n].is_some()) {
            pixels
                .extend(run.filter(|n| n.is_multiple_of(step)).map(|n| {
                    tool.tips[n].map(|it| [it.state.tip.x as i32, it.state.tip.y as i32])
                }));
            pixels.push(None);
        }
        pixels.dedup();
        let [start, end] = all.seconds.map(|it| it * f64::from(RATE));
        let mut sums = vec![(0.0, 0.0); DRAWN[1].min((end - start) as usize).max(1)];
        let steps = sums.len();
        for step in all.path_of(tool).steps() {
            let sum = &mut sums[(((step.tick as f64 + 0.5 - start) / (end - start) * steps as f64)
                as usize)
                .min(steps - 1)];
            *sum = (sum.0 + step.speed, sum.1 + 1.0);
        }
        Self {
            pixels,
            speeds: sums
                .into_iter()
                .map(|(sum, count)| (count > 0.0).then(|| sum / count))
                .collect(),
        }
    }
}

/// Without what may differ between runs that give the same measures.
fn portable(options: &Options) -> Options {
    let mut options = Options { backend: Default::default(), ..options.clone() };
    options.segment.prompts = None;
    options
}

fn settings(options: &Options) -> String {
    eval::run::digest(serde_json::to_vec(&portable(options)).unwrap_or_default())
}

impl Case {
    /// The results in `folder`, if a job with these options has finished there.
    pub(super) fn read(folder: &Path, options: &Options) -> Option<Self> {
        let is_whole = folder.join(TIPS).is_file() && !folder.join(JOURNAL).exists();
        json::read(&folder.join(RESULTS))
            .ok()
            .filter(|it: &Self| is_whole && it.format == FORMAT && it.settings == settings(options))
    }

    /// Measures a video or a scene into `folder`, unless the same job has done so.
    pub(super) fn make(
        found: &Found,
        folder: &Path,
        options: &Options,
        context: &Context,
    ) -> Result<Self> {
        let is_used =
            folder.is_file() || fs::read_dir(folder).is_ok_and(|mut it| it.next().is_some());
        let start = format!("{{\"format\":{FORMAT},\"job\":");
        let is_ours = folder.join(JOURNAL).is_file()
            || fs::read(folder.join(RESULTS)).is_ok_and(|it| it.starts_with(start.as_bytes()));
        if is_used && !is_ours {
            return Err(Error::bad_file(
                folder,
                "this version of `lap4d motion` did not write this",
                "Choose another output",
            ));
        }
        let done = |job: &str| Self::read(folder, options).filter(|it| it.job == job);
        let create = || fs::create_dir_all(folder).map_err(|error| Error::writing(folder, error));
        let (job, size, all, warnings) = if Scene::is_at(&found.input) {
            let scene = Scene::open(&found.input)?;
            if options.depth.shaft_diameter_mm.is_some() || options.depth.field_of_view.is_some() {
                context.monitor.warn(
                    "a scene keeps its own scale and lens, whatever --shaft-diameter and --fov say",
                );
            }
            let times: Vec<f64> =
                (0..scene.frames()).map(|frame| scene.frame_time_s(frame)).collect();
            let frames = options.read.select(&found.input, &times)?;
            let all = Recording::of_scene(&scene, frames)?;
            let job = eval::run::digest(
                serde_json::to_vec(&(scene.manifest(), &options.read)).unwrap_or_default(),
            );
            create()?;
            (job, scene.size(), all, [scene.warnings(), &context.monitor.warnings()].concat())
        } else {
            let options = &prompted(found, options)?;
            let input = Input::open(&found.input, &options.read, &context.monitor)?;
            let inputs = inputs::checksums(&found.input, options)?;
            let job = eval::run::digest(job_fingerprint(&input, &portable(options), &inputs));
            if let Some(case) = done(&job) {
                return Ok(case);
            }
            create()?;
            let all = follow(&input, options, context, &folder.join(JOURNAL), &job)?;
            let mut warnings = context.monitor.warnings();
            warnings.sort();
            (job, input.size(), all, warnings)
        };
        let shown = all.tools.iter().filter(|tool| tool.tips.iter().any(Option::is_some));
        let mut case = Self {
            format: FORMAT,
            job,
            settings: settings(options),
            motion: all.measure(),
            warnings,
            start_s: all.seconds[0],
            size: [size.width, size.height],
            frame: all.moments.get(all.moments.len() / 2).map(|it| it.frame),
            traces: shown.map(|tool| Trace::of(&all, tool)).collect(),
        };
        let remarks = [
            (
                case.traces.is_empty(),
                "no instrument was found, so this case has no measures; if it shows one, give \
                 --prompts",
            ),
            (
                all.fps < LEAST_FPS,
                "it has under 10 frames a second, which is too few for speeds, movements and \
                 smoothness",
            ),
        ];
        for (_, warning) in remarks.into_iter().filter(|it| it.0) {
            context.monitor.warn(warning);
            case.warnings.push(warning.into());
        }
        // The journal marks the folder as ours until the results do, and no old results outlive new tips.
        let (journal, failed) = (folder.join(JOURNAL), |error| Error::writing(folder, error));
        fs::File::options().append(true).create(true).open(&journal).map_err(failed)?;
        outputs::remove(&folder.join(RESULTS))?;
        write_tips(&all, &folder.join(TIPS))?;
        atomic::write(
            &folder.join(RESULTS),
            &serde_json::to_vec(&case).map_err(|error| Error::writing(folder, error))?,
        )?;

        fs::remove_file(journal).map_err(failed)?;
        Ok(case)
    }
}

fn write_tips(all: &Recording, path: &Path) -> Result<()> {
    let mut table = TipWriter::create(path, all.units)?;
    for (n, moment) in all.moments.iter().enumerate() {
        for tool in &all.tools {
            table.write(
                moment.frame,
                moment.seconds,
                &tool.name,
                Some(tool.tips[n].map(|tip| tip.state)),
            )?;
        }
    }
    table.finish()
}
