//! The core of the frontend: what lowered code computes, and what is refused.

mod accesses;
mod control;
mod errors;
mod harness;
mod hlsl;
mod limits;
mod newer;
mod options;
mod permissions;
mod values;
