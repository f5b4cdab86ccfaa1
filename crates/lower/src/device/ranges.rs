//! The unsigned range and the low zero bits of each integer, in one forward walk.
//!
//! Unlike the optimizer's ranges, these know the sizes of workgroups and subgroups, and loop counters.

use nacre_ir::attribute::BUILT_IN;
use nacre_ir::spirv::BuiltIn;
use nacre_ir::{
    AluOp, Body, ConstructKind, Globals, Intrinsic, Operation, Role, SideTable, Source, Target, Terminator,
    Value,
};

use crate::common::lane_of;
use crate::formula::mask;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub(crate) least: u64,
    pub(crate) most: u64,
    /// How many low bits are surely zero.
    zeros: u32,
}

impl Range {
    fn between(least: u64, most: u64) -> Self {
        Self { least, most, zeros: if least == most { least.trailing_zeros() } else { 0 } }
    }

    fn any(bits: u8) -> Self {
        Self::between(0, mask(bits))
    }

    /// Exact bounds, unless they do not fit in `bits` bits.
    fn fitted(bits: u8, least: u128, most: u128, zeros: u32) -> Self {
        let range = if most <= mask(bits).into() {
            Self::between(least as u64, most as u64)
        } else {
            Self::any(bits)
        };
        let zeros = zeros.max(range.zeros).min(64);
        Self { most: (range.most & u64::MAX.unbounded_shl(zeros)).max(range.least), zeros, ..range }
    }

    fn union(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            zeros: self.zeros.min(other.zeros),
        }
    }

    pub(crate) fn known(self) -> Option<u64> {
        (self.least == self.most).then_some(self.least)
    }

    /// A power of two, up to 256, that divides the number.
    pub(crate) fn alignment(self) -> u32 {
        1 << self.zeros.min(8)
    }

    /// The bits that may be set.
    pub(crate) fn ones(self) -> u64 {
        u64::MAX.unbounded_shr(self.most.leading_zeros()) & u64::MAX.unbounded_shl(self.zeros)
    }

    /// Whether it is the same as a signed number of `bits` bits.
    pub(crate) fn is_natural(self, bits: u8) -> bool {
        self.most <= mask(bits) >> 1
    }
}

pub(crate) struct Ranges {
    /// Of scalars that are in a block.
    scalars: SideTable<Value, Option<Range>>,
    workgroup_size: Option<[u32; 3]>,
    subgroup_sizes: Range,
    /// A kernel's last workgroup and subgroup may be short.
    is_kernel: bool,
}

impl Ranges {
    pub(crate) fn of(
        globals: &Globals,
        body: &Body,
        target: &Target,
        workgroup_size: Option<[u32; 3]>,
    ) -> Self {
        let mut ranges = Self {
            scalars: body.value_table(None),
            workgroup_size,
            subgroup_sizes: Range::between(
                target.subgroup_size.unwrap_or(1).into(),
                target.subgroup_bound().into(),
            ),
            is_kernel: globals.types().is_physical(),
        };
        let values = body.blocks().flat_map(|block| body.instructions(block));
        values.filter(|&it| body.ty(it).lanes() == 1).for_each(|value| {
            ranges.scalars[value] = match body.operation(value) {
                Operation::Alu(op) if op.info().output().lanes() == 0 => {
                    ranges.of_arithmetic(body, op, value)
                }
                Operation::Phi => ranges.of_phi(body, value),
                _ => None,
            }
            .filter(|range| range.most <= mask(body.ty(value).bits()));
        });
        ranges
    }

    /// The range of scalar arithmetic or a phi, if anything is known of it.
    #[inline]
    pub(crate) fn of_scalar(&self, value: Value) -> Option<Range> {
        self.scalars.get(value).copied().flatten()
    }

    /// The range of the first lane of `source`, a number.
    #[inline(always)]
    pub(crate) fn get(&self, body: &Body, source: Source) -> Range {
        self.of_scalar(source.value).unwrap_or_else(|| self.find(body, source))
    }

