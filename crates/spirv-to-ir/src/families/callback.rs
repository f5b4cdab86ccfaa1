//! Instructions on cooperative matrices that are given a function.

use nacre_ir::attribute::{Attributes, OVER};
use nacre_ir::{Build, Intrinsic, Operation, Source, ValueType};
use nacre_spirv::{CooperativeMatrixReduce, Instruction, Op};
use smallvec::SmallVec;

use super::expect_result;
use crate::context::Context;
use crate::error::Result;
use crate::ty::{Sort, Ty};

pub(super) fn lower(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Option<Result<()>> {
    Some(match instruction.op() {
        Op::CooperativeMatrixReduceNV => reduce(context, instruction),
        Op::CooperativeMatrixPerElementOpNV => map(context, instruction),
        _ => return None,
    })
}

fn reduce(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let (result, arguments) =
        (expect_result(context, instruction, Sort::CooperativeMatrix)?, instruction.arguments());
    let (matrix, over, function) = (context.leaf(arguments[0])?, arguments[1], arguments[2]);
    let fits = matrix.ty.sort == Sort::CooperativeMatrix && matrix.ty.scalar == result.scalar;
    ensure!(fits, "its operand does not fit its result");
    let known = CooperativeMatrixReduce(over).iter().all(|bit| bit.info().is_some());
    ensure!(known, "{over:#x} is not a way to reduce");
    let parameters = parameters(context, function, result)?;
    let fits = parameters.len() == 2 && parameters.iter().all(|&ty| is_element(ty, result));
    ensure!(fits, "%{function} must take two elements");
    let attributes = Attributes::new(Intrinsic::MATRIX_REDUCE).with(OVER, CooperativeMatrixReduce(over));
    define(context, instruction, Intrinsic::MATRIX_REDUCE, function, &[matrix.source], &attributes)
}

fn map(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let (result, arguments) =
        (expect_result(context, instruction, Sort::CooperativeMatrix)?, instruction.arguments());
    let (function, index) = (arguments[1], context.index);
    let parameters = parameters(context, function, result)?;
    let is_place = |ty: &Ty| ty.sort == Sort::Integer && (ty.bits, ty.lanes) == (32, 1);
    let fits = parameters.len() == arguments.len() + 1 && parameters[..2].iter().all(is_place);
    ensure!(fits, "%{function} must take a row, a column and each other operand");
    context.typed(arguments[0], result)?;
    let mut operands = SmallVec::<[Source; 8]>::new();
    for (&id, &parameter) in arguments[..1].iter().chain(&arguments[2..]).zip(&parameters[2..]) {
        let given = index.definition(id)?.ty;
        if given.sort == Sort::CooperativeMatrix {
            ensure!(is_element(parameter, given), "%{function} cannot take an element of %{id}");
            operands.push(context.leaf(id)?.source);
            continue;
        }
        if parameter.is_composite() && !(index.is_small(parameter) && index.facts(parameter).is_plain) {
            return Err(unsupported!("the type {parameter} as an argument for each element"));
        }
        let held = context.typed(id, parameter)?;
        context.each_leaf(held, parameter, &mut |_, source| operands.push(source))?;
    }
    define(context, instruction, Intrinsic::MATRIX_MAP, function, &operands, &[])
}

fn is_element(ty: Ty, matrix: Ty) -> bool {
    ty.is_number() && ty.lanes == 1 && ty.scalar == matrix.scalar
}

/// The types that `function` takes. It must give an element of `matrix`.
fn parameters(context: &Context<'_>, function: u32, matrix: Ty) -> Result<SmallVec<[Ty; 8]>> {
    let (index, info) = (context.index, context.index.function(function)?);
    ensure!(is_element(index.result_of(function)?, matrix), "%{function} must return an element");
    Ok(index.parameters(info).map(|(_, ty)| ty).collect())
}

fn define(
    context: &mut Context<'_>,
    instruction: &Instruction<'_>,
    intrinsic: Intrinsic,
    function: u32,
    operands: &[Source],
    attributes: &[u32],
) -> Result<()> {
    let operation = Operation::Callback(intrinsic, context.callee(function)?);
    let ty: ValueType = context.value_type(context.result_type(instruction))?;
    let made = nacre_ir::Instruction::new(operation, ty, operands).with_attributes(attributes);
    let value = context.builder.instruction(made);
    context.define(instruction, value)
}
