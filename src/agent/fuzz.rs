use super::{AnswerValue, Question, ask_rules};
use crate::fuzzer::{ending, fuzz_text};
use crate::tools::sketch::{OBJECTS, ONCE, sketch, story};

#[test]
fn questions_are_answered_within_the_scene_or_declined() {
    let questions = [
        "When is the grasper not touching the gallbladder?",
        "Where does the left instrument's tip grip the tissue at timestep 6?",
        "In which direction does the hook move between 2 and 3.5 seconds?",
        "How far is the hook from the liver at frame 48, in mm?",
        "How many times does the grasper grab the organ that it pulls before 0:02?",
        "At what moment does the gallbladder first stop moving after it is released?",
        "How long is the hook in view during the last 5 timesteps?",
        "What is at pixel (20, 30)? Does it touch object 1?",
    ];
    let vocabulary = include_str!("../../assets/questions.txt").split_inclusive(' ');
    let words: Vec<&str> = vocabulary.chain(OBJECTS).collect();
    let (toolbox, _folder) = sketch(&OBJECTS, &ONCE, story);
    let timesteps = toolbox.scene().timesteps();
    fuzz_text(600, &questions, &words, |text| {
        let value = ask_rules(&toolbox, &Question::new(text)).map(|answer| answer.value);
        let is_within = match &value {
            Ok(AnswerValue::Timestep(timestep)) => timestep.0 < timesteps,
            Ok(AnswerValue::Ranges(spans)) => {
                spans.iter().all(|span| span.first <= span.last && span.last.0 < timesteps)
            }
            Ok(AnswerValue::Point(pixel)) => pixel.iter().all(|along| along.is_finite()),
            Ok(AnswerValue::Number(number)) => number.is_finite(),
            _ => true,
        };
        assert!(is_within, "{value:?}");
        ending(value)
    });
}
