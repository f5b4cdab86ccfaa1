//! Nacre's passes that make code legal for a target.

#![forbid(unsafe_code)]
