//! `eval surgraw`.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::chat_server::{ChatServer, Scripted};
use super::{Lab, assert_scores};

const QUESTIONS: &str = "eval surgraw --data surgraw/questions.csv ASK";

/// Which agent a prompt is for.
fn agent(prompt: &str) -> &'static str {
    let agents = [
        ("You direct questions", "orchestrator"),
        ("You coordinate the visual", "vs"),
        ("You coordinate the cognitive", "ci"),
        ("passages from one reference", "condense"),
        ("Which instrument does it conclude", "name-instrument"),
        ("Which action does it conclude", "name-action"),
        ("Rate the coherence", "coherence"),
        ("Rate the synergy", "synergy"),
        ("several candidate answers", "pick"),
        ("instrument specialist", "instrument"),
        ("action interpreter", "action"),
        ("action predictor", "prediction"),
        ("outcome analyst", "outcome"),
        ("patient advocate", "patient"),
        ("Think step by step", "cot"),
    ];
    agents.into_iter().find(|agent| prompt.contains(agent.0)).map_or("plain", |agent| agent.1)
}

fn agents(lab: &Lab) -> String {
    lab.prompts().iter().map(|prompt| agent(prompt)).collect::<Vec<_>>().join(" ")
}

/// Routes each sample question to its own task, and answers all with option (a).
fn router(prompt: &str) -> String {
    let question = prompt.rsplit("Question: ").next().unwrap();
    let is_visual = question.contains("left");
    let task = [("doing", "Action recognition"), ("left", "instrument_recognition")]
        .into_iter()
        .chain([("achieve", "It is surgical outcome."), ("complaint", "Patient Detail")]);
    let task = task.into_iter().find(|task| question.contains(task.0));
    match agent(prompt) {
        "orchestrator" if is_visual => "VS",
        "orchestrator" => "**cognitive-inference**",
        "vs" | "ci" => task.map_or("action prediction", |task| task.1),
        "name-instrument" => "Grasper",
        "name-action" => "The action is retraction.",
        "coherence" | "synergy" => "4",
        "condense" => "A NOTE.",
        _ => "A clip (g) is not seen. The answer is: Option (a)",
    }
    .to_owned()
}

const CANDIDATE: &str = "instrument name-instrument action name-action coherence synergy";

#[test]
fn each_task_takes_its_own_way_through_the_workflow() {
    let lab = Lab::new(router);
    let metrics = lab.score(&format!("{QUESTIONS} --documents surgraw/documents"), "run");
    let expected = format!(
        "orchestrator vs {CANDIDATE} orchestrator ci condense prediction orchestrator vs \
         instrument orchestrator ci condense outcome orchestrator ci condense patient"
    );
    assert_eq!(agents(&lab), expected);
    for request in lab.server.requests() {
        let (prompt, agent) = (request.text(), agent(&request.text()));
        let is_cognitive = ["prediction", "outcome", "patient"].contains(&agent);
        let looks = is_cognitive || ["instrument", "action"].contains(&agent);
        assert_eq!(request.images().len(), usize::from(looks), "{agent}");
        assert_eq!(prompt.contains("A NOTE."), is_cognitive, "{agent}");
        assert_eq!(prompt.contains("lifts it"), agent == "condense", "{agent}");
    }
    assert_eq!(metrics["method"], "surgraw");
    assert_scores(
        &metrics,
        &[
            ("/n", 5.0),
            ("/pooled", 40.0),
            ("/unweighted", 40.0),
            ("/vs", 50.0),
            ("/ci", 33.33),
            ("/action_recognition", 100.0),
            ("/instrument_recognition", 0.0),
        ],
    );

    let prompts = lab.prompts();
    lab.edit("surgraw/questions.csv", ",(a) Retraction\n", ",e\n");
    lab.edit("surgraw/questions.csv", ",(c) Exposure\n", ",Drainage\n");
    lab.score(&format!("{QUESTIONS} --documents surgraw/documents"), "other");
    assert_eq!(lab.prompts()[prompts.len()..], prompts, "a prompt depends on the gold answer");
}

#[test]
fn baselines_and_ablations_leave_out_their_parts() {
    let documents = "--documents surgraw/documents";
    for (flags, expected) in [
        ("--method plain".to_owned(), "plain plain".to_owned()),
        ("--method cot".to_owned(), "cot cot".to_owned()),
        (format!("{documents} --without routing,rag"), format!("{CANDIDATE} prediction")),
        (format!("{documents} --without routing,panel"), "action condense prediction".to_owned()),
        (
            "--without cot,panel".to_owned(),
            "orchestrator vs plain orchestrator ci plain".to_owned(),
        ),
    ] {
        let lab = Lab::new(router);
        lab.score(&format!("{QUESTIONS} --limit 2 {flags}"), "run");
        assert_eq!(agents(&lab), expected, "{flags}");
    }
}

/// The panel on the first row, whose gold is (a). A candidate is the action's letter, its name
/// and the replies to the rubrics; its instrument is a needle driver.
fn panel(candidates: &[(char, &str, &[&str])], pick: &str) -> (Lab, Value) {
    let mut replies = Vec::new();
    for (letter, action, ratings) in candidates {
        let said = ["(c)", "Needle Driver", &format!("The answer is: Option ({letter})"), action];
        replies.extend(said.iter().chain(*ratings).map(|reply| Scripted::text(reply)));
    }
    let lab = Lab::with(ChatServer::replying(replies.into_iter().chain([Scripted::text(pick)])));
    let metrics = lab.score(&format!("{QUESTIONS} --limit 1 --without routing"), "run");
    (lab, metrics["pooled"].clone())
}

