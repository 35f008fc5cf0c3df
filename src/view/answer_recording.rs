//! A Rerun recording of a scene with each tool call that led to an answer.

use std::path::Path;

use re_sdk_types::archetypes::{
    Arrows3D, Clear, LineStrips3D, Points3D, Scalars, SeriesLines, SeriesPoints, TextDocument,
};
use re_sdk_types::components::Radius;
use serde_json::Value;

use super::answer_picture::{ANSWER, origin_of, spans_in};
use super::layout::AnswerPanes;
use super::recording::{Recording, rerun_colour};
use super::{ViewOptions, call_in_words, in_words};
use crate::agent::{Answer, Call, Question};
use crate::geometry::{Span, Timestep};
use crate::tools::Toolbox;
use crate::{Result, draw};

/// The results that are one number per timestep.
const SERIES: [&str; 6] = ["distances", "scores", "gaps", "depths", "speeds", "stretch"];

/// Saves the scene's recording with the answer and its evidence: the calls as text, their series
/// as plots, and their points, paths and arrows in the cloud.
pub fn save_answer_recording(
    toolbox: &Toolbox,
    question: &Question,
    answer: &Answer,
    path: impl AsRef<Path>,
) -> Result<()> {
    // A model's results were rounded and cut short, so those calls are made again in full.
    let in_full = |call: &Call| {
        let again =
            answer.tokens.and_then(|_| toolbox.call(&call.tool, call.arguments.clone()).ok());
        Call {
            result: again.map_or_else(|| call.result.clone(), |output| output.value),
            ..call.clone()
        }
    };
    let succeeded = answer.calls.iter().zip(1..).filter(|(call, _)| call.result["error"].is_null());
    let calls: Vec<(Call, usize)> =
        succeeded.map(|(call, number)| (in_full(call), number)).collect();
    let plots = calls.iter().any(|(call, _)| SERIES.iter().any(|key| call.result[key].is_array()));
    let panes = Some(AnswerPanes { plots });
    let options = ViewOptions { range: windows_asked(toolbox, question), ..ViewOptions::default() };
    let recording = Recording::create(toolbox, &options, panes, path.as_ref())?;
    recording.log_scene()?;

    let mut lines = vec![question.text.clone(), in_words(toolbox.scene(), answer)];
    lines.extend(answer.note.clone());
    let numbered = answer.calls.iter().zip(1..);
    lines.extend(numbered.map(|(call, number)| format!("{number}. {}", call_in_words(call))));
    // Plain text: as Markdown, a model's reply could make the viewer fetch a picture.
    recording.log_static("answer", &TextDocument::new(lines.join("\n\n")))?;

    for (call, number) in &calls {
        let shown = Shown { recording: &recording, toolbox, call, number: *number };
        shown.plot()?;
        shown.place()?;
    }
    if let Some(position) = answer.position {
        recording.log_static("world/answer", &marker(position, "answer", ANSWER))?;
    }
    recording.finish()
}

/// The windows that the question names a time in. All of an hour's scene would take gigabytes.
fn windows_asked(toolbox: &Toolbox, question: &Question) -> Option<Span> {
    let asked = question.range.or(question.timestep.map(|at| Span { first: at, last: at }))?;
    let mut spans = toolbox.scene().spans();
    spans.retain(|span| span.first <= asked.last && asked.first <= span.last);
    Some(Span { first: spans.first()?.first, last: spans.last()?.last })
}

fn marker(position: [f32; 3], label: &str, colour: draw::Colour) -> Points3D {
    let point = Points3D::new([position]).with_labels([label]).with_colors([rerun_colour(colour)]);
    point.with_radii([Radius::new_ui_points(7.0)])
}

/// One call on its way into the recording.
struct Shown<'a> {
    recording: &'a Recording<'a>,
    toolbox: &'a Toolbox,
    call: &'a Call,
    number: usize,
}

impl Shown<'_> {
    /// A series' entries with their timesteps.
    fn series(&self, key: &str) -> impl Iterator<Item = (Timestep, &Value)> {
        let first = self.call.result["range"][0].as_u64().unwrap_or(0) as usize;
        (first..).map(Timestep).zip(self.call.result[key].as_array().into_iter().flatten())
    }

    fn plot(&self) -> Result<()> {
        let Some(key) = SERIES.into_iter().find(|key| self.call.result[key].is_array()) else {
            return Ok(());
        };
        let entity = format!("series/{}/{key}", self.number);
        let colour = rerun_colour(draw::colour(self.number - 1));
        let style = SeriesLines::new().with_names([format!("{}. {key}", self.number)]);
        self.recording.log_static(&entity, &style.with_colors([colour]))?;
        // The ranges that the tool decided on are dots along the curve that it decided from.
        let (ranges, chosen) =
            (spans_in(self.call, "ranges"), format!("series/{}/ranges", self.number));
        if ranges.is_some() {
            let dots = SeriesPoints::new().with_names([format!("{}. ranges", self.number)]);
            self.recording
                .log_static(&chosen, &dots.with_colors([colour]).with_marker_sizes([4.0]))?;
        }
        for (timestep, entry) in self.series(key) {
            self.recording.go_to(timestep);
            let Some(value) = entry.as_f64() else {
                self.recording.log(entity.as_str(), &Clear::flat())?;
                continue;
            };
            self.recording.log(entity.as_str(), &Scalars::single(value))?;
            if ranges.iter().flatten().any(|range| range.contains(timestep)) {
                self.recording.log(chosen.as_str(), &Scalars::single(value))?;
            }
        }
        Ok(())
    }

    fn place(&self) -> Result<()> {
        let (entity, result) = (format!("world/calls/{}", self.number), &self.call.result);
        let (colour, width) = (draw::WHITE, Radius::new_ui_points(2.0));
        let point = |value: &Value| serde_json::from_value::<[f32; 3]>(value.clone()).ok();
        if let Some(position) = point(&result["position"]) {
            self.recording
                .log_static(&entity, &marker(position, &self.number.to_string(), colour))?;
        }
        let path: Vec<Option<[f32; 3]>> =
            self.series("positions").map(|(_, at)| point(at)).collect();
        if !path.is_empty() {
            let known = path
                .split(Option::is_none)
                .map(|run| run.iter().flatten().copied().collect::<Vec<_>>());
            let strips = LineStrips3D::new(known).with_colors([rerun_colour(colour)]);
            self.recording.log_static(&entity, &strips.with_radii([width]))?;
        }
        let start = self.call.arguments["start"].as_u64().map(|at| Timestep(at as usize));
        if let Some((vector, start)) = point(&result["vector"]).zip(start)
            && let Some((origin, _)) = origin_of(self.toolbox, self.call, start)?
            && let Some(camera) =
                self.toolbox.scene().window_at(start)?.and_then(|it| it.camera(start).copied())
        {
            // The vector is in the camera's axes at the start.
            let in_world: [f32; 3] = (camera.camera_from_world.rotation().transpose()
                * nalgebra::Vector3::from(vector))
            .into();
            let arrow = Arrows3D::from_vectors([in_world]).with_origins([origin]);
            self.recording.log_static(
                &entity,
                &arrow.with_colors([rerun_colour(ANSWER)]).with_radii([width]),
            )?;
        }
        Ok(())
    }
}
