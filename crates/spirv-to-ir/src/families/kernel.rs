//! Generic pointers, asynchronous copies, named barriers and literal samplers.

use nacre_ir::attribute::{ADDRESSING, Attributes, FILTER, MEMORY, NORMALIZED, SCOPE, SEMANTICS, SPACE};
use nacre_ir::{AddressSpace, Build, Intrinsic, Scalar, Source, Type, TypeKind, Value, ValueType};
use nacre_spirv::{Instruction, MemorySemantics, Op, SamplerAddressingMode, SamplerFilterMode};

use super::row::{by_row, checked_intrinsic, operands};
use super::{expect_result, literal, memory_scope, pointer_type, scope, semantics, writable};
use crate::context::Context;
use crate::error::Result;
use crate::ty::{Sort, Ty};

pub(super) fn lower(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Option<Result<()>> {
    Some(match instruction.op() {
        Op::GenericCastToPtrExplicit => cast_or_null(context, instruction),
        Op::GenericPtrMemSemantics => fence_of(context, instruction),
        Op::GroupAsyncCopy | Op::UntypedGroupAsyncCopyKHR => async_copy(context, instruction),
        Op::GroupWaitEvents => by_row(context, instruction, Intrinsic::WAIT_EVENTS),
        Op::NamedBarrierInitialize => named_barrier(context, instruction),
        Op::MemoryNamedBarrier => wait_named_barrier(context, instruction),
        Op::LoopControlINTEL => Ok(()),
        _ => return None,
    })
}

fn named_barrier(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let ty = context.result_type(instruction);
    ensure!(context.index.op_of(ty.id) == Op::TypeNamedBarrier, "the result cannot have the type {ty}");
    by_row(context, instruction, Intrinsic::NAMED_BARRIER)
}

fn wait_named_barrier(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let ids = instruction.arguments();
    let attributes = Attributes::new(Intrinsic::WAIT_NAMED_BARRIER)
        .with(MEMORY, memory_scope(context, ids[1])?)
        .with(SEMANTICS, semantics(context, ids[2])?);
    checked_intrinsic(context, instruction, Intrinsic::WAIT_NAMED_BARRIER, &ids[..1], &attributes)
}

fn generic_pointer(context: &mut Context<'_>, id: u32) -> Result<Value> {
    let pointer = context.pointer(id)?.value;
    ensure!(
        pointer_type(&context.builder, pointer)?.0 == AddressSpace::Generic,
        "%{id} is not a generic pointer"
    );
    Ok(pointer)
}

fn points_into(builder: &mut impl Build, pointer: Value, space: AddressSpace) -> Source {
    let attributes = Attributes::new(Intrinsic::POINTS_INTO).with(SPACE, space);
    builder.intrinsic(Intrinsic::POINTS_INTO, ValueType::BOOL, &[pointer.into()], &attributes).into()
}

fn cast_or_null(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    use AddressSpace::{Function, Global, Workgroup};
    let pointer = generic_pointer(context, instruction.arguments()[0])?;
    let result = expect_result(context, instruction, Sort::Pointer)?;
    let ty = context.value_type(result)?;
    let Some((space @ (Function | Global | Workgroup), pointee)) = ty.pointer() else {
        return Err(invalid!("a generic pointer cannot become a {result}"));
    };
    ensure!(space.storage_class().0 == instruction.arguments()[1], "the result has another storage class");
    let builder = &mut context.builder;
    let operands = [
        points_into(builder, pointer, space),
        builder.cast(pointer, space, pointee, 0).into(),
        builder.zero(ty).into(),
    ];
    let chosen = builder.intrinsic(Intrinsic::SELECT, ty, &operands, &[]);
    context.define(instruction, chosen)
}

fn fence_of(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let pointer = generic_pointer(context, instruction.arguments()[0])?;
    let builder = &mut context.builder;
    let mut fence = Source::from(builder.integer(32, 0));
    for (space, semantics) in [
        (AddressSpace::Workgroup, MemorySemantics::WorkgroupMemory),
        (AddressSpace::Global, MemorySemantics::CrossWorkgroupMemory),
    ] {
        let (is_there, semantics) =
            (points_into(builder, pointer, space), builder.integer(32, semantics.0.into()));
        fence = builder.bcsel(is_there, semantics, fence);
    }
    context.define(instruction, fence)
}

fn async_copy(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let (arguments, untyped) = (instruction.arguments(), instruction.op() != Op::GroupAsyncCopy);
    let rest = &arguments[3 + usize::from(untyped)..];
    let ids = [arguments[1], arguments[2], rest[0], rest[1], rest[2]];
    let mut operands = operands(context, Intrinsic::ASYNC_COPY.info().operands(), &ids, Ty::NONE)?;
    // The pointee is the unit of the count and the stride.
    let unit = if untyped {
        let length = Some(literal(context, arguments[3])?).filter(|&size| size > 0);
        ensure!(length.is_some(), "its elements have no size");
        let types = context.builder.globals_mut().types_mut();
        let element = types.add(TypeKind::Scalar(Scalar::U8));
        types.add(TypeKind::Array { element, length, stride: Default::default() })
    } else {
        pointer_type(&context.builder, operands[0].value)?.1
    };
    writable(context, operands[0].value)?;
    for operand in &mut operands[..2] {
        let (space, pointee) = pointer_type(&context.builder, operand.value)?;
        if pointee != unit {
            ensure!(untyped, "its pointers point to different types");
            *operand = context.builder.cast(*operand, space, unit, 0).into();
        }
    }
    let (scope, ty) = (scope(context, arguments[0])?, context.builder.ty(operands[4]));
    let attributes = Attributes::new(Intrinsic::ASYNC_COPY).with(SCOPE, scope);
    let event = context.builder.intrinsic(Intrinsic::ASYNC_COPY, ty, &operands, &attributes);
    context.define(instruction, event)
}

/// The sampler of type `ty` that an `OpConstantSampler` with these three literals gives.
pub(crate) fn constant_sampler(context: &mut Context<'_>, ty: Type, literals: [u32; 3]) -> Result<Source> {
    let [addressing, normalized, filter] = literals;
    let known =
        SamplerAddressingMode(addressing).info().is_some() && SamplerFilterMode(filter).info().is_some();
    ensure!(known && normalized <= 1, "a constant sampler has a mode that does not exist");
    ensure!(
        context.builder.globals().types()[ty] == TypeKind::Sampler,
        "a constant sampler has another type"
    );
    let attributes = Attributes::new(Intrinsic::LITERAL_SAMPLER)
        .with(ADDRESSING, SamplerAddressingMode(addressing))
        .with(NORMALIZED, normalized == 1)
        .with(FILTER, SamplerFilterMode(filter));
    Ok(context.builder.intrinsic(Intrinsic::LITERAL_SAMPLER, ValueType::Opaque(ty), &[], &attributes).into())
}
