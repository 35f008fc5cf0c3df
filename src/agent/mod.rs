//! Answers to questions: by rules, by a model that calls tools, or through MCP.

pub(crate) mod mcp;
mod model;
pub(crate) mod rules;
