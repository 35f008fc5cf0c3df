//! Which option a reply picks: invented traps, real replies, and noise.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::choice::Choices;
use super::statement;
use super::yes_no::Whether;
use crate::equipment;

fn actions() -> Choices {
    Choices::in_question(
        "Doing? (a) Retraction (b) Suturing (c) Applying clip (d) E. coli (e) Clip",
    )
}

fn several(choices: &Choices, reply: &str) -> Option<String> {
    choices.several(reply).map(|letters| letters.into_iter().collect())
}

#[test]
fn options_are_found_inline_and_on_lines() {
    for question in [
        "What is (the left) tool(s) doing? (a) Cutting (b) Vitamin C (c) 1.5 cm",
        "In panel (a), what?\n(a) Cutting\n(b) Vitamin C\n(c) 1.5 cm\nPick one.",
        "Select one option.\r\nA. Cutting\r\nB. Vitamin C\r\nC. 1.5 cm",
        "Which? A) Cutting, B) Vitamin C; C) 1.5 cm",
    ] {
        assert_eq!(
            Choices::in_question(question).0,
            ["Cutting", "Vitamin C", "1.5 cm"],
            "{question}"
        );
    }
    assert_eq!(Choices::in_question("Is this hepatitis A. Or not?"), Choices::default());
}

#[test]
fn gold_is_a_letter_a_text_or_both_if_they_agree() {
    for gold in ["b", "B", "(b)", "suturing", "(b) Suturing", "B. Suturing", " Option (b) "] {
        assert_eq!(actions().gold(gold), Some('B'), "{gold}");
    }
    assert_eq!(actions().gold("E. coli"), Some('D'));
    for gold in ["(a) Suturing", "z", "Stapling", "", "a, b"] {
        assert_eq!(actions().gold(gold), None, "{gold}");
    }
}

#[test]
fn the_answer_is_found_however_it_is_put() {
    for reply in [
        "B",
        "b.",
        "**(b)**",
        "B) Suturing",
        "Suturing.",
        "The tool is suturing.",
        "B. The needle passes through tissue.",
        "Option (a) fails. (c) too.\nThe answer is: Option (b) Suturing",
        "The answer is (a). Wait, there is a needle. The answer is (b).",
        "Answer: B because a needle is seen, not A",
        "The answer is B. This answer is based on a needle. A wrong answer is C.",
        "The answer is B. A needle is visible.",
        "The answer is a suturing step.",
        "The answer is sewing (B).",
        "Final answer: The action shown is (b).",
        "## Final Answer\n\nB",
        "A is tempting, but\n\nB",
        "A needle is held. Therefore, the most likely action is B. Suturing.",
        "The answer is (b)\n(a) is wrong, as nothing is pulled.",
        r"So $\boxed{\text{B}}$",
        "<answer>b</answer>",
        r#"{"reason": "not A", "answer": "B"}"#,
    ] {
        assert_eq!(actions().one(reply), Some('B'), "{reply}");
    }
    assert_eq!(actions().one("The answer is a."), Some('A'));
    assert_eq!(actions().one("Answer: applying clip"), Some('C'));
    assert_eq!(actions().one("Answer: E. coli"), Some('D'));
}

#[test]
fn an_article_or_a_letter_in_the_reasoning_is_never_the_answer() {
    for reply in [
        "A grasper is holding the tissue.",
        "a needle",
        "The answer is a grasper.",
        "Answer: A tool that I cannot name",
        "The answer is: C-arm imaging",
        "The answer is e.g. cutting",
        "I considered option B and option C, and I need a better image.",
        "(a) Retraction is unlikely here.",
        "(a) Retraction: tissue is slack.\n(b) Suturing: there is a needle.\n(c) Applying clip",
        "(a) Retraction\n(b) Suturing\n(c) Applying clip",
        "Options that can be ruled out:\n(c) Applying clip",
        "The answer is not A.",
        "The answer is not suturing.",
        "The answer is A or B.",
        "Answer: A/B",
        "Answer: A, B",
        "The answer is (z).",
        "The answer is a (blunt) grasper.",
        "The answer is something sharper than (a).",
        "The answer is sewing (b) or pulling (a).",
        "Answer: the tool is a grasper.",
        "The answer is B. Hmm. Final answer: I cannot tell.",
        "The least likely is C, so the worst fit is not clear.",
        "The most likely action is (a), but the tissue is slack. Let me look again",
        "To decide whether this is suturing I first look at the",
        "",
    ] {
        assert_eq!(actions().one(reply), None, "{reply}");
    }
}

#[test]
fn several_options_are_read_as_a_set() {
    for reply in [
        "A, B, E",
        "E,a and B.",
        "ABE",
        "A B E",
        "Not C. The final answer is: A, B, and E.",
        "The correct options are A (pulling), B (sewing) and E (a clip).",
        "A) Retraction, B) Suturing, E) Clip",
        "Therefore, the steps are:\n\nA. Retraction\nB. Suturing\nE. Clip\n\nC is absent.",
        "Answer: retraction, suturing and a clip",
        "The answers are A) pulling, B) sewing, and E) clipping.",
        "So they are:\n\nA. It pulls.\n\nB. It sews.\n\nE. It clips.\n\nThat is all.",
        "Answer: A, B, E\nC. is not seen.",
    ] {
        assert_eq!(several(&actions(), reply).as_deref(), Some("ABE"), "{reply}");
    }
    assert_eq!(several(&actions(), "Answer: B, a needle is seen").as_deref(), Some("B"));
    assert_eq!(several(&actions(), "So they are:\nA. It pulls.\n\nB. This is not seen."), None);
}

