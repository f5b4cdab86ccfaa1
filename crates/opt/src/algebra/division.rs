//! Divides by a constant with a multiplication, after Granlund and Montgomery.
//!
//! ```text
//! %q = udiv %x, 10     =>     %h = umul_high %x, 0xcccccccd
//!                             %q = ushr %h, 3
//! ```
//!
//! The simplifier does this for a target that lacks division. The pass does it for any target
//! that has the operations, such as one whose division is merely slow.

use nacre_ir::AluOp::{self, *};
use nacre_ir::matcher::IntegerRange;
use nacre_ir::{
    Body, Build, Edit, Flags, Instruction, Module, Operation, PassContext, Source, Target, rewrite,
};

pub(super) const NAME: &str = "divide-by-constants";

/// A division or remainder that can be done without dividing.
pub(super) struct Division {
    op: AluOp,
    bits: u8,
    dividend: Source,
    divisor: u64,
}

pub(crate) const fn is_division(op: AluOp) -> bool {
    matches!(op, Udiv | Umod | Idiv | Irem | Imod)
}

/// The least shift `s` and its factor `m` such that `x * m >> (bits + s)` is `x / divisor` for all
/// `x` up to `most`. The factor may need `bits + 1` bits. `divisor` is no power of two.
fn reciprocal(divisor: u64, most: u64, bits: u8) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let (mut quotient, mut remainder) = ((1 << bits) / divisor, (1 << bits) % divisor);
    let mut shift = 0;
    // Rounding the factor up adds `x * (divisor - remainder) / divisor`, which must not reach the next step.
    while ((divisor - remainder) * u128::from(most)).unbounded_shr(u32::from(bits) + shift) != 0 {
        (quotient, remainder) = (2 * quotient + 2 * remainder / divisor, 2 * remainder % divisor);
        shift += 1;
    }
    (quotient + 1, shift)
}

impl Division {
    pub(super) fn find(body: &Body, target: &Target, instruction: &Instruction<'_>) -> Option<Division> {
        let Operation::Alu(op) = instruction.operation else { return None };
        let bits = instruction.ty.bits();
        if !is_division(op) || bits == 1 {
            return None;
        }
        let divisor = body.constant_splat(instruction.operands[1]).filter(|&divisor| divisor != 0)?;
        let magnitude = ((divisor << (64 - bits)) as i64 >> (64 - bits)).unsigned_abs();
        let high = match op {
            Udiv | Umod => UmulHigh,
            _ if magnitude.is_power_of_two() => Ishr,
            _ => ImulHigh,
        };
        let has = |op| target.has(op, bits) && target.lanes(op, bits) >= instruction.ty.lanes();
        let division = Division { op, bits, dividend: instruction.operands[0], divisor };
        [high, Iadd, Isub, Imul, Iand, Ishr, Ushr].into_iter().all(has).then_some(division)
    }

    pub(super) fn build(&self, builder: &mut impl Build) -> Source {
        let (bits, x) = (self.bits, self.dividend);
        let signed = (self.divisor << (64 - bits)) as i64 >> (64 - bits);
        let quotient = if matches!(self.op, Udiv | Umod) {
            self.unsigned(builder)
        } else {
            self.signed(builder, signed)
        };
        if matches!(self.op, Udiv | Idiv) {
            return quotient;
        }
        let divisor = builder.constant(bits, &[self.divisor]);
        let multiple = builder.imul(quotient, divisor);
        let remainder = builder.isub(x, multiple);
        if self.op != Imod {
            return remainder;
        }
        // A remainder of the wrong sign is one divisor short.
        let zero = builder.integer(bits, 0);
        let oriented = if signed < 0 { builder.isub(zero, remainder) } else { remainder };
        let wrong = shift(builder, Ishr, oriented, u32::from(bits) - 1);
        let correction = builder.iand(wrong, divisor);
        builder.iadd(remainder, correction)
    }

    fn unsigned(&self, builder: &mut impl Build) -> Source {
        let (bits, x, divisor) = (self.bits, self.dividend, self.divisor);
        if divisor.is_power_of_two() {
            return shift(builder, Ushr, x, divisor.ilog2());
        }
        let lanes = 0..builder.ty(x).lanes();
        let most = lanes.map(|lane| *IntegerRange::of(builder.body(), x.lane(lane)).unsigned().end()).max();
        let most = most.unwrap_or(u64::MAX);
        let (factor, count) = reciprocal(divisor, most, bits);
        // Dividing out the powers of two first leaves a smaller dividend, whose factor fits.
        let twos = if factor >> bits == 0 { 0 } else { divisor.trailing_zeros() };
        let (factor, count) =
            if twos == 0 { (factor, count) } else { reciprocal(divisor >> twos, most >> twos, bits) };
        let x = shift(builder, Ushr, x, twos);
        let low_factor = builder.constant(bits, &[factor as u64]);
        let high = builder.umul_high(x, low_factor);
        if factor >> bits == 0 {
            return shift(builder, Ushr, high, count);
        }
        // The factor's top bit adds `x`. Halving the sum by hand keeps it from overflowing.
        let difference = builder.isub(x, high);
        let half = shift(builder, Ushr, difference, 1);
        let mean = builder.iadd(half, high);
        shift(builder, Ushr, mean, count - 1)
    }

