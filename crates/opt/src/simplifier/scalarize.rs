//! Splits vector arithmetic into scalars, for a target that wants it.
//!
//! ```text
//! %s = fadd %a.xy, %b.xy              %x = fadd %a.x, %b.x
//! %d = fdot2 %s, %c          =>       %y = fadd %a.y, %b.y
//!                                     %p = fmul %y, %c.y
//!                                     %d = ffma %x, %c.x, %p
//! ```

use nacre_ir::{AluOp, Body, Build, Flags, Source, Target, ValueType};

use super::Simplifier;
use super::alu::{Arithmetic, Sources, unsized_bits};
use super::traits::Traits;
use crate::features::Features;

/// For an operation across lanes: what it does to each pair of them, and how it joins the results.
pub(super) const fn reduction(op: AluOp) -> Option<(AluOp, AluOp)> {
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

/// Which operations and phis are split.
#[derive(Clone, Copy, Debug)]
pub(super) enum Splitting {
    Nothing,
    /// Those that the target has on one lane only.
    Some,
    All,
}

impl Splitting {
    pub(super) fn new(features: Features, target: &Target) -> Self {
        match features.contains(Features::SCALARIZE) {
            _ if features.contains(Features::SCALARIZE_ALL) => Self::All,
            true if target.scalar => Self::All,
            true if target.limits_lanes() => Self::Some,
            _ => Self::Nothing,
        }
    }
}

impl Simplifier<'_> {
    /// Whether `op` is to be done one lane at a time, on these operands in `body`.
    #[inline(always)]
    pub(crate) fn splits(&self, op: AluOp, body: &Body, operands: &[Source]) -> bool {
        operands[0].swizzle.count() > 1
            && match self.splitting {
                Splitting::Nothing => false,
                Splitting::All => Traits::of(op).contains(Traits::SPLITS),
                Splitting::Some => self.has_one_lane(op, body, operands),
            }
    }

    #[inline(never)]
    fn has_one_lane(&self, op: AluOp, body: &Body, operands: &[Source]) -> bool {
        let (lane_op, _) = reduction(op).unwrap_or((op, op));
        Traits::of(op).contains(Traits::SPLITS)
            && self.context.target.lanes(lane_op, unsized_bits(body, op, operands)) == 1
    }

    /// Whether a phi of this type is to be one for each lane.
    #[inline]
    pub(crate) fn wants_scalar_phis(&self, ty: ValueType) -> bool {
        ty.lanes() > 1
            && match self.splitting {
                Splitting::Nothing => false,
                Splitting::All => true,
                Splitting::Some => self.context.target.phi_lanes(ty.bits()) == 1,
            }
    }

    #[inline(never)]
    pub(super) fn emit_split(&mut self, arithmetic: Arithmetic, operands: &[Source]) -> Source {
        let mut lanes = Sources::new();
        self.split(arithmetic, operands, |index, lane| operands[index].lane(lane), &mut lanes);
        self.vector(&lanes)
    }

    /// Adds the lanes of an operation's result to `results`, which is empty. `lane_of` gives a lane of
    /// one of its `operands`, which only tell how many there are of both.
    #[inline(always)]
    pub(crate) fn split(
        &mut self,
        arithmetic: Arithmetic,
        operands: &[Source],
        lane_of: impl Fn(usize, u8) -> Source,
        results: &mut Sources,
    ) {
        let count = operands[0].swizzle.count();
        let scalar = |op| Arithmetic { op, lanes: 1, ..arithmetic };
        let Some((lane_op, join)) = reduction(arithmetic.op) else {
            for lane in 0..count {
                let result =
                    self.emit_alu(scalar(arithmetic.op), operands.len(), |_, index| lane_of(index, lane));
                results.push(result.lane(0));
            }
            return;
        };
        let fuses = lane_op == AluOp::Fmul
            && !arithmetic.flags.contains(Flags::NO_CONTRACTION)
            && self.context.target.has(AluOp::Ffma, arithmetic.bits);
        let mut joined = None;
        for step in 0..count {
            // A sum starts from the last lane, which is often a constant 1 or 0.
            let lane = if fuses { count - 1 - step } else { step };
            let (left, right) = (lane_of(0, lane), lane_of(1, lane));
            let result = match joined {
                Some(so_far) if fuses => self.emit_ternary(scalar(AluOp::Ffma), &mut [left, right, so_far]),
                _ => {
                    let result = self.emit_binary(scalar(lane_op), left, right);
                    joined.map_or(result, |so_far| self.emit_binary(scalar(join), so_far, result.lane(0)))
                }
            };
            joined = Some(result.lane(0));
        }
        results.extend(joined);
    }
}
