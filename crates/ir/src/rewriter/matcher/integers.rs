//! Known bits and ranges of integers, from a bounded look at what computes them.

use std::ops::RangeInclusive;

use nacre_ir_opcodes::AluOp::*;

use super::{Producer, producer};
use crate::{Body, Source};

/// How many instructions deep a query looks, which bounds its time.
const DEPTH: u8 = 5;

/// What is certain about one lane of an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntegerRange {
    ones: u64,
    unsigned: (u64, u64),
    signed: (i64, i64),
}

impl IntegerRange {
    /// What is known of the first lane of `source`, a number.
    pub fn of(body: &Body, source: Source) -> Self {
        range(body, source, DEPTH)
    }

    /// The bits that may be set.
    pub fn possible_ones(self) -> u64 {
        self.ones
    }

    /// Its bounds as an unsigned number.
    pub fn unsigned(self) -> RangeInclusive<u64> {
        self.unsigned.0..=self.unsigned.1
    }

    /// Its bounds as a signed number.
    pub fn signed(self) -> RangeInclusive<i64> {
        self.signed.0..=self.signed.1
    }

    fn any(bits: u8) -> Self {
        let unused = 64 - bits;
        Self {
            ones: u64::MAX >> unused,
            unsigned: (0, u64::MAX >> unused),
            signed: (i64::MIN >> unused, i64::MAX >> unused),
        }
    }

    /// Lets each of the three views tighten the others.
    fn settle(mut self, bits: u8) -> Self {
        let any = Self::any(bits);
        let extend = |value: u64| (value << (64 - bits)) as i64 >> (64 - bits);
        if (self.signed.0 < 0) == (self.signed.1 < 0) {
            let (least, most) = (self.signed.0 as u64 & any.ones, self.signed.1 as u64 & any.ones);
            self.unsigned = (self.unsigned.0.max(least), self.unsigned.1.min(most));
        }
        self.ones &= u64::MAX.unbounded_shr(self.unsigned.1.leading_zeros());
        self.unsigned.1 = self.unsigned.1.min(self.ones);
        let (least, most) = (extend(self.unsigned.0), extend(self.unsigned.1));
        if (least < 0) == (most < 0) {
            self.signed = (self.signed.0.max(least), self.signed.1.min(most));
        }
        self
    }

    /// Takes exact bounds, unless the result could wrap.
    fn with_unsigned(self, least: u128, most: u128) -> Self {
        if most <= self.unsigned.1.into() {
            Self { unsigned: (least as u64, most as u64), ..self }
        } else {
            self
        }
    }

    fn with_signed(self, least: i128, most: i128) -> Self {
        let fits = least >= self.signed.0.into() && most <= self.signed.1.into();
        if fits { Self { signed: (least as i64, most as i64), ..self } } else { self }
    }

    fn with_ones(self, ones: u64) -> Self {
        Self { ones: self.ones & ones, ..self }
    }

    fn wide(self) -> ([u128; 2], [i128; 2]) {
        ([self.unsigned.0.into(), self.unsigned.1.into()], [self.signed.0.into(), self.signed.1.into()])
    }
}

