//! Arithmetic with enough bits that one later rounding is correct, in any mode and format.

/// `significand * 2^exponent`, below 2^127. If bits were lost, the lowest bit is set and at least
/// 56 are above it, so it rounds as the true value does.
#[derive(Clone, Copy)]
pub(crate) struct Exact {
    pub(crate) negative: bool,
    pub(crate) significand: u128,
    pub(crate) exponent: i32,
}

impl From<f64> for Exact {
    /// `value` must be finite.
    fn from(value: f64) -> Exact {
        let magnitude = value.abs().to_bits();
        let steps = (magnitude >> 52).saturating_sub(1);
        Exact {
            negative: value.is_sign_negative(),
            significand: (magnitude - (steps << 52)).into(),
            exponent: steps as i32 - 1074,
        }
    }
}

impl Exact {
    /// Moves the leading one of a value other than zero up to bit `top`.
    fn normalize(self, top: u32) -> Exact {
        let shift = top - self.significand.ilog2();
        Exact { significand: self.significand << shift, exponent: self.exponent - shift as i32, ..self }
    }

    pub(crate) fn product(self, other: Exact) -> Exact {
        Exact {
            negative: self.negative != other.negative,
            significand: self.significand * other.significand,
            exponent: self.exponent + other.exponent,
        }
    }

    /// `negative_zero` is the sign of a sum that cancels.
    pub(crate) fn sum(self, other: Exact, negative_zero: bool) -> Exact {
        let mut sum = match (self.significand, other.significand) {
            (_, 0) => self,
            (0, _) => other,
            _ => {
                let (a, b) = (self.normalize(125), other.normalize(125));
                let ordered = (a.exponent, a.significand) >= (b.exponent, b.significand);
                let (large, small) = if ordered { (a, b) } else { (b, a) };
                let shift = (large.exponent - small.exponent).min(127);
                let lost = small.significand & ((1 << shift) - 1) != 0;
                let aligned = small.significand >> shift | u128::from(lost);
                let same_sign = large.negative == small.negative;
                let significand =
                    if same_sign { large.significand + aligned } else { large.significand - aligned };
                Exact { significand, ..large }
            }
        };
        if sum.significand == 0 && self.negative != other.negative {
            sum.negative = negative_zero;
        }
        sum
    }

    /// Neither operand may be zero.
    pub(crate) fn quotient(self, divisor: Exact) -> Exact {
        let dividend = self.normalize(125);
        let lost = !dividend.significand.is_multiple_of(divisor.significand);
        Exact {
            negative: self.negative != divisor.negative,
            significand: (dividend.significand / divisor.significand) | u128::from(lost),
            exponent: dividend.exponent - divisor.exponent,
        }
    }

    /// The value must be positive.
    pub(crate) fn root(self) -> Exact {
        let square = self.normalize(124);
        let odd = square.exponent & 1;
        let significand = square.significand << odd;
        let root = significand.isqrt();
        Exact {
            negative: false,
            significand: root | u128::from(root * root != significand),
            exponent: (square.exponent - odd) / 2,
        }
    }
}
