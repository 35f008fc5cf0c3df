//! Each query with its label and all answers to it, drawn, worst first.

use std::collections::{BTreeMap, BTreeSet};

use image::RgbImage;

use super::offsets::Offsets;
use super::queries::{Label, Query};
use super::rows::{Attempt, Row};
use super::score::{Prediction, timestep_set};
use super::verdict::{Judgement, Verdict, judge};
use crate::draw::{self, Colour, Timeline, TimelineRow};
use crate::eval::report::{Card, Cell, Picture, Table, Tone, Turn};
use crate::geometry::{Size, Span, Timestep};
use crate::llm::Image;
use crate::media::images;
use crate::scene::Scene;
use crate::{Result, monitor, view};

const LABEL: Colour = [255, 255, 255];
const LABEL_ON_WHITE: Colour = [40, 40, 40];
/// Keeps a report of a few hundred queries to a few megabytes.
const PICTURE_WIDTH: usize = 440;
const TIMELINE_WIDTH: u32 = 600;
const LONGEST_RESULT: usize = 1500;

/// Everything that was said about the queries.
pub(super) struct Evidence<'a> {
    queries: &'a [Query],
    scenes: &'a BTreeMap<String, Scene>,
    offsets: &'a Offsets,
    /// By query.
    answers: Vec<Vec<Judged<'a>>>,
}

struct Judged<'a> {
    row: &'a str,
    name: String,
    colour: Colour,
    attempt: &'a Attempt,
    judgement: Judgement,
}

impl<'a> Evidence<'a> {
    pub(super) fn new(
        queries: &'a [Query],
        rows: &'a [Row],
        scenes: &'a BTreeMap<String, Scene>,
        offsets: &'a Offsets,
    ) -> Self {
        let mut answers: Vec<Vec<Judged>> = queries.iter().map(|_| Vec::new()).collect();
        for (index, row) in rows.iter().enumerate() {
            for attempt in &row.attempts {
                let query = &queries[attempt.query];
                answers[attempt.query].push(Judged {
                    row: &row.name,
                    name: row.name_in_run(attempt.run),
                    colour: draw::colour(index),
                    attempt,
                    judgement: judge(query, attempt, scenes.get(&query.clip)),
                });
            }
        }
        Self { queries, scenes, offsets, answers }
    }

    /// How many of a row's answers got this verdict.
    pub(super) fn count(&self, row: &str, verdict: Verdict) -> usize {
        let answers = self.answers.iter().flatten();
        answers.filter(|it| it.row == row && it.judgement.verdict == verdict).count()
    }

    /// One line per answer.
    pub(super) fn items(&self) -> Table {
        let columns = [
            "method",
            "run",
            "clip",
            "id",
            "query",
            "label",
            "predicted",
            "metric",
            "score",
            "verdict",
        ];
        let mut table = Table::new("", columns);
        for (query, answers) in self.queries.iter().zip(&self.answers) {
            for Judged { row, attempt, judgement, .. } in answers {
                table.push([
                    Cell::from(*row),
                    (attempt.run + 1).into(),
                    query.clip.as_str().into(),
                    query.id.as_str().into(),
                    query.text.as_str().into(),
                    label_text(&query.label).into(),
                    attempt.prediction.as_ref().map_or(String::new(), prediction_text).into(),
                    judgement.metric.key().into(),
                    judgement.score.into(),
                    judgement.verdict.name().into(),
                ]);
            }
        }
        table
    }

    pub(super) fn cards(&self) -> Result<Vec<Card>> {
        let mut order: Vec<_> = self.queries.iter().zip(&self.answers).collect();
        let badness =
            |answers: &[Judged]| answers.iter().map(|it| it.judgement.badness).sum::<f64>();
        order.sort_by(|a, b| badness(b.1).total_cmp(&badness(a.1)));
        order.into_iter().map(|(query, answers)| self.card(query, answers)).collect()
    }

