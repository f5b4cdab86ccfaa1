//! QCOM's instructions between cooperative matrices and arrays of numbers.

use nacre_ir::{Build, Intrinsic, Source, Value, ValueType};
use nacre_spirv::{Instruction, Op};

use super::expect_result;
use crate::context::{Context, Held};
use crate::error::Result;
use crate::ty::{Sort, Ty};

pub(super) fn lower(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Option<Result<()>> {
    Some(match instruction.op() {
        Op::CompositeConstructCoopMatQCOM => to_matrix(context, instruction),
        Op::CompositeExtractCoopMatQCOM => from_matrix(context, instruction),
        Op::BitCastArrayQCOM => bitcast(context, instruction),
        Op::ExtractSubArrayQCOM => slice(context, instruction),
        _ => return None,
    })
}

/// The type of the elements of `array`.
fn element(context: &Context<'_>, array: Ty) -> Result<Ty> {
    ensure!(array.sort == Sort::Array, "{array} is not an array");
    let element = context.index.part_type(array, 0)?;
    ensure!(element.is_number() && element.lanes == 1 && element.bits > 1, "{array} does not hold numbers");
    if context.index.is_small(array) { Ok(element) } else { Err(unsupported!("an array this long")) }
}

/// The first operand, its type, and that of its elements.
fn array(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<(Held, Ty, Ty)> {
    let (held, ty) = context.operand(instruction.arguments()[0])?;
    Ok((held, ty, element(context, ty)?))
}

/// Defines the result as the elements of the array at `pointer`, from `start` on.
fn define_from(
    context: &mut Context<'_>,
    instruction: &Instruction<'_>,
    pointer: Value,
    start: Source,
) -> Result<()> {
    let count = context.index.part_count(context.result_type(instruction));
    context.spend(count.into())?;
    let builder = &mut context.builder;
    let load = |position: u32| {
        let position = builder.integer(builder.ty(start).bits(), position.into());
        let index = builder.iadd(start, position);
        let place = builder.element(pointer, index);
        Source::from(builder.load(place))
    };
    let parts: Vec<Source> = (0..count).map(load).collect();
    context.define_parts(instruction, &parts)
}

fn to_matrix(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let result = expect_result(context, instruction, Sort::CooperativeMatrix)?;
    let (held, ty, _) = array(context, instruction)?;
    let (pointer, result) = (context.in_temporary(held, ty)?, context.value_type(result)?);
    let matrix = context.builder.intrinsic(Intrinsic::MATRIX_FROM_ARRAYS, result, &[pointer.into()], &[]);
    context.define(instruction, matrix)
}

fn from_matrix(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let (result, matrix) = (context.result_type(instruction), context.leaf(instruction.arguments()[0])?);
    element(context, result)?;
    ensure!(matrix.ty.sort == Sort::CooperativeMatrix, "{} is not a cooperative matrix", matrix.ty);
    let pointer = context.temporary_for(result)?;
    let operands = [pointer.into(), matrix.source];
    context.builder.intrinsic(Intrinsic::MATRIX_TO_ARRAYS, ValueType::Void, &operands, &[]);
    let start = context.builder.integer(32, 0);
    define_from(context, instruction, pointer, start.into())
}

fn slice(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let wanted = element(context, context.result_type(instruction))?;
    let (held, ty, given) = array(context, instruction)?;
    ensure!(given.is_like(wanted), "the result cannot hold a {given}");
    let start = context.scalar_integer(instruction.arguments()[1])?.source;
    let pointer = context.in_temporary(held, ty)?;
    define_from(context, instruction, pointer, start)
}

fn bitcast(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let wanted = element(context, context.result_type(instruction))?;
    let (held, ty, given) = array(context, instruction)?;
    let (mut elements, mut parts) = (Vec::new(), Vec::new());
    context.each_leaf(held, ty, &mut |_, source| elements.push(source))?;
    for group in elements.chunks((wanted.bits / given.bits).max(1).into()) {
        ensure!(group.len() as u8 * given.bits >= wanted.bits, "the sizes of its arrays differ");
        let whole = context.builder.vector(group);
        let cast = context.bitcast(whole, wanted.bits)?;
        parts.extend((0..context.builder.ty(cast).lanes()).map(|lane| cast.lane(lane)));
    }
    context.define_parts(instruction, &parts)
}
