//! The expansions of extended instructions compute what Rust's own arithmetic does.

mod glsl;
mod harness;
mod opencl;
