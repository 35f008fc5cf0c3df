//! The paper's 2D baselines: a model that sees the frames and has no tools.

use super::Protocol;
use super::conclusion::conclude;
use super::grid::Places;
use super::prompts;
use crate::agent::{Answer, Question};
use crate::geometry::{Size, Span, Timestep};
use crate::llm::{Client, Image, Message, Part, Request};
use crate::media::VideoWriter;
use crate::tools::Toolbox;
use crate::{Error, Result, draw};

/// A longer stretch is sampled evenly. The benchmark's clips have 20 timesteps.
const MOST_FRAMES: usize = 32;

/// Shows the timestep or the range that the question is about, or else the whole clip. With
/// `marks`, objects are outlined and carry their number and class (Set-of-Mark prompting).
pub(crate) fn ask_frames(
    toolbox: &Toolbox,
    question: &Question,
    client: &Client,
    marks: bool,
    protocol: Protocol,
) -> Result<Answer> {
    let (scene, moment) =
        (toolbox.scene(), question.timestep.map(|at| Span { first: at, last: at }));
    let shown = moment.or(question.range).unwrap_or(Span::new(0, scene.timesteps() - 1));
    let captions: Vec<String> =
        scene.objects().iter().map(|object| format!("{} {}", object.id, object.class)).collect();
    let (step, mut frames) = (shown.count().div_ceil(MOST_FRAMES).max(1), Vec::new());
    for timestep in shown.timesteps().step_by(step) {
        let Some(mut image) = scene.image(timestep.0 * scene.stride())? else { continue };
        if marks && let Some(maps) = scene.maps(timestep)? {
            draw::masks(&mut image, &maps.objects);
            draw::Tags::sparing(&image, toolbox.tip_pixels(timestep)?).captions(
                &mut image,
                &maps.objects,
                &captions,
            );
        }
        frames.push((timestep, image));
    }
    let mut parts = Vec::new();
    if let (Protocol::Paper, [(first, _), .., (last, _)]) = (protocol, &frames[..]) {
        let words = prompts::PHRASES
            .video
            .replace("{first}", &first.to_string())
            .replace("{last}", &last.to_string());
        let fps = scene.fps() / (step * scene.stride()) as f64;
        parts.extend([
            Part::Text(words.replace("{count}", &frames.len().to_string())),
            video(&frames, fps)?,
        ]);
    } else {
        for (timestep, image) in &frames {
            parts.extend([
                Part::Text(format!("Timestep {timestep}:")),
                Part::Image(Image::new(image)?),
            ]);
        }
    }
    parts.push(Part::Text(prompts::question(question, false)));
    let coordinates = client.coordinates();
    let system = Message::System(prompts::for_frames(protocol, scene, coordinates, marks));
    let reply = client
        .chat(&Request { messages: vec![system, Message::User(parts)], tools: Vec::new() })?;
    let answer =
        conclude(scene, question, &reply, Places { coordinates, size: scene.size() }, None)?;
    let method = if marks { "mllm-som" } else { "mllm" }.to_owned();
    Ok(Answer { method, tokens: Some(reply.usage), ..answer })
}

fn video(frames: &[(Timestep, image::RgbImage)], fps: f64) -> Result<Part> {
    let folder =
        tempfile::tempdir().map_err(|error| Error::writing(&std::env::temp_dir(), error))?;
    let path = folder.path().join("clip.mp4");
    let mut writer = VideoWriter::create(&path, Size::of(&frames[0].1), fps)?;
    frames.iter().try_for_each(|(_, image)| writer.push(image))?;
    writer.finish()?;
    Ok(Part::video(&std::fs::read(&path).map_err(|error| Error::reading(&path, error))?))
}
