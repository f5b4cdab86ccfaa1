//! Nacre's algebraic rule language: matchers for a build script, and SMT-LIB.

#![forbid(unsafe_code)]
