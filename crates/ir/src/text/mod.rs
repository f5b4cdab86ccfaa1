//! The text form: what `Display` writes for a [`Module`](crate::Module).
//!
//! The text is canonical. Values are numbered in program order and types in order of first use,
//! and what nothing uses is left out, so equal code prints alike however it was built.

mod literal;
mod print;
mod syntax;

pub use print::{Listing, Sink, Token, print};

/// The version of the text form that is written. Every earlier one is still read.
pub const VERSION: u32 = 1;
