//! The functions of OpenCL.std that are a few of the table's operations.

use arrayvec::ArrayVec;
use nacre_ir::{AluOp, Build, Source};

use super::common::{copy_sign, float_like, greatest_signed, integer_like, is_infinite, resize};
use super::geometry::dot;

/// `x - y` where that is positive or NaN, and 0 elsewhere.
pub(super) fn positive_difference(builder: &mut impl Build, [x, y]: [Source; 2]) -> Source {
    let (none, zero, difference) = (builder.fge(y, x), float_like(builder, x, 0.0), builder.fsub(x, y));
    builder.bcsel(none, zero, difference)
}

/// The operand of the greater or the lesser magnitude; `fmax` or `fmin` breaks a tie.
pub(super) fn by_magnitude(builder: &mut impl Build, [x, y]: [Source; 2], greater: bool) -> Source {
    let (of_x, of_y) = (builder.fabs(x), builder.fabs(y));
    let (x_is_greater, y_is_greater) = (builder.flt(of_y, of_x), builder.flt(of_x, of_y));
    let tie = builder.alu(if greater { AluOp::Fmax } else { AluOp::Fmin }, &[x, y]);
    let otherwise = builder.bcsel(y_is_greater, if greater { y } else { x }, tie);
    builder.bcsel(x_is_greater, if greater { x } else { y }, otherwise)
}

/// The fraction of `x`, which stays below 1, and its floor.
pub(super) fn fract(builder: &mut impl Build, x: Source) -> [Source; 2] {
    let floor = builder.ffloor(x);
    let fraction = builder.fsub(x, floor);
    let precision = fraction_bits(builder.ty(x).bits()) + 1;
    let [limit, zero] = [1.0 - 0.5_f64.powi(precision), 0.0].map(|number| float_like(builder, x, number));
    let too_large = builder.flt(limit, fraction);
    let fraction = builder.bcsel(too_large, limit, fraction);
    let (infinite, is_zero) = (is_infinite(builder, x), builder.feq(x, zero));
    let (special, signed_zero) = (builder.ior(infinite, is_zero), copy_sign(builder, zero, x));
    [builder.bcsel(special, signed_zero, fraction), floor]
}

