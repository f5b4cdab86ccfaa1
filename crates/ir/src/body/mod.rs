//! A function's code.
//!
//! Instructions live in a dense arena and are linked into their blocks; operands, attributes and
//! constants' lanes live in pools. A handle is never reused: a removed instruction leaves a hole
//! until the body is next rebuilt. Every change goes through a method that keeps use counts exact
//! and drops cached analyses.

mod contents;
pub(crate) mod control;
mod edit;
mod floating;
pub(crate) mod lists;
mod notes;
mod touches;

use nacre_ir_opcodes::BaseType;

use self::contents::Contents;
use self::control::{BlockData, ConstructData};
pub use self::control::{Case, ConstructKind, Hint, Role, Terminator};
use self::lists::{BlockList, Rare};
use crate::analysis::Cache;
use crate::{Block, Flags, Instruction, Location, Operation, Relaxation, Source, Swizzle, Value, ValueType};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// See [`Body::touched`].
    Touched,
    Settled,
    Removed,
}

#[derive(Clone, Debug)]
struct Record {
    operation: Operation,
    ty: ValueType,
    flags: Flags,
    /// How many attributes it has, or lanes if it is a constant.
    extra_count: u8,
    state: State,
    extra_start: u32,
    operand_start: u32,
    operand_count: u32,
    uses: u32,
    block: Option<Block>,
    previous: Option<Value>,
    next: Option<Value>,
}

const _: () = assert!(size_of::<Record>() <= 52 && size_of::<Source>() == 8);

/// A function's code. A [`Builder`](crate::Builder) makes one.
#[derive(Clone, Debug)]
pub struct Body {
    records: Vec<Record>,
    operands: Vec<Source>,
    attributes: Vec<u32>,
    lanes: Vec<u64>,
    rare: Option<Box<Rare>>,
    floating: floating::Table,
    /// Those of the constants in `floating` that are asked for most, once they have been.
    small_numbers: [Option<Value>; floating::SMALL_NUMBERS],
    /// The floating pointers to variables, in order of first mention.
    variables: Vec<Value>,
    contents: Contents,
    pub(crate) blocks: Vec<BlockData>,
    pub(crate) constructs: Vec<ConstructData>,
    pub(crate) analyses: Cache,
}

impl Body {
    pub(crate) fn with_capacity(instructions: usize, blocks: usize) -> Self {
        // A module may have thousands of helpers that only compute.
        let is_tiny = instructions <= 16;
        let mut body = Self {
            records: Vec::with_capacity(instructions),
            operands: Vec::with_capacity(instructions * 2),
            attributes: Vec::with_capacity(if is_tiny { 0 } else { instructions }),
            lanes: Vec::with_capacity((instructions / 2).min(64)),
            rare: None,
            floating: floating::Table::with_capacity(if is_tiny { 0 } else { (instructions / 3).min(200) }),
            small_numbers: [None; floating::SMALL_NUMBERS],
            variables: Vec::with_capacity(if is_tiny { 0 } else { 16 }),
            contents: Contents::NOTHING,
            blocks: Vec::with_capacity(blocks.max(1)),
            constructs: Vec::with_capacity(blocks / 3),
            analyses: Cache::default(),
        };
        body.add_block(0, None, Block::ENTRY, BlockList::EMPTY);
        body
    }

    #[inline]
    fn record(&self, value: Value) -> &Record {
        &self.records[value.index()]
    }

    /// A number above the [`index`](Value::index) of every value.
    #[inline]
    pub fn value_bound(&self) -> usize {
        self.records.len()
    }

    /// Every instruction that has not been removed, floating ones too, in order of creation.
    #[inline]
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> {
        self.records
            .iter()
            .enumerate()
            .filter(|(_, record)| record.state != State::Removed)
            .map(|(index, _)| Value::from_index(index))
    }

    /// Those of the [`values`](Self::values) whose operation `is_wanted` accepts. It is the cheapest scan.
    #[doc(hidden)]
    #[inline(always)]
    pub fn values_with(&self, is_wanted: impl Fn(Operation) -> bool) -> impl Iterator<Item = Value> {
        let records = self.records.iter().enumerate();
        let wanted =
            records.filter(move |(_, record)| is_wanted(record.operation) && record.state != State::Removed);
        wanted.map(|(index, _)| Value::from_index(index))
    }

    /// The instructions in blocks that nothing uses.
    pub(crate) fn unused(&self) -> impl Iterator<Item = Value> {
        let unused =
            self.records.iter().enumerate().filter(|(_, record)| record.uses == 0 && record.block.is_some());
        unused.map(|(index, _)| Value::from_index(index))
    }

    /// Whether `value` is an instruction of this body that has not been removed.
    pub fn has(&self, value: Value) -> bool {
        self.records.get(value.index()).is_some_and(|record| record.state != State::Removed)
    }

    /// The instructions of `block`, in order.
    #[inline]
    pub fn instructions(&self, block: Block) -> impl Iterator<Item = Value> {
        std::iter::successors(self.first(block), |&value| self.next(value))
    }

