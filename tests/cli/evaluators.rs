//! Tests of the evaluators, and of the runner and report that they share.

#[path = "../support/chat_server.rs"]
pub mod chat_server;