    fn card(&self, query: &Query, answers: &[Judged]) -> Result<Card> {
        monitor::check_interrupt()?;
        let verdicts: BTreeSet<Verdict> = answers.iter().map(|it| it.judgement.verdict).collect();
        let tone = match (verdicts.contains(&Verdict::Right), verdicts.len()) {
            (true, 1) => Tone::Good,
            (true, _) => Tone::Doubtful,
            (false, _) => Tone::Bad,
        };
        let mut facts = vec![
            ("query".to_owned(), query.id.clone()),
            ("label".to_owned(), label_text(&query.label)),
        ];
        facts.extend(answers.iter().map(|answer| (answer.name.clone(), answer.text())));
        let mut pictures = Vec::new();
        for (caption, image) in self.pictures(query, answers)? {
            pictures.push(Picture::new(caption, &Image::new(&image)?));
        }
        Ok(Card {
            title: query.text.clone(),
            verdict: verdicts.iter().rev().map(|it| it.name()).collect::<Vec<_>>().join(", "),
            tone,
            facts,
            pictures,
            transcript: answers.iter().flat_map(Judged::turns).collect(),
        })
    }

    fn pictures(&self, query: &Query, answers: &[Judged]) -> Result<Vec<(String, RgbImage)>> {
        let predictions =
            answers.iter().filter_map(|it| Some((it, it.attempt.prediction.as_ref()?)));
        let (label, timestep) = match query.label {
            Label::Point { pixel, timestep, depth } => {
                (Prediction::Point { pixel, depth }, timestep)
            }
            Label::Direction { axes, range } => {
                (Prediction::Direction(axes.map(f64::from)), range.first)
            }
            _ => return self.pictures_of_time(query, answers),
        };
        let (mut image, to_picture) = self.backdrop(query, timestep)?;
        let middle = image.height() as f32 / 2.0;
        let marks = [("label", LABEL, &label)].into_iter();
        let marks = marks.chain(predictions.map(|(it, at)| (it.name.as_str(), it.colour, at)));
        let count = marks.clone().count() as f32;
        for (index, (name, colour, mark)) in marks.enumerate() {
            match mark {
                Prediction::Point { pixel, .. } => {
                    draw::point(&mut image, to_picture(*pixel), colour)
                }
                Prediction::Direction(axes) => {
                    // Side by side, since the same answer twice would look like one.
                    let across = (index as f32 + 0.5) / count * image.width() as f32;
                    view::draw_direction(
                        &mut image,
                        &mut draw::Tags::default(),
                        [across, middle],
                        axes.map(|x| x as f32),
                        colour,
                    );
                }
                _ => {}
            }
            draw::tag(&mut image, [0.0, 8.0 + 17.0 * index as f32], name, colour);
        }
        let mut pictures = vec![(format!("Timestep {timestep}"), image)];
        if let Label::Direction { range, .. } = query.label
            && self.scenes.contains_key(&query.clip)
        {
            pictures
                .push((format!("Timestep {}", range.last), self.backdrop(query, range.last)?.0));
        }
        Ok(pictures)
    }

    /// The timeline and, where there is a scene, the frame at which the worst answer goes wrong.
    fn pictures_of_time(
        &self,
        query: &Query,
        answers: &[Judged],
    ) -> Result<Vec<(String, RgbImage)>> {
        let timeline = timeline(query, answers);
        let mut pictures = vec![("Label and answers".to_owned(), timeline.image(TIMELINE_WIDTH))];
        let given = answers.iter().zip(&timeline.rows[1..]);
        let worst = given
            .filter(|(it, _)| it.attempt.prediction.is_some())
            .max_by(|a, b| a.0.judgement.badness.total_cmp(&b.0.judgement.badness));
        if let Some((answer, row)) = worst.filter(|_| self.scenes.contains_key(&query.clip)) {
            let holds = |row: &TimelineRow, at| row.ranges.iter().any(|span| span.contains(at));
            let disputed = (0..query.timesteps).map(Timestep);
            let disputed = disputed.filter(|&at| holds(row, at) != holds(&timeline.rows[0], at));
            if let Some(span) = Span::runs(disputed).into_iter().max_by_key(|span| span.count()) {
                let at = Timestep(span.first.0.midpoint(span.last.0));
                let only = if holds(row, at) { &answer.name } else { "the label" };
                let caption = format!("Timestep {at}, which only {only} has");
                pictures.push((caption, self.backdrop(query, at)?.0));
            }
        }
        Ok(pictures)
    }

