//! Turning mutable locals into SSA values while a body is built.
//!
//! A slot remembers its writes, in program order. A read finds the last write before it; the tree
//! then says at once whether that write is the answer or in which block the paths that matter
//! meet. Only there is a phi made, and its operands are reads at the ends of the predecessors. So
//! the work is in step with the phis that are needed, however much code lies between.

mod rebuilding;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Build, Builder};
use crate::body::control::OPEN;
use crate::{Block, Body, ConstructKind, Flags, Role, SideTable, Slot, Source, Value, ValueType};

#[derive(Debug)]
struct SlotData {
    ty: ValueType,
    flags: Flags,
    /// The last write in each block that has one.
    writes: SmallVec<[(Block, Source); 2]>,
    /// The latest read or write.
    latest: Option<(Block, Source)>,
}

#[derive(Debug, Default)]
pub(super) struct Slots {
    data: SideTable<Slot, SlotData>,
    phis: HashMap<(Slot, Block), Value>,
    /// Phis whose operands can be looked up now.
    ready: Vec<(Slot, Value)>,
    /// Phis of closed loops that never write their slots. They wait until no loop is open: then a
    /// look passes all the loops that do not write either, without leaving a phi in each.
    unchanging: Vec<(Slot, Value)>,
    made: Vec<Value>,
    /// By block, the phi that was made there last, so that phis stand in the order of their reads.
    newest: SideTable<Block, Option<Value>>,
}

/// Where to look for a slot's value next.
enum Search {
    Found(Source),
    Unwritten,
    AtStartOf(Block),
}

/// Whether `block` is `first`, or follows it in its list at any depth.
fn is_in_rest_of_list(body: &Body, first: Block, block: Block) -> bool {
    first <= block
        && body.parent(first).is_none_or(|construct| {
            let arms = body.arms(construct);
            let next_arm = arms.get(arms.partition_point(|&arm| arm <= first));
            block < next_arm.copied().unwrap_or(body.merge(construct))
        })
}

/// Where the value at the end of `block` comes from.
fn search(body: &Body, writes: &[(Block, Source)], mut block: Block) -> Search {
    loop {
        let later = writes.partition_point(|write| write.0 <= block);
        let last = later.checked_sub(1).map(|position| writes[position]);
        let written = last.map_or(Block::ENTRY, |write| write.0);
        if let Role::Merge(construct) = body.role(block)
            && body.contains(construct, written)
        {
            return Search::AtStartOf(block);
        }
        // Leave the lists that start after the write, as long as no other path joins them.
        let mut list = body.list_start(block);
        let mut sibling = None;
        while (last.is_none() || written < list)
            && let Role::Arm(construct, _) = body.role(list)
        {
            let (header, merge) = (body.header(construct), body.merge(construct));
            if body.kind(construct) == ConstructKind::Loop {
                if merge == OPEN || writes.get(later).is_some_and(|write| write.0 < merge) {
                    return Search::AtStartOf(list);
                }
            } else if header < written {
                if body.predecessors(list).len() > 1 {
                    return Search::AtStartOf(list);
                }
                sibling = Some(header);
                break;
            }
            list = body.list_start(header);
        }
        if let Some(header) = sibling {
            block = header;
            continue;
        }
        let Some((mut inner, source)) = last else { return Search::Unwritten };
        if body.list_start(inner) == list {
            return Search::Found(source);
        }
        // The write is inside an earlier construct of this list.
        while let Some(construct) = body.parent(inner) {
            inner = body.header(construct);
            if body.list_start(inner) == list {
                return Search::AtStartOf(body.merge(construct));
            }
        }
        unreachable!("a block between two blocks of a list is inside that list");
    }
}

