//! `eval errors`: the detector, or saved predictions, against labelled videos.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::class::Class;
use super::detector::{self, Clip, Detections, Detector, DetectorOptions, Video};
use super::labels::{self, Labels};
use super::predictions::Predictions;
use super::score::{self, Prediction};
use super::{CLIP_S, merged, videos};
use crate::eval::cases::{self, CARDS_WITH_FRAMES, Case};
use crate::eval::evidence::{self, Evidence};
use crate::eval::pictures::{FRAMES_PER_CARD, Footage, Still, THUMBNAIL_SIDE};
use crate::eval::report::{Bar, Report, Table, Timeline, Tone, Turn};
use crate::eval::run::{Finished, Run, RunOptions};
use crate::eval::scores::Scores;
use crate::monitor::Monitor;
use crate::{Error, Result};

pub(crate) struct Options {
    pub labels: PathBuf,
    pub videos: Option<PathBuf>,
    /// With these, no model is asked.
    pub predictions: Option<PathBuf>,
    /// The rate of videos that are folders of frames.
    pub fps: Option<f64>,
    pub detector: DetectorOptions,
    pub run: RunOptions,
}

/// What is scored: one list of predictions per run, in the order of `clips`.
struct Scored {
    /// Each video's place in the labels, and the clip's number.
    clips: Vec<(usize, usize)>,
    predictions: Vec<Vec<Prediction>>,
    classes: Vec<Class>,
    detections: Option<Detections>,
    /// In the order of the labels, as far as they were opened.
    videos: Vec<Video>,
}

pub(crate) fn evaluate(options: &Options) -> Result<Finished> {
    let mut labels = labels::read(&options.labels)?;
    let (run, scored) = match &options.predictions {
        Some(path) => read(path, options, &mut labels)?,
        None => detect(options, &mut labels)?,
    };
    let clips: Vec<_> = scored.clips.iter().map(|&(video, clip)| (&labels[video], clip)).collect();
    let scores = Scores(
        scored.predictions.iter().map(|run| score::of_run(&clips, run, &scored.classes)).collect(),
    );

    let detections = scored.detections.as_ref();
    let method = detections.map_or("saved predictions", |detections| &detections.method);
    let mut report = Report {
        title: "Surgical error detection".to_owned(),
        tables: vec![score::table(&scores, method)],
        notes: detections.map(|detections| detections.notes.clone()).unwrap_or_default(),
        timelines: labels
            .iter()
            .enumerate()
            .filter_map(|(at, labels)| timeline(at, labels, &scored))
            .collect(),
        ..Report::default()
    };
    report.notes.push("A clip with no usable answer counts as wrong.".to_owned());
    let cases = scored.predictions.iter().enumerate().flat_map(|(run, predictions)| {
        let clips = clips.iter().zip(predictions).enumerate();
        clips.map(move |(index, (&(labels, clip), prediction))| {
            case(labels, clip, prediction, run, index)
        })
    });
    let cases: Vec<Case> = cases.collect();
    let (mut illustrated, mut open) = (0..CARDS_WITH_FRAMES, None::<(usize, Footage)>);
    cases::list(&mut report, cases.iter().collect(), |case, card| {
        let (at, clip) = scored.clips[case.index];
        if let Some(video) = illustrated.next().and(scored.videos.get(at)) {
            let (_, footage) = match open.take() {
                Some(same) if same.0 == at => open.insert(same),
                _ => open.insert((at, video.footage(THUMBNAIL_SIDE, &Monitor::default())?)),
            };
            let stills = footage.spread([clip as f64, (clip + CLIP_S) as f64], FRAMES_PER_CARD)?;
            card.pictures = stills.iter().map(Still::picture).collect();
        }
        match detections.map(|detections| &detections.opinions[case.run][case.index]) {
            Some(Err(failure)) => card.facts.push(("failure".to_owned(), failure.clone())),
            Some(Ok(opinions)) => card.transcript.extend(opinions.iter().map(|opinion| {
                let (agent, text) = detector::described(opinion);
                Turn { role: format!("{}, {agent}", opinion.class.name()), text }
            })),
            None => {}
        }
        Ok(())
    })?;
    if detections.is_some() {
        export(&run.folder().join("predictions.csv"), &clips, &scored)?;
    }
    let mut metrics = scores.metrics();
    metrics["method"] = method.into();
    run.finish(metrics, &report)
}

fn clips(labels: &[Labels], options: &Options) -> Result<Vec<(usize, usize)>> {
    let of_video =
        |(at, labels): (usize, &Labels)| (0..labels.clips.unwrap_or(0)).map(move |clip| (at, clip));
    let clips = options.run.limited(labels.iter().enumerate().flat_map(of_video).collect());
    if clips.is_empty() {
        let cause = format!("no labelled video lasts a whole clip of {CLIP_S} s");
        return Err(Error::bad_file(&options.labels, cause, "Use longer videos"));
    }
    Ok(clips)
}

fn read(path: &Path, options: &Options, labels: &mut [Labels]) -> Result<(Run, Scored)> {
    if let Some(folder) = &options.videos {
        for labels in labels.iter_mut().filter(|labels| labels.clips.is_none()) {
            let video = videos::locate(folder, labels)?;
            videos::measure(&video, &videos::options(&video, labels, options.fps)?, labels, 0)?;
        }
    }
    let saved = Predictions::read(path, labels)?;
    let clips = clips(labels, options)?;
    let predictions = vec![clips.iter().map(|&(video, clip)| saved.of(video, clip)).collect()];
    let scored =
        Scored { clips, predictions, classes: saved.classes, detections: None, videos: Vec::new() };
    Ok((Run::open(&options.run, "errors")?, scored))
}

