//! Value numbering: an instruction that has been built before is not built again.
//!
//! ```text
//! %a = fadd %x, %y
//! %b = fadd %y, %x      =>      %a = fadd %x, %y
//! %c = fmul %a, %b              %c = fmul %a, %a
//! ```
//!
//! Arithmetic whose twin is in another arm is moved up to where both can use it, and arithmetic
//! that a loop does not change is built before the loop.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use nacre_ir::{
    AluOp, Block, Body, Build, ConstructKind, Deref, Flags, Instruction, Operation, Source, Value, ValueType,
};

use super::Simplifier;
use crate::features::Features;
use crate::mixer::Mixer;

/// How many constructs around a twin are looked at.
const MOST_NESTING: usize = 8;

/// Where to look for an instruction, its flags and type aside.
#[derive(Clone, Copy, Debug)]
pub(super) struct Key {
    hash: u32,
    /// The index of its newest operand, or 0.
    newest: u32,
}

impl Key {
    #[inline(always)]
    pub(super) fn of(instruction: &Instruction<'_>) -> Self {
        let mut mixer = Mixer::default();
        match instruction.operation {
            Operation::Alu(op) => mixer.write_u32(op as u32),
            Operation::Deref(Deref::Element) => {}
            Operation::Deref(Deref::Member(index)) => mixer.write_u64(u64::from(index) << 32 | 1 << 31),
            Operation::Intrinsic(intrinsic) => intrinsic.hash(&mut mixer),
            operation => mixer = Self::mix_other(operation),
        }
        if !instruction.attributes.is_empty() {
            mixer.write_u32(instruction.attributes.iter().fold(0, |all, word| all.rotate_left(7) ^ word));
        }
        let mut newest = 0;
        for operand in instruction.operands {
            operand.hash(&mut mixer);
            newest = newest.max(operand.value.index() as u32);
        }
        Self { hash: (mixer.finish() >> 32) as u32, newest }
    }

    fn mix_other(operation: Operation) -> Mixer {
        let mut mixer = Mixer::default();
        operation.hash(&mut mixer);
        mixer
    }
}

