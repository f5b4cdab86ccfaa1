//! Cooperative matrices.

use nacre_ir::attribute::{FROM, LAYOUT, MATRIX, OPERANDS, OPERATION, ROUNDING, SATURATE, TO};
use nacre_ir::{Intrinsic, Value, ValueType};
use nacre_spirv::{Decoration, Op};

use super::memory::{Qualities, memory_operands};
use super::operands::{typed_operands, with_operands};
use crate::code::FloatUse;
use crate::function::values::{Held, Values};
use crate::module::Layout;
use crate::number::{Class, Shape};
use crate::number::{Id, Words};
use crate::selection::core_instruction;

fn element_shape(values: &Values<'_, '_>, matrix: Value) -> Option<Shape> {
    let ValueType::Opaque(ty) = values.body.ty(matrix) else { return None };
    let element = values.types.matrix_element(ty)?;
    Some(Shape::new(Class::of(element), element.bits(), 1))
}

/// A pointer to an element of a copy of `matrix`, and that copy: only memory takes any index.
fn element_in_memory(values: &mut Values<'_, '_>, matrix: Value, index: Value) -> Option<(Id, Id)> {
    let (ty, element) = (values.carrier(matrix).ty, element_shape(values, matrix)?);
    let (copy, whole) = (values.code.local(ty), values.handle(matrix));
    values.code.statement(Op::Store, &[copy.id, whole]);
    let (element, index) = (values.code.module.number_type(element), values.integer(index, Class::Uint));
    Some((values.access_chain(copy, None, element, &[index]).id, copy.id))
}

pub(super) fn matrix(values: &mut Values<'_, '_>, value: Value, intrinsic: Intrinsic) -> Option<Held> {
    use Intrinsic as I;
    let (body, instruction) = (values.body, values.body.instruction(value));
    let operand = |index| body.operand(value, index);
    let mut operands = Words::new();
    let op = match intrinsic {
        I::MATRIX_LENGTH => {
            operands.push(values.code.module.ty(instruction.attribute(MATRIX), Layout::AsGiven));
            Op::CooperativeMatrixLengthKHR
        }
        I::MATRIX_LOAD | I::MATRIX_STORE => {
            let writes = intrinsic == I::MATRIX_STORE;
            operands.push(values.handle(operand(0)));
            operands.extend(writes.then(|| values.handle(operand(1))));
            operands.push(values.code.module.word(instruction.attribute(LAYOUT).0));
            operands.push(values.integer(operand(1 + usize::from(writes)), Class::Uint));
            operands.extend(memory_operands(
                values,
                values.pointee(operand(0)),
                Qualities::of(&instruction),
                writes,
            ));
            if writes { Op::CooperativeMatrixStoreKHR } else { Op::CooperativeMatrixLoadKHR }
        }
        I::MATRIX_MULTIPLY_ADD => {
            operands = typed_operands(values, value, intrinsic);
            operands.extend(Some(instruction.attribute(OPERANDS).0).filter(|mask| *mask != 0));
            Op::CooperativeMatrixMulAddKHR
        }
        I::MATRIX_FROM_ARRAYS | I::MATRIX_TO_ARRAYS => {
            let ((space, array), pointer) = (values.pointee(operand(0)), values.handle(operand(0)));
            let array = values.code.module.type_in(space, array);
            if intrinsic == I::MATRIX_TO_ARRAYS {
                let matrix = values.handle(operand(1));
                let elements = values.code.op(Op::CompositeExtractCoopMatQCOM, array, &[matrix]);
                values.code.statement(Op::Store, &[pointer, elements]);
                return Some(Held::Nothing);
            }
            operands.push(values.code.op(Op::Load, array, &[pointer]));
            Op::CompositeConstructCoopMatQCOM
        }
        I::MATRIX_SPLAT => {
            operands.push(values.number_as(operand(0), element_shape(values, value)?.class));
            Op::CompositeConstruct
        }
        I::MATRIX_SCALE => {
            operands.extend([
                values.handle(operand(0)),
                values.number_as(operand(1), element_shape(values, value)?.class),
            ]);
            Op::MatrixTimesScalar
        }
        I::MATRIX_EXTRACT => {
            let shape = element_shape(values, operand(0))?;
            let (op, operands) = match body.constant_splat(operand(1)) {
                Some(index) => (Op::CompositeExtract, vec![values.handle(operand(0)), index as u32]),
                None => (Op::Load, vec![element_in_memory(values, operand(0), operand(1))?.0]),
            };
            return Some(Held::Number(values.code.result(op, shape, &operands)));
        }
        I::MATRIX_INSERT => {
            let element = values.number_as(operand(1), element_shape(values, value)?.class);
            if let Some(index) = body.constant_splat(operand(2)) {
                operands.extend([element, values.handle(operand(0)), index as u32]);
                Op::CompositeInsert
            } else {
                let (pointer, copy) = element_in_memory(values, operand(0), operand(2))?;
                values.code.statement(Op::Store, &[pointer, element]);
                operands.push(copy);
                Op::Load
            }
        }
        I::MATRIX_UNARY | I::MATRIX_BINARY => {
            operands = typed_operands(values, value, intrinsic);
            core_instruction(instruction.attribute(OPERATION))?
        }
        I::MATRIX_CONVERT => {
            operands.push(values.handle(operand(0)));
            let [from, to] = [FROM, TO].map(|key| instruction.attribute(key));
            match (from.is_float(), to.is_float()) {
                (true, true) => Op::FConvert,
                (true, false) if to.is_signed() => Op::ConvertFToS,
                (true, false) => Op::ConvertFToU,
                (false, true) if from.is_signed() => Op::ConvertSToF,
                (false, true) => Op::ConvertUToF,
                (false, false) if from.is_signed() => Op::SConvert,
                (false, false) => Op::UConvert,
            }
        }
        _ => return None,
    };
    let held = with_operands(values, value, intrinsic, op, &operands);
    let Some(id) = held.id() else { return Some(held) };
    match intrinsic {
        I::MATRIX_CONVERT => {
            if let Some(mode) = instruction.attribute(ROUNDING).checked_sub(1) {
                values.code.module.decorate(&[id], Decoration::FPRoundingMode, &[mode]);
            }
            if instruction.attribute(SATURATE) {
                values.code.module.decorate(
                    &[id],
                    Decoration::SaturatedToLargestFloat8NormalConversionEXT,
                    &[],
                );
            }
        }
        I::MATRIX_UNARY | I::MATRIX_BINARY | I::MATRIX_SCALE
            if !element_shape(values, value)?.class.is_integer() =>
        {
            values.code.restrict(id, instruction.flags, FloatUse::Computes);
        }
        _ => {}
    }
    Some(held)
}
