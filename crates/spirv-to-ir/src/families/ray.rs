//! The ray instructions that are not exactly one row.

use arrayvec::ArrayVec;
use nacre_ir::attribute::{Attributes, COLUMN, VERTEX};
use nacre_ir::{Build, Intrinsic, Source, TypeKind, ValueType};
use nacre_spirv::{Decoration, Instruction, Op, StorageClass};

use super::literal;
use super::row::{checked_intrinsic, operands};
use crate::context::Context;
use crate::error::Result;
use crate::ty::Ty;

const PAYLOADS: [StorageClass; 2] = [StorageClass::RayPayloadKHR, StorageClass::IncomingRayPayloadKHR];
const CALLABLE_DATA: [StorageClass; 2] =
    [StorageClass::CallableDataKHR, StorageClass::IncomingCallableDataKHR];

pub(super) fn lower(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Option<Result<()>> {
    Some(match instruction.op() {
        Op::TraceNV => by_location(context, instruction, Intrinsic::TRACE_RAY, PAYLOADS),
        Op::TraceMotionNV => by_location(context, instruction, Intrinsic::TRACE_RAY_MOTION, PAYLOADS),
        Op::ExecuteCallableNV => {
            by_location(context, instruction, Intrinsic::EXECUTE_CALLABLE, CALLABLE_DATA)
        }
        Op::RayQueryGetIntersectionObjectToWorldKHR => {
            in_parts(context, instruction, Intrinsic::QUERY_OBJECT_TO_WORLD, 4)
        }
        Op::RayQueryGetIntersectionWorldToObjectKHR => {
            in_parts(context, instruction, Intrinsic::QUERY_WORLD_TO_OBJECT, 4)
        }
        Op::RayQueryGetIntersectionTriangleVertexPositionsKHR => {
            in_parts(context, instruction, Intrinsic::QUERY_VERTEX_POSITION, 3)
        }
        Op::HitObjectGetObjectToWorldEXT => in_parts(context, instruction, Intrinsic::HIT_OBJECT_TO_WORLD, 4),
        Op::HitObjectGetWorldToObjectEXT => in_parts(context, instruction, Intrinsic::HIT_WORLD_TO_OBJECT, 4),
        Op::HitObjectGetIntersectionTriangleVertexPositionsEXT => {
            in_parts(context, instruction, Intrinsic::HIT_VERTEX_POSITION, 3)
        }
        Op::ReorderThreadWithHitObjectEXT => with_hint(context, instruction, Intrinsic::HIT_REORDER),
        Op::HitObjectReorderExecuteShaderEXT => {
            with_hint(context, instruction, Intrinsic::HIT_REORDER_EXECUTE)
        }
        Op::HitObjectTraceReorderExecuteEXT => with_hint(context, instruction, Intrinsic::HIT_TRACE_EXECUTE),
        Op::HitObjectTraceMotionReorderExecuteEXT => {
            with_hint(context, instruction, Intrinsic::HIT_TRACE_MOTION_EXECUTE)
        }
        Op::ConvertUToAccelerationStructureKHR => scene_at(context, instruction),
        _ => return None,
    })
}

/// Replaces the last operand, a location, with the variable there. An outgoing one goes first.
fn by_location(
    context: &mut Context<'_>,
    instruction: &Instruction<'_>,
    intrinsic: Intrinsic,
    classes: [StorageClass; 2],
) -> Result<()> {
    let mut ids = instruction.arguments().to_vec();
    let last = ids.len() - 1;
    let (location, index) = (literal(context, ids[last])?, context.index);
    context.spend(index.variables.len() as u64)?;
    for class in classes {
        let mut found = index.variables.iter().copied().filter(|&id| {
            index.words_of(id).get(3) == Some(&class.0)
                && index.decoration(id, Decoration::Location) == Some(&[location])
        });
        if let Some(id) = found.next() {
            if found.next().is_some() {
                return Err(unsupported!("several {class} variables at location {location}"));
            }
            ids[last] = id;
            return checked_intrinsic(context, instruction, intrinsic, &ids, &[]);
        }
    }
    Err(invalid!("no {} variable is at location {location}", classes[0]))
}

/// A reordering, whose hint has no bits if it is left out.
fn with_hint(context: &mut Context<'_>, instruction: &Instruction<'_>, intrinsic: Intrinsic) -> Result<()> {
    let (shapes, ids) = (intrinsic.info().operands(), instruction.arguments());
    let given = if ids.len() + 2 == shapes.len() { &shapes[..ids.len()] } else { shapes };
    let mut operands = operands(context, given, ids, Ty::NONE)?;
    operands.resize_with(shapes.len(), || context.builder.integer(32, 0).into());
    context.builder.intrinsic(intrinsic, ValueType::Void, &operands, &[]);
    Ok(())
}

/// A query whose answer is `count` vectors.
fn in_parts(
    context: &mut Context<'_>,
    instruction: &Instruction<'_>,
    intrinsic: Intrinsic,
    count: u32,
) -> Result<()> {
    let operands = operands(context, intrinsic.info().operands(), instruction.arguments(), Ty::NONE)?;
    let part = |index| {
        let attributes =
            Attributes::new(intrinsic).with_if_listed(COLUMN, index).with_if_listed(VERTEX, index);
        context.builder.intrinsic(intrinsic, ValueType::number(32, 3), &operands, &attributes).into()
    };
    let parts: ArrayVec<Source, 4> = (0..count).map(part).collect();
    context.define_parts(instruction, &parts)
}

fn scene_at(context: &mut Context<'_>, instruction: &Instruction<'_>) -> Result<()> {
    let address = context.integer(instruction.arguments()[0])?;
    ensure!(
        matches!((address.ty.bits, address.ty.lanes), (64, 1) | (32, 2)),
        "{} is not an address",
        address.ty
    );
    let ty = context.builder.globals_mut().types_mut().add(TypeKind::AccelerationStructure);
    let scene = context.builder.intrinsic(Intrinsic::SCENE_AT, ValueType::Opaque(ty), &[address.source], &[]);
    context.define(instruction, scene)
}
