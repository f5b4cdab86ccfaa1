//! Nacre's ALU table, conversion selector and evaluator.
//!
//! Each operation is defined once, with its signature, flags and meaning side by side. The
//! [`AluOp`] enum, its [`AluInfo`], [`evaluate`] and the IR's builder methods all come from that row.
//!
//! ```
//! use nacre_ir_opcodes::{AluOp, FloatMode, evaluate, float_to_bits};
//!
//! let op = AluOp::from_name("fmul").unwrap();
//! assert!(op.info().is_commutative());
//!
//! let (a, b) = (float_to_bits(1.5, 16), float_to_bits(4.0, 16));
//! let mut product = [0];
//! evaluate(op, 16, &[&[a], &[b]], &mut product, FloatMode::default());
//! assert_eq!(product, [float_to_bits(6.0, 16)]);
//! ```

#![forbid(unsafe_code)]

mod bits;
mod conversion;
mod exact;
#[doc(hidden)]
pub mod expansion;
mod format;
mod info;
mod lanes;
#[doc(hidden)]
pub mod matching;
mod mode;
mod real;
mod table;
mod width;

pub use conversion::{Conversion, ConversionError};
pub use format::{float_from_bits, float_to_bits};
pub use info::{AluInfo, AluOperand, AluType, BaseType};
pub use mode::{Denormals, FloatMode, Rounding};
pub use table::{AluOp, evaluate};
