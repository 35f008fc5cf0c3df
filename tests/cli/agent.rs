//! `ask` by rules and against a scripted model, and `mcp` against the official client.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::equipment;
use crate::evaluators::chat_server::{ChatServer, Received, Scripted};
use crate::support::{command, refused, run, run_json, stderr, succeeds};
use crate::view::{SIZE, copy_scene, printed_recording, scene};

const WHEN: &str = "When is the grasper touching the gallbladder?";

fn calling(calls: &[(&str, &str)]) -> Scripted {
    let call = |(id, (name, arguments)): (usize, &(&str, &str))| {
        json!({
            "id": format!("c{id}"), "type": "function",
            "function": {"name": name, "arguments": arguments},
        })
    };
    let calls: Value = calls.iter().enumerate().map(call).collect();
    Scripted::message(json!({"content": null, "tool_calls": calls}), "tool_calls")
}

fn ask_command(folder: &Path, server: &ChatServer, flags: &[&str]) -> Command {
    let url = server.url();
    let model = ["--endpoint", &url, "--model", "scripted", "--json"];
    command(folder, &[&["ask", scene(), "What happens?"], &model[..], flags].concat())
}

/// The answer, and what the server was sent.
fn ask(replies: impl IntoIterator<Item = Scripted>, flags: &[&str]) -> (Value, Vec<Received>) {
    let server = ChatServer::replying(replies);
    let printed = succeeds(&mut ask_command(Path::new("."), &server, flags));
    (serde_json::from_str(&printed).unwrap(), server.requests())
}

fn messages<'a>(request: &'a Received, role: &str) -> Vec<&'a str> {
    let of_role =
        request.body["messages"].as_array().unwrap().iter().filter(|it| it["role"] == role);
    of_role.filter_map(|message| message["content"].as_str()).collect()
}

fn tool(name: &str, arguments: Value) -> Value {
    run_json(Path::new("."), &["tool", scene(), name, &arguments.to_string()])
}

fn distance(a: &Value, b: &Value) -> f64 {
    let along = |axis: usize| a[axis].as_f64().unwrap() - b[axis].as_f64().unwrap();
    along(0).hypot(along(1))
}

#[test]
fn rules_answer_with_evidence_a_picture_and_a_recording() {
    let folder = tempfile::tempdir().unwrap();
    let flags = ["--picture", "when.png", "--recording", "when.rrd"];
    let printed = run(folder.path(), &[&["ask", scene(), WHEN], &flags[..]].concat());
    assert!(printed.starts_with("During timesteps") && printed.contains("contacts"), "{printed}");
    let picture = image::open(folder.path().join("when.png")).unwrap();
    assert!(picture.width() as usize >= SIZE[0] && picture.height() as usize > SIZE[1] + 60);
    if let Some(recording) = printed_recording(&folder.path().join("when.rrd")) {
        assert!(recording.contains("/answer") && recording.contains("/gaps"), "{recording}");
    }
    let answer = run_json(folder.path(), &["ask", scene(), WHEN, "--json"]);
    assert_eq!([&answer["kind"], &answer["method"]], ["ranges", "rules"]);
    assert_eq!(
        answer["answer"],
        tool("contacts", json!({"a": "grasper", "b": "gallbladder"}))["ranges"]
    );
}

