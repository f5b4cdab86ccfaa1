//! The text form: what `Display` writes for a [`Module`](crate::Module), and [`parse`] reads.
//!
//! The text is canonical. Values are numbered in program order and types in order of first use,
//! and what nothing uses is left out, so equal code prints alike however it was built.
//!
//! ```
//! let module = nacre_ir::text::parse(
//!     "nacre 1
//!      fn @twice(%x: 32) -> 32 {
//!        %sum = fmul %x, 2  // Any names will do, and most types may be left out.
//!        return %sum
//!      }",
//! )?;
//! assert!(module.to_string().contains("%1: 32 = fmul %0, 2.0"));
//! # Ok::<(), nacre_ir::text::ParseError>(())
//! ```

mod literal;
mod parse;
mod print;
pub(crate) mod syntax;

pub use parse::{ParseError, is_text, parse, parse_with};
pub use print::{Listing, Sink, Token, print};

/// The version of the text form that is written. Every earlier one is still read.
pub const VERSION: u32 = 1;
