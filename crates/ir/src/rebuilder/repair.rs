//! Keeping the new body in SSA form when a definition no longer dominates its use.
//!
//! ```text
//! if %c { kill } else { %x = fadd ... }          if %c { demote } else { %x = fadd ... }
//!                                          =>    %y = phi then: undef, else: %x
//! store @out, %x                                 store @out, %y
//! ```
//!
//! Nothing is prepared for this. Each use tests whether the definition is in a list of the tree that
//! is still open, which it nearly always is. Only the others ask a dominator tree, and only those that
//! fail there get a slot.

use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

use super::Rebuilder;
use crate::analysis::DominatorTree;
use crate::{Block, Build, Instruction, Operation, Slot, Source, Value};

/// All handles here belong to the new body.
#[derive(Debug, Default)]
pub(super) struct Repairs {
    dominators: DominatorTree<Block>,
    /// The slot that holds a value for the uses that it does not dominate.
    kept: HashMap<Value, Slot>,
    /// The latest copy of a pointer or a handle that has been computed again.
    recomputed: HashMap<Value, Value>,
}

impl Rebuilder<'_> {
    /// What stands here for a source of the new body that was built anywhere earlier.
    #[doc(hidden)]
    #[inline]
    pub fn repaired(&mut self, source: Source) -> Source {
        if self.is_at_hand(source.value) {
            source
        } else {
            self.repair(source.value).swizzled(source.swizzle)
        }
    }

    #[inline]
    fn is_at_hand(&mut self, value: Value) -> bool {
        let home = self.builder.body().block(value);
        home == self.builder.current_block()
            || home.is_none_or(|home| self.builder.is_in_open_list(home) || self.dominates_present(home))
    }

    #[inline(never)]
    fn dominates_present(&mut self, home: Block) -> bool {
        let Some(current) = self.builder.current_block() else { return true };
        self.repairs.dominators.catch_up(self.builder.body());
        self.repairs.dominators.dominates(home, current)
    }

    /// Whether `value` may have no phi, but is the same wherever it is computed.
    fn is_recomputed(&self, value: Value) -> bool {
        let (globals, body) = (self.builder.globals(), self.builder.body());
        let instruction = body.instruction(value);
        !globals.types().may_have_phi(instruction.ty)
            && instruction.operation != Operation::Phi
            && globals.motion(body, &instruction).is_pure()
    }

    /// What stands here for `value`, unless it first has to be computed again.
    fn stand_in(&mut self, value: Value) -> Option<Source> {
        if self.is_at_hand(value) {
            return Some(value.into());
        }
        if self.is_recomputed(value) {
            let latest = self.repairs.recomputed.get(&value).copied();
            return latest.filter(|&copy| self.is_at_hand(copy)).map(Source::from);
        }
        let slot = *self.repairs.kept.entry(value).or_insert_with(|| self.builder.add_slot_holding(value));
        Some(self.builder.read_slot(slot))
    }

    #[cold]
    fn repair(&mut self, value: Value) -> Source {
        // Each waits for the one after it, which is among its operands.
        let mut wanted: SmallVec<[Value; 8]> = smallvec![];
        loop {
            let next = wanted.last().copied().unwrap_or(value);
            if let Some(source) = self.stand_in(next) {
                if wanted.pop().is_none() {
                    return source;
                }
            } else if let Err(missing) = self.recompute(next) {
                wanted.push(missing);
            }
        }
    }

    /// Computes `value` again here, or gives an operand that has to be computed first.
    fn recompute(&mut self, value: Value) -> Result<(), Value> {
        let Instruction { operation, ty, flags, operands, attributes } =
            self.builder.body().instruction(value);
        let (mut operands, attributes) =
            (SmallVec::<[_; 4]>::from(operands), SmallVec::<[_; 4]>::from(attributes));
        for operand in &mut operands {
            *operand = self.stand_in(operand.value).ok_or(operand.value)?;
        }
        let instruction = Instruction { operation, ty, flags, operands: &operands, attributes: &attributes };
        let copy = self.builder.instruction(instruction).value;
        if let Some(location) = self.builder.body().location(value) {
            self.builder.body_mut().set_location(copy, location);
        }
        self.repairs.recomputed.insert(value, copy);
        Ok(())
    }
}
