//! Checks that a definition dominates a use, in a body that is still being built.
//!
//! Nearly always the definition is in a list of the tree that is still open, which settles it. The
//! rest use a dominator tree that is grown on demand.

use nacre_ir::{Block, Build};

use crate::context::Context;
use crate::error::Result;

impl Context<'_> {
    /// Checks a use of `id`, which was defined in an earlier block.
    pub(crate) fn check_dominance(&mut self, id: u32, block: Block) -> Result<()> {
        let Some(current) = self.builder.current_block() else { return Ok(()) };
        let body = self.builder.body();
        let is_open = body.parent(block).is_none_or(|construct| {
            body.merge(construct) > current && body.arms(construct).last().is_some_and(|&arm| arm <= block)
        });
        if !is_open {
            self.frame.dominators.catch_up(body);
            ensure!(
                self.frame.dominators.dominates(block, current),
                "the definition of %{id} does not dominate this use"
            );
        }
        Ok(())
    }
}
