//! An answer on its frame: the point, an arrow, or a timeline below it.

use std::path::Path;

use image::RgbImage;

use super::landmark::Landmark;
use super::{check_extension, in_words};
use crate::Result;
use crate::agent::{Answer, AnswerValue, Call, Question};
use crate::draw::{self, Colour, Tags, Timeline, TimelineRow};
use crate::geometry::{Span, Timestep};
use crate::media::{atomic, images};
use crate::scene::{Object, ObjectId};
use crate::tools::{ObjectRef, Toolbox};

pub(super) const ANSWER: Colour = [0, 255, 120];
const ANSWER_ON_WHITE: Colour = [0, 160, 80];
/// Not grey, which is for what is unknown.
const EVIDENCE: Colour = [50, 100, 180];
const MOST_EVIDENCE_ROWS: usize = 6;
/// A timeline with its names needs this much, however small the frame is.
const LEAST_WIDTH: u32 = 400;

/// What is drawn for an answer.
#[derive(serde::Serialize)]
pub(crate) struct Marks {
    pub timestep: Timestep,
    /// The objects that the calls name.
    objects: Vec<ObjectId>,
    point: Option<[f32; 2]>,
    /// Where it starts, and its sign along each axis.
    arrow: Option<([f32; 2], [i8; 3])>,
    ranges: Option<Vec<Span>>,
}

impl Marks {
    pub(crate) fn of(toolbox: &Toolbox, question: &Question, answer: &Answer) -> Result<Self> {
        let timestep = moment_of(toolbox, question, answer);
        let objects = answer
            .calls
            .iter()
            .flat_map(|call| objects_of(toolbox, call))
            .map(|it| it.id)
            .collect();
        let mut marks = Self { timestep, objects, point: None, arrow: None, ranges: None };
        match &answer.value {
            AnswerValue::Point(pixel) => marks.point = Some(*pixel),
            AnswerValue::Timestep(at) => marks.ranges = Some(vec![Span { first: *at, last: *at }]),
            AnswerValue::Ranges(ranges) => marks.ranges = Some(ranges.clone()),
            AnswerValue::Direction(axes) => {
                let displaced = answer.calls.iter().rfind(|call| call.tool == "displacement");
                let start =
                    displaced.map(|call| origin_of(toolbox, call, timestep)).transpose()?.flatten();
                let size = toolbox.scene().size();
                let middle = [size.width, size.height].map(|side| side as f32 / 2.0);
                marks.arrow = Some((start.map_or(middle, |(_, pixel)| pixel), *axes));
            }
            AnswerValue::Number(_) | AnswerValue::Text(_) => {}
        }
        Ok(marks)
    }
}

/// Saves a PNG of the question, the frame that it is about, and the answer drawn on that.
pub fn save_answer_picture(
    toolbox: &Toolbox,
    question: &Question,
    answer: &Answer,
    path: impl AsRef<Path>,
) -> Result<()> {
    let (scene, path) = (toolbox.scene(), path.as_ref());
    check_extension(path, "png")?;
    let marks = Marks::of(toolbox, question, answer)?;
    let frame = marked_frame(toolbox, &marks)?;
    let width = frame.width().max(LEAST_WIDTH);
    let words = [in_words(scene, answer)].into_iter().chain(super::remarks(answer));
    let mut parts = vec![draw::caption(&question.text, width), frame];
    parts.extend(marks.ranges.map(|ranges| timeline(toolbox, answer, ranges).image(width)));
    parts.push(draw::caption(&words.collect::<Vec<_>>().join("\n"), width));
    atomic::write(path, &images::encode_png(&draw::stacked(&parts))?)
}

/// The frame, with the objects that the calls name, and the answer if it is a point or an arrow.
fn marked_frame(toolbox: &Toolbox, marks: &Marks) -> Result<RgbImage> {
    let (scene, timestep) = (toolbox.scene(), marks.timestep);
    let mut frame = toolbox.frame(timestep, false)?;
    let height = frame.height() as f32;
    let is_concerned = |label: u16| marks.objects.iter().any(|id| id + 1 == usize::from(label));
    let shown = |label: &u16| if is_concerned(*label) { *label } else { 0 };
    let labels = scene.maps(timestep)?.map(|maps| maps.objects.map(shown));
    if let Some(labels) = &labels {
        draw::masks(&mut frame, labels);
    }
    let mut tags =
        Tags::sparing(&frame, toolbox.tip_pixels(timestep)?.into_iter().chain(marks.point));
    // Before the names, since a tissue's arrow starts where its name is.
    if let Some((at, axes)) = marks.arrow {
        draw_direction(&mut frame, &mut tags, at, axes.map(f32::from), ANSWER);
    }
    if let Some(labels) = &labels {
        let names: Vec<String> = scene.objects().iter().map(|it| it.name.clone()).collect();
        tags.captions(&mut frame, labels, &names);
    }
    tags.put(&mut frame, [0.0, height], &format!("timestep {timestep}"), draw::BLACK);
    if let Some(pixel) = marks.point {
        draw::point(&mut frame, pixel, ANSWER);
    }
    Ok(frame)
}

