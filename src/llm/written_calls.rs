//! Tool calls that a server left in the text, because its parser does not know the model's format.

use serde_json::{Map, Value};

use super::{Tool, ToolCall};

/// The calls in `<tool_call>` tags, and the text around them. A last tag need not be closed.
pub(super) fn extract(text: &str, tools: &[Tool]) -> (Vec<ToolCall>, String) {
    // Qwen's models sometimes leave out the opening tag.
    let mended = (!text.contains("<tool_call>"))
        .then(|| text.replacen("<function=", "<tool_call><function=", 1));
    let mut pieces = mended.as_deref().unwrap_or(text).split("<tool_call>");
    let mut rest = pieces.next().unwrap_or_default().to_owned();
    let mut calls = Vec::new();
    for piece in pieces {
        let (inside, after) = piece.split_once("</tool_call>").unwrap_or((piece, ""));
        rest.push_str(after);
        let inside = inside.trim();
        if inside.starts_with("<function=") {
            calls.extend(inside.split("<function=").skip(1).map(|call| from_tags(call, tools)));
        } else {
            calls.push(from_json(inside));
        }
    }
    (calls, rest)
}

/// `{"name": NAME, "arguments": {..}}`
fn from_json(text: &str) -> ToolCall {
    match serde_json::from_str::<Value>(text) {
        Ok(call) => {
            let arguments = call.get("arguments").unwrap_or(&call["parameters"]);
            ToolCall::new(call["name"].as_str().unwrap_or_default(), arguments)
        }
        Err(error) => {
            let name = text.split_once("\"name\"").and_then(|(_, rest)| rest.split('"').nth(1));
            let problem =
                format!("The tool call is not valid JSON ({error}). Call the tool again.");
            ToolCall::broken(name.unwrap_or_default(), problem)
        }
    }
}

/// `NAME><parameter=KEY>VALUE</parameter>..</function>`
fn from_tags(text: &str, tools: &[Tool]) -> ToolCall {
    let (name, body) = text.split_once('>').unwrap_or((text, ""));
    let unfinished = || ToolCall::broken(name, "The tool call is unfinished. Call the tool again.");
    let Some((body, _)) = body.split_once("</function>") else { return unfinished() };
    let tool = tools.iter().find(|tool| tool.name == name.trim());
    let mut arguments = Map::new();
    for parameter in body.split("<parameter=").skip(1) {
        let Some((key, value)) = parameter.split_once('>') else { return unfinished() };
        let (key, value) = (key.trim(), value.split("</parameter>").next().unwrap_or("").trim());
        let is_text = tool.is_some_and(|tool| tool.schema["properties"][key]["type"] == "string");
        arguments.insert(key.to_owned(), if is_text { value.into() } else { typed(value) });
    }
    ToolCall::new(name, &Value::Object(arguments))
}

/// Values in tags are not quoted, and some chat templates spell constants as Python does.
fn typed(value: &str) -> Value {
    match value {
        "True" => true.into(),
        "False" => false.into(),
        "None" => Value::Null,
        _ => serde_json::from_str(value).unwrap_or_else(|_| value.into()),
    }
}
