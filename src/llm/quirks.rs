//! What a server refuses or drops, learnt from its replies.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::{Message, Reply, Request};

/// Of several that a refusal names, the first is dropped.
const SAMPLING_KEYS: [&str; 6] =
    ["thinking_token_budget", "seed", "min_p", "top_k", "top_p", "temperature"];
/// No tokeniser packs more characters into a token, or a picture into fewer tokens.
const MOST_CHARACTERS_PER_TOKEN: u64 = 6;
const LEAST_TOKENS_PER_IMAGE: u64 = 64;
/// No model's context is shorter, so a smaller count is no sign of a cut.
const SHORTEST_CONTEXT: u64 = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Quirk {
    /// OpenAI's reasoning models refuse `max_tokens`, and older servers ignore its successor.
    RenamesLimit,
    Refuses(&'static str),
    /// Mistral wants the assistant to speak between a tool and the user.
    WantsTurnAfterTool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Quirks(pub BTreeSet<Quirk>);

fn is_user_after_tool(pair: &[Value]) -> bool {
    pair[0]["role"] == "tool" && pair[1]["role"] == "user"
}

impl Quirk {
    /// What in `body` a refusal with these words is about.
    pub(super) fn behind(complaint: &str, body: &Map<String, Value>) -> Option<Self> {
        let refused = SAMPLING_KEYS
            .into_iter()
            .find(|key| body.contains_key(*key) && complaint.contains(key));
        let has_pair =
            body["messages"].as_array().is_some_and(|all| all.windows(2).any(is_user_after_tool));
        let renames =
            body.contains_key("max_tokens") && complaint.contains("max_completion_tokens");
        let wants_turn = has_pair && ["role", "user"].iter().all(|word| complaint.contains(word));
        renames
            .then_some(Self::RenamesLimit)
            .or(refused.map(Self::Refuses))
            .or(wants_turn.then_some(Self::WantsTurnAfterTool))
    }
}

impl Quirks {
    pub(super) fn adapt(&self, body: &mut Map<String, Value>) {
        for quirk in &self.0 {
            match quirk {
                Quirk::RenamesLimit => {
                    let limit = body.remove("max_tokens");
                    body.extend(limit.map(|limit| ("max_completion_tokens".to_owned(), limit)));
                }
                Quirk::Refuses(key) => _ = body.remove(*key),
                Quirk::WantsTurnAfterTool => {
                    let Some(messages) = body["messages"].as_array_mut() else { continue };
                    while let Some(at) = messages.windows(2).position(is_user_after_tool) {
                        messages.insert(at + 1, json!({"role": "assistant", "content": "Noted."}));
                    }
                }
            }
        }
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(|quirk| match quirk {
            Quirk::Refuses(key) => Some(format!("the server refuses `{key}`, so it was left out")),
            _ => None,
        })
    }
}

/// Ollama drops what does not fit its context, and only its count of tokens shows that: it is too
/// small for the text, or stays as it was while the conversation grows.
pub(super) fn was_cut_short(request: &Request, reply: &Reply) -> bool {
    let texts: Vec<String> = request.messages.iter().map(|it| it.transcribed().1).collect();
    let tools = request.tools.iter().map(|tool| tool.description.len());
    let characters = texts.iter().map(String::len).chain(tools).sum::<usize>() as u64;
    let images = texts.iter().map(|text| text.matches("[image ").count() as u64).sum::<u64>();
    let before = request.messages.iter().rev().find_map(|message| match message {
        Message::Assistant(reply) => Some(reply.usage.prompt_tokens),
        _ => None,
    });
    let read = reply.usage.prompt_tokens;
    let is_few = read < characters / MOST_CHARACTERS_PER_TOKEN + images * LEAST_TOKENS_PER_IMAGE;
    // Old pictures are dropped from a long conversation, so its count may fall a little.
    let has_stalled = before.is_some_and(|before| read == before || read < before && images == 0);
    read >= SHORTEST_CONTEXT && (is_few || has_stalled)
}
