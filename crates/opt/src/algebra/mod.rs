//! Algebraic simplification of one instruction, by the rules in rules/.
//!
//! ```text
//! %n = fneg %y
//! %r = fadd %x, %n     =>     %r = fsub %x, %y
//! ```

mod division;
mod factor;
mod packing;
mod reassociate;
mod signs;

use nacre_ir::matcher::RuleSet;
use nacre_ir::{Flags, Instruction, Operation, Rewriter, Source};

use division::Division;
pub(crate) use division::{divide_by_constants, is_division};
pub(crate) use factor::factor_all;
pub(crate) use reassociate::reassociate_all;
pub(crate) use signs::cancel_negations;

static SIMPLIFY: RuleSet = include!(concat!(env!("OUT_DIR"), "/simplify.rs"));
static LATE: RuleSet = include!(concat!(env!("OUT_DIR"), "/late.rs"));
static FUSE: RuleSet = include!(concat!(env!("OUT_DIR"), "/fuse.rs"));

/// What replaces an ALU instruction that is about to be built, if a rule has something better.
/// With `divides`, so is a division by a constant that the target lacks.
#[inline]
pub(crate) fn simplify(
    rewriter: &mut impl Rewriter,
    instruction: &Instruction<'_>,
    divides: bool,
) -> Option<Source> {
    SIMPLIFY.apply(rewriter, instruction).or_else(|| match instruction.operation {
        Operation::Alu(op)
            if is_division(op) && divides && !rewriter.target().has(op, instruction.ty.bits()) =>
        {
            divide(rewriter, instruction)
        }
        Operation::Alu(op) if packing::inverse(op).is_some() => packing::simplify(rewriter, op, instruction),
        _ => None,
    })
}

#[inline(never)]
fn divide(rewriter: &mut impl Rewriter, instruction: &Instruction<'_>) -> Option<Source> {
    let division = Division::find(rewriter.body(), rewriter.target(), instruction)?;
    rewriter.fire(division::NAME).then(|| {
        let outer = rewriter.flags();
        // The product needs all its bits, even where the quotient is of relaxed precision.
        rewriter.set_flags(instruction.flags.without(Flags::PERMISSIONS));
        let result = division.build(rewriter);
        rewriter.set_flags(outer);
        result
    })
}

/// The same for the last walk, whose rules make forms that would hide patterns from [`simplify`].
/// Their replacements must not be given to it.
#[inline]
pub(crate) fn simplify_late(rewriter: &mut impl Rewriter, instruction: &Instruction<'_>) -> Option<Source> {
    LATE.apply(rewriter, instruction)
        .or_else(|| if rewriter.target().fuse_ffma { FUSE.apply(rewriter, instruction) } else { None })
}
