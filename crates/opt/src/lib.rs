//! Nacre's optimizer: the passes that make code better.

#![forbid(unsafe_code)]