/// An arrow for the motion across the picture, and a word for that along the line of sight.
pub(crate) fn draw_direction(
    image: &mut RgbImage,
    tags: &mut Tags,
    at: [f32; 2],
    [x, y, z]: [f32; 3],
    colour: Colour,
) {
    let length = image.height() as f32 / 6.0;
    let across = x.hypot(y);
    if across > 0.0 {
        let head = [at[0] + x / across * length, at[1] + y / across * length];
        draw::arrow(image, at, head, colour);
        tags.spare(image, head);
    } else {
        draw::point(image, at, colour);
    }
    if z != 0.0 {
        let behind_arrow = if y > 0.0 { -0.4 } else { 0.4 };
        let word = if z > 0.0 { "⊗ away" } else { "⊙ nearer" };
        tags.put(image, [at[0], at[1] + behind_arrow * length], word, colour);
    }
}

/// The timestep that shows the answer best, among those that have a picture.
fn moment_of(toolbox: &Toolbox, question: &Question, answer: &Answer) -> Timestep {
    let own = match &answer.value {
        AnswerValue::Timestep(timestep) => Some(*timestep),
        AnswerValue::Ranges(ranges) => {
            let longest = ranges.iter().max_by_key(|range| range.count());
            longest.map(|range| Timestep(range.first.0.midpoint(range.last.0)))
        }
        _ => answer.timestep.or(answer.range.map(|range| range.first)),
    };
    let scene = toolbox.scene();
    let wanted = own.or(question.timestep).or(question.range.map(|range| range.first));
    let wanted = wanted.unwrap_or(Timestep(scene.timesteps() / 2));
    let nearest = scene.spans().into_iter().map(|span| wanted.clamp(span.first, span.last));
    nearest.min_by_key(|at| at.0.abs_diff(wanted.0)).unwrap_or(wanted)
}

fn object_in<'a>(toolbox: &'a Toolbox, call: &Call, key: &str) -> Option<&'a Object> {
    let reference: ObjectRef = serde_json::from_value(call.arguments[key].clone()).ok()?;
    toolbox.find(reference).ok()
}

fn objects_of<'a>(toolbox: &'a Toolbox, call: &Call) -> Vec<&'a Object> {
    ["a", "b", "object", "near"].iter().filter_map(|key| object_in(toolbox, call, key)).collect()
}

/// A call as the name of a row, such as `contacts: hook, liver`.
fn title_of(toolbox: &Toolbox, call: &Call) -> String {
    let names: Vec<&str> =
        objects_of(toolbox, call).iter().map(|object| object.name.as_str()).collect();
    if names.is_empty() {
        call.tool.clone()
    } else {
        format!("{}: {}", call.tool, names.join(", "))
    }
}

/// The position and pixel at which to draw the motion that a `displacement` call measured.
pub(super) fn origin_of(
    toolbox: &Toolbox,
    call: &Call,
    at: Timestep,
) -> Result<Option<([f32; 3], [f32; 2])>> {
    if let Ok(pixel) = serde_json::from_value::<[f32; 2]>(call.arguments["near"].clone()) {
        let spot = toolbox.follow(pixel, at, Some(Span { first: at, last: at })).ok();
        return Ok(spot.and_then(|spot| Some((spot.positions[0]?, pixel))));
    }
    let Some(object) = object_in(toolbox, call, "near").or(object_in(toolbox, call, "object"))
    else {
        return Ok(None);
    };
    let landmark = Landmark::all(toolbox, Span { first: at, last: at })?.swap_remove(object.id);
    Ok(landmark.positions[0].zip(landmark.pixels[0]))
}

pub(super) fn spans_in(call: &Call, key: &str) -> Option<Vec<Span>> {
    serde_json::from_value(call.result[key].clone()).ok()
}

fn timeline(toolbox: &Toolbox, answer: &Answer, ranges: Vec<Span>) -> Timeline {
    let evidence = answer.calls.iter().filter_map(|call| {
        let row = TimelineRow::new(title_of(toolbox, call), EVIDENCE, spans_in(call, "ranges")?);
        let [unknown, unsure] =
            ["unknown", "unsure"].map(|key| spans_in(call, key).unwrap_or_default());
        Some(TimelineRow { unknown, unsure, ..row })
    });
    let mut rows = vec![TimelineRow::new("answer", ANSWER_ON_WHITE, ranges)];
    rows.extend(evidence.take(MOST_EVIDENCE_ROWS));
    Timeline { rows, timesteps: toolbox.scene().timesteps(), clock: None }
}
