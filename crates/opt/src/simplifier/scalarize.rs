//! Splits vector arithmetic into scalars, for a target that wants it.
//!
//! ```text
//!                               %x = fmul %a.x, %b.x
//! %d = fdot2 %a, %b     =>      %y = fmul %a.y, %b.y
//!                               %d = fadd %x, %y
//! ```

use nacre_ir::{AluOp, Build, Instruction, Operation, Source, ValueType};

use super::Simplifier;
use super::alu::{Sources, unsized_bits};
use crate::features::Features;

/// For an operation across lanes: what it does to each pair of them, and how it joins the results.
fn reduction(op: AluOp) -> Option<(AluOp, AluOp)> {
    use AluOp::*;
    Some(match op {
        Fdot2 | Fdot3 | Fdot4 | Fdot8 | Fdot16 => (Fmul, Fadd),
        BallFequal2 | BallFequal3 | BallFequal4 => (Feq, Iand),
        BallIequal2 | BallIequal3 | BallIequal4 => (Ieq, Iand),
        BanyFnequal2 | BanyFnequal3 | BanyFnequal4 => (Fne, Ior),
        BanyInequal2 | BanyInequal3 | BanyInequal4 => (Ine, Ior),
        _ => return None,
    })
}

impl Simplifier<'_> {
    /// Whether `op` is to be done one lane at a time, on operands of `bits` bits.
    #[inline]
    pub(crate) fn wants_scalars(&self, op: AluOp, bits: u8) -> bool {
        let (lane_op, _) = reduction(op).unwrap_or((op, op));
        (op.info().output().lanes() == 0 || lane_op != op)
            && (self.features.contains(Features::SCALARIZE_ALL)
                || self.features.contains(Features::SCALARIZE)
                    && self.context.target.lanes(lane_op, bits) == 1)
    }

    /// Whether a phi of this type is to be one for each lane.
    #[inline]
    pub(crate) fn wants_scalar_phis(&self, ty: ValueType) -> bool {
        ty.lanes() > 1
            && (self.features.contains(Features::SCALARIZE_ALL)
                || self.features.contains(Features::SCALARIZE)
                    && self.context.target.phi_lanes(ty.bits()) == 1)
    }

    #[inline]
    pub(super) fn splits(&self, op: AluOp, instruction: &Instruction<'_>) -> bool {
        instruction.operands[0].swizzle.count() > 1
            && self.wants_scalars(op, unsized_bits(self.body(), op, instruction.operands))
    }

    pub(super) fn emit_split(&mut self, op: AluOp, instruction: Instruction<'_>) -> Source {
        let operands = instruction.operands;
        let lanes = self.split(op, &instruction, operands[0].swizzle.count(), |_, index, lane| {
            operands[index].lane(lane)
        });
        self.vector(&lanes)
    }

    /// The lanes of an operation's result. `operand` gives a lane, of `count`, of one of its operands.
    #[inline]
    pub(crate) fn split(
        &mut self,
        op: AluOp,
        instruction: &Instruction<'_>,
        count: u8,
        mut operand: impl FnMut(&mut Self, usize, u8) -> Source,
    ) -> Sources {
        self.changed = true;
        let ty = ValueType::number(instruction.ty.bits(), 1);
        let scalar = |builder: &mut Self, op: AluOp, operands: &[Source]| {
            let result = builder.emit_alu(
                op,
                Instruction::new(Operation::Alu(op), ty, operands).with_flags(instruction.flags),
            );
            result.lane(0)
        };
        let (lane_op, join) = reduction(op).map_or((op, None), |(lane_op, join)| (lane_op, Some(join)));
        let (mut results, mut operands) = (Sources::new(), Sources::new());
        for lane in 0..count {
            operands.clear();
            for index in 0..instruction.operands.len() {
                operands.push(operand(self, index, lane));
            }
            let result = scalar(self, lane_op, &operands);
            match join.zip(results.first().copied()) {
                Some((join, so_far)) => {
                    self.add_uses(so_far.value, 1);
                    self.add_uses(result.value, 1);
                    results[0] = scalar(self, join, &[so_far, result]);
                }
                None => results.push(result),
            }
        }
        results
    }
}