    fn signed(&self, builder: &mut impl Build, divisor: i64) -> Source {
        let (bits, x, magnitude) = (self.bits, self.dividend, divisor.unsigned_abs());
        let sign = shift(builder, Ishr, x, u32::from(bits) - 1);
        let (floor, carry) = if magnitude.is_power_of_two() {
            let below = builder.constant(bits, &[magnitude - 1]);
            let bias = builder.iand(sign, below);
            let biased = builder.iadd(x, bias);
            (shift(builder, Ishr, biased, magnitude.ilog2()), builder.integer(bits, 0).into())
        } else {
            let (factor, count) = reciprocal(magnitude, 1 << (bits - 1), bits);
            let low_factor = builder.constant(bits, &[factor as u64]);
            let high = builder.imul_high(x, low_factor);
            // A factor with its top bit set was read as negative.
            let high = if factor >> (bits - 1) == 0 { high } else { builder.iadd(high, x) };
            (shift(builder, Ishr, high, count), sign)
        };
        if divisor < 0 { builder.isub(carry, floor) } else { builder.isub(floor, carry) }
    }
}

fn shift(builder: &mut impl Build, op: AluOp, value: Source, count: u32) -> Source {
    if count == 0 {
        return value;
    }
    let count = builder.integer(32, count.into());
    builder.alu(op, &[value, count.into()])
}

/// Replaces each division by a constant, whether or not the target has it.
pub(crate) fn divide_by_constants(module: &mut Module, context: &mut PassContext) -> bool {
    let (target, mut changed) = (context.target.clone(), false);
    rewrite(
        module,
        |body, instruction| Division::find(body, &target, instruction).is_some(),
        |builder, instruction| match Division::find(builder.body(), &target, &instruction) {
            Some(division) if context.fire(NAME) => {
                builder.set_flags(instruction.flags.without(Flags::PERMISSIONS));
                changed = true;
                Edit::Replace(division.build(builder))
            }
            _ => Edit::Keep,
        },
    );
    changed
}

#[cfg(test)]
mod tests {
    use nacre_ir::{Builder, FloatMode, Module, ValueType};
    use nacre_ir_opcodes::evaluate;

    use super::*;

    fn apply(op: AluOp, bits: u8, a: u64, b: u64) -> u64 {
        let mut result = [0];
        evaluate(op, bits, &[&[a], &[b]], &mut result, FloatMode::default());
        result[0]
    }

    /// The dividend is masked by `limit`, which the unsigned forms take advantage of.
    fn check(bits: u8, divisor: u64, limit: u64, dividends: &[u64]) {
        for op in [Udiv, Umod, Idiv, Irem, Imod] {
            let mut globals = Module::default().globals().clone();
            let mut builder = Builder::new(&mut globals);
            let (input, mask) =
                (builder.parameter(0, ValueType::number(bits, 1)), builder.constant(bits, &[limit]));
            let dividend = builder.iand(input, mask);
            let result = Division { op, bits, dividend, divisor }.build(&mut builder);
            let body = builder.body();
            let mut values = vec![0; body.value_bound()];
            for &x in dividends {
                for value in body.values() {
                    let operand = |index| values[body.operand(value, index).index()];
                    values[value.index()] = match body.operation(value) {
                        Operation::Alu(op) => apply(op, bits, operand(0), operand(1)),
                        _ => body.constant_splat(value).unwrap_or(x),
                    };
                }
                let expected = apply(op, bits, x & limit, divisor);
                assert_eq!(
                    values[result.value.index()],
                    expected,
                    "{op}@{bits} {x:#x} & {limit:#x} by {divisor:#x}"
                );
            }
        }
    }

    #[test]
    fn every_8_bit_division() {
        let dividends: Vec<u64> = (0..256).collect();
        (1..256).for_each(|divisor| check(8, divisor, 0xff, &dividends));
    }

    #[test]
    fn wide_divisions_next_to_multiples() {
        for bits in [16, 32, 64] {
            let all = u64::MAX >> (64 - bits);
            let near =
                |middle: u64| [middle.wrapping_sub(1) & all, middle & all, middle.wrapping_add(1) & all];
            let large = (1..bits).flat_map(|power| near(1 << power)).chain([all / 3, all / 7 * 5, 641, 1000]);
            for divisor in (1..30).chain(large).flat_map(|divisor| [divisor, divisor.wrapping_neg() & all]) {
                for limit in [all, all >> 3] {
                    let multiples = [0, limit, limit / 2, limit / 3].map(|x| x / divisor * divisor);
                    let middles = multiples.into_iter().flat_map(|x| [x, x.wrapping_neg()]).chain([all / 2]);
                    check(bits, divisor, limit, &middles.flat_map(near).collect::<Vec<_>>());
                }
            }
        }
    }
}
