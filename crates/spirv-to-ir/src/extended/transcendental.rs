//! Trigonometric, hyperbolic and exponential functions from the table's operations.
//!
//! The polynomials minimize the relative error on 0..1 and are exact at both ends. They err by
//! less than 0.00001, where Vulkan allows 0.00024.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use nacre_ir::{Build, Flags, Source};

use super::common::{float_like, multiply_add, scale};

/// `acos(x) / sqrt(1 - x)`, from the constant term up.
const ARC_COSINE: [f64; 5] = [FRAC_PI_2, -0.214212215, 0.084875615, -0.035889661, 0.008643497];
/// `asin(x) / x` in terms of `sqrt(1 - x)`, in which it is smooth at both ends.
const ARC_SINE: [f64; 7] =
    [FRAC_PI_2, -1.413912724, 1.561891756, -1.45004503, 1.212940496, -0.678114466, 0.19644364];
/// `atan(x) / x` in terms of `x * x`.
const ARC_TANGENT: [f64; 6] = [1.0, -0.333073179, 0.196004086, -0.121899588, 0.057950481, -0.013583637];

fn polynomial(builder: &mut impl Build, x: Source, coefficients: &[f64]) -> Source {
    let (&highest, rest) = coefficients.split_last().expect("a coefficient");
    let start = float_like(builder, x, highest);
    rest.iter().rfold(start, |sum, &coefficient| {
        let coefficient = float_like(builder, x, coefficient);
        multiply_add(builder, sum, x, coefficient)
    })
}

/// Computes with halves in 32 bits, since a polynomial's roundings add up to more than is allowed.
pub(super) fn widened<B: Build, const N: usize>(
    builder: &mut B,
    operands: [Source; N],
    function: impl FnOnce(&mut B, [Source; N]) -> Source,
) -> Source {
    if builder.ty(operands[0]).bits() != 16 {
        return function(builder, operands);
    }
    let operands = operands.map(|operand| builder.f2f32(operand));
    let result = function(builder, operands);
    builder.f2f16(result)
}

fn root_of_complement(builder: &mut impl Build, magnitude: Source) -> Source {
    let one = float_like(builder, magnitude, 1.0);
    let complement = builder.fsub(one, magnitude);
    builder.fsqrt(complement)
}

/// `whole - angle` where `condition` holds, and `angle` elsewhere.
fn mirror_if(builder: &mut impl Build, condition: Source, whole: f64, angle: Source) -> Source {
    let whole = float_like(builder, angle, whole);
    let mirrored = builder.fsub(whole, angle);
    builder.bcsel(condition, mirrored, angle)
}

pub(super) fn asin(builder: &mut impl Build, [x]: [Source; 1]) -> Source {
    let magnitude = builder.fabs(x);
    let root = root_of_complement(builder, magnitude);
    let ratio = polynomial(builder, root, &ARC_SINE);
    builder.fmul(x, ratio)
}

pub(super) fn acos(builder: &mut impl Build, [x]: [Source; 1]) -> Source {
    let magnitude = builder.fabs(x);
    let root = root_of_complement(builder, magnitude);
    let ratio = polynomial(builder, magnitude, &ARC_COSINE);
    let angle = builder.fmul(root, ratio);
    let zero = float_like(builder, x, 0.0);
    let negative = builder.flt(x, zero);
    mirror_if(builder, negative, PI, angle)
}

fn atan_up_to_one(builder: &mut impl Build, x: Source) -> Source {
    let square = builder.fmul(x, x);
    let ratio = polynomial(builder, square, &ARC_TANGENT);
    builder.fmul(x, ratio)
}

pub(super) fn atan(builder: &mut impl Build, [x]: [Source; 1]) -> Source {
    let (one, magnitude) = (float_like(builder, x, 1.0), builder.fabs(x));
    let (steep, inverse) = (builder.flt(one, magnitude), builder.frcp(x));
    let reduced = builder.bcsel(steep, inverse, x);
    let angle = atan_up_to_one(builder, reduced);
    let sign = builder.fsign(x);
    let right_angle = scale(builder, sign, FRAC_PI_2);
    let mirrored = builder.fsub(right_angle, angle);
    builder.bcsel(steep, mirrored, angle)
}

