//! Optimizes the stages of a pipeline together.