fn detect(options: &Options, labels: &mut [Labels]) -> Result<(Run, Scored)> {
    let detector = Detector::new(&options.detector, &options.run)?;
    let videos = open_videos(options, labels)?;
    let clips = clips(labels, options)?;
    let windows = clips.iter().map(|&(video, clip)| Clip {
        id: format!("{} {clip}", labels[video].video),
        video,
        window: [clip as f64, (clip + CLIP_S) as f64],
    });
    let mut run = Run::open(&options.run, "errors")?;
    if !options.run.score_only {
        log::info!("{}", detector.plan(clips.len(), options.run.runs));
    }
    let identity = options.fps.map_or(Value::Null, |fps| serde_json::json!({"fps": fps}));
    let detections = detector.run(&mut run, &videos, &windows.collect::<Vec<_>>(), identity)?;
    let of_run = |run| (0..clips.len()).map(|clip| detections.prediction(run, clip)).collect();
    let predictions = (0..detections.opinions.len()).map(of_run).collect();
    let classes = detections.classes.clone();
    Ok((run, Scored { clips, predictions, classes, detections: Some(detections), videos }))
}

/// Checks the videos that `--limit` reaches, before any request is sent.
fn open_videos(options: &Options, labels: &mut [Labels]) -> Result<Vec<Video>> {
    let (mut videos, mut wanted, count) =
        (Vec::new(), options.run.limit.unwrap_or(usize::MAX), labels.len());
    for labels in labels {
        if wanted == 0 {
            break;
        }
        if let Some(folder) = &options.videos {
            let path = videos::locate(folder, labels)?;
            let reading = videos::options(&path, labels, options.fps)?;
            let input = videos::measure(&path, &reading, labels, wanted)?;
            let scenes = options.detector.scene.as_ref();
            let scene =
                scenes.map(|scenes| evidence::locate(scenes, &labels.video, count)).transpose()?;
            scene.as_ref().map(|scene| Evidence::open(scene, &input)).transpose()?;
            videos.push(Video { path, options: reading, scene, is_private: false });
        }
        let unknown = || {
            let cause = format!("the length of {} is unknown", labels.video);
            Error::bad_input(&labels.place, cause, "Add --videos, or a duration column in seconds")
        };
        wanted = wanted.saturating_sub(labels.clips.ok_or_else(unknown)?);
    }
    Ok(videos)
}

fn case(labels: &Labels, clip: usize, prediction: &Prediction, run: usize, index: usize) -> Case {
    let named = |says: &dyn Fn(Option<Class>) -> Option<bool>| {
        let classes = Class::ALL.into_iter().filter(|&class| says(Some(class)) == Some(true));
        match (classes.map(Class::name).collect::<Vec<_>>().join(", "), says(None)) {
            (_, None) => String::new(),
            (_, Some(false)) => "no error".to_owned(),
            (classes, _) if classes.is_empty() => "error".to_owned(),
            (classes, _) => classes,
        }
    };
    let facts = vec![
        ("video", labels.video.clone()),
        ("seconds", format!("{clip} to {}", clip + CLIP_S)),
        ("label", named(&|class| labels.is_positive(clip, class))),
        ("prediction", named(&|class| prediction.says(class))),
    ];
    let verdict = labels.is_positive(clip, None).map(|label| prediction.verdict(None, label));
    Case { id: format!("{} {clip}", labels.video), run, index, verdict, facts }
}

/// The first run's binary verdicts against the labels, each clip drawn at the second it starts.
fn timeline(video: usize, labels: &Labels, scored: &Scored) -> Option<Timeline> {
    let clips =
        scored.clips.iter().zip(scored.predictions.first()?).filter(|(clip, _)| clip.0 == video);
    let clips: Vec<_> = clips.map(|(clip, prediction)| (clip.1, prediction.binary)).collect();
    let lane = |name: &str, tone: Tone, holds: &dyn Fn(usize, Option<bool>) -> bool| {
        let chosen = clips.iter().filter(|clip| holds(clip.0, clip.1));
        let runs = merged(chosen.map(|clip| ((), [clip.0 as f64, clip.0 as f64 + 1.0])));
        let bar = |(_, [start_s, end_s]): (_, [f64; 2])| Bar { start_s, end_s, tone, card: None };
        (name.to_owned(), runs.into_iter().map(bar).collect())
    };
    let lanes = vec![
        lane("labelled", Tone::Plain, &|clip, _| labels.is_positive(clip, None) == Some(true)),
        lane("predicted", Tone::Bad, &|_, says| says == Some(true)),
        lane("no answer", Tone::Doubtful, &|_, says| says.is_none()),
    ];
    let caption = format!("{}: clips with an error, by their first second", labels.video);
    Some(Timeline { caption, end_s: clips.last()?.0 as f64 + 1.0, lanes })
}

/// The first run's verdicts, as `--predictions` reads them.
fn export(path: &Path, clips: &[(&Labels, usize)], scored: &Scored) -> Result<()> {
    let mut table = Table::new("", ["video", "clip", "error", "class"]);
    for (&(labels, clip), prediction) in clips.iter().zip(scored.predictions.iter().flatten()) {
        for &class in &scored.classes {
            let error = prediction.says(Some(class)).map(f64::from);
            table.push([
                labels.video.as_str().into(),
                clip.into(),
                error.into(),
                class.key().into(),
            ]);
        }
    }
    table.write_csv(path)
}
