//! Binary float formats, and the one rounding routine that serves them all.

use crate::Rounding;
use crate::exact::Exact;

#[derive(Clone, Copy)]
pub(crate) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
    /// E4M3 spends its top exponent on numbers, and only the all-ones pattern on NaN.
    has_infinity: bool,
}

pub(crate) const E4M3: Format = Format { exponent_bits: 4, fraction_bits: 3, has_infinity: false };
pub(crate) const E5M2: Format = Format { exponent_bits: 5, fraction_bits: 2, has_infinity: true };
pub(crate) const BFLOAT: Format = Format { exponent_bits: 8, fraction_bits: 7, has_infinity: true };
pub(crate) const HALF: Format = Format { exponent_bits: 5, fraction_bits: 10, has_infinity: true };
const SINGLE: Format = Format { exponent_bits: 8, fraction_bits: 23, has_infinity: true };
const DOUBLE: Format = Format { exponent_bits: 11, fraction_bits: 52, has_infinity: true };

impl Format {
    #[inline]
    pub(crate) fn of(bits: u8) -> Format {
        match bits {
            16 => HALF,
            32 => SINGLE,
            _ => DOUBLE,
        }
    }

    fn sign(self, negative: bool) -> u64 {
        u64::from(negative) << (self.exponent_bits + self.fraction_bits)
    }

    pub(crate) fn exponent_mask(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    /// The pattern after the largest finite one.
    fn overflow(self) -> u64 {
        if self.has_infinity { self.exponent_mask() } else { self.sign(true) - 1 }
    }

    fn nan(self) -> u64 {
        self.overflow() | 1 << (self.fraction_bits - 1)
    }

    /// The exponent of the lowest bit of a denormal.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1)) - self.fraction_bits as i32
    }

    pub(crate) fn decode(self, pattern: u64) -> f64 {
        let magnitude = pattern & (self.sign(true) - 1);
        let value = if magnitude < self.overflow() {
            let steps = (magnitude >> self.fraction_bits).saturating_sub(1);
            let significand = magnitude - (steps << self.fraction_bits);
            libm::scalbn(significand as f64, self.least_exponent() + steps as i32)
        } else if self.has_infinity && magnitude == self.overflow() {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if pattern & self.sign(true) == 0 { value } else { -value }
    }

    pub(crate) fn nearest(self, value: f64) -> u64 {
        self.encode(value, Rounding::NearestEven)
    }

    pub(crate) fn encode(self, value: f64, rounding: Rounding) -> u64 {
        if value.is_nan() {
            self.nan()
        } else if value.is_infinite() {
            self.sign(value < 0.0) | self.overflow()
        } else {
            self.round(Exact::from(value), rounding)
        }
    }

    pub(crate) fn round(self, value: Exact, rounding: Rounding) -> u64 {
        let Exact { negative, significand, exponent } = value;
        if significand == 0 {
            return self.sign(negative);
        }
        let top = exponent + significand.ilog2() as i32;
        let unit = (top - self.fraction_bits as i32).max(self.least_exponent());
        // `rest` holds the dropped bits, aligned to the top.
        let (kept, rest) = match unit - exponent {
            shift @ ..=0 => (significand << -shift, 0),
            shift @ 1..128 => (significand >> shift, significand << (128 - shift)),
            _ => (0, 1),
        };
        let away = rounding == if negative { Rounding::Down } else { Rounding::Up };
        let increment = if rounding.is_nearest() { rest | (kept & 1) > 1 << 127 } else { away && rest != 0 };
        // The significand's leading one, and any carry out of it, add to the exponent field.
        let steps = (unit - self.least_exponent()) as u128;
        let magnitude = (steps << self.fraction_bits) + kept + u128::from(increment);
        let limit = self.overflow() - u64::from(!rounding.is_nearest() && !away);
        self.sign(negative) | magnitude.min(limit.into()) as u64
    }
}

/// The value of a float of 16, 32 or 64 bits.
#[inline]
pub fn float_from_bits(pattern: u64, bits: u8) -> f64 {
    match bits {
        16 => half::f16::from_bits(pattern as u16).to_f64_const(),
        32 => f32::from_bits(pattern as u32).into(),
        _ => f64::from_bits(pattern),
    }
}

/// The nearest float of 16, 32 or 64 bits, ties to even. Every NaN becomes the positive quiet one.
#[inline]
pub fn float_to_bits(value: f64, bits: u8) -> u64 {
    match bits {
        _ if value.is_nan() => Format::of(bits).nan(),
        16 => HALF.nearest(value),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}
