//! `eval surgcot`.

use serde_json::{Value, json};

use super::{Lab, assert_scores, frame_times};

const ITEMS: &str = "eval surgcot --data surgcot/items.json --videos . --frames 3 ASK";
const CHAT: &str = "eval surgcot --data chat.json --videos . --frames 2 ASK";
const KNOWLEDGE: [&str; 3] = ["Held tissue follows", "Closed jaws look", "Pulled tissue forms"];
const CLUES: [&str; 3] = ["the centre of the picture", "from 2 to 5 s", "at 6 s, the box [68"];

fn question(prompt: &str) -> &str {
    prompt.lines().find_map(|line| line.strip_prefix("Question: ")).unwrap()
}

#[test]
fn knowledge_is_only_in_ke_and_fc_and_clues_only_in_fc() {
    let lab = Lab::saying("Answer: B");
    lab.score(&format!("{ITEMS} --limit 1"), "run");
    let prompts = lab.prompts();
    let main = "What makes the green tissue rise?";
    let staged = [
        "Does an instrument take hold of tissue?",
        "When do the jaws close?",
        "Which way does the held spot move?",
        main,
    ];
    let asked: Vec<_> = prompts.iter().map(|prompt| question(prompt)).collect();
    assert_eq!(asked, [&[main][..], &staged, &staged].concat());

    // Which stages' help each request holds: BL, then KE's four, then FC's.
    let holding = |help: [&str; 3]| -> Vec<String> {
        let stages = |prompt: &String| {
            ('1'..).zip(help).filter(|(_, text)| prompt.contains(text)).map(|s| s.0).collect()
        };
        prompts.iter().map(stages).collect()
    };
    assert_eq!(holding(KNOWLEDGE), ["", "1", "2", "3", "123", "1", "2", "3", "123"]);
    assert_eq!(holding(CLUES), ["", "", "", "", "", "1", "2", "3", "123"]);

    // Only FC narrows the frames to the clue's window.
    let whole = [2.0, 6.2, 10.4];
    assert!(prompts[..5].iter().all(|prompt| frame_times(prompt) == whole), "{prompts:?}");
    for (prompt, window) in [(&prompts[6], 2.0..=5.0), (&prompts[7], 5.0..=7.0)] {
        assert!(frame_times(prompt).iter().all(|time| window.contains(time)), "{prompt}");
    }
    assert_eq!(lab.images_per_request(), [3; 9]);
    let body = &lab.server.requests()[0].body;
    assert_eq!(
        json!([body["temperature"], body["top_p"], body["max_tokens"]]),
        json!([0.0, 1.0, 4096])
    );
}

