//! Intel's arithmetic extensions for kernels, which the table covers.

use nacre_ir::{AluOp, Build, Source};
use nacre_spirv::{Instruction, Op};

use super::expect_result;
use crate::context::Context;
use crate::error::Result;
use crate::extended::{distance_between, resize, trailing_zeros};
use crate::ty::Sort;

pub(super) fn lower(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Option<Result<()>> {
    let op = instruction.op();
    if (Op::UCountLeadingZerosINTEL.0..=Op::UMul32x16INTEL.0).contains(&op.0) {
        return Some(integer(context, instruction).and_then(|result| context.define(instruction, result)));
    }
    let (op, from, to) = match op {
        Op::ConvertFToBF16INTEL => (AluOp::F2bf, Sort::Float, Sort::Integer),
        Op::ConvertBF16ToFINTEL => (AluOp::Bf2f, Sort::Integer, Sort::Float),
        _ => return None,
    };
    let mut convert = || {
        expect_result(context, instruction, to)?;
        let operand = context.number(instruction.arguments()[0])?;
        ensure!(operand.ty.sort == from, "{} cannot be converted so", operand.ty);
        let converted = context.checked_alu(op, &[operand.source])?;
        context.define(instruction, converted)
    };
    Some(convert())
}

fn integer(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<Source> {
    let (ty, arguments) = (expect_result(context, instruction, Sort::Integer)?, instruction.arguments());
    let (x, y) = (context.like(arguments[0], ty)?, context.like(arguments[arguments.len() - 1], ty)?);
    let builder = &mut context.builder;
    Ok(match instruction.op() {
        Op::UCountLeadingZerosINTEL => {
            let count = builder.uclz(x);
            resize(builder, count, ty.bits, false)
        }
        Op::UCountTrailingZerosINTEL => trailing_zeros(builder, x),
        Op::AbsISubINTEL => distance_between(builder, [AluOp::Imax, AluOp::Imin], [x, y]),
        Op::AbsUSubINTEL => distance_between(builder, [AluOp::Umax, AluOp::Umin], [x, y]),
        Op::IAddSatINTEL => builder.iadd_sat(x, y),
        Op::UAddSatINTEL => builder.uadd_sat(x, y),
        Op::IAverageINTEL => builder.ihadd(x, y),
        Op::UAverageINTEL => builder.uhadd(x, y),
        Op::IAverageRoundedINTEL => builder.irhadd(x, y),
        Op::UAverageRoundedINTEL => builder.urhadd(x, y),
        Op::ISubSatINTEL => builder.isub_sat(x, y),
        Op::USubSatINTEL => builder.usub_sat(x, y),
        op => {
            let low = resize(builder, y, 16, false);
            let factor = resize(builder, low, ty.bits, op == Op::IMul32x16INTEL);
            builder.imul(x, factor)
        }
    })
}
