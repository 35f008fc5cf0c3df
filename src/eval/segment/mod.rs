//! Scores a source of masks against labelled ones.

mod score;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::score::{Map, Tally, side_by_side};
use super::report::{Card, Picture, Report, Table, Tone};
use super::run::{Finished, Item, Phase, Run, RunOptions, digest};
use crate::geometry::{Grid, Size};
use crate::llm::Image;
use crate::media::{Coverage, Input, ReadOptions, Still, list};
use crate::perceive::networks::Model;
use crate::perceive::segment::{self, SegmentOptions, Stills};
use crate::perceive::{Context, imported};
use crate::scene::{Label, Masks};
use crate::{Error, Result};

/// The report shows this many of the worst pictures.
pub(crate) const WORST: usize = 8;

pub(crate) struct Scoring<'a> {
    pub input: &'a Path,
    pub truth: &'a Path,
    pub truth_classes: Option<&'a Path>,
    /// Whether a folder's pictures are the frames of one clip.
    pub is_clip: bool,
    pub source: SegmentOptions,
    pub read: ReadOptions,
}

struct Asked {
    still: Still,
    /// Its place among the labelled pictures.
    index: usize,
    fingerprint: String,
}

impl Item for Asked {
    fn id(&self) -> String {
        self.still.name.clone()
    }

    fn asked(&self) -> Value {
        self.fingerprint.as_str().into()
    }
}

/// One picture's masks, as the journal keeps them.
#[derive(Clone, Serialize, Deserialize)]
struct Answer {
    legend: Vec<Label>,
    runs: Vec<(u8, u32)>,
}

impl Answer {
    fn new(labels: &Grid<u8>, legend: &[Label]) -> Self {
        Self { legend: legend.to_vec(), runs: labels.runs() }
    }

    fn labels(&self, size: Size) -> Grid<u8> {
        let known = |label: u8| if usize::from(label) <= self.legend.len() { label } else { 0 };
        Grid::from_runs(size, self.runs.iter().map(|&(label, length)| (known(label), length)))
    }
}

/// It is asked about pictures in their order.
type Source<'a> = Box<dyn FnMut(&Asked) -> Result<Answer> + 'a>;

impl Scoring<'_> {
    fn source<'a>(
        &'a self,
        asked: &[Asked],
        clip: Option<Input>,
        context: &'a Context,
    ) -> Result<(String, Source<'a>)> {
        let Context { monitor, .. } = context;
        if let Some(input) = clip {
            let mut segmenter = segment::open(&self.source, &input, context)?;
            let mut clips = input.clips(Coverage::EveryFrame);
            let (description, mut window) = (segmenter.source.describe(), None::<(usize, Masks)>);
            return Ok((
                description,
                Box::new(move |asked: &Asked| {
                    let frame = asked.still.open(&self.read, monitor)?.1.0;
                    loop {
                        if let Some((first, masks)) = &window
                            && let Some(labels) = masks.frames.get(frame - first)
                        {
                            return Ok(Answer::new(
                                &labels.resized_nearest(input.size()),
                                &masks.legend,
                            ));
                        }
                        let ended = || {
                            Error::bad_file(
                                self.input,
                                format!("frame {frame} is missing"),
                                "Copy it again",
                            )
                        };
                        let clip = clips.next().ok_or_else(ended)??;
                        window = Some((clip.first_frame.0, segmenter.next(&clip)?));
                    }
                }),
            ));
        }
        if let Some(folder) = &self.source.masks {
            let all = Still::all(self.input, usize::MAX, &self.read, monitor)?;
            let (stills, files) =
                imported::labelled(all, folder, self.source.classes.as_deref(), monitor)?;
            let place = |asked: &Asked| stills.iter().position(|it| it.name == asked.still.name);
            let places: Vec<_> = asked.iter().map(place).collect();
            // A class that the source names and never shows scores 0.
            let unused = files.unused.iter().map(|class| Label::of_class(class, 0));
            let legend: Vec<Label> = files.legend.iter().cloned().chain(unused).collect();
            return Ok((
                "imported".into(),
                Box::new(move |asked: &Asked| match places[asked.index] {
                    Some(place) => Ok(Answer::new(&files.read(place)?, &legend)),
                    // A mask that is missing counts as empty.
                    None => Ok(Answer { legend: legend.clone(), runs: Vec::new() }),
                }),
            ));
        }
        let mut stills = Stills::open(&self.source, context)?;
        Ok((
            stills.describe(),
            Box::new(move |asked: &Asked| {
                let (input, frame) = asked.still.open(&self.read, monitor)?;
                Ok(Answer::new(&stills.segment(&input.still(frame)?)?.labels, &stills.legend()))
            }),
        ))
    }

    /// Changes when a model or file that the answers come from does.
    fn fingerprint(&self) -> Result<String> {
        let SegmentOptions { prompts, masks, classes, segmenter, sam, finder } = &self.source;
        let models = [segmenter, sam, finder].into_iter().flatten().filter(|name| *name != "auto");
        let mut parts =
            models.map(|name| Ok(Model::find(name)?.fingerprint())).collect::<Result<Vec<_>>>()?;
        for path in [prompts, masks, classes].into_iter().flatten() {
            let files = walkdir::WalkDir::new(path).sort_by_file_name().into_iter().flatten();
            parts.extend(files.filter_map(|file| std::fs::read(file.path()).ok()).map(digest));
        }
        Ok(digest(parts.concat()))
    }
}

