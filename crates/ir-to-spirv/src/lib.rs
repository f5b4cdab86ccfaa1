//! Nacre's SPIR-V back end.

#![forbid(unsafe_code)]
