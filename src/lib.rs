//! Nacre.

#![forbid(unsafe_code)]
