//! The chat client, for any OpenAI-compatible server.
