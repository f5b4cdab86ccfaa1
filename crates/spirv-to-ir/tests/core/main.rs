//! The core of the frontend: what lowered code computes, and what is refused.

mod control;
mod errors;
mod harness;
mod limits;
mod options;
mod values;
