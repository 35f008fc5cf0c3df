//! Tests of grounding.
