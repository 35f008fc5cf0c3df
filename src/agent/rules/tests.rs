//! The rules on sketches: other wordings, other names, and what they must turn down.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::*;
use crate::equipment;
use crate::geometry::{Span, Timestep};
use crate::scene::Kind;
use crate::tools::sketch::{OBJECTS, ONCE, Slab, sketch, story};

/// The answer as `ask --json` prints it, or the reason for declining.
fn ask(toolbox: &Toolbox, text: &str) -> Value {
    serde_json::to_value(ask_rules(toolbox, &Question::new(text)).unwrap()).unwrap()["answer"]
        .take()
}

#[track_caller]
fn assert_answers(toolbox: &Toolbox, cases: &[(&str, Value)]) {
    let wrong = cases.iter().map(|(text, expected)| (text, expected, ask(toolbox, text)));
    let wrong: Vec<String> = wrong
        .filter(|(_, expected, found)| found != *expected)
        .map(|(text, _, found)| format!("{text} {found}"))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn many_wordings_reach_the_right_answer() {
    let (toolbox, _folder) = sketch(&OBJECTS, &ONCE, story);
    let (grip, up) = (json!([[4, 12]]), json!([0, -1, 0]));
    assert_answers(
        &toolbox,
        &[
            ("During which timesteps do the forceps hold the gall bladder?", grip.clone()),
            ("when is the GB held by the grasper", grip.clone()),
            ("When are the grasper and the gallbladder in contact?", grip.clone()),
            ("When does the grasper clamp the infundibulum?", grip.clone()),
            ("When is the gallbladder being gripped?", grip.clone()),
            ("When is the instrument firmly grasping the gallbladder?", grip.clone()),
            ("When is the grasper not touching the gallbladder?", json!([[0, 3], [13, 19]])),
            ("When is the cautery hook touching the gallbladder?", json!([])),
            ("At what moment does the grasper make contact with the gallbladder?", json!(4)),
            ("When does the grasper first grab the gallbladder?", json!(4)),
            ("When does the grasper release the gallbladder?", json!(13)),
            ("When does the gallbladder slip out of the grasper's jaws?", json!(13)),
            ("When is the grasper no longer holding the gallbladder?", json!(13)),
            ("When does the hook come into view?", json!(10)),
            ("When does the gallbladder start to move?", json!(5)),
            ("When is the grasper lifting the gallbladder?", json!([[5, 11]])),
            ("When is the gallbladder moving down?", json!([[12, 15]])),
            ("When is the liver stationary?", json!([[0, 19]])),
            ("Which way does the grasper pull the gallbladder?", up.clone()),
            (
                "What is the direction of the gallbladder's movement from timestep 5 to 9?",
                up.clone(),
            ),
            ("In which direction does the hook move between 2 and 3 seconds?", json!([1, 0, 0])),
            ("How many times does the grasper grip the gallbladder?", json!(1.0)),
            ("How often does the hook touch the gallbladder?", json!(0.0)),
            ("How many instruments are there?", json!(2.0)),
            ("How long does the grasper hold the gallbladder?", json!(1.44)),
            ("Is the grasper touching the gallbladder at timestep 8?", json!("Yes.")),
            ("Does the hook touch the gallbladder?", json!("No.")),
            (
                "What is the grasper holding?",
                json!("grasper touches gallbladder at timesteps 4 to 12"),
            ),
            ("Which instruments are visible at timestep 3?", json!("grasper")),
        ],
    );
    let pulled = ask(&toolbox, "How far does the grasper pull the gallbladder?");
    assert!((pulled.as_f64().unwrap() - 18.0 / 160.0).abs() < 0.002, "{pulled}");
    let tip = ask_rules(&toolbox, &Question::new("Where is the tip of the hook?").at(Timestep(12)))
        .unwrap();
    let AnswerValue::Point([x, y]) = tip.value else { panic!("{tip:?}") };
    assert!((x - 36.0).hypot(y - 74.5) < 2.0 && tip.position.is_some());
    assert_eq!(json!(tip.calls[0].arguments), json!({"object": "hook", "range": [12, 12]}));
}

#[test]
fn idioms_and_commands_reach_the_right_answer() {
    let (toolbox, _folder) = sketch(&OBJECTS, &ONCE, story);
    let (grip, up) = (json!([[4, 12]]), json!([0, -1, 0]));
    let place = ask(&toolbox, "Where does the grasper grip the gallbladder?");
    let closest = ask(&toolbox, "When is the hook closest to the grasper?");
    assert!(place.is_array() && closest.is_u64(), "{place} {closest}");
    assert_answers(
        &toolbox,
        &[
            ("Give the frames in which the grasper has the gallbladder in its jaws.", grip.clone()),
            ("Could you tell me the time span over which the forceps clutch the GB?", grip),
            ("Until when does the grasper hold the gallbladder?", json!(13)),
            ("At what point does the grasper let go of the gallbladder?", json!(13)),
            ("Find the first timestep where the grasper touches the gallbladder.", json!(4)),
            ("When does contact between the grasper and the gallbladder end?", json!(13)),
            ("When does the grasper latch onto the gallbladder?", json!(4)),
            ("When does the grasper loosen its grip on the gallbladder?", json!(13)),
            ("When is the hook in the scene?", json!([[10, 19]])),
            ("When is the gallbladder being pulled?", json!([[5, 12]])),
            ("What objects are there at timestep 3?", json!("grasper; liver; gallbladder")),
            ("At what image position does the grasper contact the gallbladder?", place.clone()),
            ("When is the liver still?", json!([[0, 19]])),
            ("What is the contact point of the grasper and the gallbladder?", place.clone()),
            ("Mark the spot where the grasper holds the gallbladder.", place.clone()),
            ("At which point does the grasper hold the gallbladder?", place),
            ("When is the distance between the hook and the grasper smallest?", closest),
            ("How does the gallbladder move between timesteps 5 and 9?", up.clone()),
            ("Which way is the gallbladder pulled?", up.clone()),
            ("Does the gallbladder go up or down from timestep 5 to 9?", up),
        ],
    );
}

#[test]
fn a_second_clause_gives_the_time() {
    let (toolbox, _folder) = sketch(&OBJECTS, &ONCE, story);
    let hook = ask(&toolbox, "Where is the hook at timestep 13?");
    assert!(hook.is_array(), "{hook}");
    assert_answers(
        &toolbox,
        &[
            ("Where is the hook when the grasper lets go of the gallbladder?", hook.clone()),
            ("When the grasper releases the gallbladder, where is the hook?", hook),
            (
                "When is the hook visible while the grasper holds the gallbladder?",
                json!([[10, 12]]),
            ),
            ("Which way does the gallbladder move while the grasper holds it?", json!([0, -1, 0])),
            ("Which way does the gallbladder move after the grasper drops it?", json!([0, 1, 0])),
            (
                "When is the grasper holding the gallbladder and the hook in view?",
                json!([[10, 12]]),
            ),
            ("When does the grasper move before touching the gallbladder?", json!([[0, 4]])),
        ],
    );
}

#[test]
fn times_negations_and_conditions_combine_with_every_form() {
    let (toolbox, _folder) = sketch(&OBJECTS, &ONCE, story);
    assert_answers(
        &toolbox,
        &[
            ("Is the grasper touching the gallbladder at the start?", json!("No.")),
            ("Does the grasper touch the gallbladder after timestep twelve?", json!("No.")),
            ("Has the grasper let go by the end of the clip?", json!("Yes, at timestep 13.")),
            ("Is the hook out of view in the first half?", json!("Yes.")),
            (
                "Is the grasper holding the gallbladder the whole time?",
                json!("No, only at timesteps 4 to 12."),
            ),
            ("Does the grasper never let go?", json!("No, only at timesteps 0 to 12, 14 to 19.")),
            ("Does the hook appear before or after the release?", json!("Before, at timestep 10.")),
            ("When is the grasper holding the gallbladder in the second half?", json!([[10, 12]])),
            ("When is the hook visible without touching the liver?", json!([[10, 19]])),
            ("When does the grasper touch the gallbladder for the second time?", json!([])),
            ("Which way does the grasper move at the end?", json!([0, 1, 0])),
            ("Which way does the gallbladder move in the first half?", json!([0, -1, 0])),
            ("How long does the grasper hold the gallbladder before the hook enters?", json!(0.96)),
            ("How long does it take for the grasper to grip the gallbladder?", json!(0.64)),
            ("How long is it between the grip and the release?", json!(1.44)),
            ("How many frames is the hook out of view?", json!(40.0)),
            ("What fraction of the clip is the hook visible?", json!(0.5)),
            ("How many instruments are visible in the first second?", json!(1.0)),
            ("Did the grasper grip the gallbladder more than once?", json!("No: 1 times.")),
            ("Which instrument enters last?", json!("hook")),
            ("Which instrument never touches the gallbladder?", json!("hook")),
            ("Which travels farther, the hook or the grasper?", json!("grasper")),
            ("Does the hook move faster than the grasper?", json!("No: that is grasper.")),
            ("What is being pulled?", json!("gallbladder")),
            ("Is there any moment when the hook is touching the liver?", json!("No.")),
            ("The grasper lets go eventually, right?", json!("Yes, at timestep 13.")),
            ("Can you see the hook at timestep 5?", json!("No.")),
            ("Does the grasper hold the gallbladder for 12 timesteps?", json!("No: 9 timesteps.")),
            ("Does the hook enter within 3 seconds?", json!("Yes, at timestep 10.")),
            ("Is the grasper still between timesteps 6 and 10?", json!("No.")),
            (
                "Is the grasper holding the gallbladder during the entire first half?",
                json!("No, only at timesteps 4 to 9."),
            ),
            ("Is the hook visible in all frames?", json!("No, only at timesteps 10 to 19.")),
            ("How long after the hook enters does the grasper let go?", json!(0.48)),
            (
                "Does the grasper pull the gallbladder to expose the liver at timestep 1?",
                json!("No."),
            ),
            ("How many tools do you see right now?", json!(2.0)),
            ("List the periods in which the grasper is in contact with tissue.", json!([[4, 12]])),
            ("Which way does the gallbladder move just after the release?", json!([0, 1, 0])),
            ("Is the hook below the grasper at timestep 11?", json!("Yes.")),
            ("Is the grasper behind the hook at timestep 11?", json!("Yes.")),
            ("Is the camera moving or still?", json!("Still.")),
            ("When does the instrument that holds the gallbladder let go?", json!(13)),
            ("When does the tool that enters last come into view?", json!(10)),
        ],
    );
    let travelled = ask(&toolbox, "How far does the grasper travel from timestep 5 to 11?");
    assert!((travelled.as_f64().unwrap() / (18.0 / 160.0) - 1.0).abs() < 0.1, "{travelled}");
}

#[test]
fn an_answer_says_how_it_was_read_its_unit_and_its_doubt() {
    let (toolbox, _folder) = sketch(&OBJECTS, &ONCE, story);
    let answer = |text: &str| ask_rules(&toolbox, &Question::new(text)).unwrap();
    let long =
        answer("How long is the shiny grasper not touching the gallbladder in the first half?");
    let reading = "for how long grasper is not touching gallbladder, in timesteps 0 to 9";
    assert_eq!(
        (long.reading.as_deref(), long.unit.as_deref(), long.doubtful),
        (Some(reading), Some("seconds"), false)
    );
    assert!(long.note.unwrap().contains("\"shiny\""));
    let unseen = answer("When does an instrument that is out of view let go of the gallbladder?");
    assert_eq!((unseen.value, unseen.doubtful), (AnswerValue::Timestep(Timestep(14)), true));
    let never = answer("When does the hook first touch the gallbladder?");
    assert_eq!((never.value, never.doubtful), (AnswerValue::Text(times::NEVER.into()), false));
}

#[test]
fn adding_a_time_or_a_negation_changes_the_answers_reading_or_declines_it() {
    use rand::SeedableRng;
    use rand::seq::IndexedRandom;
    let (toolbox, _folder) = sketch(&OBJECTS, &ONCE, story);
    let openings = [
        "when does",
        "at what moment does",
        "where does",
        "which way does",
        "does",
        "how often does",
        "how long does",
        "how far does",
        "how fast does",
        "what fraction of the time does",
        "which",
        "how many",
    ];
    let deeds = [
        "touch the gallbladder",
        "pull the gallbladder",
        "move",
        "move up",
        "let go",
        "enter",
        "stay visible",
        "approach the liver",
        "stay above the liver",
        "first grip the gallbladder",
    ];
    let scopes = [
        "at the start",
        "at the end",
        "in the second half",
        "after timestep 3",
        "before 2 seconds",
        "in the last second",
        "from frame 8 to 40",
        "while the hook is in view",
        "after the release",
        "halfway",
    ];
    let reading = |text: &str| ask_rules(&toolbox, &Question::new(text)).unwrap().reading;
    let (mut random, mut changed) = (rand_chacha::ChaCha8Rng::seed_from_u64(0), 0);
    for (opening, deed) in openings.iter().flat_map(|it| deeds.map(|deed| (it, deed))) {
        let subject = if opening.ends_with("does") {
            ["the grasper", "the hook"].choose(&mut random).unwrap()
        } else {
            "instruments"
        };
        let (plain, scope) =
            (format!("{opening} {subject} {deed}"), scopes.choose(&mut random).unwrap());
        let Some(before) = reading(&plain) else { continue };
        for text in [
            format!("{plain} {scope}"),
            format!("{scope}, {plain}"),
            format!("{opening} {subject} not {deed}"),
        ] {
            let after = reading(&text);
            assert_ne!(after.as_ref(), Some(&before), "{text}");
            changed += usize::from(after.is_some());
        }
    }
    assert!(changed > 150, "{changed}");
}

#[test]
fn neutral_and_unlisted_names_are_resolved_by_name_position_and_touch() {
    let names = ["tissue 1", "tissue 2", "instrument 1", "instrument 2"];
    let (toolbox, _folder) = sketch(&names, &ONCE, story);
    let (grip, never) = (json!([[4, 12]]), json!([]));
    assert_answers(
        &toolbox,
        &[
            ("When is instrument 1 touching tissue 2?", grip.clone()),
            ("When is Instrument_2 touching tissue 2?", never.clone()),
            ("When is the left tool touching tissue 2?", grip.clone()),
            ("When is the instrument on the right touching tissue 2?", never.clone()),
            ("When is the upper instrument touching tissue 2?", grip.clone()),
            ("When does the grasper hold tissue 2?", grip.clone()),
            ("When does instrument 1 hold the gallbladder?", grip.clone()),
            ("When are both instruments touching tissue 2?", never.clone()),
        ],
    );
    let (toolbox, _folder) =
        sketch(&["psoas muscle", "left ovary", "tenaculum", "spatula"], &ONCE, story);
    assert_answers(&toolbox, &[("When does the tenaculum hold the ovary?", grip)]);
}

#[test]
fn what_is_not_understood_is_declined_with_the_reason() {
    let (toolbox, _folder) = sketch(&OBJECTS, &ONCE, story);
    for (text, reason) in [
        ("Is the critical view of safety achieved?", "critical"),
        ("Why does the grasper let go?", "why"),
        ("When does the grasper touch the spleen?", "no \"spleen\""),
        ("When does the grasper touch the thingamajig?", "no \"thingamajig\""),
        ("When do the scissors touch the liver?", "no \"scissors\""),
        ("When is the hook coagulating the gallbladder?", "current"),
        ("When does the grasper twiddle the gallbladder?", "twiddle"),
        ("When does the grasper almost touch the liver?", "almost"),
        ("Where is the hook, and how far does the grasper move?", "more than one"),
        ("Where is the grasper when the hook touches the gallbladder?", "never seen"),
        ("How is the grasper holding the gallbladder?", "what moves"),
        ("When does the grasper slacken its grip?", "slacken"),
        ("When does the hook move slowly?", "slowly"),
        ("Are the grasper and the gallbladder apart?", "apart"),
        ("Does the hook touch the liver but not the gallbladder?", "not"),
        ("How far does the grasper move per second?", "per second"),
        ("How long does each touch last?", "each"),
        ("Is there another hook?", "only hook"),
        ("Does the grasper push or pull the gallbladder?", "or"),
        ("How far in pixels does the hook move?", "how far"),
        ("Where is the shiny instrument?", "shiny"),
        ("How long is the hook in view on average?", "on average"),
        ("When will the grasper touch the liver?", "will"),
        ("How much force does the grasper apply to the gallbladder?", "force"),
        ("When are both graspers touching the liver?", "only grasper"),
        ("Where is the hook at timestep 3?", "out of view"),
        ("Where is the hook at timestep 300?", "0 to 19"),
        ("Which way does the instrument move?", "name one"),
        ("¿Cuándo toca la pinza la vesícula?", "does not ask"),
        ("when", "names no"),
    ] {
        let answer = ask_rules(&toolbox, &Question::new(text)).unwrap();
        let AnswerValue::Text(said) = &answer.value else { panic!("{text}: {:?}", answer.value) };
        assert!(
            answer.declined && said.contains(reason) && said.contains("--endpoint"),
            "{text}: {said}"
        );
    }
    let late = Question::new("Where is the hook?").at(Timestep(20));
    assert_eq!(ask_rules(&toolbox, &late).unwrap_err().exit_code(), 2);
}

#[test]
fn no_string_of_known_words_panics() {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};
    let (toolbox, _folder) =
        sketch(&OBJECTS, &[(Span::new(0, 2), 0, 1.0), (Span::new(10, 11), 1, 1.0)], story);
    let lines =
        include_str!("../../../assets/questions.txt").lines().filter(|line| !line.starts_with('#'));
    let mut words: Vec<&str> =
        lines.filter_map(|line| line.split_once(':')?.1.split(',').next()).collect();
    words.extend([OBJECTS, OBJECTS, OBJECTS, OBJECTS, ["one", "and", "3", "é"]].concat());
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let mut answered = 0;
    for opening in
        ["when", "where", "which way", "how far", "how often", "is", "what", ""].repeat(300)
    {
        let rest: Vec<&str> =
            (0..random.random_range(1..6)).map(|_| *words.choose(&mut random).unwrap()).collect();
        let text = format!("{opening} {}", rest.join(" "));
        answered += usize::from(!ask_rules(&toolbox, &Question::new(text)).unwrap().declined);
    }
    assert!(answered > 20, "{answered}");
}

