//! Checks that a definition dominates a use, in a body that is still being built.
//!
//! Nearly always the definition is in a list of the tree that is still open, which settles it. The
//! rest use a dominator tree that is grown on demand.

use nacre_ir::{Block, Body, Build};

use crate::context::Context;
use crate::error::Result;
use crate::graph::Tree;

#[derive(Default)]
pub(super) struct Dominators(Tree);

impl Dominators {
    fn dominates(&mut self, body: &Body, earlier: Block, later: Block) -> bool {
        let tree = &mut self.0;
        for number in tree.grow(later.index() + 1) {
            let predecessors = body.predecessors(Block::from_index(number as usize));
            let forward =
                predecessors.iter().map(|block| block.index() as u32).filter(|&block| block < number);
            let parent = forward.reduce(|left, right| tree.common_ancestor(left, right));
            tree.attach(number, parent.unwrap_or(0));
        }
        let earlier = earlier.index() as u32;
        tree.ancestor(later.index() as u32, tree.depth(earlier)) == earlier
    }
}

impl Context<'_> {
    /// Checks a use of `id`, which was defined in an earlier block.
    pub(crate) fn check_dominance(&mut self, id: u32, block: Block) -> Result<()> {
        let Some(current) = self.builder.current_block() else { return Ok(()) };
        let body = self.builder.body();
        let is_open = body.parent(block).is_none_or(|construct| {
            body.merge(construct) > current && body.arms(construct).last().is_some_and(|&arm| arm <= block)
        });
        ensure!(
            is_open || self.frame.dominators.dominates(body, block, current),
            "the definition of %{id} does not dominate this use"
        );
        Ok(())
    }
}
