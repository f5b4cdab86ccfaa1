//! The format of compiled rules: what the rule compiler writes and the IR's matcher reads.
//!
//! It is public for those two crates only, and changes with them.

#![allow(missing_docs)]

use crate::{AluOp, float_to_bits};

/// A key says what produces a value: the number of an ALU operation, or one of these.
pub mod key {
    pub const UNDEF: u16 = crate::AluOp::ALL.len() as u16;
    pub const ZERO: u16 = UNDEF + 1;
    pub const ONE: u16 = UNDEF + 2;
    pub const ALL_ONES: u16 = UNDEF + 3;
    pub const FLOAT_ONE: u16 = UNDEF + 4;
    /// Any other constant whose highest bit is set.
    pub const NEGATIVE: u16 = UNDEF + 5;
    pub const OTHER_CONSTANT: u16 = UNDEF + 6;
    /// Nothing that a pattern can name.
    pub const OPAQUE: u16 = UNDEF + 7;
    /// A driver's operations come last, in the order of their `op` lines.
    pub const FIRST_CUSTOM: u16 = UNDEF + 8;
}

/// What forbids a rule, as bits. The first six are those of the IR's float flags.
pub mod unless {
    pub const ZERO: u16 = 1;
    pub const INF: u16 = 1 << 1;
    pub const NAN: u16 = 1 << 2;
    pub const CONTRACT: u16 = 1 << 3;
    pub const REASSOC: u16 = 1 << 4;
    pub const INEXACT: u16 = 1 << 5;
    pub const FLUSH: u16 = 1 << 6;
    pub const RTZ: u16 = 1 << 7;
    pub const CORNERS: u16 = 1 << 8;
    /// Rounding up or down, about which nothing is proved. Every rule with floats has it.
    pub const UP_OR_DOWN: u16 = 1 << 9;
}

/// The traits of an instruction: one word that sums up the two levels below it, so that one mask
/// rules out most rules that nearly match. From its lowest bit:
///
/// | Bits | For each | Say |
/// |---|---|---|
/// | 54 | input of an input | what [`kind`](traits::kind) of thing produces it |
/// | 3 | input | that it is used once |
/// | 3 | two inputs | that they may have a value in common |
pub mod traits {
    use crate::AluOp::{self, *};

    /// How many inputs are looked at, on each level.
    pub const INPUTS: usize = 3;

    /// The kind of a constant.
    pub const CONSTANT: u8 = 1;
    /// The kind of an operation that has none of its own.
    pub const OTHER: u8 = 1 << (KIND_BITS - 1);
    const KIND_BITS: usize = 6;
    const INPUT_BITS: usize = INPUTS * KIND_BITS;
    const FIRST_USED_ONCE: usize = INPUTS * INPUT_BITS;
    const FIRST_IN_COMMON: usize = FIRST_USED_ONCE + INPUTS;

    /// The operations that rules ask for most have a kind of their own.
    pub const fn kind(op: AluOp) -> u8 {
        match op {
            Fmul | Imul => 1 << 1,
            Fsub | Isub => 1 << 2,
            Fneg | Ineg | Inot => 1 << 3,
            Fadd | Iadd | Ffma => 1 << 4,
            _ => OTHER,
        }
    }

    /// Input `inner` of input `input` is of this kind.
    #[inline]
    pub const fn produced_by(input: usize, inner: usize, kind: u8) -> u64 {
        (kind as u64) << (input * INPUT_BITS + inner * KIND_BITS)
    }

    #[inline]
    pub const fn used_once(input: usize) -> u64 {
        1 << (FIRST_USED_ONCE + input)
    }

    /// Two different inputs may have a value in common.
    #[inline]
    pub const fn in_common(one: usize, other: usize) -> u64 {
        // The three pairs have the sums 1, 2 and 3.
        1 << (FIRST_IN_COMMON + one + other - 1)
    }

    /// Every trait that takes a look inside `input`.
    #[inline]
    pub const fn about(input: usize) -> u64 {
        let any_pair = in_common(0, 1) | in_common(0, 2) | in_common(1, 2);
        ((1 << INPUT_BITS) - 1) << (input * INPUT_BITS) | used_once(input) | any_pair
    }
}

/// By operation, its [`traits::kind`].
pub static KINDS: [u8; AluOp::ALL.len()] = {
    let (mut kinds, mut index) = ([0; AluOp::ALL.len()], 0);
    while index < kinds.len() {
        kinds[index] = traits::kind(AluOp::ALL[index]);
        index += 1;
    }
    kinds
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Integer(i64),
    Float(f64),
    /// The least signed integer of the size.
    Least,
    /// The greatest signed integer of the size.
    Greatest,
}

impl Literal {
    #[inline]
    pub fn pattern(self, bits: u8) -> u64 {
        let mask = u64::MAX >> (64 - bits);
        match self {
            Self::Integer(value) => value as u64 & mask,
            Self::Float(value) => float_to_bits(value, bits),
            Self::Least => 1 << (bits - 1),
            Self::Greatest => mask >> 1,
        }
    }
}

/// What a guard can ask about a value that need not be constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    Bits,
    Ones,
    Uleast,
    Umost,
    Ileast,
    Imost,
    Fleast,
    Fmost,
    Number,
    Integral,
    Varies,
}
