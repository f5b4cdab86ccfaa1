//! The tables that `nacre-rules` writes. They are public for generated code only, and change with it.
//! The keys, traits and restrictions in them are declared in [`nacre_ir_opcodes::matching`].

#![allow(missing_docs)]

use nacre_ir_opcodes::AluOp;
pub use nacre_ir_opcodes::matching::{Fact, Literal};

use super::RuleSet;

#[derive(Debug)]
pub struct Tables {
    pub names: &'static [&'static str],
    pub customs: &'static [&'static str],
    /// The first decision for each key of an operation; 0 if no rule starts with it.
    pub roots: &'static [u16],
    pub decisions: &'static [Decision],
    /// At a switch's offset plus a key: that switch and its next decision, if it has such an edge.
    pub edges: &'static [(u16, u16)],
    pub candidates: &'static [u16],
    /// By form, the traits that an instruction must have.
    pub needs: &'static [u64],
    pub forms: &'static [Form],
    pub matches: &'static [Match],
    pub makes: &'static [Make],
}

impl Tables {
    pub const fn into_rule_set(self) -> RuleSet {
        RuleSet(self)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Decision {
    /// The start and count of the candidates to try, and all the traits that they ask about.
    Try(u16, u16, u64),
    /// Two inputs, and where to go if they are one value and if not.
    Same(u8, u8, u16, u16),
    /// An input, the offset of its edges, and where to go for any other key.
    Switch(u8, u32, u16),
}

/// A rule, with one order of its commuting inputs.
#[derive(Debug)]
pub struct Form {
    pub(super) rule: u16,
    pub(super) unless: u16,
    /// For each size class, the sizes that it may have, ORed together.
    pub(super) sizes: [u8; 16],
    pub(super) pattern: u16,
    /// Where the guards start, where the replacement starts, and where it ends.
    pub(super) makes: [u16; 3],
}

impl Form {
    pub const fn new(rule: u16, unless: u16, sizes: u128, pattern: u16, makes: [u16; 3]) -> Self {
        Self { rule, unless, sizes: sizes.to_le_bytes(), pattern, makes }
    }
}

/// A step of a pattern, in prefix order. A last `u8` is the value's size class.
#[derive(Clone, Copy, Debug)]
pub enum Match {
    Apply(u16, u8),
    Bind(u8, u8),
    Constant(u8, u8),
    Again(u8),
    Literal(Literal, u8),
    Undef(u8),
    Once,
    /// The next two patterns match the same value.
    Both,
}

/// A step of a guard or a replacement, in prefix order.
#[derive(Clone, Copy, Debug)]
pub enum Make {
    Variable(u8),
    /// An instruction, and the class of its unsized operands.
    Build(AluOp, u8),
    /// A driver's instruction, and its number of inputs.
    Custom(u16, u8),
    /// A constant of this class, computed by the next expression.
    Fold(u8),
    Compute(AluOp, u8),
    Literal(Literal, u8),
    Fact(Fact, u8),
}
