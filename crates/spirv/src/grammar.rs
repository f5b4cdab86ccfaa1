//! The shapes of the grammar's tables, and lookups in them.

use std::fmt;

use crate::generated::instructions::INSTRUCTIONS;
use crate::{Capability, ExtendedSet, Extension, OperandKind, Requirements, Version};

/// An opcode. Any number can be held; the constants are those that the grammar names.
///
/// ```
/// use nacre_spirv::{Capability, Op};
/// let info = Op::DPdxFine.info().unwrap();
/// assert_eq!(info.name(), "OpDPdxFine");
/// assert_eq!(info.capabilities(), [Capability::DerivativeControl]);
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Op(pub u16);

const OPCODE_LIMIT: usize = INSTRUCTIONS[INSTRUCTIONS.len() - 1].op.0 as usize + 1;

/// The row of each opcode; out of range where there is none.
static ROW_BY_OPCODE: [u16; OPCODE_LIMIT] = {
    let mut rows = [u16::MAX; OPCODE_LIMIT];
    let mut row = 0;
    while row < INSTRUCTIONS.len() {
        rows[INSTRUCTIONS[row].op.0 as usize] = row as u16;
        row += 1;
    }
    rows
};

const NAME_SLOTS: usize = (4 * INSTRUCTIONS.len()).next_power_of_two();

const fn name_slot(name: &[u8]) -> usize {
    let (mut hash, mut at) = (0x811c_9dc5_u32, 0);
    while at < name.len() {
        hash = (hash ^ name[at] as u32).wrapping_mul(0x0100_0193);
        at += 1;
    }
    (hash >> 8) as usize % NAME_SLOTS
}

/// An open-addressed table of rows, by name or alias without its `Op`.
static ROW_BY_NAME: [u16; NAME_SLOTS] = {
    let mut slots = [u16::MAX; NAME_SLOTS];
    let mut row = 0;
    while row < INSTRUCTIONS.len() {
        let info = &INSTRUCTIONS[row];
        let mut index = 0;
        while index <= info.aliases.len() {
            let name = if index == 0 { info.name } else { info.aliases[index - 1] };
            let mut slot = name_slot(name.as_bytes().split_at(2).1);
            while slots[slot] != u16::MAX {
                slot = (slot + 1) % NAME_SLOTS;
            }
            slots[slot] = row as u16;
            index += 1;
        }
        row += 1;
    }
    slots
};

impl Op {
    /// What the grammar says of this opcode, in constant time.
    #[inline]
    pub fn info(self) -> Option<&'static InstructionInfo> {
        INSTRUCTIONS.get(usize::from(*ROW_BY_OPCODE.get(usize::from(self.0))?))
    }

    /// The name, such as `OpIAdd`.
    pub fn name(self) -> Option<&'static str> {
        self.info().map(InstructionInfo::name)
    }

    /// Looks up a name or an alias, with or without its `Op`.
    pub fn from_name(name: &str) -> Option<Self> {
        let bare = name.strip_prefix("Op").unwrap_or(name);
        let mut slot = name_slot(bare.as_bytes());
        loop {
            let info = INSTRUCTIONS.get(usize::from(ROW_BY_NAME[slot]))?;
            if &info.name[2..] == bare || info.aliases.iter().any(|alias| &alias[2..] == bare) {
                return Some(info.op);
            }
            slot = (slot + 1) % NAME_SLOTS;
        }
    }

    /// Every instruction of the grammar, in the order of the opcodes.
    pub fn all() -> &'static [InstructionInfo] {
        &INSTRUCTIONS
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.pad(name),
            None => write!(f, "Op({})", self.0),
        }
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What the grammar says of an instruction.
#[derive(Debug)]
pub struct InstructionInfo {
    op: Op,
    has_result: bool,
    has_result_type: bool,
    min_word_count: u8,
    name: &'static str,
    aliases: &'static [&'static str],
    operands: &'static [OperandSpec],
    requirements: Requirements,
}

impl InstructionInfo {
    pub(crate) const fn new(
        op: Op,
        name: &'static str,
        aliases: &'static [&'static str],
        operands: &'static [OperandSpec],
        requirements: Requirements,
    ) -> Self {
        let (mut has_result, mut has_result_type, mut min_word_count) = (false, false, 1);
        let mut at = 0;
        while at < operands.len() {
            has_result |= matches!(operands[at].kind, OperandKind::IdResult);
            has_result_type |= matches!(operands[at].kind, OperandKind::IdResultType);
            min_word_count += matches!(operands[at].quantifier, Quantifier::One) as u8;
            at += 1;
        }
        Self { op, has_result, has_result_type, min_word_count, name, aliases, operands, requirements }
    }

    /// The opcode.
    pub const fn op(&self) -> Op {
        self.op
    }

    /// The name, such as `OpIAdd`.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// Its other names.
    pub const fn aliases(&self) -> &'static [&'static str] {
        self.aliases
    }

    /// Whether it defines an id.
    #[inline]
    pub const fn has_result(&self) -> bool {
        self.has_result
    }

    /// Whether its first operand is the type of its result.
    #[inline]
    pub const fn has_result_type(&self) -> bool {
        self.has_result_type
    }

    /// The fewest words that it can have, the opcode's word included.
    #[inline]
    pub const fn min_word_count(&self) -> usize {
        self.min_word_count as usize
    }

    /// Its operands, the result type and the result included.
    pub const fn operands(&self) -> &'static [OperandSpec] {
        self.operands
    }

    /// What a module must declare to use it.
    #[inline]
    pub const fn requirements(&self) -> &Requirements {
        &self.requirements
    }

    /// Short for [`Requirements::capabilities`].
    pub const fn capabilities(&self) -> &'static [Capability] {
        self.requirements.capabilities()
    }

    /// Short for [`Requirements::extensions`].
    pub const fn extensions(&self) -> &'static [Extension] {
        self.requirements.extensions()
    }

    /// Short for [`Requirements::first_version`].
    pub const fn first_version(&self) -> Option<Version> {
        self.requirements.first_version()
    }

    /// Short for [`Requirements::last_version`].
    pub const fn last_version(&self) -> Option<Version> {
        self.requirements.last_version()
    }
}