    fn find(&self, body: &Body, source: Source) -> Range {
        let source = lane_of(body, source, 0);
        let found = match body.operation(source.value) {
            Operation::Constant => body.constant_splat(source).map(|known| Range::between(known, known)),
            Operation::Intrinsic(Intrinsic::LOAD_SYSTEM_VALUE) => {
                self.of_built_in(body.attribute(source.value, BUILT_IN), source.swizzle.get(0))
            }
            // One that may change is read as an input. Of a vector's lanes, nothing is known here.
            Operation::Intrinsic(Intrinsic::LOAD_BUILT_IN_INPUT) => {
                Some(body.attribute(source.value, BUILT_IN))
                    .filter(|it| matches!(*it, BuiltIn::SubgroupSize | BuiltIn::SubgroupLocalInvocationId))
                    .and_then(|built_in| self.of_built_in(built_in, 0))
            }
            _ => self.of_scalar(source.value),
        };
        let any = Range::any(body.ty(source.value).bits());
        found.filter(|range| range.most <= any.most).unwrap_or(any)
    }

    fn of_built_in(&self, built_in: BuiltIn, lane: u8) -> Option<Range> {
        let below = |count: u64| Some(Range::between(0, count.checked_sub(1)?));
        let count =
            || self.workgroup_size?.into_iter().try_fold(1u64, |count, size| count.checked_mul(size.into()));
        // Only a size that the driver fixes says how a workgroup is cut up.
        let subgroups =
            || Some(count()?.div_ceil(self.subgroup_sizes.known().filter(|&it| it > 1 && !self.is_kernel)?));
        match built_in {
            BuiltIn::LocalInvocationId => below((*self.workgroup_size?.get(usize::from(lane))?).into()),
            BuiltIn::LocalInvocationIndex => below(count()?),
            BuiltIn::SubgroupLocalInvocationId => below(self.subgroup_sizes.most),
            BuiltIn::SubgroupSize if self.is_kernel => Some(Range::between(1, self.subgroup_sizes.most)),
            BuiltIn::SubgroupSize | BuiltIn::SubgroupMaxSize => Some(self.subgroup_sizes),
            BuiltIn::NumSubgroups => subgroups().map(|count| Range::between(count, count)),
            BuiltIn::SubgroupId => below(subgroups()?),
            _ => None,
        }
    }

    fn of_arithmetic(&self, body: &Body, op: AluOp, value: Value) -> Option<Range> {
        use AluOp::*;
        let (operands, bits) = (body.operands(value), body.ty(value).bits());
        let input = |index: usize| self.get(body, operands[index]);
        match op {
            Imov | U2u8 | U2u16 | U2u32 | U2u64 | I2i8 | I2i16 | I2i32 | I2i64 => {
                let (a, from) = (input(0), body.ty(operands[0].value).bits());
                let is_extended = matches!(op, I2i8 | I2i16 | I2i32 | I2i64) && !a.is_natural(from);
                return Some(Range::fitted(
                    bits,
                    a.least.into(),
                    if is_extended { u128::MAX } else { a.most.into() },
                    a.zeros,
                ));
            }
            Bcsel => return Some(input(1).union(input(2))),
            B2i8 | B2i16 | B2i32 | B2i64 => return Some(Range::between(0, 1)),
            BitCount => return Some(Range::between(0, body.ty(operands[0].value).bits().into())),
            Iadd | Isub | Imul | Ishl | Ushr | Ishr | Iand | Ior | Ixor | Umin | Umax | Imin | Imax => {}
            Udiv | Umod | Idiv | Irem | Imod | UmulHigh | Ult | Uge | Ilt | Ige | Ieq | Ine => {}
            _ => return None,
        }
        let (a, b, from) = (input(0), input(1), body.ty(operands[0].value).bits());
        let ([a_least, a_most], [b_least, b_most]) =
            ([a.least, a.most].map(u128::from), [b.least, b.most].map(u128::from));
        let (common, count) = (a.zeros.min(b.zeros), b.known().map(|count| (count % u64::from(bits)) as u32));
        let truth = |is_true: bool, is_false: bool| Range::between(is_true.into(), (!is_false).into());
        let (is_below, is_apart) = (a.most < b.least, a.most < b.least || b.most < a.least);
        let fitted = |least, most, zeros| Range::fitted(bits, least, most, zeros);
        Some(
            match unsigned_form(op)
                .filter(|_| a.is_natural(from) && (op == Ishr || b.is_natural(from)))
                .unwrap_or(op)
            {
                Iadd => fitted(a_least + b_least, a_most + b_most, common),
                Isub if a.least >= b.most => fitted(a_least - b_most, a_most - b_least, common),
                Isub => fitted(0, u128::MAX, common),
                Imul => fitted(a_least * b_least, a_most * b_most, a.zeros + b.zeros),
                UmulHigh => fitted((a_least * b_least) >> bits, (a_most * b_most) >> bits, 0),
                Ishl => fitted(a_least << count?, a_most << count?, a.zeros + count?),
                Ushr => count.map_or(fitted(0, a_most, 0), |count| {
                    fitted(a_least >> count, a_most >> count, a.zeros.saturating_sub(count))
                }),
                Iand => fitted(0, a_most.min(b_most).min((a.ones() & b.ones()).into()), a.zeros.max(b.zeros)),
                Ior | Ixor => fitted(0, (a_most + b_most).min((a.ones() | b.ones()).into()), common),
                Umin => fitted(a_least.min(b_least), a_most.min(b_most), common),
                Umax => fitted(a_least.max(b_least), a_most.max(b_most), common),
                Udiv if b.least > 0 => fitted(a_least / b_most, a_most / b_least, 0),
                Umod if b.least > 0 => fitted(0, a_most.min(b_most - 1), 0),
                Ult => truth(is_below, a.least >= b.most),
                Uge => truth(a.least >= b.most, is_below),
                Ieq => truth(a.known().is_some() && a.known() == b.known(), is_apart),
                Ine => truth(is_apart, a.known().is_some() && a.known() == b.known()),
                _ => return None,
            },
        )
    }

