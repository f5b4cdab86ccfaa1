//! Nacre's ALU table, conversion selector and evaluator.

#![forbid(unsafe_code)]
