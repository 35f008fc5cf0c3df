//! The chat client, for any OpenAI-compatible server.
//!
//! ```
//! use lap4d::llm::{Client, Settings};
//!
//! let mut settings = Settings::new("http://127.0.0.1:8000/v1", "Qwen/Qwen3-VL-8B-Instruct");
//! settings.temperature = Some(0.0);
//! let client = Client::new(settings)?; // Nothing is sent until a question is asked.
//! # Ok::<(), lap4d::Error>(())
//! ```

#[cfg(test)]
#[path = "../../tests/support/chat_server.rs"]
pub mod chat_server;
mod client;
#[cfg(test)]
mod client_tests;
mod endpoint;
#[cfg(test)]
mod fuzz;
mod message;
mod quirks;
mod reply;
mod settings;
mod transport;
mod written_calls;

pub use client::Client;
pub(crate) use client::{CUT_SHORT, Recorder};
pub(crate) use message::{Image, Message, Part, Request, Tool};
pub(crate) use reply::{Reply, ToolCall, Usage};
pub use settings::{Coordinates, Settings};