impl Builder<'_> {
    /// Adds a mutable local, undefined until it is written. Its phis get the builder's present
    /// [`RELAXATION`](Flags::RELAXATION) and [`NON_UNIFORM`](Flags::NON_UNIFORM).
    pub fn add_slot(&mut self, ty: ValueType) -> Slot {
        self.add_slot_with(ty, self.flags & (Flags::RELAXATION | Flags::NON_UNIFORM))
    }

    pub(crate) fn add_slot_with(&mut self, ty: ValueType, flags: Flags) -> Slot {
        self.slots.data.push(SlotData { ty, flags, writes: SmallVec::new(), latest: None })
    }

    /// Makes a slot that has not been used yet undefined in `block`, which dominates all its uses. In
    /// a loop, it then carries nothing from one trip to the next.
    #[doc(hidden)]
    pub fn start_slot_at(&mut self, slot: Slot, block: Block) {
        let undef = self.undef(self.slots.data[slot].ty);
        let data = &mut self.slots.data[slot];
        debug_assert!(data.latest.is_none(), "the slot has been used");
        data.writes.push((block, undef.into()));
    }

    /// Assigns to a slot.
    #[inline]
    pub fn write_slot(&mut self, slot: Slot, source: impl Into<Source>) {
        let Some(block) = self.current else { return };
        let write = (block, source.into());
        let data = &mut self.slots.data[slot];
        debug_assert_eq!(self.body.source_type(write.1), data.ty);
        match data.writes.last_mut() {
            Some(last) if last.0 == block => *last = write,
            _ => data.writes.push(write),
        }
        data.latest = Some(write);
    }

    /// The value that a slot has here. A phi that this makes in an open loop has no operands until
    /// the outermost loop closes, and [`finish`](Self::finish) removes it if it proves to be redundant.
    #[inline]
    pub fn read_slot(&mut self, slot: Slot) -> Source {
        let data = &self.slots.data[slot];
        let Some(block) = self.current else { return self.undef(data.ty).into() };
        if let Some((seen, source)) = data.latest
            && (seen == block || seen >= self.loop_start() && self.is_in_open_list(seen))
        {
            return source;
        }
        let source = self.look_up(slot, block);
        self.complete_phis(Vec::new());
        self.slots.data[slot].latest = Some((block, source));
        source
    }

    /// Whether the list of `block` is still being built, so that `block` dominates the present.
    #[inline]
    pub(crate) fn is_in_open_list(&self, block: Block) -> bool {
        self.body.parent(block).is_none_or(|construct| {
            self.body.merge(construct) == OPEN
                && self.body.arms(construct).last().is_some_and(|&arm| arm <= block)
        })
    }

    /// The value at the end of `block`. A new phi is queued for its operands.
    fn look_up(&mut self, slot: Slot, mut block: Block) -> Source {
        let SlotData { ty, flags, .. } = self.slots.data[slot];
        // A search climbs through each list around the block.
        if let Some(&(written, source)) = self.slots.data[slot].writes.last()
            && self.loop_start() <= written
            && is_in_rest_of_list(&self.body, written, block)
        {
            return source;
        }
        loop {
            let join = match search(&self.body, &self.slots.data[slot].writes, block) {
                Search::Found(source) => return source,
                Search::Unwritten => return self.undef(ty).into(),
                Search::AtStartOf(join) => join,
            };
            let open_loop = match self.body.role(join) {
                Role::Arm(construct, _) if self.body.kind(construct) == ConstructKind::Loop => {
                    Some(construct).filter(|&construct| self.body.merge(construct) == OPEN)
                }
                _ => None,
            };
            if let (&[only], None) = (self.body.predecessors(join), open_loop) {
                block = only;
                continue;
            }
            if let Some(&phi) = self.slots.phis.get(&(slot, join)) {
                return phi.into();
            }
            if self.slots.newest.bound() <= join.index() {
                self.slots.newest.resize(self.body.blocks.len(), None);
            }
            let newest = &mut self.slots.newest[join];
            let phi = self.body.add_phi(join, newest.filter(|&phi| self.body.has(phi)), ty);
            *newest = Some(phi);
            self.body.set_flags(phi, flags);
            self.slots.phis.insert((slot, join), phi);
            self.slots.made.push(phi);
            match open_loop {
                Some(construct) => {
                    let position = self.position(construct);
                    self.open[position].waiting.push((slot, phi));
                }
                None => self.slots.ready.push((slot, phi)),
            }
            return phi.into();
        }
    }

    /// Gives operands to the phis that waited for the loop that starts at `start`, which has just closed.
    pub(super) fn complete_loop(&mut self, start: Block, mut phis: Vec<(Slot, Value)>) {
        let Slots { data, unchanging, .. } = &mut self.slots;
        if self.open.last().is_some_and(|frame| frame.loop_start != Block::ENTRY) {
            let is_unwritten = |slot: Slot| data[slot].writes.last().is_none_or(|write| write.0 < start);
            unchanging.extend(phis.extract_if(.., |waiting| is_unwritten(waiting.0)));
        } else {
            phis.append(unchanging);
        }
        self.complete_phis(phis);
    }

    /// Gives operands to `phis`, to those that are queued, and to all that this makes in turn.
    pub(super) fn complete_phis(&mut self, mut phis: Vec<(Slot, Value)>) {
        self.slots.ready.append(&mut phis);
        let mut sources = SmallVec::<[Source; 8]>::new();
        while let Some((slot, phi)) = self.slots.ready.pop() {
            let Some(join) = self.body.block(phi) else { continue };
            sources.clear();
            for edge in 0..self.body.predecessors(join).len() {
                sources.push(self.look_up(slot, self.body.predecessors(join)[edge]));
            }
            self.body.set_phi_sources(phi, &sources);
        }
    }

    /// Removes the phis of slots that choose only between one value and themselves.
    pub(super) fn remove_redundant_phis(&mut self) {
        /// Each round can expose more, but what is left after a few is harmless.
        const ROUNDS: usize = 4;
        fn resolve(replacements: &mut [Option<Value>], value: Value) -> Value {
            let mut last = value;
            while let Some(&Some(next)) = replacements.get(last.index()) {
                last = next;
            }
            let mut step = value;
            while step != last {
                step = replacements[step.index()].replace(last).unwrap_or(last);
            }
            last
        }

        let (body, phis) = (&mut self.body, &mut self.slots.made);
        let mut replacements = Vec::new();
        for _ in 0..ROUNDS {
            let before = phis.len();
            phis.retain(|&phi| {
                let operands =
                    body.operands(phi).iter().map(|operand| resolve(&mut replacements, operand.value));
                let mut others = operands.filter(|&operand| operand != phi);
                let Some(only) = others.next().filter(|&first| others.all(|other| other == first)) else {
                    return body.has(phi);
                };
                replacements.resize(body.value_bound(), None);
                replacements[phi.index()] = Some(only);
                body.inherit_non_uniform(only, body.flags(phi));
                body.remove(phi);
                false
            });
            if phis.len() == before {
                break;
            }
            phis.reverse();
        }
        if !replacements.is_empty() {
            body.replace_uses(|value| replacements[value.index()].map(|_| resolve(&mut replacements, value)));
        }
    }
}