#[test]
fn the_agent_starts_from_the_objects_and_gets_every_result_or_error_of_a_turn() {
    let turn = calling(&[
        ("contacts", r#"{"a": "grasper", "b": "gallbladder"}"#),
        ("contacts", r#"{"a": "grasper", "b": "#),
        ("teleport", "{}"),
        ("tip", r#"{"object": "scalpel"}"#),
        ("frame", r#"{"timestep": 999}"#),
    ]);
    let (answer, sent) =
        ask([turn, Scripted::text("So: {\"ranges\": [[9, 99], [2, 4], [5, 5]]}")], &[]);
    assert!(messages(&sent[0], "system")[0].contains("gallbladder"));
    assert_eq!(sent[0].body["tools"].as_array().unwrap().len(), lap4d::tools::specs().len());
    let results = messages(&sent[1], "tool");
    for (result, word) in
        results.iter().zip(["ranges", "valid JSON", "contact_point", "hook", "0 to 19"])
    {
        assert!(result.contains(word), "no {word} in {result}");
    }
    assert_eq!((results.len(), answer["calls"].as_array().unwrap().len()), (5, 5));
    assert_eq!((&answer["kind"], &answer["answer"]), (&json!("ranges"), &json!([[2, 5], [9, 19]])));
    assert_eq!(answer["tokens"], json!({"prompt_tokens": 20, "completion_tokens": 10}));
}

#[test]
fn calls_written_as_text_are_run_and_plain_words_are_a_text_answer() {
    let as_json = r#"<tool_call>{"name": "moving", "arguments": {"object": "hook"}}</tool_call>"#;
    let as_tags = "<tool_call><function=contact_point><parameter=a>grasper</parameter>\
        <parameter=b>liver</parameter><parameter=timestep>4</parameter></function></tool_call>";
    let in_reasoning =
        Scripted::message(json!({"content": "", "reasoning_content": as_tags}), "stop");
    let last = Scripted::text("<think>{\"timestep\": 3}</think>The hook hovers.");
    let (answer, _) = ask([Scripted::text(as_json), in_reasoning, last], &[]);
    assert_eq!([&answer["kind"], &answer["answer"]], ["text", "The hook hovers."]);
    assert!(answer["calls"][0]["result"]["speeds"].is_array(), "{answer}");
    assert!(answer["calls"][1]["result"]["distance"].is_number(), "{answer}");
}

#[test]
fn frames_follow_the_turns_results_in_a_user_message_unless_switched_off() {
    let replies =
        || [calling(&[("frame", r#"{"timestep": 2}"#), ("objects", "")]), Scripted::text("No.")];
    let (_, sent) = ask(replies(), &[]);
    let roles: Vec<&Value> =
        sent[1].body["messages"].as_array().unwrap().iter().map(|it| &it["role"]).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "tool", "user"]);
    assert_eq!(sent[1].images().len(), 1);

    let (answer, sent) = ask(replies(), &["--no-frames"]);
    assert_eq!(
        sent[0].body["tools"].as_array().unwrap().len(),
        lap4d::tools::specs().len() - ["frame", "sheet"].len()
    );
    assert!(sent[1].images().is_empty() && answer["calls"][0]["result"]["error"].is_string());

    let (_, sent) =
        ask([calling(&[("frame", r#"{"timestep": 2}"#); 11]), Scripted::text("No.")], &[]);
    assert_eq!(sent[1].images().len(), 8);
}

#[test]
fn a_message_goes_back_as_it_came_and_a_strict_server_gets_what_it_takes() {
    let call = json!({
        "id": "c", "type": "function",
        "function": {"name": "frame", "arguments": "{\"timestep\":2}"},
        "extra_content": {"signature": "s"},
    });
    let message = json!({
        "role": "assistant", "content": null, "reasoning_content": "Hm.", "tool_calls": [call],
    });
    let replies = [
        Scripted::error(400, "`temperature` and `top_p` cannot both be set"),
        Scripted::message(message.clone(), "tool_calls"),
        Scripted::error(400, "Unexpected role 'user' after role 'tool'"),
        Scripted::text("No."),
    ];
    let (answer, sent) = ask(replies, &["--temperature", "0.5", "--top-p", "0.5"]);
    let (last, messages) = (&sent[3].body, sent[3].body["messages"].as_array().unwrap());
    assert_eq!(
        (&messages[2], &last["temperature"], last.get("top_p")),
        (&message, &json!(0.5), None)
    );
    assert_eq!(
        messages[3..].iter().map(|it| &it["role"]).collect::<Vec<_>>(),
        ["tool", "assistant", "user"]
    );
    assert!(
        sent[3].images().len() == 1 && answer["note"].to_string().contains("top_p"),
        "{answer}"
    );
}

#[test]
fn a_prompt_that_the_server_cut_short_puts_the_answer_in_doubt() {
    for (counts, is_cut) in [([4096, 4096], true), ([4096, 4700], false)] {
        let replies = [calling(&[("objects", "")]), Scripted::text("No.")]
            .into_iter()
            .zip(counts)
            .map(|(reply, count)| Scripted {
                body: reply
                    .body
                    .replace("\"prompt_tokens\":10", &format!("\"prompt_tokens\":{count}")),
                ..reply
            });
        let (answer, _) = ask(replies, &[]);
        assert_eq!(
            (answer["doubtful"] == true, answer["note"].to_string().contains("context")),
            (is_cut, is_cut)
        );
    }
}

#[test]
fn the_papers_protocol_has_its_sampling_steps_tools_and_raw_results() {
    let forever =
        vec![calling(&[("displacement", r#"{"object": "grasper", "start": 4, "end": 9}"#)]); 50];
    let (_, sent) = ask(forever, &["--protocol", "paper", "--no-frames"]);
    let sampling = ["temperature", "top_p", "top_k", "seed", "thinking_token_budget"]
        .map(|key| sent[0].body[key].as_f64().unwrap());
    assert_eq!(
        (sampling, sent.len(), sent[0].body["tools"].as_array().unwrap().len()),
        ([0.8, 0.95, 20.0, 42.0, 8000.0], 20, 7)
    );
    let result: Value = serde_json::from_str(messages(&sent[1], "tool")[0]).unwrap();
    assert_eq!(
        result["vector"],
        tool("displacement", json!({"object": "grasper", "start": 4, "end": 9}))["vector"]
    );
    assert!(
        result.get("direction").is_none() && messages(&sent[0], "system")[0].contains("surgeon")
    );
}

#[test]
fn a_point_in_3d_is_projected_at_the_questions_timestep() {
    let contact = tool("contact_point", json!({"a": "grasper", "b": "gallbladder", "timestep": 9}));
    let reply = Scripted::text(&json!({"position": contact["position"]}).to_string());
    let (answer, _) = ask([reply], &["--timestep", "9"]);
    assert_eq!((&answer["kind"], &answer["timestep"]), (&json!("point"), &json!(9)));
    assert!(distance(&answer["answer"], &contact["pixel"]) < 1.0, "{answer} {contact}");

    let (behind, _) = ask([Scripted::text(r#"{"position": [0, 0, -1]}"#)], &["--timestep", "9"]);
    assert!(behind["kind"] == "text" && behind["note"].is_string(), "{behind}");
}

#[test]
fn the_grid_is_a_setting_and_is_never_guessed() {
    let replies = || {
        [
            calling(&[("follow", r#"{"pixel": [150, 150], "timestep": 0}"#)]),
            Scripted::text(r#"{"pixel": [500, 250]}"#),
        ]
    };
    let (plain, _) = ask(replies(), &[]);
    assert_eq!(plain["answer"], json!([500.0, 250.0]));
    let (grid, sent) = ask(replies(), &["--coordinates", "grid1000"]);
    assert_eq!(grid["answer"], json!([95.5, 41.5]));
    assert!(distance(&grid["calls"][0]["arguments"]["pixel"], &json!([28.3, 24.7])) < 0.01);
    let followed: Value = serde_json::from_str(messages(&sent[1], "tool")[0]).unwrap();
    assert!(distance(&followed["pixels"][0], &json!([150, 150])) < 15.0, "{followed}");
}

#[test]
fn a_model_that_never_stops_meets_the_limits() {
    let forever = || vec![calling(&[("objects", "{}")]); 50];
    // Each scripted reply costs 15 tokens.
    for (flags, steps) in [(["--max-steps", "3"], 3), (["--token-budget", "50"], 5)] {
        let (answer, sent) = ask(forever(), &flags);
        assert!(
            answer["declined"] == true && answer["answer"].to_string().contains("limit"),
            "{answer}"
        );
        assert_eq!(sent.len(), steps);
        assert!(sent[steps - 1].text().contains("final answer now"));
    }
}

#[test]
fn empty_and_cut_off_replies_are_reported_as_such() {
    let (answer, sent) = ask([Scripted::text(""), Scripted::text("{\"number\": 2}")], &[]);
    assert_eq!((answer["answer"].as_f64(), sent.len()), (Some(2.0), 2));
    let (answer, sent) = ask(vec![Scripted::text(""); 50], &[]);
    assert!(answer["declined"] == true && sent.len() <= 4, "{answer}");
    let (answer, _) = ask([Scripted::message(json!({"reasoning": "Well"}), "length")], &[]);
    assert!(answer["answer"].to_string().contains("cut off"), "{answer}");
    let (answer, _) =
        ask([Scripted::message(json!({"content": "{\"timestep\": 3}"}), "length")], &[]);
    assert!(answer["kind"] == "text" && answer["note"].to_string().contains("cut off"), "{answer}");
}

#[test]
fn a_busy_server_is_asked_again_and_a_refused_key_stops_at_once_unprinted() {
    let (answer, sent) = ask([Scripted::error(503, "busy"), Scripted::text("Fine.")], &[]);
    assert_eq!((&answer["answer"], sent.len()), (&json!("Fine."), 2));

    let key = "sk-made-up-for-this-test";
    for reply in [Scripted::error(401, &format!("bad key {key}")), Scripted::text(key)] {
        let (is_refusal, server) = (reply.status == 401, ChatServer::replying([reply]));
        let mut ask = ask_command(Path::new("."), &server, &[]);
        let output = ask.env("OPENAI_API_KEY", key).env("LAP4D_LOG", "debug").output().unwrap();
        assert_eq!((output.status.success(), server.requests().len()), (!is_refusal, 1));
        assert!(server.requests()[0].head.contains(key));
        assert!(
            !stderr(&output).contains(key)
                && !String::from_utf8_lossy(&output.stdout).contains(key)
        );
    }
}

#[test]
fn bad_arguments_are_refused_before_the_model_is_asked() {
    let (folder, server) = (tempfile::tempdir().unwrap(), ChatServer::replying([]));
    for flags in [&["--timestep", "20"][..], &["--range", "9", "2"], &["--picture", "out.jpg"]] {
        assert_eq!(
            ask_command(folder.path(), &server, flags).output().unwrap().status.code(),
            Some(2)
        );
    }
    refused(folder.path(), &["ask", scene(), " "], &["empty"]);
    assert!(server.requests().is_empty() && fs::read_dir(&folder).unwrap().count() == 0);
}

fn through_mcp(scenes: &[&str], calls: Value) -> Option<Value> {
    let mut client = Command::new(equipment::python()?);
    client.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/python/mcp_client.py"));
    client.arg(calls.to_string()).arg(env!("CARGO_BIN_EXE_lap4d")).args(scenes);
    Some(serde_json::from_str(&succeeds(&mut client)).unwrap())
}

#[test]
fn the_official_mcp_client_lists_and_calls_the_tools() {
    let pair = json!({"a": "grasper", "b": "gallbladder"});
    let calls = json!([["contacts", pair], ["frame", {"timestep": 3, "marks": true}], ["tip", {"object": "x"}]]);
    let Some(got) = through_mcp(&[scene()], calls) else { return };
    assert_eq!(got["tools"].as_object().unwrap().len(), lap4d::tools::specs().len());
    let [contacts, frame, mistake] = [0, 1, 2].map(|call| &got["results"][call]);
    let contacts: Value = serde_json::from_str(contacts["text"].as_str().unwrap()).unwrap();
    assert_eq!(contacts["ranges"], tool("contacts", pair)["ranges"]);
    // A PNG's header ends with its width and height.
    let image = &frame["images"][0];
    assert!(
        image["type"] == "image/png" && [&image["start"][19], &image["start"][23]] == SIZE,
        "{image}"
    );
    assert!(
        mistake["is_error"] == true && mistake["text"].to_string().contains("grasper"),
        "{mistake}"
    );
}

#[test]
fn mcp_tells_scenes_of_one_name_apart() {
    let folder = tempfile::tempdir().unwrap();
    let other = folder.path().join("scene");
    copy_scene(&other, |manifest| manifest["objects"][0]["name"] = "renamed".into());
    let calls = json!([["objects", {"scene": "scene"}], ["objects", {"scene": "scene-2"}], ["objects", {}]]);
    let Some(got) = through_mcp(&[scene(), other.to_str().unwrap()], calls) else { return };
    assert_eq!(got["tools"]["objects"]["properties"]["scene"]["enum"], json!(["scene", "scene-2"]));
    let text = |call: usize| got["results"][call]["text"].as_str().unwrap();
    assert!(!text(0).contains("renamed") && text(1).contains("renamed"));
    assert!(got["results"][2]["is_error"] == true && text(2).contains("scene, scene-2"));
    // With no client at all, it ends quietly.
    assert_eq!(run(folder.path(), &["mcp", scene()]), "");
}
