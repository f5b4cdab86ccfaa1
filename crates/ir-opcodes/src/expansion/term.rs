//! The notation that expansions are written in: `(a & b) + ((a ^ b) >> 1)`.

use std::ops;

use super::{Formula, mask};
use crate::AluOp::{self, *};
use crate::{AluType, BaseType, Conversion, Denormals, float_to_bits};

/// A number in a formula. Operators are the unsigned integer operations.
#[derive(Clone, Copy, Debug)]
pub struct Term<'a> {
    pub formula: &'a Formula<'a>,
    pub(super) node: u32,
    pub bits: u8,
}

/// A term, or a literal that takes its size from the other operand.
pub trait Operand<'a>: Copy {
    fn term(self, formula: &'a Formula<'a>, bits: u8) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn term(self, _: &'a Formula<'a>, _: u8) -> Term<'a> {
        self
    }
}

impl<'a> Operand<'a> for i64 {
    fn term(self, formula: &'a Formula<'a>, bits: u8) -> Term<'a> {
        formula.constant(bits, self as u64)
    }
}

impl<'a> Operand<'a> for f64 {
    fn term(self, formula: &'a Formula<'a>, bits: u8) -> Term<'a> {
        formula.constant(bits, float_to_bits(self, bits))
    }
}

macro_rules! binary_methods {
    ($($method:ident $op:ident)*) => {$(
        pub fn $method(self, other: impl Operand<'a>) -> Self {
            self.with($op, other)
        }
    )*};
}

impl<'a> Term<'a> {
    binary_methods! {
        ieq Ieq ine Ine ilt Ilt ige Ige ult Ult uge Uge imin Imin imax Imax umin Umin umax Umax ishr Ishr
        umul_high UmulHigh fadd Fadd fsub Fsub fmul Fmul fdiv Fdiv fmin Fmin fmax Fmax feq Feq fne Fne flt Flt fge Fge
    }

    pub fn known(self) -> Option<u64> {
        self.formula.known(self)
    }

    /// A literal of the same size.
    pub fn like(self, literal: impl Operand<'a>) -> Self {
        literal.term(self.formula, self.bits)
    }

    pub fn word(self, literal: impl Operand<'a>) -> Self {
        literal.term(self.formula, 32)
    }

    pub fn then(self, op: AluOp) -> Self {
        self.formula.apply(op, &[self])
    }

    pub fn with(self, op: AluOp, other: impl Operand<'a>) -> Self {
        let other = other.term(self.formula, op.info().inputs()[1].bits_or(self.bits));
        self.formula.apply(op, &[self, other])
    }

    pub fn select(self, then: Self, otherwise: impl Operand<'a>) -> Self {
        self.formula.apply(Bcsel, &[self, then, then.like(otherwise)])
    }

    /// A boolean as 0 or 1.
    pub fn count(self, bits: u8) -> Self {
        self.select(self.formula.constant(bits, 1), 0)
    }

    pub fn convert(self, from: BaseType, to: BaseType, bits: u8) -> Self {
        let conversion = Conversion::new(AluType::new(from, self.bits), AluType::new(to, bits));
        self.then(conversion.select().expect("every pair of types has a plain conversion"))
    }

    /// Truncated, or extended with zeroes or with its sign.
    pub fn resize(self, signed: bool, bits: u8) -> Self {
        let base = if signed && bits > self.bits { BaseType::Int } else { BaseType::Uint };
        self.convert(base, base, bits)
    }

    pub fn unsigned(self, bits: u8) -> Self {
        self.resize(false, bits)
    }

    pub fn float(self, bits: u8) -> Self {
        self.convert(BaseType::Float, BaseType::Float, bits)
    }

    pub fn halves(self) -> (Self, Self) {
        (self.then(Unpack64_2x32SplitX), self.then(Unpack64_2x32SplitY))
    }

    pub fn join(self, high: impl Operand<'a>) -> Self {
        self.with(Pack64_2x32Split, high)
    }

    /// The least signed integer of this size, which is also a float's sign bit.
    pub fn sign_bit(self) -> Self {
        self.formula.constant(self.bits, 1 << (self.bits - 1))
    }

    /// `count` bits from bit `first`, extended.
    pub fn field(self, signed: bool, first: u8, count: u8) -> Self {
        if signed {
            (self << i64::from(self.bits - first - count)).ishr(i64::from(self.bits - count))
        } else if first + count == self.bits {
            self >> i64::from(first)
        } else {
            (self >> i64::from(first)) & mask(count) as i64
        }
    }

    pub fn is_nan(self) -> Self {
        self.fne(self)
    }

    /// A float's bits as arithmetic would read them.
    pub fn flushed(self) -> Self {
        if self.formula.mode.denormals(self.bits) != Denormals::Flush {
            return self;
        }
        (self & self.like(f64::INFINITY)).ieq(0).select(self & self.sign_bit(), self)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident)*) => {$(
        impl<'a, T: Operand<'a>> ops::$name<T> for Term<'a> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.with($op, other)
            }
        }
    )*};
}

operators! {
    Add add Iadd Sub sub Isub Mul mul Imul BitAnd bitand Iand BitOr bitor Ior BitXor bitxor Ixor Shl shl Ishl Shr shr Ushr
}

impl ops::Not for Term<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.then(Inot)
    }
}

impl ops::Neg for Term<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.then(Ineg)
    }
}