    /// The frame, or a dark sheet where there is no scene, and the map from a label's pixel to it.
    fn backdrop(
        &self,
        query: &Query,
        timestep: Timestep,
    ) -> Result<(RgbImage, impl Fn([f64; 2]) -> [f32; 2] + use<>)> {
        let scene = self.scenes.get(&query.clip);
        let frame =
            scene.map(|it| it.image(timestep.0.saturating_mul(it.stride()))).transpose()?.flatten();
        let full = frame.as_ref().map_or(super::CHOLEC80, Size::of);
        let scale = PICTURE_WIDTH as f64 / full.width as f64;
        let size = Size::new(
            PICTURE_WIDTH,
            ((full.height as f64 * scale) as usize).clamp(2, 4 * PICTURE_WIDTH),
        );
        let (image, offset) = match frame {
            Some(frame) => (images::resize(&frame, size)?, self.offsets.of(&query.clip)?),
            None => (
                RgbImage::from_pixel(size.width as u32, size.height as u32, [60; 3].into()),
                [0.0; 2],
            ),
        };
        let to_picture = move |pixel: [f64; 2]| {
            [0, 1].map(|axis| ((pixel[axis] - offset[axis] + 0.5) * scale - 0.5) as f32)
        };
        Ok((image, to_picture))
    }
}

impl Judged<'_> {
    fn text(&self) -> String {
        let Judgement { metric, score, verdict, .. } = &self.judgement;
        let answer = self
            .attempt
            .prediction
            .as_ref()
            .map_or_else(|| shortened(&self.attempt.said), prediction_text);
        let score = score.map_or(String::new(), |score| format!(", {} {score:.2}", metric.key()));
        format!("{answer} ({}{score})", verdict.name())
    }

    /// A model's transcript holds its calls; the rules have only the calls.
    fn turns(&self) -> Vec<Turn> {
        let turn = |role: &str, text| Turn { role: format!("{}: {role}", self.name), text };
        let Attempt { transcript, calls, .. } = self.attempt;
        if !transcript.is_empty() {
            return transcript.iter().map(|it| turn(&it.role, it.text.clone())).collect();
        }
        let call = |call: &serde_json::Value| {
            let (tool, result) =
                (call["tool"].as_str().unwrap_or_default(), call["result"].to_string());
            turn("tool", format!("{tool}({})\n{}", call["arguments"], shortened(&result)))
        };
        calls.iter().map(call).collect()
    }
}

/// The label's row, then each answer's.
fn timeline(query: &Query, answers: &[Judged]) -> Timeline {
    let label = match &query.label {
        Label::Moment(at) => vec![Span { first: *at, last: *at }],
        Label::Ranges(spans) => spans.clone(),
        _ => Vec::new(),
    };
    let mut rows = vec![TimelineRow::new("label", LABEL_ON_WHITE, label)];
    for answer in answers {
        let ranges = match &answer.attempt.prediction {
            Some(Prediction::Moment(at)) => vec![[at.round(); 2]],
            Some(Prediction::Ranges(ranges)) => ranges.clone(),
            _ => Vec::new(),
        };
        let set = timestep_set(&ranges, query.timesteps);
        let spans = Span::runs((0..set.len()).filter(|&at| set[at]).map(Timestep));
        rows.push(TimelineRow::new(&answer.name, answer.colour, spans));
    }
    Timeline { rows, timesteps: query.timesteps, clock: None }
}

fn label_text(label: &Label) -> String {
    match label {
        Label::Point { pixel: [x, y], timestep, .. } => {
            format!("[{x:.0}, {y:.0}] at timestep {timestep}")
        }
        Label::Moment(timestep) => timestep.to_string(),
        Label::Ranges(spans) => serde_json::json!(spans).to_string(),
        Label::Never => "never".to_owned(),
        Label::Direction { axes, range } => {
            format!("{axes:?} over timesteps {} to {}", range.first, range.last)
        }
    }
}

fn prediction_text(prediction: &Prediction) -> String {
    match prediction {
        Prediction::Point { pixel: [x, y], .. } => format!("[{x:.0}, {y:.0}]"),
        Prediction::Direction([x, y, z]) => format!("[{x}, {y}, {z}]"),
        Prediction::Moment(_) | Prediction::Ranges(_) => prediction.written().to_string(),
    }
}

fn shortened(text: &str) -> String {
    let mut letters = text.chars();
    let start: String = letters.by_ref().take(LONGEST_RESULT).collect();
    if letters.next().is_some() { start + " …" } else { start }
}
