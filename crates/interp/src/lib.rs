//! Nacre's reference interpreter.

#![forbid(unsafe_code)]
