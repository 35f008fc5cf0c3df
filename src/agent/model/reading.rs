//! Finds the typed answer in a model's final reply.

use serde_json::Value;

use crate::agent::AnswerKind;
use crate::geometry::{Span, Timestep};

/// An answer as the model gave it, not yet checked against the scene.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Stated {
    Position([f64; 3], Option<Timestep>),
    /// In the model's own coordinates.
    Place([f64; 2], Option<Timestep>),
    Moment(Timestep),
    Ranges(Vec<Span>),
    Direction([i8; 3]),
    Number(f64),
}

/// The keys of each kind, with those that models use unasked. A place has a timestep too, so the
/// order matters.
const KEYS: [(AnswerKind, &[&str]); 5] = [
    (AnswerKind::Point, &["position", "pixel", "point", "point_2d"]),
    (AnswerKind::Ranges, &["ranges"]),
    (AnswerKind::Direction, &["direction"]),
    (AnswerKind::Number, &["number"]),
    (AnswerKind::Timestep, &["timestep"]),
];

/// `None` for plain words. If no kind is expected, only an object that ends the reply counts:
/// one in the middle of a sentence is a quotation.
pub(super) fn read(reply: &str, expects: Option<AnswerKind>) -> Option<Stated> {
    let is_filler = |letter: char| letter.is_whitespace() || "`.*]".contains(letter);
    let objects = objects_in(reply);
    let Some(kind) = expects else {
        let (object, rest) = objects.last()?;
        return from_object(object, None).filter(|_| rest.chars().all(is_filler));
    };
    let in_objects = objects.iter().rev().find_map(|(object, _)| from_object(object, expects));
    in_objects.or_else(|| {
        let last_line = reply.lines().rev().find(|line| !line.chars().all(is_filler))?;
        let bare = last_line.rsplit(':').next()?.trim_matches(|c| c != ']' && is_filler(c));
        of_kind(kind, &serde_json::from_str(bare).ok()?, None)
    })
}

/// Each outermost JSON object, with the text that follows it.
fn objects_in(text: &str) -> Vec<(Value, &str)> {
    let (mut objects, mut rest) = (Vec::new(), text);
    while let Some(start) = rest.find('{') {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let object = values.next().and_then(Result::ok);
        rest = &rest[start + if object.is_some() { values.byte_offset() } else { 1 }..];
        objects.extend(object.map(|object| (object, rest)));
    }
    objects
}

fn from_object(object: &Value, expects: Option<AnswerKind>) -> Option<Stated> {
    let timestep = timestep(&object["timestep"]);
    let kinds = || KEYS.iter().filter(|(kind, _)| expects.is_none_or(|expected| expected == *kind));
    let keyed = kinds().find(|(_, keys)| keys.iter().any(|key| object.get(key).is_some()));
    if let Some((kind, keys)) = keyed {
        return keys.iter().find_map(|key| of_kind(*kind, &object[key], timestep));
    }
    // The form of `ask --json`, or a bare {"x", "y", "z"}.
    let named = kinds().find(|(kind, _)| serde_json::json!(kind) == object["kind"]);
    let kind = expects.or(named.map(|(kind, _)| *kind))?;
    let value = object.get("answer").unwrap_or(object);
    of_kind(kind, value, timestep).or_else(|| from_object(object.get("answer")?, expects))
}

fn of_kind(kind: AnswerKind, value: &Value, at: Option<Timestep>) -> Option<Stated> {
    match kind {
        AnswerKind::Point => (numbers(value).map(|position| Stated::Position(position, at)))
            .or_else(|| Some(Stated::Place(numbers(value)?, at))),
        AnswerKind::Timestep => timestep(value).map(Stated::Moment),
        AnswerKind::Ranges => {
            let listed = || value.as_array()?.iter().map(span).collect();
            span(value).map(|only| vec![only]).or_else(listed).map(Stated::Ranges)
        }
        AnswerKind::Direction => {
            let vector: [f64; 3] = numbers(value)?;
            let longest = vector.iter().fold(f64::MIN_POSITIVE, |longest, x| x.abs().max(longest));
            Some(Stated::Direction(vector.map(|along| (along / longest).round() as i8)))
        }
        AnswerKind::Number => number(value).map(Stated::Number),
        AnswerKind::Text => None,
    }
}

fn number(value: &Value) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    // Scenes hold `f32`, and a square of this still fits one.
    number.filter(|number| number.abs() < 1e15)
}

/// From a list, or from an object with `x`, `y` and perhaps `z`.
pub(super) fn numbers<const N: usize>(value: &Value) -> Option<[f64; N]> {
    let numbers: Option<Vec<f64>> = match value {
        Value::Array(items) => items.iter().map(number).collect(),
        _ => ["x", "y", "z"].iter().map_while(|axis| value.get(axis)).map(number).collect(),
    };
    numbers?.try_into().ok()
}

fn timestep(value: &Value) -> Option<Timestep> {
    number(value).filter(|at| *at >= 0.0).map(|at| Timestep(at.round() as usize))
}

fn span(value: &Value) -> Option<Span> {
    let [first, last] = numbers(value).filter(|[first, last]| first <= last && *last >= 0.0)?;
    Some(Span::new(first.round() as usize, last.round() as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closing_object_gives_the_kind() {
        let cases = [
            ("So:\n```json\n{\"timestep\": 4}\n```", Stated::Moment(Timestep(4))),
            (r#"{"timestep": 2, "pixel": [3, "4"]}"#, Stated::Place([3.0, 4.0], Some(Timestep(2)))),
            (r#"[{"point_2d": [3, 4], "label": "}"}]"#, Stated::Place([3.0, 4.0], None)),
            (r#"{a} {"number": 1}, no: {"ranges": []}."#, Stated::Ranges(Vec::new())),
            (
                r#"{"direction": {"x": 0.02, "y": -0.03, "z": 0.001}}"#,
                Stated::Direction([1, -1, 0]),
            ),
            (r#"{"kind": "ranges", "answer": [1, 2]}"#, Stated::Ranges(vec![Span::new(1, 2)])),
        ];
        for (reply, expected) in cases {
            assert_eq!(read(reply, None), Some(expected), "{reply}");
        }
    }

    #[test]
    fn words_and_broken_answers_are_not_typed() {
        for reply in [
            "At timestep 4.",
            r#"I called it with {"timestep": 4} and saw smoke."#,
            r#"{"position": null, "timestep": 4}"#,
            r#"{"ranges": [[5, 2]]}"#,
            r#"{"timestep": -1}"#,
            r#"{"number": "NaN"}"#,
            "{\"timestep\": 4",
        ] {
            assert_eq!(read(reply, None), None, "{reply}");
        }
        assert_eq!(read(r#"{"timestep": 4}"#, Some(AnswerKind::Ranges)), None);
    }

    #[test]
    fn an_expected_kind_may_come_bare() {
        let ranges = read("They touch twice.\nAnswer: [[0, 3], [7, 7]].", Some(AnswerKind::Ranges));
        assert_eq!(ranges, Some(Stated::Ranges(vec![Span::new(0, 3), Span::new(7, 7)])));
        let direction = read(r#"{"x": 0, "y": 1, "z": -1} it is"#, Some(AnswerKind::Direction));
        assert_eq!(direction, Some(Stated::Direction([0, 1, -1])));
        assert_eq!(read("**7**", Some(AnswerKind::Timestep)), Some(Stated::Moment(Timestep(7))));
    }
}