#[inline]
fn wide(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// The latest instruction of each kind, with its hash.
#[derive(Debug, Default)]
pub(super) struct Numbered {
    /// By value, the first kind whose newest operand it is. Most have only one, and a recent
    /// value's place is in the cache, however large the body.
    first: Vec<Option<(Value, u32)>>,
    others: HashTable<(Value, u32)>,
}

impl Numbered {
    pub(super) fn reset(&mut self, expected_size: usize) {
        self.first.clear();
        self.first.resize(expected_size, None);
        // Clearing a table takes time in step with its room, which a large body may have left.
        if self.others.capacity() > 8 * expected_size + 256 {
            self.others = HashTable::new();
        }
        self.others.clear();
    }

    /// False if there is surely nothing to [`find`](Self::find).
    #[inline(always)]
    fn may_have(&self, key: Key) -> bool {
        self.first.get(key.newest as usize).is_some_and(Option::is_some)
    }

    #[inline]
    fn find(&self, key: Key, is_same: impl Fn(Value) -> bool) -> Option<Value> {
        let fits = |&(value, hash): &(Value, u32)| hash == key.hash && is_same(value);
        let first = self.first.get(key.newest as usize)?.as_ref()?;
        if fits(first) { Some(first.0) } else { self.others.find(wide(key.hash), fits).map(|entry| entry.0) }
    }

    #[inline(always)]
    fn put(&mut self, key: Key, value: Value, twin: Option<Value>) {
        match self.first.get_mut(key.newest as usize) {
            Some(free @ None) => *free = Some((value, key.hash)),
            _ => self.put_other(key, value, twin),
        }
    }

    #[inline(never)]
    fn put_other(&mut self, key: Key, value: Value, twin: Option<Value>) {
        if self.first.len() <= key.newest as usize {
            self.first.resize(key.newest as usize + 64, None);
        }
        let first = &mut self.first[key.newest as usize];
        if first.is_none_or(|first| Some(first.0) == twin) {
            *first = Some((value, key.hash));
            return;
        }
        match twin.and_then(|twin| self.others.find_mut(wide(key.hash), |entry| entry.0 == twin)) {
            Some(entry) => entry.0 = value,
            None => _ = self.others.insert_unique(wide(key.hash), (value, key.hash), |entry| wide(entry.1)),
        }
    }
}

#[inline]
fn is_same(body: &Body, value: Value, instruction: &Instruction<'_>) -> bool {
    body.operation(value) == instruction.operation
        && body.operands(value) == instruction.operands
        && body.ty(value) == instruction.ty
        && body.attributes(value).iter().eq(instruction.attributes)
}

impl Simplifier<'_> {
    /// The latest instruction like this one, wherever it is.
    #[inline(always)]
    pub(super) fn twin(&self, key: Key, instruction: Instruction<'_>) -> Option<Value> {
        if !self.state.numbered.may_have(key) {
            return None;
        }
        let Instruction { operation, ty, operands, attributes, .. } = instruction;
        self.find_twin(key, (operation, ty), operands, attributes)
    }

    /// Takes an instruction apart, or else [`twin`](Self::twin) would write it to memory in any case.
    #[inline(never)]
    fn find_twin(
        &self,
        key: Key,
        (operation, ty): (Operation, ValueType),
        operands: &[Source],
        attributes: &[u32],
    ) -> Option<Value> {
        let instruction = Instruction::new(operation, ty, operands).with_attributes(attributes);
        self.state.numbered.find(key, |value| is_same(self.body(), value, &instruction))
    }

    /// Lets `twin` stand for an instruction with these flags too.
    #[inline]
    pub(super) fn share(&mut self, twin: Value, flags: Flags) -> Value {
        let flags = self.body().flags(twin).merge(flags);
        self.body_mut().set_flags(twin, flags);
        twin
    }

    /// Makes `value` the latest of its kind, in place of `twin`.
    #[inline(always)]
    pub(super) fn remember(&mut self, key: Key, value: Value, twin: Option<Value>) {
        if self.features.contains(Features::NUMBER) {
            self.state.numbered.put(key, value, twin);
        }
    }

    /// Builds an instruction, unless it has a twin that dominates it and that `usable` accepts.
    #[inline(never)]
    pub(super) fn number(
        &mut self,
        instruction: Instruction<'_>,
        usable: impl Fn(&Self, Value) -> bool,
    ) -> Value {
        self.number_inline(instruction, None, usable)
    }

    /// The same, for a hot caller that knows the instruction's shape, or to [renew](Self::build) one.
    #[inline(always)]
    pub(super) fn number_inline(
        &mut self,
        instruction: Instruction<'_>,
        renewed: Option<Value>,
        usable: impl Fn(&Self, Value) -> bool,
    ) -> Value {
        let key = Key::of(&instruction);
        let twin = self.twin(key, instruction);
        if let Some(twin) = twin.filter(|&twin| self.is_available(twin) && usable(self, twin))
            && self.context.fire("number")
        {
            return self.share(twin, instruction.flags);
        }
        let value = self.build(instruction, renewed);
        self.remember(key, value, twin);
        value
    }

    /// Builds an instruction that depends on its operands alone, unless it has a twin that dominates it.
    pub(super) fn emit_pure(&mut self, instruction: Instruction<'_>) -> Value {
        self.number(instruction, |_, _| true)
    }

    /// Builds a pointer to a member. It is pure, and cancels with nothing.
    #[inline(never)]
    pub(crate) fn emit_member(&mut self, ty: ValueType, flags: Flags, parent: Value, index: u32) -> Value {
        let operands = [parent.into()];
        let member = Instruction::new(Operation::Deref(Deref::Member(index)), ty, &operands);
        self.number_inline(member.with_flags(flags), None, |_, _| true)
    }

    /// The same for an element.
    #[inline(never)]
    pub(crate) fn emit_element(&mut self, ty: ValueType, flags: Flags, parent: Value, index: Value) -> Value {
        let operands = [parent.into(), index.into()];
        let element = Instruction::new(Operation::Deref(Deref::Element), ty, &operands);
        self.number_inline(element.with_flags(flags), None, |_, _| true)
    }

    /// Builds arithmetic that has no twin at hand, as early as pays.
    #[inline(always)]
    pub(super) fn place(
        &mut self,
        key: Key,
        instruction: Instruction<'_>,
        [twin, renewed]: [Option<Value>; 2],
        movable: bool,
    ) -> Value {
        let movable = movable && self.features.contains(Features::HOIST);
        if let Some(twin) = twin.filter(|&twin| movable && self.hoist_twin(twin)) {
            return self.share(twin, instruction.flags);
        }
        let value = self.build(instruction, renewed);
        self.remember(key, value, twin);
        if !self.state.loop_headers.is_empty() && movable {
            self.hoist_invariant(value);
        }
        value
    }

    /// Moves `twin` up to where it dominates what is being built, if it does not and that pays.
    #[inline(never)]
    fn hoist_twin(&mut self, twin: Value) -> bool {
        let Some(block) = self.body().block(twin).filter(|_| !self.is_available(twin)) else { return false };
        let shared = self.state.dominators.shared_with(block);
        let moves = !self.are_both_in_cases(block, shared) && self.context.fire("hoist-twin");
        if moves {
            self.body_mut().move_to(twin, shared, None);
        }
        moves
    }

    /// Moves `value` out of the open loops that do not change it.
    #[inline(never)]
    fn hoist_invariant(&mut self, value: Value) {
        if !is_offset(self.body(), value)
            && let Some(header) = self.invariant_in(self.body().operands(value))
            && self.context.fire("hoist-invariant")
        {
            for index in 0..=self.body().operands(value).len() {
                let moved = self.body().operands(value).get(index).map_or(value, |operand| operand.value);
                if self.body().block(moved) > Some(header) {
                    self.body_mut().move_to(moved, header, None);
                }
            }
        }
    }

    /// Whether `twin` and what is being built are both in cases of a switch after `shared`. Most
    /// paths from there then need neither.
    fn are_both_in_cases(&self, twin: Block, shared: Block) -> bool {
        let body = self.body();
        let is_in_case = |block| {
            std::iter::successors(body.parent(block), |&inner| body.parent(body.header(inner)))
                .take(MOST_NESTING)
                .take_while(|&construct| body.header(construct) >= shared)
                .any(|construct| body.kind(construct) == ConstructKind::Switch)
        };
        is_in_case(twin) && self.builder.current_block().is_some_and(is_in_case)
    }

    /// The block before the outermost open loop in which the operands do not change.
    #[inline]
    fn invariant_in(&self, operands: &[Source]) -> Option<Block> {
        let (body, headers) = (self.body(), &self.state.loop_headers);
        let base = |value| if is_offset(body, value) { body.operand(value, 0) } else { value };
        let latest = operands.iter().map(|operand| body.block(base(operand.value))).max().flatten();
        headers.get(headers.partition_point(|&header| Some(header) < latest)).copied()
    }
}

/// Whether it is a base plus a constant. An access mostly takes that in for nothing, so it leaves a loop
/// only with a user.
#[inline(always)]
fn is_offset(body: &Body, value: Value) -> bool {
    matches!(body.operation(value), Operation::Alu(AluOp::Iadd))
        && body.constant(body.operand(value, 1)).is_some()
}
