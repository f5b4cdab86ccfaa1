//! Arithmetic at one bit size, in a shader's float mode.
//!
//! Floats of every width travel as `f64`, which holds them exactly. Each method returns a value
//! that is already rounded to the width.

use crate::exact::Exact;
use crate::format::Format;
use crate::{Denormals, FloatMode, Rounding, bits, float_from_bits, float_to_bits};

#[derive(Clone, Copy)]
pub(crate) struct Width {
    pub(crate) bits: u8,
    mode: FloatMode,
}

impl Width {
    #[inline]
    pub(crate) fn new(bits: u8, mode: FloatMode) -> Width {
        Width { bits, mode }
    }

    /// The same mode at another size; 0 keeps the size.
    #[inline]
    pub(crate) fn at(self, bits: u8) -> Width {
        if bits == 0 { self } else { Width { bits, ..self } }
    }

    pub(crate) fn rounding(self, rounding: Rounding) -> Width {
        Width { mode: self.mode.with_rounding(self.bits, rounding), ..self }
    }

    #[inline]
    pub(crate) fn mask(self) -> u64 {
        bits::mask(self.bits)
    }

    pub(crate) fn sign(self) -> u64 {
        1 << (self.bits - 1)
    }

    /// A shift count, modulo the size.
    pub(crate) fn count(self, count: u64) -> u64 {
        count & u64::from(self.bits - 1)
    }

    #[inline]
    fn is_nearest(self) -> bool {
        self.mode.rounding(self.bits).is_nearest()
    }

    #[inline]
    pub(crate) fn flush(self, pattern: u64) -> u64 {
        let flushes = self.mode.denormals(self.bits) == Denormals::Flush;
        if flushes && pattern & Format::of(self.bits).exponent_mask() == 0 {
            pattern & self.sign()
        } else {
            pattern
        }
    }

    #[inline]
    pub(crate) fn decode(self, pattern: u64) -> f64 {
        float_from_bits(self.flush(pattern), self.bits)
    }

    #[inline]
    pub(crate) fn encode(self, value: f64) -> u64 {
        self.flush(if self.is_nearest() {
            float_to_bits(value, self.bits)
        } else {
            Format::of(self.bits).encode(value, self.mode.rounding(self.bits))
        })
    }

    #[inline]
    pub(crate) fn round(self, value: f64) -> f64 {
        float_from_bits(self.encode(value), self.bits)
    }

    fn round_exact(self, value: Exact) -> f64 {
        self.decode(Format::of(self.bits).round(value, self.mode.rounding(self.bits)))
    }

    pub(crate) fn integer(self, value: i128) -> f64 {
        self.round_exact(Exact { negative: value < 0, significand: value.unsigned_abs(), exponent: 0 })
    }

    // Rounding to nearest twice is harmless for the four operations and the root, because an `f64`
    // has more than twice the bits of the narrower formats. Other modes take the exact path.

    #[inline]
    pub(crate) fn add(self, a: f64, b: f64) -> f64 {
        if self.is_nearest() { self.round(a + b) } else { self.fma(a, 1.0, b) }
    }

    #[inline]
    pub(crate) fn mul(self, a: f64, b: f64) -> f64 {
        if self.is_nearest() || !a.is_finite() || !b.is_finite() {
            return self.round(a * b);
        }
        self.round_exact(Exact::from(a).product(b.into()))
    }

    pub(crate) fn div(self, a: f64, b: f64) -> f64 {
        if self.is_nearest() || !a.is_finite() || !b.is_finite() || a == 0.0 || b == 0.0 {
            return self.round(a / b);
        }
        self.round_exact(Exact::from(a).quotient(b.into()))
    }

    pub(crate) fn sqrt(self, a: f64) -> f64 {
        if self.is_nearest() || !a.is_finite() || a <= 0.0 {
            return self.round(a.sqrt());
        }
        self.round_exact(Exact::from(a).root())
    }

    pub(crate) fn fma(self, a: f64, b: f64, c: f64) -> f64 {
        if !a.is_finite() || !b.is_finite() {
            return a * b + c;
        }
        if !c.is_finite() {
            return c;
        }
        let negative_zero = self.mode.rounding(self.bits) == Rounding::Down;
        self.round_exact(Exact::from(a).product(b.into()).sum(c.into(), negative_zero))
    }

    pub(crate) fn scale(self, a: f64, exponent: i64) -> f64 {
        if !a.is_finite() {
            return a;
        }
        let exact = Exact::from(a);
        self.round_exact(Exact { exponent: exact.exponent + exponent.clamp(-4096, 4096) as i32, ..exact })
    }

    /// Over as many lanes as `a` has.
    pub(crate) fn dot(self, a: &[f64], b: &[f64]) -> f64 {
        a.iter().zip(b).map(|(&a, &b)| self.mul(a, b)).reduce(|sum, term| self.add(sum, term)).unwrap_or(0.0)
    }

    pub(crate) fn next_after(self, from: f64, toward: f64) -> f64 {
        if from.is_nan() || toward.is_nan() {
            return f64::NAN;
        }
        if from == toward {
            return toward;
        }
        if from == 0.0 {
            return float_from_bits(1, self.bits).copysign(toward);
        }
        let pattern = float_to_bits(from, self.bits);
        float_from_bits(if (from < toward) == (from > 0.0) { pattern + 1 } else { pattern - 1 }, self.bits)
    }
}
