//! Which blocks control must pass on its way to which.
//!
//! Blocks are in program order and back edges lead only to blocks that dominate them, so one pass
//! suffices: a block's immediate dominator is the common dominator of its earlier predecessors.

use super::DominatorTree;
use crate::{Block, Body, SideTable};

/// The blocks that one dominates, as a range of the tree's preorder.
#[derive(Clone, Copy, Debug)]
struct Span {
    start: u32,
    size: u32,
}

/// The dominator tree of a body.
///
/// A merge block that nothing reaches hangs below its construct's header.
#[derive(Clone, Debug)]
pub struct Dominance {
    tree: DominatorTree<Block>,
    spans: SideTable<Block, Span>,
    preorder: Vec<Block>,
}

impl Body {
    /// The dominator tree.
    pub fn dominance(&self) -> &Dominance {
        self.analyses.of_control_flow().dominance.get_or_init(|| Dominance::new(self))
    }
}

impl Dominance {
    fn new(body: &Body) -> Self {
        let mut tree = DominatorTree::with_capacity(body.blocks().len());
        tree.catch_up(body);
        let mut spans = body.block_table(Span { start: 0, size: 1 });
        // Going backwards, `start` first counts the blocks below later siblings.
        for block in body.blocks().skip(1).rev() {
            let parent = tree.parent(block);
            spans[block].start = spans[parent].size - 1;
            spans[parent].size += spans[block].size;
        }
        let mut preorder = vec![Block::ENTRY; body.blocks().len()];
        for block in body.blocks().skip(1) {
            let (Span { start: later, size }, above) = (spans[block], spans[tree.parent(block)]);
            let start = above.start + above.size - later - size;
            spans[block].start = start;
            preorder[start as usize] = block;
        }
        Self { tree, spans, preorder }
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself. Constant time.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let above = self.spans[dominator];
        self.spans[block].start.wrapping_sub(above.start) < above.size
    }

    /// The closest other block that dominates `block`. The entry has none.
    #[inline]
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        (block != Block::ENTRY).then(|| self.tree.parent(block))
    }

    /// How many other blocks dominate `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.tree.depth(block)
    }

    /// The closest block that dominates both, in time logarithmic in their depth.
    pub fn common_dominator(&self, first: Block, second: Block) -> Block {
        self.tree.common_dominator(first, second)
    }

    /// The first block from `start` on that dominates `block`, which is not before `start`.
    pub(crate) fn first_dominator_from(&self, start: Block, block: Block) -> Block {
        self.tree.climb_while(block, |dominator| dominator >= start)
    }

    /// The blocks that `block` dominates, itself first, each before those that it dominates.
    pub fn dominated(&self, block: Block) -> &[Block] {
        let Span { start, size } = self.spans[block];
        &self.preorder[start as usize..][..size as usize]
    }

    /// The blocks whose immediate dominator is `block`, in program order.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let mut rest = &self.dominated(block)[1..];
        std::iter::from_fn(move || {
            let child = *rest.first()?;
            rest = &rest[self.spans[child].size as usize..];
            Some(child)
        })
    }
}
