//! Which blocks dominate the one that is being built.

use nacre_ir::analysis::DominatorTree;
use nacre_ir::{Block, Body, SideTable};

/// The question comes up for every twin, so the path from the entry to the current block is marked.
#[derive(Debug, Default)]
pub(super) struct Dominators {
    tree: DominatorTree<Block>,
    /// Whether each block dominates the current one.
    is_on_path: SideTable<Block, bool>,
    current: Option<Block>,
}

impl Dominators {
    pub(super) fn reset(&mut self) {
        self.tree.clear();
        self.is_on_path.reset(1, true);
        self.current = Some(Block::ENTRY);
    }

    /// Whether `block` dominates the current block. Floating values, which have none, always do.
    #[inline]
    pub(super) fn covers(&self, block: Option<Block>) -> bool {
        block.is_none_or(|block| self.is_on_path[block])
    }

    /// The last block that dominates both the current one and `block`, which itself does not.
    pub(super) fn shared_with(&self, block: Block) -> Block {
        self.tree.parent(self.tree.climb_while(block, |block| !self.is_on_path[block]))
    }

    /// Takes in the blocks that are new, and makes the last of them current.
    pub(super) fn advance(&mut self, body: &Body) {
        if let Some(last) = body.blocks().next_back().filter(|&last| body.is_reachable(last)) {
            self.advance_to(body, last);
        }
    }

    /// The same, for any block that is reachable.
    pub(super) fn advance_to(&mut self, body: &Body, block: Block) {
        self.tree.catch_up(body);
        self.is_on_path.resize(body.blocks().len(), false);
        let (mut old, mut new) = (self.current.replace(block).unwrap_or(Block::ENTRY), block);
        while old != new {
            let entered = new > old;
            let side = if entered { &mut new } else { &mut old };
            self.is_on_path[*side] = entered;
            *side = self.tree.parent(*side);
        }
    }
}
