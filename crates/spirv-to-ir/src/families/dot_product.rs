//! Dot products of integers, and of narrow floats with a wider sum.

use nacre_ir::{AluOp, Build, Scalar, Source, ValueType};
use nacre_spirv::{Instruction, Op, PackedVectorFormat};

use super::expect_result;
use crate::context::Context;
use crate::error::Result;
use crate::extended::resize;
use crate::ty::Sort;

pub(super) fn lower(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Option<Result<()>> {
    Some(match instruction.op() {
        Op::SDot => integer(context, instruction, [true, true], false),
        Op::UDot => integer(context, instruction, [false, false], false),
        Op::SUDot => integer(context, instruction, [true, false], false),
        Op::SDotAccSat => integer(context, instruction, [true, true], true),
        Op::UDotAccSat => integer(context, instruction, [false, false], true),
        Op::SUDotAccSat => integer(context, instruction, [true, false], true),
        Op::FDot2MixAcc32VALVE | Op::FDot2MixAcc16VALVE | Op::FDot4MixAcc32VALVE => {
            mixed(context, instruction)
        }
        _ => return None,
    })
}

fn integer(
    context: &mut Context<'_>,
    instruction: &Instruction<'_>,
    signed: [bool; 2],
    accumulates: bool,
) -> Result<()> {
    let (result, arguments) = (expect_result(context, instruction, Sort::Integer)?, instruction.arguments());
    let left = context.integer(arguments[0])?;
    let mut factors = [left.source, context.like(arguments[1], left.ty)?];
    let addend = if accumulates { Some(context.like(arguments[2], result)?) } else { None };
    let packed = left.ty.lanes == 1;
    if packed {
        let format = arguments.get(2 + usize::from(accumulates)).copied().map(PackedVectorFormat);
        let fits = format == Some(PackedVectorFormat::PackedVectorFormat4x8Bit) && left.ty.bits == 32;
        ensure!(fits, "scalar factors must have 32 bits and a packed format");
    }
    let (bits, lanes) = if packed { (8, 4) } else { (left.ty.bits, left.ty.lanes) };
    ensure!(result.lanes == 1 && result.bits >= bits, "the result cannot have the type {result}");

    let builder = &mut context.builder;
    let fused = match (bits, lanes, signed) {
        (8, 4, [true, true]) => Some([AluOp::Sdot4x8Iadd, AluOp::Sdot4x8IaddSat]),
        (8, 4, [true, false]) => Some([AluOp::Sudot4x8Iadd, AluOp::Sudot4x8IaddSat]),
        (8, 4, _) => Some([AluOp::Udot4x8Uadd, AluOp::Udot4x8UaddSat]),
        (16, 2, [true, true]) if result.bits <= 32 => Some([AluOp::Sdot2x16Iadd, AluOp::Sdot2x16IaddSat]),
        (16, 2, [false, false]) if result.bits <= 32 => Some([AluOp::Udot2x16Uadd, AluOp::Udot2x16UaddSat]),
        _ => None,
    };
    let mut sum = if let Some([wrapping, saturating]) = fused {
        if !packed {
            let pack = if bits == 8 { AluOp::Pack32_4x8 } else { AluOp::Pack32_2x16 };
            factors = factors.map(|factor| builder.alu(pack, &[factor]));
        }
        if let (Some(addend), 32) = (addend, result.bits) {
            let sum = builder.alu(saturating, &[factors[0], factors[1], addend]);
            return context.define(instruction, sum);
        }
        let zero = builder.zero(ValueType::WORD).into();
        let sum = builder.alu(wrapping, &[factors[0], factors[1], zero]);
        resize(builder, sum, result.bits, signed[0])
    } else {
        let [left, right] = [0, 1].map(|side| resize(builder, factors[side], result.bits, signed[side]));
        let products = builder.imul(left, right);
        (1..lanes).fold(products.lane(0), |sum, lane| builder.iadd(sum, products.lane(lane)))
    };
    if let Some(addend) = addend {
        sum = builder.alu(if signed[0] { AluOp::IaddSat } else { AluOp::UaddSat }, &[sum, addend]);
    }
    context.define(instruction, sum)
}

fn mixed(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    use Scalar::{BFloat16, F16, F32, Float8E4M3, Float8E5M2};
    let (result, arguments) = (context.result_type(instruction), instruction.arguments());
    let (mut left, mut right) = (context.number(arguments[0])?, context.number(arguments[1])?);
    if left.ty.scalar == Float8E5M2 {
        (left, right) = (right, left);
    }
    let addend = context.like(arguments[2], result)?;
    let op = match (instruction.op(), left.ty.scalar, right.ty.scalar, result.scalar) {
        (Op::FDot2MixAcc32VALVE, F16, F16, F32) => AluOp::Fdot2F16F32,
        (Op::FDot2MixAcc32VALVE, BFloat16, BFloat16, F32) => AluOp::Fdot2BfF32,
        (Op::FDot2MixAcc16VALVE, F16, F16, F16) => AluOp::Fdot2F16F16,
        (Op::FDot2MixAcc16VALVE, BFloat16, BFloat16, BFloat16) => AluOp::Fdot2BfBf,
        (Op::FDot4MixAcc32VALVE, Float8E4M3, Float8E4M3, F32) => AluOp::Fdot4E4m3F32,
        (Op::FDot4MixAcc32VALVE, Float8E5M2, Float8E5M2, F32) => AluOp::Fdot4E5m2F32,
        (Op::FDot4MixAcc32VALVE, Float8E4M3, Float8E5M2, F32) => AluOp::Fdot4E4m3E5m2F32,
        _ => return Err(invalid!("{} and {} cannot be summed as {result}", left.ty, right.ty)),
    };
    let mut operands: [Source; 3] = [left.source, right.source, addend];
    if left.ty.bits == 8 {
        for factor in &mut operands[..2] {
            *factor = context.checked_alu(AluOp::Pack32_4x8, &[*factor])?;
        }
    }
    let sum = context.checked_alu(op, &operands)?;
    context.define(instruction, sum)
}
