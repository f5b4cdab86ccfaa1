//! Atomics.

use nacre_ir::attribute::{Attributes, FAILURE_SEMANTICS, OPERATION, SCOPE, SEMANTICS};
use nacre_ir::{AluOp, Build, Intrinsic, Scalar, Source, TypeKind, ValueType};
use nacre_spirv::{Instruction, Op};

use super::{memory_scope, pointer_type, semantics, writable};
use crate::context::Context;
use crate::error::Result;
use crate::ty::{Sort, Ty};

pub(super) fn lower(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Option<Result<()>> {
    let op = match instruction.op() {
        Op::AtomicLoad => return Some(load(context, instruction)),
        Op::AtomicStore => return Some(store(context, instruction)),
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
            return Some(compare_exchange(context, instruction));
        }
        Op::AtomicFlagTestAndSet | Op::AtomicFlagClear => return Some(flag(context, instruction)),
        Op::AtomicExchange => AluOp::Imov,
        Op::AtomicIAdd | Op::AtomicIIncrement | Op::AtomicIDecrement => AluOp::Iadd,
        Op::AtomicISub => AluOp::Isub,
        Op::AtomicSMin => AluOp::Imin,
        Op::AtomicUMin => AluOp::Umin,
        Op::AtomicSMax => AluOp::Imax,
        Op::AtomicUMax => AluOp::Umax,
        Op::AtomicAnd => AluOp::Iand,
        Op::AtomicOr => AluOp::Ior,
        Op::AtomicXor => AluOp::Ixor,
        Op::AtomicFAddEXT => AluOp::Fadd,
        Op::AtomicFMinEXT => AluOp::Fmin,
        Op::AtomicFMaxEXT => AluOp::Fmax,
        _ => return None,
    };
    Some(modify(context, instruction, op))
}

/// The scope and the semantics that every atomic has after its pointer.
fn ordering(
    context: &Context<'_>,
    instruction: &Instruction<'_>,
    intrinsic: Intrinsic,
) -> Result<Attributes> {
    let arguments = instruction.arguments();
    let (scope, semantics) = (memory_scope(context, arguments[1])?, semantics(context, arguments[2])?);
    Ok(Attributes::new(intrinsic).with(SCOPE, scope).with(SEMANTICS, semantics))
}

/// The pointer, to a number of type `ty`, that every atomic starts with.
fn target(context: &mut Context<'_>, instruction: &Instruction<'_>, ty: Ty) -> Result<Source> {
    ensure!(ty.sort == Sort::Float || ty.sort == Sort::Integer && ty.lanes == 1, "{ty} cannot be atomic");
    let pointer = context.pointer(instruction.arguments()[0])?;
    let pointer = context.typed_pointer(pointer, ty)?;
    if instruction.op() != Op::AtomicLoad {
        writable(context, pointer)?;
    }
    Ok(pointer.into())
}

fn load(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let ty = context.result_type(instruction);
    let pointer = target(context, instruction, ty)?;
    let attributes = ordering(context, instruction, Intrinsic::ATOMIC_LOAD)?;
    let value = context.builder.intrinsic(Intrinsic::ATOMIC_LOAD, ty.number(), &[pointer], &attributes);
    context.define(instruction, value)
}

fn store(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let value = context.number(instruction.arguments()[3])?;
    let operands = [target(context, instruction, value.ty)?, value.source];
    let attributes = ordering(context, instruction, Intrinsic::ATOMIC_STORE)?;
    context.builder.intrinsic(Intrinsic::ATOMIC_STORE, ValueType::Void, &operands, &attributes);
    Ok(())
}

fn modify(context: &mut Context<'_>, instruction: &Instruction<'_>, op: AluOp) -> Result<()> {
    let ty = context.result_type(instruction);
    let on_floats = matches!(op, AluOp::Fadd | AluOp::Fmin | AluOp::Fmax);
    ensure!(
        op == AluOp::Imov || on_floats == (ty.sort == Sort::Float),
        "the result cannot have the type {ty}"
    );
    let pointer = target(context, instruction, ty)?;
    let value = match instruction.op() {
        Op::AtomicIIncrement => context.builder.integer(ty.bits, 1).into(),
        Op::AtomicIDecrement => context.builder.integer(ty.bits, -1).into(),
        _ => context.like(instruction.arguments()[3], ty)?,
    };
    let attributes = ordering(context, instruction, Intrinsic::ATOMIC)?.with(OPERATION, op);
    let old = context.builder.intrinsic(Intrinsic::ATOMIC, ty.number(), &[pointer, value], &attributes);
    context.define(instruction, old)
}

fn compare_exchange(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let (ty, arguments) =
        (super::expect_result(context, instruction, Sort::Integer)?, instruction.arguments());
    let pointer = target(context, instruction, ty)?;
    let attributes = ordering(context, instruction, Intrinsic::ATOMIC_COMPARE_EXCHANGE)?
        .with(FAILURE_SEMANTICS, semantics(context, arguments[3])?);
    let operands = [pointer, context.like(arguments[4], ty)?, context.like(arguments[5], ty)?];
    let old =
        context.builder.intrinsic(Intrinsic::ATOMIC_COMPARE_EXCHANGE, ty.number(), &operands, &attributes);
    context.define(instruction, old)
}

/// A flag is a word that is zero while it is clear.
fn flag(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let pointer = context.pointer(instruction.arguments()[0])?;
    let clears = instruction.op() == Op::AtomicFlagClear;
    let attributes =
        ordering(context, instruction, if clears { Intrinsic::ATOMIC_STORE } else { Intrinsic::ATOMIC })?;
    let is_word = |ty: Ty| ty.sort == Sort::Integer && ty.number() == ValueType::WORD;
    ensure!(pointer.pointee.is_none_or(is_word), "a flag must be a 32-bit integer");
    writable(context, pointer.value)?;
    let word = match pointer.pointee {
        Some(pointee) => context.typed_pointer(pointer, pointee)?,
        None => {
            let (space, _) = pointer_type(&context.builder, pointer.value)?;
            let word = context.builder.globals_mut().types_mut().add(TypeKind::Scalar(Scalar::U32));
            context.builder.cast(pointer.value, space, word, 0)
        }
    };
    let builder = &mut context.builder;
    let [clear, set] = [0, 1].map(|number| builder.integer(32, number).into());
    if clears {
        builder.intrinsic(Intrinsic::ATOMIC_STORE, ValueType::Void, &[word.into(), clear], &attributes);
        return Ok(());
    }
    let attributes = attributes.with(OPERATION, AluOp::Imov);
    let old = builder.intrinsic(Intrinsic::ATOMIC, ValueType::WORD, &[word.into(), set], &attributes);
    let was_set = builder.ine(old, clear);
    context.define(instruction, was_set)
}
