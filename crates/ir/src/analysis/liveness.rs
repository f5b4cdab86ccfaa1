//! Which values are still needed where.
//!
//! Each value is followed backwards from its uses to its definition, so the cost is that of the
//! result: the sum of the lengths of the live ranges, in blocks.

use super::{Lists, Use};
use crate::{Block, Body, Operation, SideTable, Value};

/// The values that are live at the start and at the end of each block.
///
/// Parameters are live from before the entry. Constants, undefs and pointers to variables need no
/// register, and are left out.
#[derive(Clone, Debug)]
pub struct Liveness {
    live_in: Lists<Value>,
    live_out: Lists<Value>,
}

fn is_tracked(body: &Body, value: Value) -> bool {
    body.block(value).is_some() || matches!(body.operation(value), Operation::Parameter(_))
}

fn is_by_phi(body: &Body, place: Use) -> bool {
    matches!(place, Use::Operand(user, _) if body.operation(user) == Operation::Phi)
}

impl Body {
    /// The values that are live between blocks.
    pub fn liveness(&self) -> &Liveness {
        self.analyses.of_instructions().liveness.get_or_init(|| Liveness::new(self))
    }

    /// Whether `value`, which is defined by then, is still needed after `instruction`. This walks
    /// the rest of the block.
    pub fn is_live_after(&self, value: Value, instruction: Value) -> bool {
        let Some(block) = self.block(instruction).filter(|_| is_tracked(self, value)) else { return false };
        let reads = |user: Value| {
            self.operation(user) != Operation::Phi
                && self.operands(user).iter().any(|read| read.value == value)
        };
        self.liveness().is_live_out(value, block)
            || self.block_operand(block) == Some(value)
            || std::iter::successors(self.next(instruction), |&user| self.next(user)).any(reads)
    }
}

/// The `(block, value)` pairs so far, and the last value of each block, which stops repeats.
struct Marks(Vec<(u32, Value)>, SideTable<Block, Option<Value>>);

impl Marks {
    fn add(&mut self, block: Block, value: Value) -> bool {
        let is_new = self.1[block].replace(value) != Some(value);
        self.0.extend(is_new.then_some((block.index() as u32, value)));
        is_new
    }
}

impl Liveness {
    fn new(body: &Body) -> Self {
        let (count, users) = (body.blocks().len(), body.users());
        let [mut live_in, mut live_out] = [(); 2].map(|()| Marks(Vec::new(), body.block_table(None)));
        let mut needed = Vec::new();
        for value in body.values().filter(|&value| is_tracked(body, value)) {
            for &place in users.of(value) {
                if is_by_phi(body, place) {
                    live_out.add(place.block(body), value);
                }
                needed.push(place.block(body));
            }
            while let Some(block) = needed.pop() {
                if body.block(value) != Some(block) && live_in.add(block, value) {
                    needed.extend(
                        body.predecessors(block).iter().filter(|&&before| live_out.add(before, value)),
                    );
                }
            }
        }
        Self { live_in: Lists::new(count, &live_in.0), live_out: Lists::new(count, &live_out.0) }
    }

    /// The values that are live at the start of `block`, sorted. Its own phis are not among them.
    pub fn live_in(&self, block: Block) -> &[Value] {
        self.live_in.get(block.index())
    }

    /// The values that are live after `block`, sorted, with those that it hands to phis.
    pub fn live_out(&self, block: Block) -> &[Value] {
        self.live_out.get(block.index())
    }

    /// Whether `value` is live at the start of `block`.
    pub fn is_live_in(&self, value: Value, block: Block) -> bool {
        self.live_in(block).binary_search(&value).is_ok()
    }

    /// Whether `value` is live after `block`.
    pub fn is_live_out(&self, value: Value, block: Block) -> bool {
        self.live_out(block).binary_search(&value).is_ok()
    }
}
