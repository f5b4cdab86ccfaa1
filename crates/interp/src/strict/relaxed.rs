//! Relaxed precision, as a device with 16-bit arithmetic has it: operands and results are cut.

use nacre_ir::{AluOp, Relaxation, Value, ValueType};
use nacre_ir_opcodes::{BaseType, float_from_bits, float_to_bits};

use crate::datum::Datum;
use crate::machine::{Code, Machine};

/// A 32-bit number after a stay in 16 bits.
fn narrow(lane: u64, relaxation: Relaxation) -> u64 {
    match relaxation {
        Relaxation::Signed => u64::from(lane as i16 as u32),
        Relaxation::Unsigned => lane & 0xffff,
        _ => float_to_bits(float_from_bits(float_to_bits(float_from_bits(lane, 32), 16), 16), 32),
    }
}

impl<'a> Machine<'a> {
    fn narrow(&mut self, datum: &mut Datum, relaxation: Relaxation) {
        for lane in 0..usize::from(datum.count) {
            let narrowed = narrow(datum.lanes[lane], relaxation);
            self.outcome.narrowed |= narrowed != datum.lanes[lane];
            datum.lanes[lane] = narrowed;
        }
    }

    pub(crate) fn narrow_operands(
        &mut self,
        op: AluOp,
        relaxation: Relaxation,
        operands: &mut [Datum],
        types: &[ValueType],
    ) {
        // A move gives one of its operands, so it is enough to cut its result.
        if op.is_vec() || matches!(op, AluOp::Imov | AluOp::Fmov | AluOp::Bcsel | AluOp::B32csel) {
            return;
        }
        for ((operand, ty), input) in operands.iter_mut().zip(types).zip(op.info().inputs()) {
            let way = match (input.base(), relaxation) {
                _ if ty.bits() != 32 => continue,
                (BaseType::Float, _) => Relaxation::Float,
                (BaseType::Int | BaseType::Uint, Relaxation::Signed | Relaxation::Unsigned) => relaxation,
                (BaseType::Int, _) if op.info().is_conversion() => Relaxation::Signed,
                (BaseType::Uint, _) if op.info().is_conversion() => Relaxation::Unsigned,
                // A boolean, or a word that floats are unpacked from.
                _ => continue,
            };
            self.narrow(operand, way);
        }
    }

    /// Cuts a value that has just been computed, if it is relaxed.
    pub(crate) fn narrow_result(&mut self, code: Code<'a>, value: Value, active: &[usize]) {
        let instruction = code.body.instruction(value);
        let is_boolean = matches!(instruction.operation, nacre_ir::Operation::Alu(op)
            if op.info().output().base() == BaseType::Bool);
        let Some(relaxation) =
            instruction.relaxation().filter(|_| instruction.ty.bits() == 32 && !is_boolean)
        else {
            return;
        };
        for &who in active {
            let mut datum = self.read(code, who, value.into());
            self.narrow(&mut datum, relaxation);
            self.write(code, who, value, &datum);
        }
    }
}
