//! Expands the ALU operations that the target lacks into those that it has.
//!
//! ```text
//! %r = flrp %a, %b, %t    =>    %u = fsub 1.0, %t
//!                               %v = fmul %a, %u
//!                               %w = fmul %b, %t
//!                               %r = fadd %v, %w
//! ```
//!
//! The expansions are in `nacre-ir-opcodes`. Each uses only what the target has,
//! so the passes for the several families can run alone and in any order.

pub(crate) mod booleans;
pub(crate) mod pairs;
pub(crate) mod precision;
pub(crate) mod width;

use nacre_ir::{
    AluOp, Body, Build, Edit, Flags, FloatMode, Instruction, Module, Operation, PassError, Relaxation,
    Source, Target,
};
use nacre_ir_opcodes::BaseType;
use nacre_ir_opcodes::expansion::{across_lanes, is_definition, unsized_bits};

use crate::common::lane_of;
use crate::formula::{Formula, Term};
use crate::in_place;

/// Why an operation is missing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Division,
    Int64,
    BitSize,
    Compound,
}

fn family(target: &Target, op: AluOp, bits: u8) -> Family {
    let info = op.info();
    let mut operands = info.inputs().iter().copied().chain([info.output()]);
    if matches!(op, AluOp::Idiv | AluOp::Udiv | AluOp::Irem | AluOp::Imod | AluOp::Umod) {
        Family::Division
    } else if operands.any(|operand| operand.base() != BaseType::Float && operand.bits_or(bits) == 64) {
        Family::Int64
    } else if bits < 32 && target.has(op, 32) {
        Family::BitSize
    } else {
        Family::Compound
    }
}

/// The operation of an ALU instruction, and the size of its unsized operands.
fn operation_of(body: &Body, instruction: &Instruction<'_>) -> Option<(AluOp, u8)> {
    let Operation::Alu(op) = instruction.operation else { return None };
    Some((op, unsized_bits(op, instruction.operands.iter().map(|operand| body.ty(operand.value).bits()))))
}

/// Expands what is missing of one family, or of all.
pub(crate) fn run(module: &mut Module, target: &Target, only: Option<Family>) -> Result<bool, PassError> {
    let is_missing = |body: &Body, instruction: &Instruction<'_>| {
        operation_of(body, instruction).is_some_and(|(op, bits)| {
            !target.has(op, bits)
                && !op.is_vec()
                && op != AluOp::Imov
                && only.is_none_or(|only| only == family(target, op, bits))
        })
    };
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for (_, function) in functions.iter_mut() {
        let may_lack = |body: &&mut Body| body.may_have_arithmetic(|op| !target.has_at_every_size(op));
        let Some(body) = function.body.as_mut().filter(may_lack) else { continue };
        let picked = in_place::pick(body, |value| {
            matches!(body.operation(value), Operation::Alu(op) if !target.has_at_every_size(op))
                && is_missing(body, &body.instruction(value))
        });
        changed |= in_place::replace(globals, body, &picked, &mut |cursor, instruction| {
            replace(cursor, target, function.float_mode, &instruction).map(Edit::Replace)
        })?;
    }
    Ok(changed)
}

/// Builds the expansion of an ALU instruction.
fn replace(
    builder: &mut impl Build,
    target: &Target,
    mode: FloatMode,
    instruction: &Instruction<'_>,
) -> Result<Source, PassError> {
    let (op, bits) = operation_of(builder.body(), instruction).expect("an ALU instruction");
    let (formula, lanes) = (Formula::new(target, mode), instruction.ty.lanes());
    let results = if op.info().output().lanes() == 0 {
        let terms: Vec<Term<'_>> = (instruction.operands.iter())
            .map(|&source| if lanes == 1 { lane_of(builder.body(), source, 0) } else { source })
            .map(|source| formula.input(builder, source))
            .collect();
        Some(vec![formula.apply(op, &terms)])
    } else {
        let split = |&source: &Source| formula.lanes(builder, source);
        across_lanes(op, &instruction.operands.iter().map(split).collect::<Vec<Vec<_>>>())
    };
    let (Some(results), None) = (results, formula.stuck()) else {
        let (lacked, size) = formula.stuck().unwrap_or((op, bits));
        let purpose = if lacked == op { String::new() } else { format!(", which `{op}` needs") };
        return Err(PassError::Unsupported(format!("the target has no {size}-bit `{lacked}`{purpose}")));
    };
    // Only a formula that is the operation's own definition may be optimized as freely as it.
    let flags = if is_definition(op) {
        let is_relaxed = instruction.relaxation() == Some(Relaxation::Float);
        instruction.flags & Flags::EXACT | if is_relaxed { Flags::RELAXED_PRECISION } else { Flags::NONE }
    } else {
        Flags::EXACT
    };
    let sources = formula.build(builder, &results, flags | instruction.flags & Flags::NON_UNIFORM);
    Ok(match sources[..] {
        [only] if builder.ty(only).lanes() == lanes => only,
        [only] => only.splat(0, lanes),
        _ => builder.vector(&sources),
    })
}