#[test]
fn the_real_replies_of_healthgpt_are_read() {
    let read = |mode: &str| -> Option<Vec<(usize, String)>> {
        let path =
            equipment::shared(&format!("data/evaluators/m3cotbench/predictions_{mode}.json"))?;
        let records: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let text = |record: &Value, key: &str| record[key].as_str().unwrap().to_owned();
        Some(
            records
                .iter()
                .map(|r| (text(r, "index").parse().unwrap(), text(r, "prediction")))
                .collect(),
        )
    };
    let (Some(direct), Some(cot)) = (read("direct"), read("cot")) else { return };
    // The questions were not released with them, so the options are unknown.
    let unknown = Choices::default();
    let picks: Vec<String> =
        direct.iter().filter_map(|(_, reply)| several(&unknown, reply)).collect();
    assert_eq!(picks.iter().filter(|letters| letters.len() > 1).count(), 65);
    // 130 bare letters, and 7 with the option's text.
    assert_eq!(direct.iter().filter_map(|(_, reply)| unknown.one(reply)).count(), 137);
    for (word, truth, count) in [("True", true, 72), ("False", false, 70)] {
        let replies = direct.iter().filter(|(_, reply)| reply == word);
        assert_eq!(replies.filter(|(_, r)| Whether::True.said_in(r) == Some(truth)).count(), count);
    }

    // Model-labelled: what each of these step-by-step replies picks.
    let reply = |index: usize| &cot.iter().find(|record| record.0 == index).unwrap().1;
    for (index, letters) in [
        (7, "B"),
        (14, "C"),
        (22, "ABCE"),
        (37, "C"),
        (38, "B"),
        (46, "B"),
        (63, "B"),
        (73, "A"),
        (88, "D"),
        (95, "A"),
        (109, "C"),
        (170, "F"),
        (191, "A"),
        (194, "C"),
        (202, "B"),
        (206, "D"),
        (231, "C"),
        (240, "B"),
        (241, "A"),
        (255, "ABCDEF"),
        (261, "ABCH"),
        (274, "B"),
        (294, "D"),
        (361, "ABCDEF"),
        (367, "A"),
        (378, "B"),
        (379, "A"),
        (396, "B"),
    ] {
        assert_eq!(several(&unknown, reply(index)).as_deref(), Some(letters), "{}", reply(index));
    }
    // "The diagnosis is a corneal ulcer", "either B or D", and the like.
    for index in [6, 230, 244, 273, 285, 345, 368, 392] {
        assert_eq!(unknown.one(reply(index)), None, "{}", reply(index));
    }
    for (index, truth) in [(10, true), (20, false), (23, true), (86, true), (280, false)] {
        assert_eq!(Whether::True.said_in(reply(index)), Some(truth), "{}", reply(index));
    }
    for (_, reply) in cot.iter().chain(&direct) {
        let letters = several(&unknown, reply).unwrap_or_default();
        assert!(letters.chars().all(|letter| reply.contains(letter)), "{reply}");
    }
}

fn survives(text: &str) {
    let found = Choices::in_question(text);
    for choices in [&actions(), &found] {
        let picks = choices.several(text).into_iter().flatten();
        for letter in
            picks.chain(choices.one(text)).chain(choices.by_name(text)).chain(choices.gold(text))
        {
            assert!(choices.0.is_empty() || choices.text(letter).is_some(), "{text:?}");
        }
    }
    for whether in [Whether::True, Whether::Error, Whether::Right] {
        whether.said_in(text);
    }
    assert!(statement::number_up_to(5, text).is_none_or(|number| (1..=5).contains(&number)));
    assert!(statement::json_values(text).iter().all(|json| json.is_object() || json.is_array()));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_bytes_give_an_option_or_none(bytes in prop::collection::vec(any::<u8>(), 0..200)) {
        survives(&String::from_utf8_lossy(&bytes));
    }

    #[test]
    fn any_mix_of_answer_words_gives_an_option_or_none(
        text in r#"(The answer is|Option |\([a-f]\)|[A-Fa-f][.)]?|ſ|K|İ|so |is |Suturing|\\boxed\{|[{}":,.\n ]|\PC){0,24}"#,
    ) {
        survives(&text);
    }

    #[test]
    fn a_mutated_reply_gives_an_option_or_none(edits in prop::collection::vec((0..70usize, any::<u8>()), 1..6)) {
        let mut bytes = b"Which? (a) Clip (b) Cut\nSo it is (a).\nThe answer is: Option (b) Cut. {}".to_vec();
        edits.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        survives(&String::from_utf8_lossy(&bytes));
    }

    #[test]
    fn no_reasoning_outweighs_the_last_marker(reasoning in r"([A-Ea-e]|[ .,()\n]|answer is |Clip ){0,40}") {
        prop_assert_eq!(actions().one(&format!("{reasoning}\nThe answer is: Option (b)")), Some('B'));
    }
}