fn range(body: &Body, source: Source, depth: u8) -> IntegerRange {
    let bits = body.ty(source.value).bits();
    let any = IntegerRange::any(bits);
    let (op, operands) = match producer(body, source) {
        Producer::Constant(value) => {
            let signed = (value << (64 - bits)) as i64 >> (64 - bits);
            return IntegerRange { ones: value, unsigned: (value, value), signed: (signed, signed) };
        }
        Producer::Alu(op, operands) if depth > 0 => (op, operands),
        _ => return any,
    };
    let input = |index: usize| range(body, operands[index], depth - 1);
    let constant = |index: usize| body.constant_splat(operands[index]);
    let count = || constant(1).map(|count| count as u32 & u32::from(bits - 1));
    let from_bit = |zeros: u32| u64::MAX.unbounded_shl(zeros);
    let known = match op {
        Imov => return input(0),
        B2i8 | B2i16 | B2i32 | B2i64 | UaddCarry | UsubBorrow => any.with_ones(1),
        ExtractU8 => any.with_ones(0xff),
        ExtractU16 => any.with_ones(0xffff),
        ExtractI8 => any.with_signed(-0x80, 0x7f),
        ExtractI16 => any.with_signed(-0x8000, 0x7fff),
        BitCount | Uclz => any.with_unsigned(0, body.ty(operands[0].value).bits().into()),
        FindLsb | UfindMsb | IfindMsb => {
            any.with_signed(-1, i128::from(body.ty(operands[0].value).bits()) - 1)
        }
        Isign => any.with_signed(-1, 1),
        UbitfieldExtract | Ubfe => {
            constant(2).filter(|&count| count < 32).map_or(any, |count| any.with_ones((1 << count) - 1))
        }
        U2u8 | U2u16 | U2u32 | U2u64 => {
            let a = input(0);
            any.with_unsigned(a.unsigned.0.into(), a.unsigned.1.into()).with_ones(a.ones)
        }
        I2i8 | I2i16 | I2i32 | I2i64 => {
            let a = input(0);
            any.with_signed(a.signed.0.into(), a.signed.1.into()).with_ones(from_bit(a.ones.trailing_zeros()))
        }
        Ineg | Iabs => {
            let (_, [least, most]) = input(0).wide();
            if op == Ineg {
                any.with_signed(-most, -least)
            } else {
                any.with_unsigned(0, (-least).max(most) as u128)
            }
        }
        Ishl => count().map_or(any, |count| {
            let a = input(0);
            let ([least, most], [low, high]) = a.wide();
            any.with_unsigned(least << count, most << count)
                .with_signed(low << count, high << count)
                .with_ones(a.ones << count)
        }),
        Ushr => {
            let a = input(0);
            let ([least, most], _) = a.wide();
            count().map_or(any.with_unsigned(0, most), |count| {
                any.with_unsigned(least >> count, most >> count).with_ones(a.ones >> count)
            })
        }
        Ishr => count().map_or(any, |count| {
            let (_, [least, most]) = input(0).wide();
            any.with_signed(least >> count, most >> count)
        }),
        Bcsel => {
            let (a, b) = (input(1), input(2));
            IntegerRange {
                ones: a.ones | b.ones,
                unsigned: (a.unsigned.0.min(b.unsigned.0), a.unsigned.1.max(b.unsigned.1)),
                signed: (a.signed.0.min(b.signed.0), a.signed.1.max(b.signed.1)),
            }
        }
        Iadd | Isub | Imul | Iand | Ior | Ixor | Imin | Imax | Umin | Umax | Udiv | Umod | Idiv | Irem
        | Imod => {
            let a = input(0);
            if a == any && matches!(op, Iadd | Isub | Ixor) {
                return any;
            }
            let b = input(1);
            let (([a_least, a_most], [a_low, a_high]), ([b_least, b_most], [b_low, b_high])) =
                (a.wide(), b.wide());
            let either = a.ones | b.ones;
            match op {
                Iadd => (any.with_unsigned(a_least + b_least, a_most + b_most))
                    .with_signed(a_low + b_low, a_high + b_high)
                    .with_ones(if a.ones & b.ones == 0 { either } else { from_bit(either.trailing_zeros()) }),
                Isub => any
                    .with_signed(a_low - b_high, a_high - b_low)
                    .with_ones(from_bit(either.trailing_zeros())),
                Imul => (any.with_unsigned(a_least * b_least, a_most * b_most))
                    .with_ones(from_bit(a.ones.trailing_zeros() + b.ones.trailing_zeros())),
                Iand => any.with_unsigned(0, a_most.min(b_most)).with_ones(a.ones & b.ones),
                Ior => any.with_unsigned(a_least.max(b_least), either.into()).with_ones(either),
                Ixor => any.with_ones(either),
                Imin => any.with_signed(a_low.min(b_low), a_high.min(b_high)).with_ones(either),
                Imax => any.with_signed(a_low.max(b_low), a_high.max(b_high)).with_ones(either),
                Umin => any.with_unsigned(a_least.min(b_least), a_most.min(b_most)).with_ones(either),
                Umax => any.with_unsigned(a_least.max(b_least), a_most.max(b_most)).with_ones(either),
                // Machines differ on a zero divisor, so nothing is claimed unless it is ruled out.
                Udiv if b_least > 0 => any.with_unsigned(a_least / b_most.max(1), a_most / b_least),
                Umod if b_least > 0 => any.with_unsigned(0, a_most.min(b_most.max(1) - 1)),
                Idiv if b_low > 0 => any.with_signed(a_low.min(0) / b_low, a_high.max(0) / b_low),
                Irem if b_low > 0 => any.with_signed(if a_low < 0 { 1 - b_high } else { 0 }, b_high - 1),
                Imod if b_low > 0 => any.with_signed(0, b_high - 1),
                _ => any,
            }
        }
        _ => return any,
    };
    known.settle(bits)
}
