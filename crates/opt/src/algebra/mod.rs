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

use nacre_ir::matcher::{Candidates, RuleSet};
use nacre_ir::{AluOp, Body, Flags, Instruction, Operation, Rewriter, Source, Target, Value};

use nacre_ir_opcodes::BaseType;

use crate::features::Features;
use division::Division;
pub(crate) use division::{divide_by_constants, is_division};
pub(crate) use factor::factor_all;
pub(crate) use reassociate::reassociate_all;
pub(crate) use signs::cancel_negations;

static SIMPLIFY: RuleSet = include!(concat!(env!("OUT_DIR"), "/simplify.rs"));
static LATE: RuleSet = include!(concat!(env!("OUT_DIR"), "/late.rs"));
static FUSE: RuleSet = include!(concat!(env!("OUT_DIR"), "/fuse.rs"));

/// The rules that may simplify an ALU instruction which is about to be built. Mostly there are none.
#[inline(always)]
pub(crate) fn candidates(rewriter: &impl Rewriter, op: AluOp, operands: &[Source]) -> Option<Candidates> {
    SIMPLIFY.candidates(rewriter, Operation::Alu(op), operands)
}

/// Whether [`simplify`] may do something with `op` although no rule does.
pub(crate) const fn has_code(op: AluOp) -> bool {
    is_division(op) || packing::inverse(op).is_some()
}

/// What replaces that instruction, if one of its `candidates` has something better. With `divides`,
/// so is a division by a constant that the target lacks.
#[inline]
pub(crate) fn simplify(
    rewriter: &mut impl Rewriter,
    instruction: &Instruction<'_>,
    candidates: Option<Candidates>,
    divides: bool,
) -> Option<Source> {
    let by_rule = candidates.and_then(|candidates| SIMPLIFY.apply_among(rewriter, instruction, candidates));
    by_rule.or_else(|| match instruction.operation {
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

/// Whether any rule of [`simplify_late`] starts with `op`.
#[inline(always)]
pub(crate) fn has_late_rules(target: &Target, op: AluOp) -> bool {
    LATE.starts_with(op) || target.fuse_ffma && FUSE.starts_with(op)
}

/// What [`simplify`] is for the last walk, whose rules make forms that would hide patterns from [`simplify`].
/// Their replacements must not be given to it.
#[inline]
pub(crate) fn simplify_late(rewriter: &mut impl Rewriter, instruction: &Instruction<'_>) -> Option<Source> {
    LATE.apply(rewriter, instruction)
        .or_else(|| if rewriter.target().fuse_ffma { FUSE.apply(rewriter, instruction) } else { None })
}

/// The steps that regroup arithmetic to which `value`, which is new, may give something to do.
pub(crate) fn opened_by(body: &Body, value: Value) -> Features {
    match body.operation(value) {
        Operation::Alu(op) if op.info().output().base() == BaseType::Float => {
            Features::NEGATIONS | Features::REASSOCIATE
        }
        Operation::Alu(op) if !op.is_vec() && op != AluOp::Imov => Features::REASSOCIATE,
        Operation::Constant => Features::REASSOCIATE,
        _ => Features::empty(),
    }
}
