//! Each quirk of real servers, played by a scripted one.

use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant, SystemTime};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::chat_server::{ChatServer, Scripted};
use super::*;
use crate::geometry::Size;
use crate::{Error, Result};

const KEY: &str = "sk-made/up+0123456789";

fn request() -> Request {
    let properties = json!({"object": {"type": "string"}, "timestep": {"type": "integer"}});
    let tool = |name: &str| Tool {
        name: name.into(),
        description: "A tool.".into(),
        schema: json!({"type": "object", "properties": properties}),
    };
    Request { messages: vec![Message::user("Where?")], tools: vec![tool("tip"), tool("frame")] }
}

fn client(server: &ChatServer, adjust: impl FnOnce(&mut Settings)) -> Client {
    let mut settings = Settings::new(server.url(), "tiny");
    adjust(&mut settings);
    Client::new(settings).unwrap()
}

/// The outcome of one question, and how many requests it took.
fn ask(script: impl IntoIterator<Item = Scripted>) -> (Result<Reply>, usize) {
    let server = ChatServer::replying(script);
    (client(&server, |_| {}).chat(&request()), server.requests().len())
}

fn reply_to(message: Value) -> Reply {
    ask([Scripted::message(message, "stop")]).0.unwrap()
}

fn calls(reply: &Reply) -> Value {
    reply.tool_calls.iter().map(|call| json!([call.name, call.arguments])).collect()
}

fn listed(name: &str, arguments: Value) -> Value {
    json!({"id": "same", "type": "function", "function": {"name": name, "arguments": arguments}})
}

fn busy(status: u16, retry_after: &str) -> Scripted {
    let headers = vec![("Retry-After", retry_after.to_owned())];
    Scripted { headers, ..Scripted::error(status, "busy") }
}

#[test]
fn reasoning_is_kept_apart_wherever_it_arrives() {
    for message in [
        json!({"content": "Left.", "reasoning": "Hmm."}),
        json!({"content": "Left.", "reasoning_content": "Hmm."}),
        json!({"content": "Left.", "reasoning": "Hmm.", "reasoning_content": "Hmm."}),
        json!({"content": "<think>\nHmm.\n</think>\n\nLeft."}),
        json!({"content": "Hmm.</think>Left.", "reasoning": null, "tool_calls": null}),
        json!({"content": [{"type": "text", "text": "<think>Hmm.</think>"}, {"text": "Left."}]}),
    ] {
        let reply = reply_to(message.clone());
        assert_eq!((&*reply.text, &*reply.reasoning), ("Left.", "Hmm."), "{message}");
    }
}

#[test]
fn calls_written_as_text_are_found_in_content_and_reasoning() {
    let as_json =
        r#"<tool_call>{"name": "tip", "arguments": {"object": "7", "timestep": 3}}</tool_call>"#;
    let as_tags = "<tool_call>\n<function=tip>\n<parameter=object>\n7\n</parameter>\n\
                   <parameter=timestep>\n3\n</parameter>\n</function>\n</tool_call>";
    let unclosed = as_json.trim_end_matches("</tool_call>");
    for call in [as_json, as_tags, unclosed, as_tags.trim_start_matches("<tool_call>")] {
        for (message, text) in [
            (json!({"content": format!("I will look. {call}"), "tool_calls": []}), "I will look."),
            (json!({"content": null, "reasoning": call, "reasoning_content": call}), ""),
            (json!({"content": format!("<think>{call}</think>")}), ""),
        ] {
            let reply = reply_to(message.clone());
            assert_eq!(
                calls(&reply),
                json!([["tip", {"object": "7", "timestep": 3}]]),
                "{message}"
            );
            assert_eq!((&*reply.text, &reply.tool_calls[0].problem), (text, &None));
        }
    }
    let musing = reply_to(json!({"content": "Left.", "reasoning": "No <tool_call> is needed."}));
    assert_eq!(musing.tool_calls, []);
}

