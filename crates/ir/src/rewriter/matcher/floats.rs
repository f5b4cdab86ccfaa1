//! Ranges of floats, from a bounded look at what computes them.
//!
//! Bounds are rounded outward to numbers that a normal half float holds. They are then true at
//! every width, in every rounding and denormal mode, and whether or not operations are fused.

use std::ops::RangeInclusive;

use nacre_ir_opcodes::AluOp::*;
use nacre_ir_opcodes::float_from_bits;

use super::{IntegerRange, Producer, producer};
use crate::{Body, Source};

/// How many instructions deep a query looks, which bounds its time.
const DEPTH: u8 = 5;
const INFINITY: f64 = f64::INFINITY;
const LEAST_HALF: f64 = 1.0 / 16384.0;
const GREATEST_HALF: f64 = 65504.0;

/// What is certain about one lane of a float.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FloatRange {
    least: f64,
    most: f64,
    nan: bool,
    integral: bool,
}

const ANY: FloatRange = FloatRange { least: -INFINITY, most: INFINITY, nan: true, integral: false };

/// Whether a float is zero or within the range of the normal half floats.
pub(super) fn fits_half(pattern: u64, bits: u8) -> bool {
    let magnitude = if bits < 16 { 0.0 } else { float_from_bits(pattern, bits).abs() };
    magnitude == 0.0 || (LEAST_HALF..=GREATEST_HALF).contains(&magnitude)
}

fn round_up(value: f64) -> f64 {
    const DROPPED: u64 = (1 << 42) - 1;
    match value {
        _ if value.is_nan() || value > GREATEST_HALF => INFINITY,
        _ if value < -GREATEST_HALF => -GREATEST_HALF,
        _ if value.abs() < LEAST_HALF => {
            if value > 0.0 {
                LEAST_HALF
            } else {
                0.0
            }
        }
        _ => f64::from_bits((value.to_bits() + if value > 0.0 { DROPPED } else { 0 }) & !DROPPED),
    }
}

fn between(least: f64, most: f64, nan: bool, integral: bool) -> FloatRange {
    FloatRange { least: -round_up(-least), most: round_up(most), nan, integral }
}

impl FloatRange {
    /// What is known of the first lane of `source`, a float.
    pub fn of(body: &Body, source: Source) -> Self {
        range(body, source, DEPTH)
    }

    /// Its bounds, unless it is NaN. The zeros count as equal.
    pub fn bounds(self) -> RangeInclusive<f64> {
        self.least..=self.most
    }

    /// Whether it may be NaN.
    pub fn may_be_nan(self) -> bool {
        self.nan
    }

    /// Whether rounding it to an integer changes nothing.
    pub fn is_integral(self) -> bool {
        self.integral
    }

    fn is_finite(self) -> bool {
        !self.nan && self.least > -INFINITY && self.most < INFINITY
    }

    fn negated(self) -> Self {
        Self { least: -self.most, most: -self.least, ..self }
    }

    fn magnitude(self) -> Self {
        Self { least: self.least.max(-self.most).max(0.0), most: self.most.max(-self.least), ..self }
    }

    fn sum(self, other: Self) -> Self {
        let nan = self.nan || other.nan || !(self.is_finite() || other.is_finite());
        between(self.least + other.least, self.most + other.most, nan, self.integral && other.integral)
    }

    fn product(self, other: Self) -> Self {
        // Zero times an unbounded factor adds nothing to the bounds.
        let times = |a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
        let [a, b] = [self.least, self.most].map(|x| [times(x, other.least), times(x, other.most)]);
        let (least, most) = (a[0].min(a[1]).min(b[0].min(b[1])), a[0].max(a[1]).max(b[0].max(b[1])));
        between(least, most, !(self.is_finite() && other.is_finite()), self.integral && other.integral)
    }

    /// A NaN operand lets the other through whole.
    fn minimum(self, other: Self) -> Self {
        let limit = |range: Self| if range.nan { self.most.max(other.most) } else { range.most };
        Self {
            least: self.least.min(other.least),
            most: limit(self).min(limit(other)),
            nan: self.nan && other.nan,
            integral: self.integral && other.integral,
        }
    }
}

fn range(body: &Body, source: Source, depth: u8) -> FloatRange {
    let positive = FloatRange { least: 0.0, ..ANY };
    let (op, operands) = match producer(body, source) {
        Producer::Constant(pattern) => {
            let value = float_from_bits(pattern, body.ty(source.value).bits());
            return between(value, value, value.is_nan(), value.trunc() == value);
        }
        Producer::Alu(op, operands) if depth > 0 => (op, operands),
        Producer::Reduction(Fdot2 | Fdot3 | Fdot4, value)
            if body.operands(value)[0] == body.operands(value)[1] =>
        {
            return positive;
        }
        Producer::Reduction(UnpackUnorm4x8 | UnpackUnorm2x16, _) => return between(0.0, 1.0, false, false),
        Producer::Reduction(UnpackSnorm4x8 | UnpackSnorm2x16, _) => return between(-1.0, 1.0, false, false),
        _ => return ANY,
    };
    let input = |index: usize| range(body, operands[index], depth - 1);
    let product = || {
        let a = input(0);
        if operands[0] == operands[1] {
            a.magnitude().product(a.magnitude())
        } else if a == ANY {
            ANY
        } else {
            a.product(input(1))
        }
    };
    let plus = |a: FloatRange, b: &dyn Fn() -> FloatRange| if a == ANY { ANY } else { a.sum(b()) };
    match op {
        Imov | Fmov | F2f16 | F2f32 | F2f64 => input(0),
        B2f16 | B2f32 | B2f64 => between(0.0, 1.0, false, true),
        U2f16 | U2f32 | U2f64 => {
            let bounds = IntegerRange::of(body, operands[0]).unsigned();
            between(*bounds.start() as f64, *bounds.end() as f64, false, true)
        }
        I2f16 | I2f32 | I2f64 => {
            let bounds = IntegerRange::of(body, operands[0]).signed();
            between(*bounds.start() as f64, *bounds.end() as f64, false, true)
        }
        Fsat => between(0.0, 1.0, false, false),
        Ffract => between(0.0, 1.0, true, false),
        Fsign => between(-1.0, 1.0, false, true),
        Fsqrt | Fexp2 => positive,
        Fneg => input(0).negated(),
        Fabs => input(0).magnitude(),
        Ffloor | Fceil | Ftrunc | FroundEven => {
            let a = input(0);
            between(a.least.floor(), a.most.ceil(), a.nan, true)
        }
        Fadd => plus(input(0), &|| input(1)),
        Fsub => plus(input(0), &|| input(1).negated()),
        Fmul => product(),
        Ffma => plus(product(), &|| input(2)),
        Fmin => input(0).minimum(input(1)),
        Fmax => input(0).negated().minimum(input(1).negated()).negated(),
        Bcsel => {
            let (a, b) = (input(1), input(2));
            between(a.least.min(b.least), a.most.max(b.most), a.nan || b.nan, a.integral && b.integral)
        }
        _ => ANY,
    }
}