    fn of_phi(&self, body: &Body, phi: Value) -> Option<Range> {
        let (block, bits) = (body.block(phi)?, body.ty(phi).bits());
        let repeat = match body.role(block) {
            Role::Arm(repeat, _) if body.kind(repeat) == ConstructKind::Loop => repeat,
            _ => {
                return body
                    .operands(phi)
                    .iter()
                    .map(|&operand| self.get(body, operand))
                    .reduce(Range::union);
            }
        };
        // A counter that goes up by a constant.
        let &[start, next] = body.operands(phi) else { return None };
        let (start, step) = match (body.operation(next.value), body.operands(next.value)) {
            (Operation::Alu(AluOp::Iadd), &[counter, step])
                if counter.value == phi && body.ty(next.value).lanes() == 1 =>
            {
                (self.get(body, start), body.constant_splat(step)?)
            }
            _ => return None,
        };
        // The loop starts by leaving unless the counter is below a limit.
        let most = || {
            let Terminator::Enter(test) = body.terminator(block) else { return None };
            let condition = body.block_operand(block).filter(|_| body.kind(test) == ConstructKind::If)?;
            let (Operation::Alu(op), &[counter, limit]) =
                (body.operation(condition), body.operands(condition))
            else {
                return None;
            };
            let leaving_arm = match unsigned_form(op).unwrap_or(op) {
                AluOp::Uge => 0,
                AluOp::Ult => 1,
                _ => return None,
            };
            let leaves = counter.value == phi
                && body.terminator(body.arms(test)[leaving_arm]) == Terminator::Break(repeat);
            let most = (u128::from(self.get(body, limit).most) + u128::from(step))
                .saturating_sub(1)
                .max(start.most.into());
            (leaves && (unsigned_form(op).is_none() || most < 1 << (bits - 1))).then_some(most)
        };
        Some(Range::fitted(
            bits,
            start.least.into(),
            most().unwrap_or(u128::MAX),
            start.zeros.min(step.trailing_zeros()),
        ))
    }
}

/// What a signed operation is on numbers that are not negative.
pub(super) fn unsigned_form(op: AluOp) -> Option<AluOp> {
    use AluOp::*;
    Some(match op {
        Ishr => Ushr,
        Imin => Umin,
        Imax => Umax,
        Idiv => Udiv,
        Irem | Imod => Umod,
        Ilt => Ult,
        Ige => Uge,
        _ => return None,
    })
}
