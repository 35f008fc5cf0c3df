//! From a model's final reply to an answer that holds in the scene.

use super::grid::Places;
use super::reading::{self, Stated};
use crate::Result;
use crate::agent::{Answer, AnswerValue, Call, Question};
use crate::geometry::{Span, Timestep};
use crate::llm::Reply;
use crate::scene::Scene;

/// The caller names the method.
fn plain(value: AnswerValue) -> Answer {
    Answer::new(value, "")
}

pub(super) fn no_answer(why: &str) -> Answer {
    Answer { declined: true, ..plain(AnswerValue::Text(format!("No answer: the model {why}."))) }
}

/// `calls` is `None` for a model that had no tools, and so knows nothing of the geometry.
pub(super) fn conclude(
    scene: &Scene,
    question: &Question,
    reply: &Reply,
    places: Places,
    calls: Option<&[Call]>,
) -> Result<Answer> {
    if reply.text.is_empty() {
        return Ok(no_answer(match reply.cut_off {
            true => "was cut off by the token limit before it answered",
            false => "gave only empty replies",
        }));
    }
    let words = |note: Option<&str>| Answer {
        note: note.map(str::to_owned),
        ..plain(AnswerValue::Text(reply.text.clone()))
    };
    if reply.cut_off {
        // What looks like an answer in half a reply may be one that was about to be rejected.
        return Ok(words(Some("The reply was cut off by the token limit.")));
    }
    let Some(stated) = reading::read(&reply.text, question.expects) else { return Ok(words(None)) };

    let last_asked =
        calls.into_iter().flatten().rev().find_map(|call| call.arguments["timestep"].as_u64());
    let moment = |stated: Option<Timestep>| {
        let known = question.timestep.or(stated).or(last_asked.map(|at| Timestep(at as usize)));
        known.or(question.range.map(|range| range.first)).unwrap_or(Timestep(0))
    };
    let whole = Span::new(0, scene.timesteps() - 1);
    let typed = match stated {
        Stated::Position(position, at) if calls.is_some() => {
            projected(scene, position.map(|x| x as f32), moment(at))?
        }
        Stated::Position(..) => None,
        Stated::Place(place, at) => {
            let (pixel, timestep) = (places.pixel(place).map(|x| x as f32), moment(at));
            let position = if calls.is_some() { surface_at(scene, pixel, timestep)? } else { None };
            whole.contains(timestep).then(|| point(pixel, position, timestep))
        }
        Stated::Moment(timestep) => {
            whole.contains(timestep).then(|| plain(AnswerValue::Timestep(timestep)))
        }
        Stated::Ranges(ranges) => {
            let within =
                whole.timesteps().filter(|&at| ranges.iter().any(|range| range.contains(at)));
            let runs = Span::runs(within);
            (runs.is_empty() == ranges.is_empty()).then(|| plain(AnswerValue::Ranges(runs)))
        }
        Stated::Direction(axes) => {
            Some(Answer { range: question.range, ..plain(AnswerValue::Direction(axes)) })
        }
        Stated::Number(number) => Some(plain(AnswerValue::Number(number))),
    };
    Ok(typed.unwrap_or_else(|| words(Some("The place or time in this reply is not in the scene."))))
}

fn point(pixel: [f32; 2], position: Option<[f32; 3]>, timestep: Timestep) -> Answer {
    Answer { position, timestep: Some(timestep), ..plain(AnswerValue::Point(pixel)) }
}

fn projected(scene: &Scene, position: [f32; 3], timestep: Timestep) -> Result<Option<Answer>> {
    let pixel =
        scene.window_at(timestep)?.and_then(|window| window.camera(timestep)?.project(position));
    Ok(pixel.map(|pixel| point(pixel, Some(position), timestep)))
}

/// The world position of what a pixel shows.
fn surface_at(scene: &Scene, pixel: [f32; 2], timestep: Timestep) -> Result<Option<[f32; 3]>> {
    let seen = scene.window_at(timestep)?.zip(scene.maps(timestep)?);
    Ok(seen.and_then(|(window, maps)| {
        let depth =
            maps.depth.nearest(scene.scaling().to_working(pixel)).filter(|depth| *depth > 0.0)?;
        Some(window.camera(timestep)?.unproject(pixel, depth))
    }))
}
