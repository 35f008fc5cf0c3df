//! Tests of whole inputs, on files that they generate.

mod clips;
mod folders;
mod fuzz;
mod videos;
