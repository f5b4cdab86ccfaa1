//! What the [`Rebuilder`](crate::Rebuilder) asks of slots besides reads and writes. It learns only
//! late that it needs a slot, so it writes into the past, which is sound until the slot is first read.

use smallvec::SmallVec;

use crate::body::control::OPEN;
use crate::{Block, Build, Builder, ConstructKind, Role, Slot, Value, ValueType};

impl Builder<'_> {
    #[inline]
    fn slot_type(&self, slot: Slot) -> ValueType {
        self.slots.data[slot].ty
    }

    /// Makes a slot undefined at the end of `block`, if there is one, unless it is written by then.
    pub(crate) fn forget_slot_at(&mut self, slot: Slot, block: Option<Block>) {
        if let Some(block) = block
            && self.slots.data[slot].writes.first().is_none_or(|first| block < first.0)
        {
            let nothing = self.undef(self.slot_type(slot));
            self.slots.data[slot].writes.insert(0, (block, nothing.into()));
        }
    }

    /// Adds a slot that was written with `value` where that is defined.
    pub(crate) fn add_slot_holding(&mut self, value: Value) -> Slot {
        let (ty, home) = (self.body.ty(value), self.body.block(value).expect("an instruction in a block"));
        // No use wants the value from an earlier trip of a loop, so none should carry it around.
        let mut loop_starts = SmallVec::<[Block; 4]>::new();
        let mut block = home;
        while let Some(construct) = self.body.parent(block) {
            if self.body.merge(construct) == OPEN {
                loop_starts.push(self.open[self.position(construct)].loop_start);
                break;
            }
            block = self.body.header(construct);
            loop_starts.extend((self.body.kind(construct) == ConstructKind::Loop).then(|| block.next()));
        }
        let (slot, nothing) = (self.add_slot_with(ty, self.body.flags_for_phi(value)), self.undef(ty).into());
        let forgotten =
            loop_starts.into_iter().rev().filter(|&start| start != home).map(|start| (start, nothing));
        self.slots.data[slot].writes = forgotten.chain([(home, value.into())]).collect();
        slot
    }

    /// Adds a phi of the slot's values to the present block, after the phi `after` or else first. It
    /// stays even if it is redundant, as a phi that closes a loop is. What was written before the block
    /// `entered` does not reach it.
    pub(crate) fn add_phi_of_slot(
        &mut self,
        slot: Slot,
        after: Option<Value>,
        entered: Option<Block>,
    ) -> Value {
        let block = self.current.expect("control gets here");
        let phi = self.body.add_phi(block, after, self.slot_type(slot));
        self.body.set_flags(phi, self.slots.data[slot].flags);
        if let Role::Arm(construct, _) = self.body.role(block)
            && self.body.kind(construct) == ConstructKind::Loop
        {
            let position = self.position(construct);
            self.open[position].waiting.push((slot, phi));
            // A back edge that writes nothing leaves the phi as it is.
            self.write_slot(slot, phi);
            return phi;
        }
        // Nearly always each predecessor has written the slot, and no other block has.
        let (writes, predecessors) = (&self.slots.data[slot].writes[..], self.body.predecessors(block));
        if writes.len() == predecessors.len()
            && writes.iter().zip(predecessors).all(|(write, &from)| write.0 == from)
        {
            match *writes {
                [(_, first), (_, second)] => self.body.set_phi_sources(phi, &[first, second]),
                _ => self
                    .body
                    .set_phi_sources(phi, &writes.iter().map(|write| write.1).collect::<SmallVec<[_; 8]>>()),
            }
        } else {
            self.forget_slot_at(slot, entered);
            self.complete_phis(vec![(slot, phi)]);
        }
        phi
    }
}
