use super::choice::Choices;
use super::statement;
use super::yes_no::Whether;
use crate::fuzzer::fuzz_text;

const QUESTIONS: [&str; 3] = [
    "What is the left tool doing? (a) Retraction (b) Applying clip (c) E. coli (d) Clip",
    "Select all that apply.\nA. < 5 mm\nB. > 5 mm\nC) B cells\nD: none",
    "Which? A) Cutting, B) Vitamin C; C) 1.5 cm",
];
const REPLIES: [&str; 6] = [
    "The tool pulls, so it is not (b).\n**The answer is:** Option (a) Retraction",
    "A, C and D",
    "Therefore the most likely cause is E. coli, because it fits. Wait: \\boxed{\\text{B}}",
    "- (a) Retraction\n- (d) Clip isn't seen\n<answer>ABD</answer>",
    "Rating: 4/5. Verdict: no error ```json\n{\"error\": 0, \"steps\": [\"Match\"]}\n```",
    "True. 1. The needle stays in view.",
];
const WORDS: [&str; 14] = [
    "(a)", "B.", " or ", " and ", "answer:", "not", "option ", "\n", "(", ")", "{", "}", "/", "：",
];

#[test]
fn replies_pick_only_options_that_exist() {
    let questions = QUESTIONS.map(Choices::in_question);
    fuzz_text(2000, &REPLIES, &WORDS, |reply| {
        let picks = questions.each_ref().map(|choices| picks(choices, reply));
        let rating = statement::number_up_to(5, reply);
        assert!(rating.is_none_or(|rating| (1..=5).contains(&rating)));
        let values = statement::json_values(reply);
        assert!(values.iter().all(|value| value.is_object() || value.is_array()));
        let verdicts = [Whether::True, Whether::Error, Whether::Right].map(|it| it.said_in(reply));
        format!("{picks:?} {verdicts:?}")
    });
}

#[test]
fn questions_give_options_that_can_be_picked() {
    fuzz_text(1000, &QUESTIONS, &WORDS, |question| {
        let choices = Choices::in_question(question);
        assert_ne!(choices.0.len(), 1);
        let own_texts = choices.0.iter().map(String::as_str);
        REPLIES.into_iter().chain(own_texts).map(|reply| picks(&choices, reply)).collect()
    });
}

fn picks(choices: &Choices, reply: &str) -> String {
    let several = choices.several(reply).into_iter().flatten();
    let single = [choices.one(reply), choices.gold(reply), choices.by_name(reply)];
    let letters: String = several.chain(single.into_iter().flatten()).collect();
    assert!(choices.0.is_empty() || letters.chars().all(|letter| choices.text(letter).is_some()));
    letters
}