#[test]
fn the_models_own_answer_is_carried_forward_and_no_prompt_depends_on_gold() {
    let lab = Lab::saying("A grasper is there, so (c) fails.\nAnswer: B");
    let metrics = lab.score(ITEMS, "run");
    let prompts = lab.prompts();
    assert!(prompts[2].contains("You answered: Yes, three times"));
    assert!(
        prompts[3].contains("You answered: At about 9 s") && !prompts[3].contains("three times")
    );
    assert_scores(
        &metrics,
        &[
            ("/bl/CAO", 100.0),
            ("/bl/AOT", 0.0),
            ("/bl/average", 50.0),
            ("/fc/average", 50.0),
            ("/ke/stages/Q1", 50.0),
            ("/ke/stages/Q3", 0.0),
            ("/ke/n", 2.0),
        ],
    );
    assert_eq!(metrics["bl"]["AM"], Value::Null);

    let relabelled = lab.read("surgcot/items.json").replace(r#""answer": "A""#, r#""answer": "B""#);
    lab.write("surgcot/items.json", relabelled);
    assert_scores(&lab.score(ITEMS, "other"), &[("/bl/average", 100.0)]);
    assert_eq!(lab.prompts()[prompts.len()..], prompts);
}

#[test]
fn only_the_judge_sees_a_chat_records_references() {
    let lab = Lab::new(|prompt| match (prompt.contains("Reference"), prompt.contains("GOLD 2")) {
        (false, _) => "It is lifted.".to_owned(),
        (true, true) => "Correct".to_owned(),
        (true, false) if prompt.contains("GOLD 3") => r#"{"correct": false}"#.to_owned(),
        (true, false) => "Hard to say.".to_owned(),
    });
    let record = |turns: &[(&str, &str)]| {
        let turns = turns.iter().map(|(role, content)| json!({"role": role, "content": content}));
        json!({"messages": turns.collect::<Value>(), "videos": ["/x/GeneralSurg/demo.mp4"]})
    };
    let (user, model) = ("user", "assistant");
    let records = [
        record(&[(user, "<video>First?"), (model, "GOLD 1"), (user, "Then?"), (model, "GOLD 2")]),
        record(&[(user, "A clue."), (user, "Why?"), (model, "GOLD 3")]),
        record(&[(user, "How?"), (model, "GOLD 4")]),
    ];
    lab.write("chat.json", json!(records).to_string());
    lab.refuses(CHAT, &["chat.json", "--judge-model"]);
    lab.refuses(&format!("{CHAT} --judge-model wise --setting fc"), &["chat.json", "--setting"]);

    let metrics = lab.score(&format!("{CHAT} --judge-endpoint URL --judge-model wise"), "run");
    assert_scores(
        &metrics,
        &[("/accuracy", 50.0), ("/bl/average", 50.0), ("/bl/judge_failures", 1.0)],
    );
    let seen = |request: &super::chat_server::Received| {
        (request.body["model"] == "wise", request.text().contains("GOLD"), request.images().len())
    };
    let seen: Vec<_> = lab.server.requests().iter().map(seen).collect();
    assert_eq!(seen, [&[(false, false, 2); 4][..], &[(true, true, 0); 3]].concat());
    assert!(lab.prompts()[1].ends_with("First?\nIt is lifted.\nThen?"));

    // One of the released test splits has no items.
    for (run, empty) in [("list", "[]"), ("blank", "")] {
        lab.write("chat.json", empty);
        let metrics = lab.score(CHAT, run);
        assert_eq!((&metrics["n"], &metrics["bl"]["average"]), (&json!(0), &Value::Null));
    }
}

#[test]
fn a_bad_item_or_video_is_found_before_any_request() {
    for (old, new, words) in [
        ("\"AOT\"", "\"ATO\"", ["line 33", "not a dimension"]),
        ("\"answer\": \"D\"", "\"answer\": \"E\"", ["line 2, stage 3", "not one of the options"]),
        ("\"knowledge\": \"An", "\"knowlege\": \"An", ["line 33", "did you mean `knowledge`"]),
        ("[8, 11]", "[80, 110]", ["line 33", "lasts 12.6 s"]),
        (
            "\"onset\",\n    \"video\": \"demo",
            "\"onset\", \"video\": \"gone",
            ["line 33", "gone.mp4"],
        ),
        (
            "\"onset\",\n    \"video\": \"demo",
            "\"onset\", \"video\": \"text",
            ["line 33", "text.mp4"],
        ),
    ] {
        let lab = Lab::saying("");
        lab.write("text.mp4", "This is no video.");
        lab.edit("surgcot/items.json", old, new);
        lab.refuses(ITEMS, &[&["items.json"][..], &words].concat());
    }
}

#[test]
fn a_scene_adds_its_measurements_as_a_method_of_its_own() {
    let lab = Lab::saying("Answer: no");
    lab.add_phantom();
    lab.refuses(&format!("{ITEMS} --scene scene"), &["scene", "made from that video"]);
    let item = json!([{
        "video": "frames", "dimension": "AM", "question": "Is it cut?", "options": ["Yes", "No"],
        "answer": "B",
    }]);
    lab.write("items.json", item.to_string());
    for (command, plain) in [
        ("eval surgcot --data items.json --videos phantom --setting bl --frames 1 ASK", "model"),
        ("detect phantom/frames --class 4 --method plain --frames 1 ASK", "plain"),
    ] {
        assert_eq!(lab.score(command, plain)["method"], plain);
        assert!(!lab.prompts().last().unwrap().contains("Measurements"));
        let method = format!("{plain}+scene");
        assert_eq!(lab.score(&format!("{command} --scene scene"), &method)["method"], method);
        let prompt = lab.prompts().pop().unwrap().to_lowercase();
        assert!(prompt.contains("grasper touches the gallbladder once: from "), "{prompt}");
        assert!(prompt.contains("hook is out of view from 0.0"), "{prompt}");
        assert!(lab.read(&format!("{method}/report.html")).contains("4D reconstruction"));
    }
}
