//! Tests of evaluators.
