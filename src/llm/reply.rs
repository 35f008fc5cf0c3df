//! What a model sent back, in one form whatever the server.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Message, Request, written_calls};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Reply {
    /// Without reasoning and tool calls. Empty if the model said nothing however often it was asked.
    pub text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    pub usage: Usage,
    /// The token limit ended the reply, not the model.
    pub cut_off: bool,
    /// The message as it came. Servers want their signatures and reasoning back with its calls.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub message: Value,
    /// What was changed or lost on the way to the model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// How long the attempt that succeeded took.
    pub seconds: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ToolCall {
    /// Unique in its conversation.
    pub id: String,
    pub name: String,
    /// Always an object; empty if the model's were broken, which servers would refuse as history.
    pub arguments: Value,
    /// Why the call cannot be run. It goes back to the model as the call's result.
    pub problem: Option<String>,
}

/// Tokens as the server counted them; 0 if it did not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.completion_tokens = self.completion_tokens.saturating_add(other.completion_tokens);
    }
}

impl Reply {
    /// `None` if `body` is not a chat completion.
    pub(super) fn parse(body: &Value, request: &Request) -> Option<Self> {
        let choice = &body["choices"][0];
        let message = choice.get("message").filter(|message| message.is_object())?;
        let (thoughts, mut text) = split_thoughts(&text_of(&message["content"]));
        let mut sources = [&message["reasoning"], &message["reasoning_content"]]
            .map(|field| text_of(field).trim().to_owned())
            .to_vec();
        sources.push(thoughts);
        sources.retain(|source| !source.is_empty());
        sources.dedup();
        let reasoning = sources.join("\n");

        let listed = message["tool_calls"].as_array().into_iter().flatten();
        let mut calls: Vec<ToolCall> = listed.map(listed_call).collect();
        if calls.is_empty() && !request.tools.is_empty() {
            (calls, text) = written_calls::extract(&text, &request.tools);
            if calls.is_empty() {
                calls = written_calls::extract(&reasoning, &request.tools).0;
                // Beside an answer, a broken call in the reasoning is only a thought about calling.
                calls.retain(|call| text.trim().is_empty() || call.problem.is_none());
            }
        }
        check_names(&mut calls, request);
        make_ids_unique(&mut calls, request);

        let tokens = |key: &str| body["usage"][key].as_u64().unwrap_or(0);
        Some(Self {
            text: text.trim().to_owned(),
            reasoning,
            tool_calls: calls,
            usage: Usage {
                prompt_tokens: tokens("prompt_tokens"),
                completion_tokens: tokens("completion_tokens"),
            },
            cut_off: choice["finish_reason"] == "length",
            message: if request.tools.is_empty() { Value::Null } else { message.clone() },
            ..Self::default()
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty() && self.tool_calls.is_empty()
    }
}

impl ToolCall {
    /// `arguments` is an object, JSON text, or nothing.
    pub(super) fn new(name: &str, arguments: &Value) -> Self {
        let parsed = match arguments {
            Value::String(text) if text.trim().is_empty() => Ok(Value::Null),
            Value::String(text) => serde_json::from_str(text).map_err(|error| error.to_string()),
            other => Ok(other.clone()),
        };
        let broken = |cause: &str| {
            let problem = format!("The arguments are not a valid JSON object ({cause}).");
            Self::broken(name, problem + " Call the tool again.")
        };
        let whole = |arguments| Self { arguments, problem: None, ..Self::broken(name, "") };
        match parsed {
            Ok(Value::Null) => whole(json!({})),
            Ok(object @ Value::Object(_)) => whole(object),
            Ok(_) => broken("they are another kind of value"),
            Err(cause) => broken(&cause),
        }
    }

    pub(super) fn broken(name: &str, problem: impl Into<String>) -> Self {
        // Servers refuse a nameless call in the history.
        let name = if name.trim().is_empty() { "unnamed" } else { name.trim() };
        let problem = Some(problem.into());
        Self { id: String::new(), name: name.to_owned(), arguments: json!({}), problem }
    }
}

/// Content is a string, or a list of parts.
fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        _ => String::new(),
    }
}

/// Separates what is in `<think>` tags from the rest. The opening tag is missing when the chat
/// template wrote it, and the closing one when the reply was cut off.
fn split_thoughts(content: &str) -> (String, String) {
    let (mut thoughts, mut text) = (Vec::new(), String::new());
    let mut pieces = content.split("</think>").peekable();
    while let Some(piece) = pieces.next() {
        match piece.split_once("<think>") {
            Some((said, thought)) => {
                text.push_str(said);
                thoughts.push(thought.trim());
            }
            None if pieces.peek().is_some() => thoughts.push(piece.trim()),
            None => text.push_str(piece),
        }
    }
    (thoughts.join("\n").trim().to_owned(), text)
}

fn listed_call(call: &Value) -> ToolCall {
    let function = &call["function"];
    let id = call["id"].as_str().unwrap_or_default().to_owned();
    let name = function["name"].as_str().unwrap_or_default();
    ToolCall { id, ..ToolCall::new(name, &function["arguments"]) }
}

fn check_names(calls: &mut [ToolCall], request: &Request) {
    let names: Vec<&str> = request.tools.iter().map(|tool| tool.name.as_str()).collect();
    for call in calls.iter_mut().filter(|call| !names.contains(&call.name.as_str())) {
        call.problem.get_or_insert_with(|| match names.as_slice() {
            [] => "No tool can be called now.".to_owned(),
            names => {
                format!("There is no tool \"{}\". The tools are: {}.", call.name, names.join(", "))
            }
        });
    }
}

fn make_ids_unique(calls: &mut [ToolCall], request: &Request) {
    let mut used = std::collections::HashSet::new();
    for message in &request.messages {
        if let Message::Assistant(Reply { tool_calls, .. }) = message {
            used.extend(tool_calls.iter().map(|call| call.id.clone()));
        }
    }
    for call in calls {
        let mut number = used.len();
        while call.id.is_empty() || !used.insert(call.id.clone()) {
            number += 1;
            // Nine letters and digits, which is all that Mistral's chat template accepts.
            call.id = format!("call{number:05}");
        }
    }
}
