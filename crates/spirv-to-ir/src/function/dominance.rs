//! Checks that a definition dominates a use, in a body that is still being built.
//!
//! Nearly always the definition is in a list of the tree that is still open, which settles it. The
//! rest use a dominator tree that is grown on demand, with skew-binary jumps for logarithmic walks.

use nacre_ir::{Block, Body, Build};

use crate::context::Context;
use crate::error::Result;

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    jump: u32,
    depth: u32,
}

#[derive(Default)]
pub(super) struct Dominators(Vec<Node>);

impl Dominators {
    fn node(&self, block: u32) -> Node {
        self.0[block as usize]
    }

    fn ancestor(&self, mut block: u32, depth: u32) -> u32 {
        while self.node(block).depth > depth {
            let node = self.node(block);
            block = if self.node(node.jump).depth >= depth { node.jump } else { node.parent };
        }
        block
    }

    fn common(&self, left: u32, right: u32) -> u32 {
        let depth = self.node(left).depth.min(self.node(right).depth);
        let (mut left, mut right) = (self.ancestor(left, depth), self.ancestor(right, depth));
        while left != right {
            let (one, other) = (self.node(left), self.node(right));
            (left, right) =
                if one.jump == other.jump { (one.parent, other.parent) } else { (one.jump, other.jump) };
        }
        left
    }

    fn dominates(&mut self, body: &Body, earlier: Block, later: Block) -> bool {
        if self.0.is_empty() {
            self.0.push(Node { parent: 0, jump: 0, depth: 0 });
        }
        for number in self.0.len()..=later.index() {
            let predecessors =
                body.predecessors(Block::from_index(number)).iter().map(|block| block.index() as u32);
            let forward = predecessors.filter(|&block| (block as usize) < number);
            let parent = forward.reduce(|left, right| self.common(left, right)).unwrap_or(0);
            let above = self.node(parent);
            let far = self.node(above.jump);
            let is_even = above.depth - far.depth == far.depth - self.node(far.jump).depth;
            self.0.push(Node {
                parent,
                jump: if is_even { far.jump } else { parent },
                depth: above.depth + 1,
            });
        }
        let earlier = earlier.index() as u32;
        self.ancestor(later.index() as u32, self.node(earlier).depth) == earlier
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