#[test]
fn several_calls_keep_their_order_and_get_ids_of_their_own() {
    let both =
        [listed("tip", json!(r#"{"object": "hook"}"#)), listed("frame", json!({"timestep": 1}))];
    let written = r#"<tool_call>{"name": "tip", "arguments": {"object": "hook"}}</tool_call>
        <tool_call><function=frame><parameter=timestep>1</parameter></function></tool_call>"#;
    for reply in [reply_to(json!({"tool_calls": both})), reply_to(json!({"content": written}))] {
        assert_eq!(calls(&reply), json!([["tip", {"object": "hook"}], ["frame", {"timestep": 1}]]));
        assert_ne!(reply.tool_calls[0].id, reply.tool_calls[1].id);
    }
}

#[test]
fn broken_arguments_and_unknown_tools_become_errors_for_the_model() {
    for (message, problem) in [
        (json!({"tool_calls": [listed("tip", json!("{\"object\": "))]}), "not a valid JSON object"),
        (json!({"tool_calls": [listed("tip", json!("[1]"))]}), "not a valid JSON object"),
        (json!({"tool_calls": [listed("zoom", json!(""))]}), "The tools are: tip, frame"),
        (json!({"content": "<tool_call>{\"name\": \"tip\", oops}</tool_call>"}), "not valid JSON"),
        (json!({"content": "<tool_call><function=tip><parameter=timestep>1"}), "unfinished"),
    ] {
        let reply = reply_to(message.clone());
        assert!(reply.tool_calls[0].problem.as_ref().unwrap().contains(problem), "{reply:?}");
        let history =
            Request { messages: vec![Message::Assistant(reply.clone())], tools: Vec::new() };
        assert_eq!(history.wire_messages()[0]["tool_calls"][0]["function"]["arguments"], "{}");
    }
}

#[test]
fn an_empty_reply_is_asked_for_again_but_not_for_ever() {
    let (reply, requests) = ask([Scripted::text(" \n"), Scripted::text("Left.")]);
    let reply = reply.unwrap();
    assert_eq!((&*reply.text, reply.usage.completion_tokens, requests), ("Left.", 10, 2));
    let (reply, requests) = ask(vec![Scripted::message(json!({"content": null}), "stop"); 9]);
    assert_eq!((&*reply.unwrap().text, requests), ("", 1 + client::REPEATS_AFTER_EMPTY));
}

#[test]
fn a_reply_cut_off_says_so() {
    let (reply, requests) = ask([Scripted::message(json!({"content": "<think>It is"}), "length")]);
    let reply = reply.unwrap();
    assert_eq!((reply.cut_off, &*reply.text, &*reply.reasoning, requests), (true, "", "It is", 1));
}

#[test]
fn pictures_from_tools_follow_all_of_that_turns_results() {
    let image = Image::new(&image::RgbImage::new(8, 6)).unwrap();
    let result = |id: &str| Message::ToolResult {
        call_id: id.into(),
        text: "{}".into(),
        image: Some(image.clone()),
    };
    let turn = Message::Assistant(Reply::default());
    let mut request = request();
    request.messages.extend([turn.clone(), result("a"), result("b"), turn, result("c")]);
    let server = ChatServer::replying([Scripted::text("Left.")]);
    client(&server, |_| {}).chat(&request).unwrap();

    let sent = &server.requests()[0];
    let messages = sent.body["messages"].as_array().unwrap();
    let roles: Vec<_> = messages.iter().map(|message| message["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["user", "assistant", "tool", "tool", "user", "assistant", "tool", "user"]);
    assert!(messages.iter().all(|m| m["role"] != "tool" || m["content"].is_string()));
    assert_eq!(sent.images(), [image.data_url(); 3]);
}

#[test]
fn the_grid_of_1000_is_used_only_when_set() {
    let size = Size { width: 800, height: 400 };
    assert_eq!(Coordinates::default().to_pixel([990.0, 500.0], size), [990.0, 500.0]);
    assert_eq!(Coordinates::Grid1000.to_pixel([250.0, 500.0], size), [199.5, 199.5]);
}

#[test]
fn passing_faults_are_retried_a_bounded_number_of_times() {
    let hang_up = Scripted::error(0, "");
    let (reply, requests) = ask([hang_up, busy(429, "0"), busy(503, "0"), Scripted::text("Left.")]);
    assert_eq!((&*reply.unwrap().text, requests), ("Left.", 4));
    assert_eq!(ask([Scripted::error(200, "upstream died"), Scripted::text("Left.")]).1, 2);

    let (reply, requests) = ask(vec![busy(500, "0"); 9]);
    assert!(matches!(reply, Err(Error::Failed(cause)) if cause.contains("status 500: busy")));
    assert_eq!(requests, 5);
    let pauses = [0, 1, 2, 99].map(|retries| client::pause_before_retry(retries).as_secs_f64());
    assert_eq!(pauses, [0.5, 1.0, 2.0, 30.0]);
}

#[test]
fn retry_after_is_honoured_as_seconds_or_as_a_date() {
    let start = Instant::now();
    ask([busy(429, "1"), Scripted::text("Left.")]).0.unwrap();
    assert!(start.elapsed() >= Duration::from_secs(1));
    let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400));
    assert!(transport::wait_from(&tomorrow).unwrap() > Duration::from_secs(80_000));
    assert!(matches!(ask([busy(429, &tomorrow)]), (Err(Error::Failed(_)), 1)));
}

#[test]
fn a_timeout_is_retried() {
    let (_never, silence) = mpsc::channel::<()>();
    let silence = Mutex::new(silence);
    let server = ChatServer::start(move |_| {
        let _ = silence.lock().unwrap().recv();
        Scripted::text("Too late.")
    });
    let impatient = client(&server, |settings| {
        (settings.timeout, settings.retries) = (Duration::from_millis(100), 1);
    });
    let message = impatient.chat(&request()).unwrap_err().to_string();
    assert!(message.contains("attempt 2: timed out"), "{message}");
}

#[test]
fn a_refused_key_or_an_unknown_model_stops_at_once() {
    for (status, complaint, expected) in [
        (401, "Incorrect API key", "OPENAI_API_KEY"),
        (404, "The model `tiny` does not exist.", "no model \"tiny\""),
        (404, "model \"tiny\" not found, try pulling it first", "no model \"tiny\""),
        (400, "Invalid model name passed in model=tiny", "no model \"tiny\""),
        (404, "File Not Found", "/v1"),
        (307, "", "redirects"),
    ] {
        let (reply, requests) = ask(vec![Scripted::error(status, complaint); 2]);
        assert!(
            matches!(&reply, Err(Error::BadInput(text)) if text.contains(expected)),
            "{reply:?}"
        );
        assert_eq!(requests, 1);
    }
    let too_long = Scripted::error(400, "This model's maximum context length is 4096 tokens");
    assert!(matches!(ask([too_long]), (Err(Error::Failed(_)), 1)));
}

#[test]
fn an_oversized_reply_is_refused() {
    let (reply, requests) = ask([Scripted::text(&"a".repeat(transport::MAX_REPLY_BYTES))]);
    assert!(reply.unwrap_err().to_string().contains("larger than 8 MiB"));
    assert_eq!(requests, 1);
}

#[test]
fn settings_reach_the_server_in_the_form_that_it_takes() {
    let refusal = Scripted::error(400, "Use 'max_completion_tokens' instead.");
    let server = ChatServer::replying([refusal, Scripted::text("Left.")]);
    let tuned = client(&server, |settings| {
        (settings.temperature, settings.top_p) = (Some(0.8), Some(0.8));
        settings.max_tokens = Some(64);
        settings.extra_body = json!({"top_k": 40, "top_p": null}).as_object().unwrap().clone();
    });
    tuned.chat(&Request::from_parts(vec![Part::Text("Where?".into())])).unwrap();
    let sent = server.requests();
    assert!(sent[0].head.starts_with("POST /v1/chat/completions "));
    assert!(!sent[0].head.to_lowercase().contains("authorization"));
    assert_eq!(sent[0].body["max_tokens"], 64);
    let expected = json!({
        "model": "tiny", "messages": [{"role": "user", "content": "Where?"}], "stream": false,
        "temperature": 0.8, "max_completion_tokens": 64, "top_k": 40,
    });
    assert_eq!(sent[1].body, expected);
}

#[test]
fn secrets_reach_the_server_and_nothing_else() {
    for status in [200, 400, 403, 404] {
        let server = ChatServer::start(move |request| {
            let echo = format!("{} {}", request.head, KEY);
            let reply =
                if status == 200 { Scripted::text(&echo) } else { Scripted::error(status, &echo) };
            Scripted { body: reply.body.replace('/', "\\/"), ..reply }
        });
        for login in ["", "me:hunter%32x@"] {
            let leaky = client(&server, |settings| {
                let base = server.url().replace("//", &format!("//{login}"));
                settings.endpoint = format!("{base}/0123456789abcdefghijk/?token=in-the-query");
                settings.api_key = Some(format!("{KEY}\n"));
            });
            let shown = format!("{leaky:?} {} {:?}", leaky.identity(), leaky.chat(&request()));
            assert!(shown.contains("[hidden]"), "{shown}");
            for secret in [KEY, "in-the-query", "abcdefghijk", "hunter", "bWU6aHVudGVyMng="] {
                assert!(!shown.contains(secret), "{shown}");
            }
        }
        let sent = server.requests();
        assert!(sent[0].head.contains("hijk/chat/completions?token=in-the-query"));
        assert!(sent[0].head.contains(&format!("Bearer {KEY}")));
        assert!(sent[1].head.contains("Basic bWU6aHVudGVyMng="));
    }
}

#[test]
fn a_bad_url_is_refused_without_being_quoted() {
    for url in ["localhost:8000/hunter2", "ftp://hunter2", "http://me:hunter2/x@localhost", ""] {
        let message = Client::new(Settings::new(url, "tiny")).unwrap_err().to_string();
        assert!(message.contains("not an http or https URL") && !message.contains("hunter2"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_mix_of_tags_gives_calls_that_can_be_sent_back(
        content in r#"(</?think>|</?tool_call>|<function=|</function>|<parameter=|</parameter>|tip>|\{"name":|"tip"|\}|\PC){0,24}"#,
    ) {
        let body = json!({"choices": [{"message": {"content": content}}]});
        for call in Reply::parse(&body, &request()).unwrap().tool_calls {
            prop_assert!(call.arguments.is_object() && !call.id.is_empty() && !call.name.is_empty());
        }
    }
}
