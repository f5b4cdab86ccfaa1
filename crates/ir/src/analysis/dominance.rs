//! Which blocks control must pass on its way to which.
//!
//! Blocks are in program order and back edges lead only to blocks that dominate them, so one pass
//! suffices: a block's immediate dominator is the common dominator of its earlier predecessors.

use crate::{Block, Body, Role};

#[derive(Clone, Copy, Debug)]
struct Node {
    parent: Block,
    /// An ancestor, chosen as in a skew-binary list so that any is reached in logarithmic time.
    skip: Block,
    depth: u32,
    /// Its position in a preorder of the tree, and how many blocks it dominates.
    start: u32,
    size: u32,
}

/// The dominator tree of a body.
///
/// A merge block that nothing reaches hangs below its construct's header.
#[derive(Clone, Debug)]
pub struct Dominance {
    nodes: Vec<Node>,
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
        let count = body.blocks().len();
        let mut tree = Self { nodes: Vec::with_capacity(count), preorder: vec![Block::ENTRY; count] };
        tree.nodes.push(Node { parent: Block::ENTRY, skip: Block::ENTRY, depth: 0, start: 0, size: 1 });
        for block in body.blocks().skip(1) {
            let parent = match body.role(block) {
                Role::Entry => Block::ENTRY,
                Role::Arm(construct, _) => body.header(construct),
                Role::Merge(construct) => (body.predecessors(block).iter().copied())
                    .reduce(|common, next| tree.common_dominator(common, next))
                    .unwrap_or(body.header(construct)),
            };
            let above = tree.node(parent);
            let (first, second) = (tree.node(above.skip), tree.node(tree.node(above.skip).skip));
            let skip =
                if above.depth - first.depth == first.depth - second.depth { first.skip } else { parent };
            tree.nodes.push(Node { parent, skip, depth: above.depth + 1, start: 0, size: 1 });
        }
        // Going backwards, `start` first counts the blocks below later siblings.
        for index in (1..count).rev() {
            let Node { parent, size, .. } = tree.nodes[index];
            tree.nodes[index].start = tree.node(parent).size - 1;
            tree.nodes[parent.index()].size += size;
        }
        for index in 1..count {
            let Node { parent, size, start: later, .. } = tree.nodes[index];
            let start = tree.node(parent).start + tree.node(parent).size - later - size;
            tree.nodes[index].start = start;
            tree.preorder[start as usize] = Block::from_index(index);
        }
        tree
    }

    #[inline]
    fn node(&self, block: Block) -> Node {
        self.nodes[block.index()]
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself. Constant time.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let above = self.node(dominator);
        self.node(block).start.wrapping_sub(above.start) < above.size
    }

    /// The closest other block that dominates `block`. The entry has none.
    #[inline]
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        (block != Block::ENTRY).then(|| self.node(block).parent)
    }

    /// How many other blocks dominate `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.node(block).depth
    }

    /// The closest block that dominates both, in time logarithmic in their depth.
    pub fn common_dominator(&self, mut first: Block, mut second: Block) -> Block {
        if self.depth(first) < self.depth(second) {
            std::mem::swap(&mut first, &mut second);
        }
        let depth = self.depth(second);
        while self.depth(first) > depth {
            let Node { parent, skip, .. } = self.node(first);
            first = if self.depth(skip) >= depth { skip } else { parent };
        }
        while first != second {
            let (left, right) = (self.node(first), self.node(second));
            (first, second) =
                if left.skip == right.skip { (left.parent, right.parent) } else { (left.skip, right.skip) };
        }
        first
    }

    /// The first block from `start` on that dominates `block`, which is not before `start`.
    pub(super) fn first_dominator_from(&self, start: Block, mut block: Block) -> Block {
        while self.immediate_dominator(block).is_some_and(|parent| parent >= start) {
            let Node { parent, skip, .. } = self.node(block);
            block = if skip >= start { skip } else { parent };
        }
        block
    }

    /// The blocks that `block` dominates, itself first, each before those that it dominates.
    pub fn dominated(&self, block: Block) -> &[Block] {
        let Node { start, size, .. } = self.node(block);
        &self.preorder[start as usize..][..size as usize]
    }

    /// The blocks whose immediate dominator is `block`, in program order.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let mut rest = &self.dominated(block)[1..];
        std::iter::from_fn(move || {
            let child = *rest.first()?;
            rest = &rest[self.node(child).size as usize..];
            Some(child)
        })
    }
}
