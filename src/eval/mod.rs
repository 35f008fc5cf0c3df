//! One resumable runner and one report, and each benchmark on top of them.

pub(crate) mod depth;
pub(crate) mod grounding;
pub(crate) mod report;
pub(crate) mod run;
mod template;
pub(crate) mod track;
