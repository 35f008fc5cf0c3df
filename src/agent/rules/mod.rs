//! Answers without a language model, from the form of the question.
