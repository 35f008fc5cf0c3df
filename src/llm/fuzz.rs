use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Reply, Request, Tool};
use crate::fuzzer::fuzz_text;

const WORDS: [&str; 10] = [
    "<think>",
    "</think>",
    "<tool_call>",
    "</tool_call>",
    "<function=",
    "<parameter=",
    ">",
    "\"",
    "null",
    "[]",
];

/// Whatever a server sends, the calls must be fit to go back to it as history.
fn parse(body: &Value) -> String {
    let schema = json!({"properties": {"object": {"type": "string"}}});
    let tools = vec![Tool { name: "tip".into(), description: String::new(), schema }];
    let Some(reply) = Reply::parse(body, &Request { tools, ..Request::default() }) else {
        return "no completion".into();
    };
    let mut ids = HashSet::new();
    for call in &reply.tool_calls {
        assert!(call.arguments.is_object() && !call.name.is_empty());
        assert!(!call.id.is_empty() && ids.insert(&call.id));
        assert!(call.name == "tip" || call.problem.is_some());
    }
    format!("{:?}", reply.tool_calls.iter().map(|call| &call.problem).collect::<Vec<_>>())
}

#[test]
fn bodies() {
    let call = json!({"id": "a", "function": {"name": "tip", "arguments": "{\"object\": 1}"}});
    let message =
        json!({"content": [{"text": "Hm"}], "reasoning": "So", "tool_calls": [call, call]});
    let body = json!({"choices": [{"message": message}], "usage": {"prompt_tokens": 9}});
    fuzz_text(5000, &[&body.to_string()], &WORDS, |text| {
        parse(&serde_json::from_str(text).unwrap_or_default())
    });
}

#[test]
fn calls_written_into_the_text() {
    let texts = [
        r#"<think>Hm.</think>So <tool_call>{"name": "tip", "arguments": {"object": 1}}</tool_call>"#,
        "<tool_call><function=tip><parameter=object>hook</parameter>\
         <parameter=range>[0, 4]</parameter></function></tool_call>",
    ];
    fuzz_text(5000, &texts, &WORDS, |text| {
        parse(&json!({"choices": [{"message": {"content": text}}]}))
    });
}
