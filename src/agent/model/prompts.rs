//! What a model is told. The words are in `assets/agent/`.

use std::sync::LazyLock;

use serde::Deserialize;

use super::Protocol;
use crate::agent::{AnswerKind, Question};
use crate::geometry::Timestep;
use crate::llm::Coordinates;
use crate::scene::Scene;

pub(crate) const CONVENTIONS: &str = include_str!("../../../assets/agent/conventions.txt");
const SYSTEM: &str = include_str!("../../../assets/agent/system.txt");
const SURGEON: &str = include_str!("../../../assets/agent/surgeon.txt");
const FRAMES: &str = include_str!("../../../assets/agent/frames.txt");
const PHRASE_FILE: &str = include_str!("../../../assets/agent/phrases.json");

/// Every prompt, for telling whether two runs used the same ones.
pub(crate) const ALL: [&str; 5] = [CONVENTIONS, SYSTEM, SURGEON, FRAMES, PHRASE_FILE];

#[derive(Deserialize)]
pub(super) struct Phrases {
    request: String,
    choice: String,
    position: String,
    pixel: String,
    timestep: String,
    ranges: String,
    direction: String,
    number: String,
    pixels: String,
    grid1000: String,
    marks: String,
    surgeon: String,
    pub video: String,
    pub last_step: String,
}

pub(super) static PHRASES: LazyLock<Phrases> =
    LazyLock::new(|| serde_json::from_str(PHRASE_FILE).expect("the embedded phrases are valid"));

/// The scene's length, size and units in a sentence or two.
pub(crate) fn describe(scene: &Scene) -> String {
    format!(
        "The clip has timesteps 0 to {}, {:.2} s apart, from {:.2} s. Its picture is {} pixels. \
         Units of length: {}.",
        scene.timesteps() - 1,
        scene.stride() as f64 / scene.fps(),
        scene.time_s(Timestep(0)),
        scene.size(),
        scene.units(),
    )
}

fn filled(template: &str, scene: &Scene, coordinates: Coordinates) -> String {
    let places = match coordinates {
        Coordinates::Pixels => &PHRASES.pixels,
        Coordinates::Grid1000 => &PHRASES.grid1000,
    };
    template.replace("{scene}", &describe(scene)).replace("{coordinates}", places)
}

pub(super) fn for_tools(
    protocol: Protocol,
    scene: &Scene,
    coordinates: Coordinates,
    objects: &str,
) -> String {
    let template = if protocol == Protocol::Paper { SURGEON } else { SYSTEM };
    let prompt = filled(template, scene, coordinates)
        .replace("{conventions}", CONVENTIONS)
        .replace("{surgeon}", &PHRASES.surgeon);
    prompt.replace("{objects}", objects)
}

pub(super) fn for_frames(
    protocol: Protocol,
    scene: &Scene,
    coordinates: Coordinates,
    marks: bool,
) -> String {
    let marks = if marks { PHRASES.marks.as_str() } else { "" };
    let role =
        if protocol == Protocol::Paper { format!("{} ", PHRASES.surgeon) } else { String::new() };
    role + &filled(FRAMES, scene, coordinates).replace("{marks}", marks)
}

/// The question, the time that it is about, and the form of the answer. Only a model with tools
/// can name a place in 3D.
pub(super) fn question(question: &Question, has_tools: bool) -> String {
    let phrases = &*PHRASES;
    let mut lines = vec![question.text.clone()];
    lines.extend(question.timestep.map(|at| format!("The question is about timestep {at}.")));
    lines.extend(question.range.map(|range| {
        format!("The question is about timesteps {} to {}.", range.first, range.last)
    }));
    let forms = [
        (AnswerKind::Point, if has_tools { &phrases.position } else { &phrases.pixel }),
        (AnswerKind::Timestep, &phrases.timestep),
        (AnswerKind::Ranges, &phrases.ranges),
        (AnswerKind::Direction, &phrases.direction),
        (AnswerKind::Number, &phrases.number),
    ];
    match question.expects {
        None => {
            lines.push(format!("\n{}", phrases.choice));
            lines.extend(forms.map(|(_, form)| format!("- {form}")));
        }
        Some(expected) => {
            let form = forms.iter().find(|(kind, _)| *kind == expected);
            lines.extend(form.map(|(_, form)| format!("\n{} {form}", phrases.request)));
        }
    }
    lines.join("\n")
}
