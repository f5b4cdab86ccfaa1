//! Splits vector arithmetic into scalars, for a target that wants it.
//!
//! ```text
//! %s = fadd %a.xy, %b.xy              %x = fadd %a.x, %b.x
//! %d = fdot2 %s, %c          =>       %y = fadd %a.y, %b.y
//!                                     %p = fmul %y, %c.y
//!                                     %d = ffma %x, %c.x, %p
//! ```

use nacre_ir::{AluOp, Build, Flags, Instruction, Operation, Source, ValueType};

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
        let lanes = self
            .split(op, &instruction, operands[0].swizzle.count(), |index, lane| operands[index].lane(lane));
        self.vector(&lanes)
    }

    /// The lanes of an operation's result. `operand` gives a lane, of `count`, of one of its operands.
    #[inline]
    pub(crate) fn split(
        &mut self,
        op: AluOp,
        instruction: &Instruction<'_>,
        count: u8,
        operand: impl Fn(usize, u8) -> Source,
    ) -> Sources {
        let ty = ValueType::number(instruction.ty.bits(), 1);
        let scalar = |builder: &mut Self, op: AluOp, operands: &mut [Source]| {
            let like = Instruction::new(Operation::Alu(op), ty, &[]).with_flags(instruction.flags);
            builder.emit_alu(op, &like, operands).lane(0)
        };
        let (lane_op, join) = reduction(op).map_or((op, None), |(lane_op, join)| (lane_op, Some(join)));
        let fuses = lane_op == AluOp::Fmul
            && !instruction.flags.contains(Flags::NO_CONTRACTION)
            && self.context.target.has(AluOp::Ffma, ty.bits());
        let (mut results, mut operands) = (Sources::new(), Sources::new());
        for step in 0..count {
            // A sum starts from the last lane, which is often a constant 1 or 0.
            let lane = if join.is_some() && fuses { count - 1 - step } else { step };
            operands.clear();
            for index in 0..instruction.operands.len() {
                operands.push(operand(index, lane));
            }
            let Some((join, so_far)) = join.zip(results.first().copied()) else {
                results.push(scalar(self, lane_op, &mut operands));
                continue;
            };
            results[0] = if fuses {
                scalar(self, AluOp::Ffma, &mut [operands[0], operands[1], so_far])
            } else {
                let result = scalar(self, lane_op, &mut operands);
                scalar(self, join, &mut [so_far, result])
            };
        }
        results
    }
}
