//! Each compound operation in terms of simpler ones, for lowering and for the SPIR-V back end.
//!
//! ```text
//! %r = flrp %a, %b, %t    =>    %u = fsub 1.0, %t
//!                               %v = fmul %a, %u
//!                               %w = fmul %b, %t
//!                               %r = fadd %v, %w
//! ```
//!
//! The caller describes its [`Machine`], adds inputs and an operation to a [`Formula`], and builds
//! the steps that are left in its own form. An expansion is legal through and through: what it needs
//! and the machine lacks is expanded too.

mod bit_size;
mod conversion;
mod division;
mod float;
mod formats;
mod formula;
mod horizontal;
mod int64;
mod integer;
mod term;

pub use self::formula::{Formula, Step};
pub use self::horizontal::{comparison, expand as across_lanes, is_reduction};
pub use self::term::{Operand, Term};
use crate::AluOp;

/// What an expansion may count on.
pub trait Machine {
    /// Whether it has `op` where the unsized operands have `bits` bits.
    fn has(&self, op: AluOp, bits: u8) -> bool;

    /// Whether a shift's count is taken modulo the size.
    fn shifts_wrap(&self) -> bool;

    /// Whether a division by zero and a conversion of a float that is out of range are harmless,
    /// as long as nothing selects their results.
    fn speculates(&self) -> bool;

    /// Whether a division by zero has to give the evaluator's result.
    fn defines_division(&self) -> bool {
        true
    }

    /// Whether a conversion between floats rounds to nearest when nothing says how it should.
    fn rounds_to_nearest(&self) -> bool;
}

/// The low `bits` bits, of which there is at least one.
pub fn mask(bits: u8) -> u64 {
    u64::MAX >> (64 - bits)
}

/// The size of the unsized operands, from the size of each operand.
pub fn unsized_bits(op: AluOp, mut sizes: impl Iterator<Item = u8>) -> u8 {
    let position = op.info().inputs().iter().position(|input| input.bits() == 0);
    position.and_then(|position| sizes.nth(position)).unwrap_or(32)
}

/// Whether the expansion of `op` is its very definition. The float steps of such a one may take
/// the liberties that the instruction has; those of any other must be exact, and use every bit.
pub fn is_definition(op: AluOp) -> bool {
    float::is_defined_by_formula(op) || horizontal::is_float_sum(op)
}

/// A per-lane operation in terms of others.
fn expand<'a>(op: AluOp, bits: u8, terms: &[Term<'a>]) -> Option<Term<'a>> {
    if op.info().is_conversion() {
        return conversion::expand(op, terms[0]);
    }
    match bits {
        64 => int64::expand(op, terms),
        1 | 8 | 16 => bit_size::widen_integers(op, bits, terms),
        _ => None,
    }
    .or_else(|| division::expand(op, terms))
    .or_else(|| integer::expand(op, terms))
    .or_else(|| float::expand(op, terms))
    .or_else(|| formats::expand(op, terms))
    .or_else(|| bit_size::widen_floats(op, bits, terms))
}
