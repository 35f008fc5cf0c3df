//! lap4d turns a monocular laparoscopic clip into a tracked, semantic 4D point cloud and answers
//! where, when and which-way questions from it. It is for research, not for clinical decisions.

#[cfg(test)]
#[path = "../tests/support/equipment.rs"]
mod equipment;
mod error;
#[cfg(test)]
#[path = "../tests/support/fuzzer.rs"]
mod fuzzer;
mod monitor;

// Layers, in order: each uses only those above it.
pub mod geometry;

mod media;

mod draw;

pub mod llm;

mod compute;

pub mod scene;

pub mod phantom;

mod instrument;

mod motion;

mod perceive;

pub mod reconstruct;

pub mod tools;

pub mod agent;

pub mod view;

pub mod eval;

mod learn;

mod study;

mod serve;

#[doc(hidden)]
pub mod cli;

pub use cli::run_command;
pub use error::{Error, Result};