pub(super) fn atan2(builder: &mut impl Build, [y, x]: [Source; 2]) -> Source {
    let (rise, run) = (builder.fabs(y), builder.fabs(x));
    let steep = builder.flt(run, rise);
    let (lesser, greater) = (builder.bcsel(steep, run, rise), builder.bcsel(steep, rise, run));
    // A division may give zero when the divisor's reciprocal is denormal.
    let [huge, quarter, one, zero] = [1e37, 0.25, 1.0, 0.0].map(|number| float_like(builder, x, number));
    let is_huge = builder.flt(huge, greater);
    let factor = builder.bcsel(is_huge, quarter, one);
    let (lesser, greater) = (builder.fmul(lesser, factor), builder.fmul(greater, factor));
    let quotient = builder.fdiv(lesser, greater);
    // Two infinities make a diagonal, and two zeroes no angle.
    let (equal, diagonal) = (builder.feq(rise, run), builder.fsign(run));
    let slope = builder.bcsel(equal, diagonal, quotient);
    let angle = atan_up_to_one(builder, slope);
    let angle = mirror_if(builder, steep, FRAC_PI_2, angle);
    let leftward = builder.flt(x, zero);
    let angle = mirror_if(builder, leftward, PI, angle);
    let (downward, negated) = (builder.ilt(y, zero), builder.fneg(angle));
    builder.bcsel(downward, negated, angle)
}

pub(super) fn tan(builder: &mut impl Build, x: Source) -> Source {
    let (sine, cosine) = (builder.fsin(x), builder.fcos(x));
    builder.fdiv(sine, cosine)
}

/// Two to the power `x * factor`.
pub(super) fn exponential(builder: &mut impl Build, x: Source, factor: f64) -> Source {
    let exponent = scale(builder, x, factor);
    builder.fexp2(exponent)
}

/// `factor` times the logarithm of `x` to base 2.
pub(super) fn logarithm(builder: &mut impl Build, x: Source, factor: f64) -> Source {
    let binary = builder.flog2(x);
    scale(builder, binary, factor)
}

fn growth_and_decay(builder: &mut impl Build, x: Source) -> (Source, Source) {
    let exponent = scale(builder, x, LOG2_E);
    let negated = builder.fneg(exponent);
    (builder.fexp2(exponent), builder.fexp2(negated))
}

/// Gives `x` itself where it is a zero or a NaN, if those matter.
fn keep_zero_and_nan(builder: &mut impl Build, x: Source, result: Source) -> Source {
    if !builder.flags().intersects(Flags::KEEP_SIGNED_ZERO | Flags::KEEP_NAN) {
        return result;
    }
    let zero = float_like(builder, x, 0.0);
    let ordinary = builder.fneo(x, zero);
    // The product flushes a denormal that compared equal to zero.
    let itself = scale(builder, x, 1.0);
    builder.bcsel(ordinary, result, itself)
}

pub(super) fn sinh(builder: &mut impl Build, x: Source) -> Source {
    let (growth, decay) = growth_and_decay(builder, x);
    let difference = builder.fsub(growth, decay);
    let result = scale(builder, difference, 0.5);
    keep_zero_and_nan(builder, x, result)
}

pub(super) fn cosh(builder: &mut impl Build, x: Source) -> Source {
    let (growth, decay) = growth_and_decay(builder, x);
    let sum = builder.fadd(growth, decay);
    scale(builder, sum, 0.5)
}

pub(super) fn tanh(builder: &mut impl Build, x: Source) -> Source {
    // The quotient is 1 long before the exponential overflows, and 0 needs no guard.
    let limit = if builder.ty(x).bits() == 16 { 4.5 } else { 20.0 };
    let (limit, one) = (float_like(builder, x, limit), float_like(builder, x, 1.0));
    let limited = builder.fmin(x, limit);
    let growth = exponential(builder, limited, 2.0 * LOG2_E);
    let (above, below) = (builder.fsub(growth, one), builder.fadd(growth, one));
    let result = builder.fdiv(above, below);
    keep_zero_and_nan(builder, x, result)
}

/// `log(x + sqrt(x * x + addend))`.
fn area(builder: &mut impl Build, x: Source, addend: f64) -> Source {
    let addend = float_like(builder, x, addend);
    let square = multiply_add(builder, x, x, addend);
    let root = builder.fsqrt(square);
    let sum = builder.fadd(x, root);
    logarithm(builder, sum, LN_2)
}

pub(super) fn asinh(builder: &mut impl Build, x: Source) -> Source {
    let (magnitude, sign) = (builder.fabs(x), builder.fsign(x));
    let area = area(builder, magnitude, 1.0);
    builder.fmul(sign, area)
}

pub(super) fn acosh(builder: &mut impl Build, x: Source) -> Source {
    area(builder, x, -1.0)
}

pub(super) fn atanh(builder: &mut impl Build, x: Source) -> Source {
    let one = float_like(builder, x, 1.0);
    let (above, below) = (builder.fadd(one, x), builder.fsub(one, x));
    let quotient = builder.fdiv(above, below);
    let result = logarithm(builder, quotient, 0.5 * LN_2);
    keep_zero_and_nan(builder, x, result)
}
