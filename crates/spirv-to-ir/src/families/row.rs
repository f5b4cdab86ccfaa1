//! Instructions that are exactly one intrinsic, checked against its row.

use nacre_ir::attribute::{Attributes, EXECUTION, MEMORY, SCOPE, SEMANTICS};
use nacre_ir::{AddressSpace, Attribute, Build, Class, Intrinsic, Shape, Source, TypeKind, ValueType};
use nacre_spirv::Instruction;
use smallvec::SmallVec;

use super::{memory_scope, scope, semantics};
use crate::context::Context;
use crate::error::Result;
use crate::ty::{Sort, Ty};

pub(super) fn lower(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Option<Result<()>> {
    let intrinsic = Intrinsic::all().find(|intrinsic| intrinsic.info().spirv() == Some(instruction.op()))?;
    Some(by_row(context, instruction, intrinsic))
}

/// Takes the intrinsic's attributes, which are scopes and semantics, from the first operands.
pub(super) fn by_row(
    context: &mut Context<'_>,
    instruction: &Instruction<'_>,
    intrinsic: Intrinsic,
) -> Result<()> {
    let (mut attributes, mut ids) = (Attributes::new(intrinsic), instruction.arguments());
    for listed in intrinsic.info().attributes().iter().filter(|listed| !listed.is_optional()) {
        let id = *ids.split_off_first().ok_or_else(|| invalid!("it lacks its {}", listed.name()))?;
        let is = |attribute: Attribute| attribute.name() == listed.name();
        attributes = if is(SEMANTICS.attribute()) {
            attributes.with(SEMANTICS, semantics(context, id)?)
        } else if is(MEMORY.attribute()) {
            attributes.with(MEMORY, memory_scope(context, id)?)
        } else {
            attributes.with(if is(EXECUTION.attribute()) { EXECUTION } else { SCOPE }, scope(context, id)?)
        };
    }
    checked_intrinsic(context, instruction, intrinsic, ids, &attributes)
}

/// Defines the result of `instruction` as an intrinsic of the operands `ids`.
pub(crate) fn checked_intrinsic(
    context: &mut Context<'_>,
    instruction: &Instruction<'_>,
    intrinsic: Intrinsic,
    ids: &[u32],
    attributes: &[u32],
) -> Result<()> {
    let result = context.result_type(instruction);
    let (shape, ty) = (intrinsic.info().result(), context.value_type(result)?);
    ensure!(fits(shape, result, result) && shape.accepts(ty, ty), "the result cannot have the type {result}");
    let operands = operands(context, intrinsic.info().operands(), ids, result)?;
    let value = context.builder.intrinsic(intrinsic, ty, &operands, attributes);
    context.define(instruction, value)
}

/// Whether the kind of number agrees, which the IR's own types do not tell.
fn fits(shape: Shape, ty: Ty, result: Ty) -> bool {
    match shape.class() {
        Class::Integer => ty.sort == Sort::Integer,
        Class::Float => ty.sort == Sort::Float,
        Class::Boolean => ty.sort == Sort::Bool,
        Class::LikeResult => ty.is_like(result),
        _ => true,
    }
}

pub(super) fn operands(
    context: &mut Context<'_>,
    shapes: &[(&str, Shape)],
    ids: &[u32],
    result: Ty,
) -> Result<SmallVec<[Source; 4]>> {
    let optional = shapes.last().is_some_and(|last| last.1.class() == Class::Rest);
    let complete = ids.len() == shapes.len() || optional && ids.len() + 1 == shapes.len();
    ensure!(complete, "it has {} values for operands, but takes {}", ids.len(), shapes.len());
    let mut sources = SmallVec::new();
    for (&(name, shape), &id) in shapes.iter().zip(ids) {
        let operand = context.leaf(id)?;
        if matches!(operand.ty.sort, Sort::Pointer | Sort::Handle) {
            context.access_through(id);
        }
        let (builder, ty) = (&context.builder, context.builder.ty(operand.source));
        let types = builder.globals().types();
        // The rows name these operands alike throughout.
        let fits_name = match (name, ty) {
            ("query", ValueType::Pointer { pointee, .. }) => types[pointee] == TypeKind::RayQuery,
            ("hit", ValueType::Pointer { pointee, .. }) => types[pointee] == TypeKind::HitObject,
            ("attributes", ValueType::Pointer { space, .. }) => space == AddressSpace::HitObjectAttribute,
            ("barrier", ValueType::Opaque(handle)) => types[handle] == TypeKind::NamedBarrier,
            ("scene", ValueType::Opaque(handle)) => types[handle] == TypeKind::AccelerationStructure,
            ("attachment", ValueType::Opaque(handle)) => types.image(handle).is_some(),
            ("event", ValueType::Opaque(handle)) => types[handle] == TypeKind::Event,
            ("committed", _) => matches!(builder.body().constant(operand.source.value), Some([0 | 1])),
            ("payload", _) => ty.pointer().is_some(),
            ("sample", _) => operand.ty.sort == Sort::Integer && operand.ty.lanes == 1,
            _ => true,
        };
        let accepted = fits_name && fits(shape, operand.ty, result) && shape.accepts(ty, result.number());
        ensure!(accepted, "%{id}, of the type {}, cannot be its `{name}`", operand.ty);
        sources.push(operand.source);
    }
    Ok(sources)
}
