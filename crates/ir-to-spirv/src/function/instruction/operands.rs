//! An intrinsic's operands and result, in the types that its row in the table gives them.

use nacre_ir::attribute::{EXECUTION, MEMORY, SCOPE, SEMANTICS};
use nacre_ir::{self as ir, Flags, Intrinsic, Value, ValueType};
use nacre_spirv::Op;

use crate::code::FloatUse;
use crate::function::values::{Held, Values};
use crate::number::{Class, Shape, Words};

/// The class that the signature gives a number, or else the inferred one.
fn class_for(values: &Values<'_, '_>, shape: ir::Shape, value: Value) -> Class {
    match shape.class() {
        ir::Class::Float => Class::Float,
        // An optional operand is a sample's number or a hit's kind, which has to be unsigned.
        ir::Class::Integer | ir::Class::Rest => Class::Uint,
        _ => values.class(value),
    }
}

/// An intrinsic's operands, each in the type that its signature asks for.
pub(super) fn typed_operands(values: &mut Values<'_, '_>, value: Value, intrinsic: Intrinsic) -> Words {
    let (body, info) = (values.body, intrinsic.info());
    let shapes = info.operands().iter().map(|operand| operand.1).chain(std::iter::repeat(ir::Shape::REST));
    let operands = body.operands(value).iter().zip(shapes).map(|(source, shape)| match shape.class() {
        ir::Class::LikeResult => {
            let carrier = values.code.module.carrier(body.ty(value), class_for(values, info.result(), value));
            values.carry(source.value, carrier)
        }
        ir::Class::Boolean => values.truth(source.value),
        _ if body.ty(source.value).is_number() => {
            let number = values.number(source.value);
            let shape =
                values.profile.movable(number.shape.with_class(class_for(values, shape, source.value)));
            values.code.id_as(number, shape.class)
        }
        _ => values.handle(source.value),
    });
    operands.collect()
}

/// Writes an intrinsic as `op`, with `operands`.
pub(super) fn with_operands(
    values: &mut Values<'_, '_>,
    value: Value,
    intrinsic: Intrinsic,
    op: Op,
    operands: &[u32],
) -> Held {
    let ends_block = matches!(
        op,
        Op::Kill
            | Op::TerminateInvocation
            | Op::IgnoreIntersectionKHR
            | Op::TerminateRayKHR
            | Op::EmitMeshTasksEXT
    );
    match values.body.ty(value) {
        _ if ends_block => values.code.leave(op, operands),
        ValueType::Void => values.code.statement(op, operands),
        _ if intrinsic.info().result() == ir::Shape::BOOL => {
            return Held::Number(values.code.result(op, Shape::BOOL, operands));
        }
        ty => {
            let carrier = values.code.module.carrier(ty, class_for(values, intrinsic.info().result(), value));
            let id = values.code.op(op, carrier.ty, operands);
            if intrinsic == Intrinsic::SELECT {
                values.inherit(id, Flags::NONE, &operands[1..]);
            }
            return values.own(value, Held::of(carrier, id), FloatUse::Reads);
        }
    }
    Held::Nothing
}

/// Writes an intrinsic whose operands are those of `op`, after its scopes and semantics.
pub(super) fn exactly(values: &mut Values<'_, '_>, value: Value, intrinsic: Intrinsic, op: Op) -> Held {
    let instruction = values.body.instruction(value);
    let scopes = [SCOPE, EXECUTION, MEMORY].map(|key| instruction.find_attribute(key).map(|scope| scope.0));
    let literals =
        scopes.into_iter().chain([instruction.find_attribute(SEMANTICS).map(|semantics| semantics.0)]);
    let mut operands: Words = literals.flatten().map(|literal| values.code.module.word(literal)).collect();
    operands.extend(typed_operands(values, value, intrinsic));
    with_operands(values, value, intrinsic, op, &operands)
}
