use super::reading::{Stated, read};
use crate::agent::AnswerKind::{Direction, Number, Point, Ranges, Timestep};
use crate::fuzzer::fuzz_text;

#[test]
fn final_replies_give_only_sound_answers() {
    let replies = [
        "So:\n```json\n{\"timestep\": 2, \"pixel\": [3.5, \"4\"]}\n```",
        r#"{"kind": "ranges", "answer": [[0, 3], [7, 7]]}"#,
        r#"{"direction": {"x": 0.02, "y": -0.03, "z": 0}}"#,
        "They touch twice.\nAnswer: **2**.",
    ];
    let words = ["position", "ranges", "number", "answer", "{", "}", "[", "]", ",", ":", "\"inf\""];
    fuzz_text(5000, &replies, &words, |reply| {
        let kinds = [Point, Timestep, Ranges, Direction, Number].map(Some);
        let answers = kinds.into_iter().chain([None]).filter_map(|kind| read(reply, kind));
        let answers: Vec<Stated> = answers.collect();
        assert!(answers.iter().all(is_sound), "{answers:?}");
        format!("{answers:?}")
    });
}

fn is_sound(answer: &Stated) -> bool {
    match answer {
        Stated::Position(position, _) => position.iter().all(|along| along.is_finite()),
        Stated::Place(place, _) => place.iter().all(|along| along.is_finite()),
        Stated::Ranges(spans) => spans.iter().all(|span| span.first <= span.last),
        Stated::Direction(signs) => signs.iter().all(|sign| (-1..=1).contains(sign)),
        Stated::Number(number) => number.is_finite(),
        Stated::Moment(_) => true,
    }
}
