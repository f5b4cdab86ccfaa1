//! Selects the accesses to buffers and to the program's own segments.
//!
//! An address is two words: an offset, and the number of a segment. A buffer's segment is its descriptor.

use nacre::ir::attribute::OPERATION;
use nacre::ir::{AluOp, Intrinsic, ValueType};

use super::Selector;
use crate::machine::Operand::{self, Immediate};
use crate::machine::{Instruction, Opcode};
use crate::target::opcode;

impl Selector<'_> {
    pub(super) fn memory(
        &mut self,
        intrinsic: Intrinsic,
        instruction: nacre::ir::Instruction<'_>,
        words: &[Operand],
    ) -> Option<Vec<Operand>> {
        use Intrinsic as I;
        let (segment, offset, data) = match (intrinsic, words) {
            (I::BUFFER_ADDRESS, &[descriptor]) => return Some(vec![Immediate(0), descriptor]),
            (I::BUFFER_SIZE, _) => return Some(vec![self.compute(Opcode::Size, words)]),
            // With one thread, no barrier has to wait, and nothing can come between a load and a store.
            (I::CONTROL_BARRIER | I::MEMORY_BARRIER | I::DECLARE_RESOURCE, _) => return Some(Vec::new()),
            (
                I::LOAD_OFFSET | I::STORE_OFFSET | I::ATOMIC_OFFSET | I::COMPARE_EXCHANGE_OFFSET,
                [segment, offset, data @ ..],
            )
            | (
                I::LOAD_GLOBAL | I::STORE_GLOBAL | I::ATOMIC_GLOBAL | I::COMPARE_EXCHANGE_GLOBAL,
                [offset, segment, data @ ..],
            )
            | (
                I::LOAD_BASED | I::STORE_BASED | I::ATOMIC_BASED | I::COMPARE_EXCHANGE_BASED,
                [Immediate(0), segment, offset, data @ ..],
            ) => (*segment, *offset, data),
            _ => return None,
        };
        let mut result = Vec::new();
        if instruction.ty != ValueType::Void {
            result.push(
                (instruction.ty == ValueType::WORD)
                    .then(|| self.compute(Opcode::Load, &[segment, offset]))?,
            );
        }
        let stored = match (&result[..], data) {
            (_, []) => return Some(result),
            ([], &[value]) => value,
            (&[old], &[operand]) => self.combine(instruction.attribute(OPERATION), old, operand)?,
            (&[old], &[new, expected]) => {
                let is_expected = self.compute(Opcode::Equal, &[old, expected]);
                self.compute(Opcode::Select, &[is_expected, new, old])
            }
            _ => return None,
        };
        self.store(segment, offset, stored);
        Some(result)
    }

    pub(super) fn store(&mut self, segment: Operand, offset: Operand, value: Operand) {
        self.program.code.push(Instruction::Store { segment, offset, value });
    }

    /// What an atomic stores.
    fn combine(&mut self, op: AluOp, old: Operand, operand: Operand) -> Option<Operand> {
        let (less, [if_less, otherwise]) = match op {
            AluOp::Imov => return Some(operand),
            AluOp::Imin => (Opcode::LessSigned, [old, operand]),
            AluOp::Imax => (Opcode::LessSigned, [operand, old]),
            AluOp::Umin => (Opcode::Less, [old, operand]),
            AluOp::Umax => (Opcode::Less, [operand, old]),
            _ => return Some(self.compute(opcode(op)?, &[old, operand])),
        };
        let is_less = self.compute(less, &[old, operand]);
        Some(self.compute(Opcode::Select, &[is_less, if_less, otherwise]))
    }
}
