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

use nacre_ir::{Block, Body, Build, Instruction, Operation, Value};

use super::Simplifier;
use crate::features::Features;

/// The keys are small integers that the input does not choose, so one multiplication mixes enough.
struct Mixer(u64);

impl Hasher for Mixer {
    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    #[inline]
    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0 = (self.0.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
}

/// The hash of an instruction, its flags and type aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Key(u32);

impl Key {
    #[inline(always)]
    pub(super) fn of(instruction: &Instruction<'_>) -> Self {
        let mut mixer = Mixer(0);
        match instruction.operation {
            Operation::Alu(op) => mixer.write_u32(op as u32),
            _ => mixer = Self::mix_other(instruction),
        }
        instruction.operands.iter().for_each(|operand| operand.hash(&mut mixer));
        Self((mixer.0 >> 32) as u32)
    }

    fn mix_other(instruction: &Instruction<'_>) -> Mixer {
        let mut mixer = Mixer(0);
        instruction.operation.hash(&mut mixer);
        mixer.write_u32(instruction.attributes.iter().fold(0, |all, word| all.rotate_left(7) ^ word));
        mixer
    }

    #[inline]
    fn wide(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.0)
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
    #[inline]
    pub(super) fn twin(&self, key: Key, instruction: &Instruction<'_>) -> Option<Value> {
        let same = |&(value, known): &(Value, Key)| known == key && is_same(self.body(), value, instruction);
        self.state.numbered.find(key.wide(), same).map(|entry| entry.0)
    }

    /// Lets `twin` stand for `instruction` too.
    #[inline]
    pub(super) fn share(&mut self, twin: Value, instruction: &Instruction<'_>) -> Value {
        let flags = self.body().flags(twin).merge(instruction.flags);
        self.body_mut().set_flags(twin, flags);
        twin
    }

    /// Makes `value` the latest of its kind, in place of `twin`.
    #[inline]
    pub(super) fn remember(&mut self, key: Key, value: Value, twin: Option<Value>) {
        if !self.features.contains(Features::NUMBER) {
            return;
        }
        match twin.and_then(|twin| self.state.numbered.find_mut(key.wide(), |entry| entry.0 == twin)) {
            Some(entry) => entry.0 = value,
            None => _ = self.state.numbered.insert_unique(key.wide(), (value, key), |entry| entry.1.wide()),
        }
    }

    /// Builds an instruction, unless it has a twin that dominates it and that `usable` accepts.
    #[inline]
    pub(super) fn number(
        &mut self,
        instruction: Instruction<'_>,
        usable: impl Fn(&Self, Value) -> bool,
    ) -> Value {
        let key = Key::of(&instruction);
        let twin = self.twin(key, &instruction);
        if let Some(twin) = twin.filter(|&twin| self.is_available(twin) && usable(self, twin)) {
            return self.share(twin, &instruction);
        }
        let value = self.builder.emit(instruction).value;
        self.remember(key, value, twin);
        value
    }

    /// Builds arithmetic that has no twin at hand, as early as pays.
    #[inline]
    pub(super) fn place(
        &mut self,
        key: Key,
        instruction: Instruction<'_>,
        twin: Option<Value>,
        movable: bool,
    ) -> Value {
        let movable = movable && self.features.contains(Features::HOIST);
        if movable
            && let Some(twin) = twin
            && let Some(shared) =
                self.body().block(twin).and_then(|block| self.state.dominators.shared_with(block))
            && self.context.fire("hoist-twin")
        {
            self.body_mut().move_to(twin, shared, None);
            return self.share(twin, &instruction);
        }
        let value = self.builder.emit(instruction).value;
        self.remember(key, value, twin);
        if movable
            && let Some(header) = self.invariant_in(&instruction)
            && self.context.fire("hoist-invariant")
        {
            self.body_mut().move_to(value, header, None);
        }
        value
    }

    /// The block before the outermost open loop in which the operands do not change.
    #[inline]
    fn invariant_in(&self, instruction: &Instruction<'_>) -> Option<Block> {
        let headers = &self.state.loop_headers;
        headers.last()?;
        let latest =
            instruction.operands.iter().map(|operand| self.body().block(operand.value)).max().flatten();
        headers.get(headers.partition_point(|&header| Some(header) < latest)).copied()
    }
}
