//! Float helpers for the table's rows.

use std::f64::consts::PI;

use crate::bits;
use crate::format::{Format, HALF};
use crate::width::Width;

/// The meaning of an operation that ignores its input.
pub(crate) fn zero<T>(_: T) -> f64 {
    0.0
}

pub(crate) fn min(a: f64, b: f64) -> f64 {
    if b.is_nan() || (!a.is_nan() && a.total_cmp(&b).is_le()) { a } else { b }
}

pub(crate) fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

pub(crate) fn sign(a: f64) -> f64 {
    if a.is_nan() {
        0.0
    } else if a == 0.0 {
        a
    } else {
        a.signum()
    }
}

pub(crate) fn quantize(a: f64) -> f64 {
    const LEAST_NORMAL_HALF: f64 = 1.0 / 16384.0;
    if a.abs() < LEAST_NORMAL_HALF { 0f64.copysign(a) } else { HALF.decode(HALF.nearest(a)) }
}

/// Adds the products to `sum` in order, each as a 32-bit fused multiply-add.
pub(crate) fn single_dot(a: &[f64], b: &[f64], sum: f64) -> f64 {
    a.iter().zip(b).fold(sum as f32, |sum, (&a, &b)| libm::fmaf(a as f32, b as f32, sum)).into()
}

pub(crate) fn mixed_dot<const LANES: usize>(
    format: Format,
    a: &[u64; LANES],
    b: &[u64; LANES],
    sum: f64,
) -> f64 {
    single_dot(&a.map(|lane| format.decode(lane)), &b.map(|lane| format.decode(lane)), sum)
}

pub(crate) fn bytes(format: Format, word: u64) -> [f64; 4] {
    bits::unpack(word, 8).map(|byte| format.decode(byte))
}

pub(crate) fn to_unorm(a: f64, bits: u8) -> u64 {
    (min(max(a, 0.0), 1.0) as f32 * bits::mask(bits) as f32).round_ties_even() as u64
}

pub(crate) fn to_snorm(a: f64, bits: u8) -> u64 {
    (min(max(a, -1.0), 1.0) as f32 * bits::mask(bits - 1) as f32).round_ties_even() as i64 as u64
}

pub(crate) fn from_unorm(lane: u64, bits: u8) -> f64 {
    lane as f64 / bits::mask(bits) as f64
}

pub(crate) fn from_snorm(lane: u64, bits: u8) -> f64 {
    (bits::sign_extend(lane, bits) as f64 / bits::mask(bits - 1) as f64).max(-1.0)
}

/// The face's index, the major axis, and the two coordinates along the face. Ties go to z, then y.
pub(crate) fn cube_face([x, y, z]: [f64; 3]) -> (f64, f64, [f64; 2]) {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { (5.0, z, [-x, -y]) } else { (4.0, z, [x, -y]) }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { (3.0, y, [x, -z]) } else { (2.0, y, [x, z]) }
    } else if x < 0.0 {
        (1.0, x, [z, -y])
    } else {
        (0.0, x, [-z, -y])
    }
}

pub(crate) fn cube_coordinates(width: Width, direction: [f64; 3]) -> [f64; 2] {
    let (_, major, along) = cube_face(direction);
    along.map(|coordinate| width.add(width.div(coordinate, 2.0 * major.abs()), 0.5))
}

/// The sine and cosine of pi times `a`, reduced exactly to an eighth of a turn first.
fn sin_cos_pi(a: f64) -> (f64, f64) {
    let angle = libm::fmod(a.abs(), 2.0);
    let quarters = (angle * 2.0).round_ties_even();
    let (sin, cos) = libm::sincos((angle - quarters * 0.5) * PI);
    // Subtracting from zero keeps an exact zero positive.
    let (sin, cos) = match quarters as u8 % 4 {
        0 => (sin, cos),
        1 => (cos, 0.0 - sin),
        2 => (0.0 - sin, -cos),
        _ => (-cos, sin),
    };
    (if a.is_sign_negative() { -sin } else { sin }, cos)
}

pub(crate) fn sin_pi(a: f64) -> f64 {
    sin_cos_pi(a).0
}

pub(crate) fn cos_pi(a: f64) -> f64 {
    sin_cos_pi(a).1
}

pub(crate) fn tan_pi(a: f64) -> f64 {
    let (sin, cos) = sin_cos_pi(a);
    sin / cos
}

pub(crate) fn modulo(width: Width, a: f64, b: f64) -> f64 {
    let remainder = libm::fmod(a, b);
    if remainder == 0.0 {
        remainder.copysign(b)
    } else if (remainder < 0.0) == (b < 0.0) {
        remainder
    } else {
        width.add(remainder, b)
    }
}

pub(crate) fn logb(a: f64) -> f64 {
    if a == 0.0 {
        f64::NEG_INFINITY
    } else if a.is_finite() {
        libm::ilogb(a).into()
    } else {
        a.abs()
    }
}

pub(crate) fn powr(a: f64, b: f64) -> f64 {
    let ambiguous = (b == 0.0 && (a == 0.0 || a.is_infinite())) || (a == 1.0 && b.is_infinite());
    if a < 0.0 || a.is_nan() || b.is_nan() || ambiguous { f64::NAN } else { libm::pow(a.abs(), b) }
}

pub(crate) fn rootn(a: f64, degree: i64) -> f64 {
    let odd = degree & 1 == 1;
    if degree == 0 || (a < 0.0 && !odd) {
        return f64::NAN;
    }
    // Whole multiples of the degree leave the exponent exactly; they would magnify the error of 1/n.
    let whole = i64::from(libm::frexp(a).1) / degree;
    let (significand, rest) = libm::frexp(libm::scalbn(a.abs(), (-whole * degree) as i32));
    let root = libm::pow(significand, 1.0 / degree as f64) * libm::exp2(f64::from(rest) / degree as f64);
    let root = libm::scalbn(root, whole as i32);
    if odd { root.copysign(a) } else { root }
}