/// One value of an enumeration, one bit of a mask, or one extended instruction.
#[derive(Debug)]
pub struct Enumerant {
    pub(crate) name: &'static str,
    pub(crate) aliases: &'static [&'static str],
    pub(crate) value: u32,
    pub(crate) parameters: &'static [OperandSpec],
    pub(crate) requirements: Requirements,
}

impl Enumerant {
    /// The name.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// Its other names.
    pub const fn aliases(&self) -> &'static [&'static str] {
        self.aliases
    }

    /// The number.
    pub const fn value(&self) -> u32 {
        self.value
    }

    /// The operands that follow it.
    pub const fn parameters(&self) -> &'static [OperandSpec] {
        self.parameters
    }

    /// What a module must declare to use it.
    pub const fn requirements(&self) -> &Requirements {
        &self.requirements
    }
}

/// An operand's kind, and how often it occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandSpec {
    kind: OperandKind,
    quantifier: Quantifier,
}

impl OperandSpec {
    pub(crate) const fn one(kind: OperandKind) -> Self {
        Self { kind, quantifier: Quantifier::One }
    }

    pub(crate) const fn optional(self) -> Self {
        Self { kind: self.kind, quantifier: Quantifier::Optional }
    }

    pub(crate) const fn repeated(self) -> Self {
        Self { kind: self.kind, quantifier: Quantifier::Repeated }
    }

    /// What the operand is.
    pub const fn kind(self) -> OperandKind {
        self.kind
    }

    /// How often it occurs.
    pub const fn quantifier(self) -> Quantifier {
        self.quantifier
    }
}

/// How often an operand occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    /// Exactly once.
    One,
    /// At most once.
    Optional,
    /// Any number of times.
    Repeated,
}

/// How an operand is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Category {
    /// One word, an id.
    Id,
    /// A number or a string.
    Literal,
    /// One word, an enumerant, and then its parameters.
    ValueEnum,
    /// One word, a mask, and then the parameters of its bits, lowest first.
    BitEnum,
    /// A pair of operands.
    Composite,
}

impl OperandKind {
    /// Looks up a kind by its name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name)
    }

    /// The enumerant with this number.
    pub fn enumerant(self, value: u32) -> Option<&'static Enumerant> {
        by_value(self.enumerants(), value)
    }

    /// The enumerant with this name or alias.
    pub fn enumerant_named(self, name: &str) -> Option<&'static Enumerant> {
        by_name(self.enumerants(), name)
    }
}

impl fmt::Display for OperandKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl ExtendedSet {
    /// The set that an `OpExtInstImport` names.
    pub fn from_import_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|set| match set.import_name() {
            versioned if versioned.ends_with('.') => name.starts_with(versioned),
            exact => name == exact,
        })
    }

    /// The instruction with this number.
    pub fn instruction(self, number: u32) -> Option<&'static Enumerant> {
        by_value(self.instructions(), number)
    }

    /// The instruction with this name.
    pub fn instruction_named(self, name: &str) -> Option<&'static Enumerant> {
        by_name(self.instructions(), name)
    }
}

#[inline]
pub(crate) fn by_value(table: &'static [Enumerant], value: u32) -> Option<&'static Enumerant> {
    // Tables start dense but for a gap or two, so the common values lie at or just before their index.
    let mut nearby = table.get(..=value as usize).unwrap_or_default().iter().rev().take(4);
    let search = || table.binary_search_by_key(&value, |row| row.value).ok().map(|at| &table[at]);
    nearby.find(|row| row.value == value).or_else(search)
}

pub(crate) fn by_name(table: &'static [Enumerant], name: &str) -> Option<&'static Enumerant> {
    table.iter().find(|row| row.name == name || row.aliases.contains(&name))
}

pub(crate) fn set_bits(mut mask: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = mask & mask.wrapping_neg();
        mask ^= lowest;
        (lowest != 0).then_some(lowest)
    })
}

/// Writes a mask as `A|B`, with unknown bits in hexadecimal.
pub(crate) fn write_mask(out: &mut dyn fmt::Write, table: &'static [Enumerant], mask: u32) -> fmt::Result {
    if mask == 0 {
        return out.write_str(by_value(table, 0).map_or("None", Enumerant::name));
    }
    for (index, bit) in set_bits(mask).enumerate() {
        out.write_str(if index == 0 { "" } else { "|" })?;
        match by_value(table, bit) {
            Some(row) => out.write_str(row.name)?,
            None => write!(out, "{bit:#x}")?,
        }
    }
    Ok(())
}
