//! What is sent to a model, and its form on the wire.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::RgbImage;
use serde_json::{Value, json};

use super::{Reply, ToolCall};
use crate::Result;
use crate::media::images;

const JPEG_QUALITY: u8 = 90;

/// A picture encoded for sending. Clones share the bytes.
#[derive(Debug, Clone)]
pub(crate) struct Image {
    data_url: Arc<str>,
    width: u32,
    height: u32,
}

impl Image {
    pub(crate) fn new(picture: &RgbImage) -> Result<Self> {
        let jpeg = images::encode_jpeg(picture, JPEG_QUALITY)?;
        let data_url = format!("data:image/jpeg;base64,{}", STANDARD.encode(jpeg)).into();
        Ok(Self { data_url, width: picture.width(), height: picture.height() })
    }

    pub(crate) fn data_url(&self) -> &str {
        &self.data_url
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Part {
    Text(String),
    Image(Image),
}

#[derive(Debug, Clone)]
pub(crate) enum Message {
    System(String),
    User(Vec<Part>),
    Assistant { text: String, tool_calls: Vec<ToolCall> },
    ToolResult { call_id: String, text: String, image: Option<Image> },
}

impl Message {
    pub(crate) fn user(text: impl Into<String>) -> Self {
        Self::User(vec![Part::Text(text.into())])
    }

    /// The message as a transcript shows it: its role, and its content with pictures only named.
    pub(crate) fn transcribed(&self) -> (&'static str, String) {
        let named = |image: &Image| format!("[image {}x{}]", image.width, image.height);
        let (role, lines): (_, Vec<String>) = match self {
            Self::System(text) => ("system", vec![text.clone()]),
            Self::User(parts) => {
                let line = |part: &Part| match part {
                    Part::Text(text) => text.clone(),
                    Part::Image(image) => named(image),
                };
                ("user", parts.iter().map(line).collect())
            }
            Self::Assistant { text, tool_calls } => {
                let calls =
                    tool_calls.iter().map(|call| format!("{}({})", call.name, call.arguments));
                ("assistant", [text.clone()].into_iter().chain(calls).collect())
            }
            Self::ToolResult { text, image, .. } => {
                ("tool", [text.clone()].into_iter().chain(image.iter().map(named)).collect())
            }
        };
        (role, lines.join("\n").trim().to_owned())
    }
}

/// The reply as the next request's history. Reasoning is left out, as servers expect.
impl From<&Reply> for Message {
    fn from(reply: &Reply) -> Self {
        Self::Assistant { text: reply.text.clone(), tool_calls: reply.tool_calls.clone() }
    }
}

/// A function that the model may call.
#[derive(Debug, Clone)]
pub(crate) struct Tool {
    pub name: String,
    pub description: String,
    /// The JSON schema of its arguments.
    pub schema: Value,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Request {
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
}

impl Request {
    /// A conversation of one user message.
    pub(crate) fn from_parts(parts: Vec<Part>) -> Self {
        Self { messages: vec![Message::User(parts)], tools: Vec::new() }
    }

    /// Many servers refuse pictures in tool messages, and all refuse a user message between one
    /// turn's results. So the pictures follow in a user message after the last of them.
    pub(super) fn wire_messages(&self) -> Vec<Value> {
        let mut wire = Vec::new();
        let mut pictures: Vec<Part> = Vec::new();
        for message in &self.messages {
            let follows_results = matches!(message, Message::System(_) | Message::Assistant { .. });
            if follows_results && !pictures.is_empty() {
                wire.push(user_message(std::mem::take(&mut pictures)));
            }
            wire.push(match message {
                Message::System(text) => json!({"role": "system", "content": text}),
                // One message, since some chat templates refuse two user turns in a row.
                Message::User(parts) => {
                    user_message(pictures.drain(..).chain(parts.iter().cloned()).collect())
                }
                Message::Assistant { text, tool_calls } => assistant_message(text, tool_calls),
                Message::ToolResult { call_id, text, image } => {
                    if let Some(image) = image {
                        pictures.push(Part::Text(format!("The image from tool call {call_id}:")));
                        pictures.push(Part::Image(image.clone()));
                    }
                    json!({"role": "tool", "tool_call_id": call_id, "content": text})
                }
            });
        }
        if !pictures.is_empty() {
            wire.push(user_message(pictures));
        }
        wire
    }

    pub(super) fn wire_tools(&self) -> Vec<Value> {
        let wire = |Tool { name, description, schema }: &Tool| {
            let function = json!({"name": name, "description": description, "parameters": schema});
            json!({"type": "function", "function": function})
        };
        self.tools.iter().map(wire).collect()
    }
}

fn user_message(parts: Vec<Part>) -> Value {
    let wire = |part: &Part| match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image(image) => json!({"type": "image_url", "image_url": {"url": image.data_url()}}),
    };
    match parts.as_slice() {
        // Servers of text-only models may take nothing but a string.
        [Part::Text(text)] => json!({"role": "user", "content": text}),
        parts => json!({"role": "user", "content": parts.iter().map(wire).collect::<Vec<_>>()}),
    }
}

fn assistant_message(text: &str, calls: &[ToolCall]) -> Value {
    let wire = |call: &ToolCall| {
        let function = json!({"name": call.name, "arguments": call.arguments.to_string()});
        json!({"id": call.id, "type": "function", "function": function})
    };
    let mut message = json!({"role": "assistant", "content": text});
    if !calls.is_empty() {
        message["tool_calls"] = calls.iter().map(wire).collect();
    }
    message
}