    /// The phis at the start of `block`.
    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> {
        self.instructions(block).take_while(|&value| matches!(self.operation(value), Operation::Phi))
    }

    /// The first instruction of `block`.
    #[inline]
    pub fn first(&self, block: Block) -> Option<Value> {
        self.blocks[block.index()].first
    }

    /// The last instruction of `block`.
    #[inline]
    pub fn last(&self, block: Block) -> Option<Value> {
        self.blocks[block.index()].last
    }

    /// The next instruction in the same block.
    #[inline]
    pub fn next(&self, value: Value) -> Option<Value> {
        self.record(value).next
    }

    /// The previous instruction in the same block.
    #[inline]
    pub fn previous(&self, value: Value) -> Option<Value> {
        self.record(value).previous
    }

    /// The block of an instruction, unless it floats or has been removed.
    #[inline]
    pub fn block(&self, value: Value) -> Option<Block> {
        self.record(value).block
    }

    /// A view of an instruction.
    #[inline]
    pub fn instruction(&self, value: Value) -> Instruction<'_> {
        let Record { operation, ty, flags, .. } = *self.record(value);
        Instruction {
            operation,
            ty,
            flags,
            operands: self.operands(value),
            attributes: self.attributes(value),
        }
    }

    /// What an instruction does.
    #[inline]
    pub fn operation(&self, value: Value) -> Operation {
        self.record(value).operation
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, value: Value) -> ValueType {
        self.record(value).ty
    }

    /// The flags of an instruction.
    #[inline]
    pub fn flags(&self, value: Value) -> Flags {
        self.record(value).flags
    }

    /// The flags of a phi that only passes `value` on. A phi has no type, so it has to be told in
    /// which one the value is relaxed.
    pub(crate) fn flags_for_phi(&self, value: Value) -> Flags {
        let instruction = self.instruction(value);
        // A comparison is relaxed in the type of its operands, which its result does not have.
        let compares = matches!(instruction.operation, Operation::Alu(op) if op.info().output().base() == BaseType::Bool);
        let relaxation = instruction.relaxation().filter(|_| !compares && instruction.ty.bits() == 32);
        instruction.flags & Flags::NON_UNIFORM | relaxation.map_or(Flags::NONE, Relaxation::flags)
    }

    /// The operands of an instruction.
    #[inline]
    pub fn operands(&self, value: Value) -> &[Source] {
        let record = self.record(value);
        let start = record.operand_start as usize;
        &self.operands[start..start + record.operand_count as usize]
    }

    /// The value of an instruction's operand `index`.
    #[inline]
    pub fn operand(&self, value: Value, index: usize) -> Value {
        self.operands(value)[index].value
    }

    /// The attributes of an instruction.
    #[inline]
    pub fn attributes(&self, value: Value) -> &[u32] {
        let record = self.record(value);
        if record.extra_count == 0 || matches!(record.operation, Operation::Constant) {
            return &[];
        }
        &self.attributes[record.extra_start as usize..][..record.extra_count.into()]
    }

    /// How many operands, of instructions and of blocks, are this value.
    #[inline]
    pub fn use_count(&self, value: Value) -> u32 {
        self.record(value).uses
    }

    /// Where in the source an instruction came from, if that was kept.
    #[inline]
    pub fn location(&self, value: Value) -> Option<Location> {
        self.rare.as_ref()?.locations.get(value.index()).copied().flatten()
    }

    /// False if no instruction has a location.
    #[doc(hidden)]
    #[inline]
    pub fn has_locations(&self) -> bool {
        self.rare.as_ref().is_some_and(|rare| !rare.locations.is_empty())
    }

    /// The type of what `source` reads.
    #[inline]
    pub fn source_type(&self, source: Source) -> ValueType {
        match (self.ty(source.value), source.swizzle.count()) {
            (ValueType::Number { bits, .. }, lanes @ 1..) => ValueType::Number { bits, lanes },
            (ty, _) => ty,
        }
    }

    /// The same source, with its lanes listed if it is a number.
    #[inline]
    pub fn explicit(&self, source: Source) -> Source {
        if source.swizzle != Swizzle::WHOLE {
            return source;
        }
        Source { value: source.value, swizzle: Swizzle::identity(self.ty(source.value).lanes()) }
    }

    /// The value of `source`, if it reads all of it in order.
    #[inline]
    pub fn whole(&self, source: Source) -> Option<Value> {
        let Source { value, swizzle } = source;
        (swizzle == Swizzle::WHOLE || swizzle == Swizzle::identity(self.ty(value).lanes())).then_some(value)
    }

    /// Gives back the memory that was reserved for growth.
    pub fn shrink_to_fit(&mut self) {
        self.records.shrink_to_fit();
        self.operands.shrink_to_fit();
        self.attributes.shrink_to_fit();
        self.lanes.shrink_to_fit();
        self.blocks.shrink_to_fit();
        self.constructs.shrink_to_fit();
    }
}