/// Instruments side by side and tissues behind them, all drifting so that every tool has an answer.
fn line_up(names: &[&str], object: usize, timestep: usize) -> Option<Slab> {
    let (row, drift) = (20.0 * object as f32, timestep as f32);
    Some(match Kind::from_name(names[object]) {
        Kind::Instrument => [-30.0 + drift, 10.0 + row, 80.0, 8.0, 0.9],
        _ => [20.0 + row, drift, 18.0, 90.0, 1.0],
    })
}

fn released_questions(clip: &str) -> Option<BTreeMap<String, Question>> {
    let mut questions = BTreeMap::new();
    for task in ["spatial", "temporal", "directional"] {
        let path =
            equipment::shared(&format!("data/annotations/{task}"))?.join(format!("{clip}.json"));
        let Ok(bytes) = std::fs::read(path) else { continue };
        for query in
            serde_json::from_slice::<Value>(&bytes).unwrap()["annotations"].as_array().unwrap()
        {
            let mut question = Question::new(query["query"].as_str().unwrap());
            if task == "spatial" {
                question.timestep = serde_json::from_value(query["timestep"].clone()).unwrap();
            }
            question.range = serde_json::from_value(query["range"].clone()).unwrap();
            questions.insert(query["id"].as_str().unwrap().to_owned(), question);
        }
    }
    Some(questions)
}

