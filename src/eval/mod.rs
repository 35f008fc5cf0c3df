//! One resumable runner and one report, and each benchmark on top of them.
//!
//! Bring your own as a [`Benchmark`]. The built-in ones run through [`run_command`](crate::run_command).

// The runner and the report.
mod benchmark;
pub(crate) mod report;
pub(crate) mod run;
pub(crate) mod speed;
pub(crate) mod template;

// What the benchmarks of reasoning share.
mod cases;
mod choice;
#[cfg(test)]
mod choice_tests;
mod evidence;
#[cfg(test)]
mod fuzz;
mod judge;
mod pictures;
mod records;
mod sample;
mod scores;
mod statement;
mod texts;
mod yes_no;

// The benchmarks.
pub(crate) mod depth;
pub(crate) mod errors;
pub(crate) mod grounding;
pub(crate) mod m3cot;
pub(crate) mod segment;
pub(crate) mod surgcot;
pub(crate) mod surgraw;
pub(crate) mod track;

pub use benchmark::{Benchmark, Case, Evaluation, evaluate};
pub use run::RunOptions;
