//! Conversions to and from the small float formats, by integer arithmetic.
//!
//! ```text
//! %r:32 = bf2f %a    =>    %w = u2u32 %a
//!                          %r = ishl %w, 16
//! ```

use crate::AluOp::{self, *};
use crate::{Denormals, Rounding};

use super::Term;
use super::conversion::{rounds_up, to_single_for_rounding};
use super::float::power;

#[derive(Clone, Copy)]
struct Format {
    bits: u8,
    fraction: i64,
    bias: i64,
    /// The pattern after the largest finite one.
    overflow: i64,
    nan: i64,
}

const HALF: Format = Format { bits: 16, fraction: 10, bias: 15, overflow: 0x7c00, nan: 0x7e00 };
const BFLOAT: Format = Format { bits: 16, fraction: 7, bias: 127, overflow: 0x7f80, nan: 0x7fc0 };
const E5M2: Format = Format { bits: 8, fraction: 2, bias: 15, overflow: 0x7c, nan: 0x7e };
const E4M3: Format = Format { bits: 8, fraction: 3, bias: 7, overflow: 0x7f, nan: 0x7f };
const INFINITY: i64 = 0x7f80_0000;

impl Format {
    /// The pattern of a 32-bit float, in the low bits of a word.
    fn encode(self, a: Term<'_>, rounding: Rounding) -> Term<'_> {
        let (negative, magnitude) = (a.ilt(0), a.flushed() & 0x7fff_ffff);
        let exponent = (magnitude >> 23).umax(1);
        let significand = magnitude - ((exponent - 1) << 23);
        let steps = exponent + (self.bias - 128);
        let shift = (a.like(23 - self.fraction) - steps.imin(0)).umin(30);
        let (kept, unit) = (significand >> shift, a.like(1) << shift);
        let increment = rounds_up(rounding, negative, kept, significand & (unit - 1), unit).count(32);
        let (overflow, largest) = (a.like(self.overflow), a.like(self.overflow - 1));
        let limit = match rounding {
            Rounding::TowardZero => largest,
            Rounding::Up => negative.select(largest, overflow),
            Rounding::Down => negative.select(overflow, largest),
            _ => overflow,
        };
        let finite = ((steps.imax(0) << self.fraction) + kept + increment).umin(limit);
        let number = magnitude.ieq(INFINITY).select(overflow, finite) | (a >> 31) << i64::from(self.bits - 1);
        magnitude.uge(INFINITY + 1).select(a.like(self.nan), number)
    }

    fn narrow(self, a: Term<'_>, rounding: Rounding) -> Term<'_> {
        self.encode(to_single_for_rounding(a), rounding).unsigned(self.bits)
    }

    /// The 32-bit float for the pattern in the low bits of a word.
    fn decode(self, word: Term<'_>) -> Term<'_> {
        let magnitude = word.field(false, 0, self.bits - 1);
        let denormal = magnitude.then(U2f32).fmul(power(1 - self.bias - self.fraction));
        let normal = (magnitude << (23 - self.fraction)) + ((127 - self.bias) << 23);
        let finite = magnitude.ult(1 << self.fraction).select(denormal, normal);
        let sign = (word >> i64::from(self.bits - 1)) << 31;
        let number = magnitude.ult(self.overflow).select(finite, INFINITY) | sign;
        magnitude.uge(self.nan.min(self.overflow + 1)).select(word.like(f64::NAN), number)
    }
}

/// Whether the target's own conversion can stand for one that keeps denormal halves.
fn keeps_halves(a: Term<'_>, op: AluOp, bits: u8) -> bool {
    a.formula.machine.has(op, bits) && a.formula.mode.denormals(16) != Denormals::Flush
}

/// The nearest half float, in the low bits of a word.
pub(super) fn to_half(a: Term<'_>) -> Term<'_> {
    if keeps_halves(a, F2f16Rtne, 32) {
        a.then(F2f16Rtne).unsigned(32)
    } else {
        HALF.encode(a, Rounding::NearestEven)
    }
}

/// The half float in the low bits of a word.
fn from_half(word: Term<'_>) -> Term<'_> {
    if keeps_halves(word, F2f32, 16) { word.unsigned(16).float(32) } else { HALF.decode(word) }
}

pub(super) fn expand<'a>(op: AluOp, terms: &[Term<'a>]) -> Option<Term<'a>> {
    let a = terms[0];
    let saturate = |limit: f64| a.is_nan().select(a, a.fmin(limit).fmax(-limit));
    let dot = |first: Format, second: Format| {
        (0..32).step_by(8).fold(terms[2], |sum, at: i64| {
            a.formula.apply(Ffma, &[first.decode(a >> at), second.decode(terms[1] >> at), sum])
        })
    };
    Some(match op {
        F2bf => BFLOAT.narrow(a, Rounding::NearestEven),
        F2bfRtz => BFLOAT.narrow(a, Rounding::TowardZero),
        F2bfRu => BFLOAT.narrow(a, Rounding::Up),
        F2bfRd => BFLOAT.narrow(a, Rounding::Down),
        F2e4m3 => E4M3.narrow(a, Rounding::NearestEven),
        F2e5m2 => E5M2.narrow(a, Rounding::NearestEven),
        F2e4m3Sat => saturate(448.0).then(F2e4m3),
        F2e5m2Sat => saturate(57344.0).then(F2e5m2),
        Bf2f => (a.unsigned(32) << 16).flushed(),
        E4m3ToF32 => E4M3.decode(a.unsigned(32)),
        E5m2ToF32 => E5M2.decode(a.unsigned(32)),
        UnpackHalf2x16SplitX => from_half(a),
        UnpackHalf2x16SplitY => from_half(a >> 16),
        Fquantize2f16 => {
            let rounded = from_half(to_half(to_single_for_rounding(a))).float(a.bits);
            a.then(Fabs).flt(power(-14)).select(a & a.sign_bit(), rounded)
        }
        Fdot4E4m3F32 => dot(E4M3, E4M3),
        Fdot4E5m2F32 => dot(E5M2, E5M2),
        Fdot4E4m3E5m2F32 => dot(E4M3, E5M2),
        _ => return None,
    })
}
