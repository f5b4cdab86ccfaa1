//! Copying phis, however the edges that lead to them change.
//!
//! Each old phi has a slot for each of its parts. A jump writes the slots, and the phi reads them. So
//! the builder works out the operands, also for edges that are new and for jumps that take a detour.

use super::{Rebuild, Rebuilder};
use crate::{
    Block, Build, Construct, Flags, Operation, Role, SideTable, Slot, Source, Terminator, Value, ValueType,
};

/// The slots of one phi, which are consecutive.
#[derive(Clone, Copy, Debug)]
struct Slots {
    first: Slot,
    count: u32,
}

impl Slots {
    fn iter(self) -> impl ExactSizeIterator<Item = Slot> {
        (0..self.count as usize).map(move |part| Slot::from_index(self.first.index() + part))
    }
}

/// Both tables stay empty for a body without phis.
#[derive(Debug, Default)]
pub(super) struct Incoming {
    slots: SideTable<Value, Option<Slots>>,
    /// For a construct that phis follow, the new block from which it was entered.
    entered: SideTable<Construct, Option<Block>>,
    /// Memory for the lists that the hooks fill.
    types: Vec<ValueType>,
    sources: Vec<Source>,
}

impl Rebuilder<'_> {
    #[inline]
    fn slots_of(&mut self, phi: Value, hooks: &mut impl Rebuild) -> Slots {
        self.incoming.slots.get(phi).copied().flatten().unwrap_or_else(|| self.add_slots(phi, hooks))
    }

    fn add_slots(&mut self, phi: Value, hooks: &mut impl Rebuild) -> Slots {
        let (old_type, flags) = (self.old.ty(phi), self.old.flags(phi));
        let mut types = std::mem::take(&mut self.incoming.types);
        types.clear();
        types.push(old_type);
        hooks.phi_types(self, phi, &mut types);
        let mut first = None;
        for &ty in &types {
            // A number that is relaxed says nothing about its halves, or about a wider one.
            let flags = if ty.bits() == old_type.bits() { flags } else { flags.without(Flags::PERMISSIONS) };
            first = first.or(Some(self.builder.add_slot_with(ty, flags)));
        }
        let slots = Slots { first: first.expect("a phi has a type"), count: types.len() as u32 };
        self.incoming.types = types;
        if self.incoming.slots.bound() == 0 {
            self.incoming.slots = self.old.value_table(None);
        }
        *self.incoming.slots[phi].insert(slots)
    }

    /// Gives the old `phi` a source for each of its parts, for a jump of the pass's own that follows.
    ///
    /// # Panics
    /// Unless there is a source for each of the phi's [types](Rebuild::phi_types).
    pub fn give(&mut self, phi: Value, sources: &[Source], hooks: &mut impl Rebuild) {
        let slots = self.slots_of(phi, hooks);
        self.write(slots, sources);
    }

    #[inline]
    fn write(&mut self, slots: Slots, sources: &[Source]) {
        let slots = slots.iter();
        assert!(slots.len() == sources.len(), "a phi and its operand are split differently");
        for (slot, &source) in slots.zip(sources) {
            self.builder.write_slot(slot, source);
        }
    }

    /// Gives the phis that `block` leads to their operands. Call it at the end of the block's copy.
    ///
    /// # Errors
    /// The first that a hook gives.
    #[inline]
    pub fn take_edges<H: Rebuild>(&mut self, block: Block, hooks: &mut H) -> Result<(), H::Error> {
        let old = self.old;
        let Terminator::Enter(construct) = old.terminator(block) else {
            return old.jump(block).map_or(Ok(()), |(target, edge)| self.take_edge(target, edge, hooks));
        };
        if old.phis(old.merge(construct)).next().is_some() {
            *self.incoming.entered.entry(construct) = self.builder.current_block();
        }
        old.arms(construct).iter().try_for_each(|&arm| self.take_edge(arm, 0, hooks))
    }

    #[inline]
    fn take_edge<H: Rebuild>(&mut self, target: Block, edge: usize, hooks: &mut H) -> Result<(), H::Error> {
        let old = self.old;
        for phi in old.phis(target) {
            let slots = self.slots_of(phi, hooks);
            let (operand, mut sources) = (old.operand(phi, edge), std::mem::take(&mut self.incoming.sources));
            sources.clear();
            self.add_parts(operand, &mut sources);
            hooks.phi_operand(self, phi, operand, &mut sources)?;
            self.write(slots, &sources);
            self.incoming.sources = sources;
        }
        Ok(())
    }

    /// Copies the phis of `block`, and gives its first other instruction.
    #[inline]
    pub(super) fn copy_phis<H: Rebuild>(
        &mut self,
        block: Block,
        hooks: &mut H,
    ) -> Result<Option<Value>, H::Error> {
        let old = self.old;
        let is_phi = |&value: &Value| old.operation(value) == Operation::Phi;
        let (mut next, mut last_made) = (old.first(block), None);
        if next.filter(is_phi).is_none() {
            return Ok(next);
        }
        while let Some(phi) = next.filter(is_phi).filter(|_| self.builder.is_reachable()) {
            self.copy_phi(block, phi, &mut last_made, hooks);
            next = old.next(phi);
        }
        for phi in old.phis(block) {
            if self.builder.is_reachable() {
                self.builder.set_flags(old.flags(phi).without(Flags::PERMISSIONS));
                self.builder.set_location(old.location(phi).map(|location| hooks.location(location)));
                let edit = hooks.phi(self, phi)?;
                self.apply(phi, edit);
                self.builder.set_flags(Flags::NONE);
            }
        }
        Ok(next)
    }

    fn copy_phi(
        &mut self,
        block: Block,
        phi: Value,
        last_made: &mut Option<Value>,
        hooks: &mut impl Rebuild,
    ) {
        let (old, slots) = (self.old, self.slots_of(phi, hooks));
        let is_at_start = self.started == self.builder.current_block().map(|current| (block, current));
        // A path that writes nothing must not bring along what an earlier trip of a loop wrote.
        let entered = match old.role(block) {
            Role::Merge(construct) => self.incoming.entered.get(construct).copied().flatten(),
            _ => None,
        };
        let mut parts = std::mem::take(&mut self.incoming.sources);
        parts.clear();
        for slot in slots.iter() {
            parts.push(if is_at_start {
                let copy = self.builder.add_phi_of_slot(slot, *last_made, entered);
                if let Some(location) = old.location(phi) {
                    self.builder.body_mut().set_location(copy, hooks.location(location));
                }
                (*last_made.insert(copy)).into()
            } else {
                self.builder.forget_slot_at(slot, entered);
                let source = self.builder.read_slot(slot);
                // No phi may have been needed to carry the flag.
                self.builder.body_mut().inherit_non_uniform(source.value, old.flags(phi));
                source
            });
        }
        _ = self.split(phi, &parts);
        self.incoming.sources = parts;
    }
}
