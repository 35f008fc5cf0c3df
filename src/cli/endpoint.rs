//! The flags that name a language model and its server.
