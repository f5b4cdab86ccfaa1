//! Which blocks dominate the one that is being built.

use nacre_ir::{Block, Body};

#[derive(Debug, Default)]
pub(super) struct Dominators {
    /// Each block's immediate dominator, and whether it dominates the current block.
    blocks: Vec<(Block, bool)>,
    current: Option<Block>,
}

impl Dominators {
    pub(super) fn reset(&mut self) {
        self.blocks.clear();
        self.blocks.push((Block::ENTRY, true));
        self.current = Some(Block::ENTRY);
    }

    /// Whether `block` dominates the current block. Floating values, which have none, always do.
    #[inline]
    pub(super) fn covers(&self, block: Option<Block>) -> bool {
        block.is_none_or(|block| self.blocks[block.index()].1)
    }

    fn parent(&self, block: Block) -> Block {
        self.blocks[block.index()].0
    }

    /// The last block that dominates both `block` and the current one, if it is near.
    pub(super) fn shared_with(&self, block: Block) -> Option<Block> {
        const REACH: usize = 32;
        let ancestors = std::iter::successors(Some(block), |&block| Some(self.parent(block)));
        ancestors.take(REACH).find(|&block| self.covers(Some(block)))
    }

    fn meet(&self, mut first: Block, mut second: Block) -> Block {
        while first != second {
            if first > second { first = self.parent(first) } else { second = self.parent(second) }
        }
        first
    }

    /// Takes in the blocks that are new, and makes the last of them current.
    pub(super) fn advance(&mut self, body: &Body) {
        for block in (self.blocks.len()..body.blocks().len()).map(Block::from_index) {
            // Backwards, so that a long row of exits is climbed once.
            let predecessors = body.predecessors(block).iter().rev().copied().filter(|&other| other < block);
            let parent = predecessors.reduce(|first, second| self.meet(first, second));
            self.blocks.push((parent.unwrap_or(Block::ENTRY), false));
        }
        let last = Block::from_index(self.blocks.len() - 1);
        if !body.is_reachable(last) {
            return;
        }
        let (mut old, mut new) = (self.current.replace(last).unwrap_or(Block::ENTRY), last);
        while old != new {
            let entered = new > old;
            let side = if entered { &mut new } else { &mut old };
            self.blocks[side.index()].1 = entered;
            *side = self.blocks[side.index()].0;
        }
    }
}