fn fraction_bits(bits: u8) -> i32 {
    match bits {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

/// A quiet NaN of `bits` bits that holds what fits of `code`.
pub(super) fn nan(builder: &mut impl Build, code: Source, bits: u8) -> Source {
    let code = resize(builder, code, bits, false);
    let payload = (1 << (fraction_bits(bits) - 1)) - 1;
    let (mask, quiet) =
        (builder.integer(bits, payload), builder.integer(bits, i64::MAX >> (64 - bits) & !payload));
    let code = builder.iand(code, mask);
    builder.ior(code, quiet)
}

fn fold_lanes(builder: &mut impl Build, op: AluOp, x: Source) -> Source {
    (1..builder.ty(x).lanes()).fold(x.lane(0), |all, lane| builder.alu(op, &[all, x.lane(lane)]))
}

/// `x` scaled so that its square neither overflows nor vanishes, and the exponent that undoes that.
fn rescale(builder: &mut impl Build, x: Source) -> (Source, Source) {
    let magnitudes = builder.fabs(x);
    let largest = fold_lanes(builder, AluOp::Fmax, magnitudes);
    let exponent = builder.frexp_exp(largest);
    let negated = builder.ineg(exponent);
    (builder.ldexp(x, negated), exponent)
}

pub(super) fn length(builder: &mut impl Build, x: Source) -> Source {
    if builder.ty(x).lanes() == 1 {
        return builder.fabs(x);
    }
    let (scaled, exponent) = rescale(builder, x);
    let length = super::geometry::length(builder, scaled);
    builder.ldexp(length, exponent)
}

/// Infinite lanes count as 1, and then the others as 0.
pub(super) fn normalize(builder: &mut impl Build, x: Source) -> Source {
    let infinite = is_infinite(builder, x);
    let any_infinite = fold_lanes(builder, AluOp::Ior, infinite);
    let zero = float_like(builder, x, 0.0);
    let (unit, vanished) = (builder.fsign(x), builder.fmul(x, zero));
    let limit = builder.bcsel(infinite, unit, vanished);
    let (scaled, _) = rescale(builder, x);
    let direction = builder.bcsel(any_infinite, limit, scaled);
    fast_normalize(builder, direction)
}

/// A vector of zeroes stays as it is.
pub(super) fn fast_normalize(builder: &mut impl Build, x: Source) -> Source {
    let (square, zero) = (dot(builder, x, x), float_like(builder, x, 0.0));
    let factor = builder.frsq(square);
    let (is_zero, unit) = (builder.feq(square, zero), builder.fmul(x, factor));
    builder.bcsel(is_zero, x, unit)
}

pub(crate) fn distance_between(builder: &mut impl Build, ops: [AluOp; 2], operands: [Source; 2]) -> Source {
    let [greater, lesser] = ops.map(|op| builder.alu(op, &operands));
    builder.isub(greater, lesser)
}

pub(crate) fn trailing_zeros(builder: &mut impl Build, x: Source) -> Source {
    let bits = builder.ty(x).bits();
    let (lowest, width) = (builder.find_lsb(x), builder.integer(32, bits.into()));
    let count = builder.umin(lowest, width);
    resize(builder, count, bits, false)
}

/// `x * y + z`, clamped to the range of the type.
pub(super) fn multiply_add_saturated(
    builder: &mut impl Build,
    [x, y, z]: [Source; 3],
    signed: bool,
) -> Source {
    let low = builder.imul(x, y);
    if !signed {
        let (high, sum) = (builder.umul_high(x, y), builder.uadd_sat(low, z));
        let [zero, greatest] = [0, -1].map(|number| integer_like(builder, x, number));
        let fits = builder.ieq(high, zero);
        return builder.bcsel(fits, sum, greatest);
    }
    let top = builder.integer(32, i64::from(builder.ty(x).bits()) - 1);
    let (high, carry, extension) =
        (builder.imul_high(x, y), builder.uadd_carry(low, z), builder.ishr(z, top));
    let (low, high) = (builder.iadd(low, z), builder.iadd(high, carry));
    let high = builder.iadd(high, extension);
    let (low_sign, high_sign, greatest) =
        (builder.ishr(low, top), builder.ishr(high, top), greatest_signed(builder, x));
    let (fits, limit) = (builder.ieq(high, low_sign), builder.ixor(high_sign, greatest));
    builder.bcsel(fits, low, limit)
}

/// `high` above `low`, in twice their width.
pub(super) fn upsample(builder: &mut impl Build, high: Source, low: Source) -> Source {
    let bits = builder.ty(low).bits();
    let [high, low] = [high, low].map(|half| resize(builder, half, 2 * bits, false));
    let distance = builder.integer(32, bits.into());
    let high = builder.ishl(high, distance);
    builder.ior(high, low)
}

/// For each lane of `mask`, the one of `choices` that its low bits name. There are a power of two.
pub(super) fn shuffle(builder: &mut impl Build, choices: &[Source], mask: Source) -> Source {
    let last = choices.len() - 1;
    let constant = |lane| Some(choices[builder.body().constant_splat(mask.lane(lane))? as usize & last]);
    if let Some(lanes) = (0..builder.ty(mask).lanes()).map(constant).collect::<Option<ArrayVec<Source, 16>>>()
    {
        return builder.vector(&lanes);
    }
    let low_bits = integer_like(builder, mask, last as i64);
    let index = builder.iand(mask, low_bits);
    (0..).zip(&choices[..last]).fold(choices[last], |otherwise, (position, &choice)| {
        let position = integer_like(builder, mask, position);
        let chosen = builder.ieq(index, position);
        builder.bcsel(chosen, choice, otherwise)
    })
}
