//! Nacre's SPIR-V frontend.

#![forbid(unsafe_code)]
