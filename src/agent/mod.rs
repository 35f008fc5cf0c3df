//! Answers to questions: by rules, by a model that calls tools, or through MCP.

mod answer;
#[cfg(test)]
mod fuzz;
mod mcp;
pub(crate) mod model;
pub(crate) mod rules;

pub use answer::{Answer, AnswerKind, AnswerValue, Call, Question};
pub use mcp::serve_mcp;
pub use model::{AgentOptions, ask_model};
pub use rules::ask_rules;