pub(crate) fn evaluate(mut job: Scoring, options: &RunOptions) -> Result<Finished> {
    let SegmentOptions { prompts, masks, segmenter, sam, finder, .. } = &mut job.source;
    let is_auto = segmenter.as_ref().is_none_or(|name| name == "auto");
    if prompts.is_none() && masks.is_none() && sam.is_none() && is_auto {
        // A finder that is named runs or fails, so nothing else is scored in its name.
        finder.get_or_insert(segment::BUILT_IN_FINDER.into());
    }
    let context = Context { cache: true, ..Context::default() };
    let monitor = &context.monitor;
    let is_clip = job.is_clip || job.source.prompts.is_some() || !Still::stand_alone(job.input)?;
    let clip = is_clip.then(|| Input::open(job.input, &job.read, monitor)).transpose()?;
    let stills = match &clip {
        Some(input) => Still::frames_of(input),
        None => Still::all(job.input, usize::MAX, &job.read, monitor)?,
    };
    let (stills, truth) = imported::labelled(stills, job.truth, job.truth_classes, monitor)?;
    let truth = truth.by_class();
    let whole = clip.as_ref().map(Input::fingerprint);
    let ask = |(index, still): (usize, Still)| {
        let fingerprint = match &whole {
            Some(whole) => whole.clone(),
            None => digest(
                std::fs::read(&still.path).map_err(|error| Error::reading(&still.path, error))?,
            ),
        };
        Ok(Asked { still, index, fingerprint })
    };
    let asked: Vec<Asked> =
        options.limited(stills).into_iter().enumerate().map(ask).collect::<Result<_>>()?;
    let (description, mut source) = job.source(&asked, clip, &context)?;
    let settings = json!({
        "source": description, "files": job.fingerprint()?, "clip": is_clip, "reading": job.read
    });
    let phase = Phase { repeated: false, ..Phase::answers(None, settings) };

    let mut run = Run::open(options, "segment")?;
    let answers = run
        .answer_prepared(&phase, &asked, &mut source, |_, answer, _| Ok(answer.clone()))?
        .remove(0);
    let (mut tally, mut scored) = (Tally::default(), Vec::new());
    let mut items = Table::new("Pictures", ["picture", "mean IoU"]);
    for (asked, answer) in asked.iter().zip(&answers) {
        let Ok(answer) = answer else { continue };
        let labels = &truth.read(asked.index)?;
        let found = Map { labels: &answer.labels(labels.size()), legend: &answer.legend };
        let iou = tally.add([Map { labels, legend: &truth.legend }, found]);
        items.push([asked.id().into(), iou.into()]);
        scored.push((iou, asked, answer));
    }
    let unknown = list(truth.legend.iter().map(|it| &it.class).filter(|class| !tally.has(class)));
    if !unknown.is_empty() {
        monitor
            .warn(format!("the source has no class named {unknown}, so there is no row for that"));
    }

    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut cards = Vec::new();
    for (iou, asked, answer) in scored.into_iter().take(WORST) {
        let (input, frame) = asked.still.open(&job.read, monitor)?;
        let (picture, labels) = (input.frame(frame)?, &truth.read(asked.index)?);
        let found = Map { labels: &answer.labels(labels.size()), legend: &answer.legend };
        let both =
            Image::new(&side_by_side(&picture, [Map { labels, legend: &truth.legend }, found]))?;
        let shown = Some(Picture::new("labelled, and predicted", &both))
            .filter(|_| !input.withholds(&picture));
        let tone = if iou < 0.5 { Tone::Bad } else { Tone::Plain };
        cards.push(Card {
            title: asked.id(),
            verdict: format!("IoU {iou:.2}"),
            tone,
            pictures: shown.into_iter().collect(),
            ..Card::default()
        });
    }
    let report = Report {
        title: "Segmentation".into(),
        tables: tally.tables("Classes, pooled over all pictures"),
        notes: monitor.warnings(),
        cards_heading: "The worst pictures".into(),
        cards,
        items: Some(items),
        ..Report::default()
    };
    let mut metrics = tally.metrics();
    metrics["benchmark"] = "segment".into();
    run.finish(metrics, &report)
}
