//! The 4D grounding benchmark.
