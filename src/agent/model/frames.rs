//! The paper's 2D baselines: a model that sees the frames and has no tools.

use super::conclusion::conclude;
use super::grid::Places;
use super::prompts;
use crate::agent::{Answer, Question};
use crate::geometry::Span;
use crate::llm::{Client, Image, Message, Part, Request};
use crate::scene::Scene;
use crate::{Result, draw};

/// A longer stretch is sampled evenly. The benchmark's clips have 20 timesteps.
const MOST_FRAMES: usize = 32;

/// Shows the timestep or the range that the question is about, or else the whole clip. With
/// `marks`, objects are outlined and carry their number and class (Set-of-Mark prompting).
pub(crate) fn ask_frames(
    scene: &Scene,
    question: &Question,
    client: &Client,
    marks: bool,
) -> Result<Answer> {
    let moment = question.timestep.map(|at| Span { first: at, last: at });
    let shown = moment.or(question.range).unwrap_or(Span::new(0, scene.timesteps() - 1));
    let captions: Vec<String> =
        scene.objects().iter().map(|object| format!("{} {}", object.id, object.class)).collect();
    let mut parts = Vec::new();
    for timestep in shown.timesteps().step_by(shown.count().div_ceil(MOST_FRAMES).max(1)) {
        let Some(mut image) = scene.image(timestep.0 * scene.stride())? else { continue };
        if marks && let Some(maps) = scene.maps(timestep)? {
            draw::numbered(&mut image, &maps.objects, &captions);
        }
        parts.extend([
            Part::Text(format!("Timestep {timestep}:")),
            Part::Image(Image::new(&image)?),
        ]);
    }
    parts.push(Part::Text(prompts::question(question, false)));

    let coordinates = client.coordinates();
    let system = Message::System(prompts::for_frames(scene, coordinates, marks));
    let reply = client
        .chat(&Request { messages: vec![system, Message::User(parts)], tools: Vec::new() })?;
    let answer =
        conclude(scene, question, &reply, Places { coordinates, size: scene.size() }, None)?;
    let method = if marks { "mllm-som" } else { "mllm" }.to_owned();
    Ok(Answer { method, tokens: Some(reply.usage), ..answer })
}
