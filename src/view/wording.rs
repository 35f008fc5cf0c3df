//! An answer in words, for the terminal and for pictures.

use serde_json::Value;

use crate::agent::{Answer, AnswerValue, Call};
use crate::geometry::Span;
use crate::scene::Scene;

const DIRECTIONS: [[&str; 2]; 3] =
    [["left", "right"], ["up", "down"], ["towards the camera", "away from the camera"]];
const LONGEST_FIELD: usize = 50;

pub(crate) fn in_words(scene: &Scene, answer: &Answer) -> String {
    let when = |span: &Span| {
        let [start, end] = [span.first, span.last].map(|at| scene.time_s(at));
        match span.count() {
            1 => format!("timestep {} ({start:.2} s)", span.first),
            _ => format!("timesteps {} to {} ({start:.2} to {end:.2} s)", span.first, span.last),
        }
    };
    let moment = |at| when(&Span { first: at, last: at });
    match &answer.value {
        AnswerValue::Point([x, y]) => {
            let time = answer.timestep.map_or(String::new(), |at| format!(" at {}", moment(at)));
            format!("At pixel ({x:.0}, {y:.0}){time}")
        }
        AnswerValue::Timestep(timestep) => format!("At {}", moment(*timestep)),
        AnswerValue::Ranges(ranges) if ranges.is_empty() => "At no timestep".to_owned(),
        AnswerValue::Ranges(ranges) => {
            format!("During {}", ranges.iter().map(when).collect::<Vec<_>>().join(" and "))
        }
        AnswerValue::Direction([0, 0, 0]) => {
            "In no direction that stands out from the noise".to_owned()
        }
        AnswerValue::Direction(axes) => {
            let along = axes.iter().zip(DIRECTIONS).filter(|(sign, _)| **sign != 0);
            let words: Vec<&str> =
                along.map(|(sign, words)| words[usize::from(*sign > 0)]).collect();
            format!("Direction {axes:?}: {}", words.join(", "))
        }
        AnswerValue::Number(number) => {
            [short(*number)].into_iter().chain(answer.unit.clone()).collect::<Vec<_>>().join(" ")
        }
        AnswerValue::Text(text) => text.clone(),
    }
}

/// The lines that follow an answer: how the question was read, and the note.
pub(crate) fn remarks(answer: &Answer) -> impl Iterator<Item = String> {
    let doubt = answer.doubtful.then(|| "This answer is in doubt.".to_owned());
    let reading = answer.reading.as_ref().map(|reading| format!("Read as: {reading}."));
    [reading, doubt, answer.note.clone()].into_iter().flatten()
}

/// One line: the call, and those of its results that are not long series.
pub(crate) fn call_in_words(call: &Call) -> String {
    let fields = call.result.as_object().into_iter().flatten();
    let fields = fields.filter(|(key, _)| !["range", "units"].contains(&key.as_str()));
    let fields = fields.map(|(key, value)| (key, compact(value)));
    let shown = fields.filter(|(key, text)| *key == "error" || text.len() <= LONGEST_FIELD);
    let shown: Vec<String> = shown.map(|(key, text)| format!("{key} {text}")).collect();
    let result = if shown.is_empty() { String::new() } else { format!(" -> {}", shown.join(", ")) };
    format!("{} {}{result}", call.tool, call.arguments)
}

fn compact(value: &Value) -> String {
    match value {
        Value::Number(number) => number.as_f64().map_or_else(String::new, short),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(compact).collect::<Vec<_>>().join(", "))
        }
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Three digits, or all of the whole part.
fn short(number: f64) -> String {
    if number.abs() >= 100.0 {
        return format!("{number:.0}");
    }
    format!("{number:.2e}").parse().unwrap_or(number).to_string()
}