#[test]
fn the_released_questions_reach_the_labelled_tool_and_objects_or_are_declined() {
    let table = include_str!("../../../tests/labels/questions.tsv");
    let (mut total, mut right, mut declined) = (0, 0, Vec::new());
    for block in table.split("\nclip\t").skip(1) {
        let mut rows = block.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        let head = rows.next().unwrap();
        let Some(mut questions) = released_questions(head[0]) else { return };
        let names: Vec<&str> = head[1].split(';').collect();
        let (toolbox, _folder) = sketch(&names, &ONCE, |object, t| line_up(&names, object, t));
        for row in rows {
            let answer = ask_rules(&toolbox, &questions.remove(row[0]).unwrap()).unwrap();
            total += 1;
            if answer.declined {
                declined.push(format!("{}: {:?}", row[0], answer.value));
                continue;
            }
            let calls = answer.calls.iter().filter(|call| call.tool == row[1]);
            let named =
                calls.flat_map(|call| ["a", "b", "object"].map(|key| call.arguments[key].as_str()));
            let expected = row.get(2).map(|objects| objects.split(';').collect::<BTreeSet<_>>());
            let named: BTreeSet<_> = named.flatten().collect();
            // A sketch does not show which grasper a vague question means.
            assert!(
                Some(&named) == expected.as_ref() || answer.doubtful && !named.is_empty(),
                "{}: {answer:?}",
                row[0]
            );
            right += 1;
        }
        assert!(questions.is_empty(), "unlabelled: {:?}", questions.keys());
    }
    println!("{right} of {total} mapped; declined: {declined:#?}");
    let is_beyond = |why: &String| why.contains("current") || why.contains("force");
    assert!(declined.len() == 5 && declined.iter().all(is_beyond), "{declined:#?}");
}