#[test]
fn the_panel_stops_at_a_pass_or_after_three_refinements() {
    let (lab, score) = panel(&[('a', "suturing", &["4", "4"])], "");
    assert_eq!((agents(&lab), score), (CANDIDATE.to_owned(), json!(100.0)));

    // The pick is among all candidates, even though the last one passed.
    let (lab, score) =
        panel(&[('a', "suturing", &["5", "3"]), ('b', "suturing", &["4", "4"])], "1");
    assert_eq!((agents(&lab), score), (format!("{CANDIDATE} {CANDIDATE} pick"), json!(100.0)));
    let given_instrument = |at: usize| lab.prompts()[at].contains("question as: needle driver");
    assert_eq!([2, 8].map(given_instrument), [false, true]);

    let impossible = |letter| (letter, "cutting", &["5", "5"][..]);
    for (pick, expected) in [("Candidate 3", 100.0), ("None of them.", 0.0)] {
        let (lab, score) = panel(&['b', 'c', 'a', 'd'].map(impossible), pick);
        assert_eq!((agents(&lab), score), ([CANDIDATE; 4].join(" ") + " pick", json!(expected)));
    }

    // Three unusable ratings count as 3, which fails.
    let unrated = ('b', "suturing", &["good", "fine", "10", "5"][..]);
    let (lab, score) = panel(&[unrated, ('a', "suturing", &["4", "4"])], "2");
    assert!(agents(&lab).contains("coherence coherence coherence synergy instrument"));
    assert_eq!(score, 100.0);
}

#[test]
fn an_unusable_route_leads_to_action_recognition_and_the_graph_can_be_replaced() {
    let lab = Lab::new(|prompt| match agent(prompt) {
        "orchestrator" | "vs" => "The answer is: Option (b)".to_owned(),
        _ => router(prompt),
    });
    lab.write("mine/graph.json", r#"{"Grasper": ["Grasping"], "Hook": ["Cutting"]}"#);
    lab.score(&format!("{QUESTIONS} --limit 1 --texts mine"), "run");
    assert_eq!(agents(&lab), format!("orchestrator vs {} pick", [CANDIDATE; 4].join(" ")));
    lab.write("mine/grap.json", "{}");
    lab.refuses(&format!("{QUESTIONS} --texts mine"), &["grap.json", "graph.json"]);
}

#[test]
fn runs_give_a_mean_and_a_deviation() {
    // Each of two rows is asked three times in turn; their gold answers are (a) and (b).
    let replies = Mutex::new(["a", "a", "c", "b", "c", "I cannot tell."].into_iter());
    let lab = Lab::new(move |_| replies.lock().unwrap().next().unwrap().to_owned());
    let metrics = lab.score(&format!("{QUESTIONS} --method plain --limit 2 --runs 3"), "run");
    let expected = [("/pooled", 50.0), ("/std/pooled", 50.0), ("/runs/2/unparsable", 1.0)];
    assert_scores(&metrics, &expected);
}

#[test]
fn a_workbook_and_the_released_layout_give_the_same_as_the_sample() {
    let lab = Lab::saying("The answer is: Option (b) Suturing");
    let rows = [
        ["Frame", "cot process", "Question", "GROUND_TRUTH"],
        ["surgraw/pull.png", "action-recognition", "Doing?\n(a) Cutting\n(b) Suturing", "suturing"],
        ["surgraw\\pull.png", "Surgical_Outcome", "Why? (a) Exposure (b) A seam", "A"],
    ];
    let mut book = rust_xlsxwriter::Workbook::new();
    book.add_worksheet().write_row_matrix(0, 0, rows).unwrap();
    lab.write("data/test.xlsx", book.save_to_buffer().unwrap());
    let lines = rows.map(|row| format!("\"{}\"\r\n", row.join("\";\""))).concat();
    lab.write("data/test.csv", format!("\u{feff}{lines}"));
    for kind in ["xlsx", "csv"] {
        let line =
            format!("eval surgraw --data data/test.{kind} --image-column frame --method cot ASK");
        let expected = [("/action_recognition", 100.0), ("/surgical_outcome", 0.0), ("/n", 2.0)];
        assert_scores(&lab.score(&line, kind), &expected);
    }
}

#[test]
fn a_bad_row_or_image_is_found_before_any_request() {
    for (old, new, words) in [
        ("pull.png,Patient", "gone.png,Patient", ["line 6", "gone.png"]),
        ("pull.png,Patient", "questions.csv,Patient", ["line 6", "cannot be read"]),
        ("Surgical Outcome", "Weather", ["line 5", "not a task"]),
        (",(g) Grasper\n", ",(a) Grasper\n", ["line 4", "not one of the options"]),
        ("question_mcq", "qestion_mcq", ["qestion_mcq", "did you mean"]),
    ] {
        let lab = Lab::saying("");
        lab.edit("surgraw/questions.csv", old, new);
        lab.refuses(QUESTIONS, &[&["questions.csv"][..], &words].concat());
    }
}
