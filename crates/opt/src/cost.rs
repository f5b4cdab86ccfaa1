//! What an instruction costs the target, in simple instructions.

use nacre_ir::{AluOp, Body, Instruction, Operation, Target};

use crate::algebra::is_division;
use crate::simplifier::unsized_bits;

/// It sends a request, and unpacks the answer.
const TEXTURE: u32 = 4;

/// Each lane counts, since a GPU computes a vector one lane after another whatever form it takes it in.
#[inline(always)]
pub(crate) fn cost(body: &Body, instruction: &Instruction<'_>, target: &Target) -> u32 {
    match instruction.operation {
        Operation::Alu(op) => {
            let (operands, bits) = (instruction.operands, unsized_bits(body, op, instruction.operands));
            let each = if is_division(op) && body.constant(operands[1].value).is_some() {
                // Every compiler multiplies and shifts instead.
                target.cost(AluOp::UmulHigh, bits) + 2 * target.cost(AluOp::Ushr, bits)
            } else {
                target.cost(op, bits)
            };
            each * u32::from(operands[0].swizzle.count().max(instruction.ty.lanes()))
        }
        Operation::Deref(_) | Operation::Phi => 0,
        Operation::Intrinsic(intrinsic) => target.intrinsic_cost(intrinsic),
        Operation::Texture(_) => TEXTURE,
        _ => 1,
    }
}
