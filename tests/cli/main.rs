//! Tests that drive the `lap4d` binary as a user would. They are one program, to link once.

#[path = "../support/equipment.rs"]
mod equipment;
mod support;

mod agent;
mod batch;
mod depth;
mod dialects;
mod evaluators;
mod extending;
mod geometry;
mod grounding;
mod imports;
mod instruments;
mod media;
#[cfg(unix)]
mod outputs;
mod reconstruct;
mod segment;
mod serve;
mod tools;
mod track;
mod view;
