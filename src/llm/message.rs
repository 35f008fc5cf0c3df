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
    /// An MP4 file as a data URL, which vLLM takes.
    Video(String),
}

impl Part {
    pub(crate) fn video(mp4: &[u8]) -> Self {
        Self::Video(format!("data:video/mp4;base64,{}", STANDARD.encode(mp4)))
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Message {
    System(String),
    User(Vec<Part>),
    Assistant(Reply),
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
                    Part::Video(_) => "[video]".to_owned(),
                };
                ("user", parts.iter().map(line).collect())
            }
            Self::Assistant(Reply { text, tool_calls, .. }) => {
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
            let follows_results = matches!(message, Message::System(_) | Message::Assistant(_));
            if follows_results && !pictures.is_empty() {
                wire.push(user_message(std::mem::take(&mut pictures)));
            }
            wire.push(match message {
                Message::System(text) => json!({"role": "system", "content": text}),
                // One message, since some chat templates refuse two user turns in a row.
                Message::User(parts) => {
                    user_message(pictures.drain(..).chain(parts.iter().cloned()).collect())
                }
                Message::Assistant(reply) => assistant_message(reply),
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
        Part::Video(url) => json!({"type": "video_url", "video_url": {"url": url}}),
    };
    match parts.as_slice() {
        // Servers of text-only models may take nothing but a string.
        [Part::Text(text)] => json!({"role": "user", "content": text}),
        parts => json!({"role": "user", "content": parts.iter().map(wire).collect::<Vec<_>>()}),
    }
}

/// The message as it came, with its calls as they were run.
fn assistant_message(reply: &Reply) -> Value {
    let listed = reply.message["tool_calls"].as_array().filter(|calls| !calls.is_empty());
    let wire = |(index, call): (usize, &ToolCall)| {
        let mut wire = listed
            .and_then(|all| all.get(index)?.as_object().cloned())
            .map_or(json!({}), Value::Object);
        (wire["id"], wire["type"]) = (json!(call.id), json!("function"));
        wire["function"] = json!({"name": call.name, "arguments": call.arguments.to_string()});
        wire
    };
    let mut message = reply.message.clone();
    message["role"] = json!("assistant");
    // A call that was written into the content would stand there twice.
    if listed.is_none() || message.get("content").is_none() {
        message["content"] = json!(reply.text);
    }
    if !reply.tool_calls.is_empty() {
        message["tool_calls"] = reply.tool_calls.iter().enumerate().map(wire).collect();
    }
    message
}
