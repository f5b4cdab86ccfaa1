//! Cooperative matrices.

use nacre_ir::{AluOp, Intrinsic, Scalar, Type, TypeKind, Value, ValueType};
use nacre_spirv::{Decoration, Op};

use super::Emitter;
use super::value::Held;
use crate::alu::core_instruction;
use crate::number::{Class, Shape};
use crate::output::{Id, Words};
use crate::types::Layout;

impl Emitter<'_, '_> {
    fn element_shape(&self, matrix: Value) -> Option<Shape> {
        let ValueType::Opaque(ty) = self.body.ty(matrix) else { return None };
        let TypeKind::CooperativeMatrix { element, .. } = self.types[ty] else { return None };
        Some(Shape::new(Class::of(element), element.bits(), 1))
    }

    /// A pointer to an element of a copy of `matrix`, and that copy: only memory takes any index.
    fn element_in_memory(&mut self, matrix: Value, index: Value) -> Option<(Id, Id)> {
        let (ty, element) = (self.carrier(matrix).ty, self.element_shape(matrix)?);
        let (copy, whole) = (self.local(ty), self.handle(matrix));
        self.out.statement(Op::Store, &[copy.id, whole]);
        let (element, index) = (self.out.number_type(element), self.integer(index, Class::Uint));
        Some((self.access_chain(copy, None, element, &[index]).id, copy.id))
    }

    pub(super) fn matrix(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Held> {
        use Intrinsic as I;
        let (body, attributes) = (self.body, self.body.attributes(value));
        let operand = |index| body.operand(value, index);
        let mut operands = Words::new();
        let op = match intrinsic {
            I::MATRIX_LENGTH => {
                operands.push(self.out.ty(Type::from_index(attributes[0] as usize), Layout::AsGiven));
                Op::CooperativeMatrixLengthKHR
            }
            I::MATRIX_LOAD | I::MATRIX_STORE => {
                let writes = intrinsic == I::MATRIX_STORE;
                operands.push(self.handle(operand(0)));
                operands.extend(writes.then(|| self.handle(operand(1))));
                operands.push(self.out.word(attributes[3]));
                operands.push(self.integer(operand(1 + usize::from(writes)), Class::Uint));
                operands.extend(self.memory_operands(self.pointee(operand(0)), attributes, writes));
                if writes { Op::CooperativeMatrixStoreKHR } else { Op::CooperativeMatrixLoadKHR }
            }
            I::MATRIX_MULTIPLY_ADD => {
                operands = self.typed_operands(value, intrinsic);
                operands.extend(Some(attributes[0]).filter(|mask| *mask != 0));
                Op::CooperativeMatrixMulAddKHR
            }
            I::MATRIX_FROM_ARRAYS | I::MATRIX_TO_ARRAYS => {
                let ((space, array), pointer) = (self.pointee(operand(0)), self.handle(operand(0)));
                let array = self.out.type_in(space, array);
                if intrinsic == I::MATRIX_TO_ARRAYS {
                    let matrix = self.handle(operand(1));
                    let elements = self.out.op(Op::CompositeExtractCoopMatQCOM, array, &[matrix]);
                    self.out.statement(Op::Store, &[pointer, elements]);
                    return Some(Held::Nothing);
                }
                operands.push(self.out.op(Op::Load, array, &[pointer]));
                Op::CompositeConstructCoopMatQCOM
            }
            I::MATRIX_SPLAT => {
                operands.push(self.number_as(operand(0), self.element_shape(value)?.class));
                Op::CompositeConstruct
            }
            I::MATRIX_SCALE => {
                operands.extend([
                    self.handle(operand(0)),
                    self.number_as(operand(1), self.element_shape(value)?.class),
                ]);
                Op::MatrixTimesScalar
            }
            I::MATRIX_EXTRACT => {
                let shape = self.element_shape(operand(0))?;
                let (op, operands) = match body.constant_splat(operand(1)) {
                    Some(index) => (Op::CompositeExtract, vec![self.handle(operand(0)), index as u32]),
                    None => (Op::Load, vec![self.element_in_memory(operand(0), operand(1))?.0]),
                };
                return Some(Held::Number(self.out.result(op, shape, &operands)));
            }
            I::MATRIX_INSERT => {
                let element = self.number_as(operand(1), self.element_shape(value)?.class);
                if let Some(index) = body.constant_splat(operand(2)) {
                    operands.extend([element, self.handle(operand(0)), index as u32]);
                    Op::CompositeInsert
                } else {
                    let (pointer, copy) = self.element_in_memory(operand(0), operand(2))?;
                    self.out.statement(Op::Store, &[pointer, element]);
                    operands.push(copy);
                    Op::Load
                }
            }
            I::MATRIX_UNARY | I::MATRIX_BINARY => {
                operands = self.typed_operands(value, intrinsic);
                core_instruction(AluOp::ALL[attributes[0] as usize])?
            }
            I::MATRIX_CONVERT => {
                operands.push(self.handle(operand(0)));
                let [from, to] = [0, 1].map(|index| Scalar::ALL[attributes[index] as usize]);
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
        let held = self.with_operands(value, intrinsic, op, &operands);
        let id = self.out.last_result;
        match intrinsic {
            I::MATRIX_CONVERT => {
                if let Some(mode) = attributes[2].checked_sub(1) {
                    self.out.decorate(&[id], Decoration::FPRoundingMode, &[mode]);
                }
                if attributes[3] != 0 {
                    self.out.decorate(&[id], Decoration::SaturatedToLargestFloat8NormalConversionEXT, &[]);
                }
            }
            I::MATRIX_UNARY | I::MATRIX_BINARY | I::MATRIX_SCALE
                if !self.element_shape(value)?.class.is_integer() =>
            {
                self.out.restrict(id, true);
            }
            _ => {}
        }
        Some(held)
    }
}
