//! How loops nest, and how they are left.

use crate::{Block, Body, Construct, ConstructKind, Role, SideTable, Terminator};

/// The loops of a body, and which of them each block is in.
#[derive(Clone, Debug)]
pub struct Loops {
    /// Each loop with its header.
    loops: Vec<(Construct, Block)>,
    /// The innermost loop and the depth of each block.
    blocks: SideTable<Block, (Option<Construct>, u32)>,
}

impl Body {
    /// The nest of loops.
    pub fn loops(&self) -> &Loops {
        self.analyses.of_control_flow().loops.get_or_init(|| Loops::new(self))
    }

    /// The blocks inside a loop that jump to its start.
    ///
    /// # Panics
    /// If `repeat` is no loop.
    pub fn latches(&self, repeat: Construct) -> &[Block] {
        assert_eq!(self.kind(repeat), ConstructKind::Loop);
        &self.predecessors(self.arms(repeat)[0])[1..]
    }

    /// The blocks inside `construct` that jump out of it, or return. This walks its blocks.
    pub fn exits(&self, construct: Construct) -> impl Iterator<Item = Block> {
        self.blocks_in(construct).filter(move |&block| match self.jump(block) {
            Some((target, _)) => !self.contains(construct, target),
            None => self.terminator(block) == Terminator::Return,
        })
    }
}

impl Loops {
    fn new(body: &Body) -> Self {
        let mut nest = Self { loops: Vec::new(), blocks: Vec::with_capacity(body.blocks().len()).into() };
        for block in body.blocks() {
            let place = match body.role(block) {
                Role::Entry => (None, 0),
                Role::Arm(construct, _) if body.kind(construct) == ConstructKind::Loop => {
                    nest.loops.push((construct, body.header(construct)));
                    (Some(construct), nest.depth(body.header(construct)) + 1)
                }
                Role::Arm(construct, _) | Role::Merge(construct) => nest.blocks[body.header(construct)],
            };
            nest.blocks.push(place);
        }
        nest
    }

    /// Every loop, each before those inside it.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Construct> + ExactSizeIterator {
        self.loops.iter().map(|entry| entry.0)
    }

    /// The innermost loop around `block`.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Construct> {
        self.blocks[block].0
    }

    /// How many loops are around `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.blocks[block].1
    }

    /// The innermost loop around the loop `inner`.
    pub fn parent(&self, inner: Construct) -> Option<Construct> {
        let position = self.loops.binary_search_by_key(&inner, |entry| entry.0).ok()?;
        self.innermost(self.loops[position].1)
    }
}
