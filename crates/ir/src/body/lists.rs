//! Lists of blocks that take little room in the tree, since nearly all have one or two.

use smallvec::SmallVec;

use super::Body;
use crate::{Block, Case, Location};

/// The predecessors of a block, or the arms of a construct.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockList {
    /// Up to two, how many it has. Beyond that, [`LONG`] more than its place among the long lists.
    code: u32,
    short: [Block; 2],
}

const LONG: u32 = 3;

impl BlockList {
    pub(crate) const EMPTY: Self = Self { code: 0, short: [Block::ENTRY; 2] };

    pub(crate) fn of(block: Block) -> Self {
        Self { code: 1, short: [block; 2] }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.code == 0
    }
}

/// What most bodies have none of.
#[derive(Clone, Debug, Default)]
pub(super) struct Rare {
    long_lists: Vec<SmallVec<[Block; 4]>>,
    /// The cases of each switch.
    pub(super) cases: Vec<Vec<Case>>,
    /// Empty unless source lines are kept.
    pub(super) locations: Vec<Option<Location>>,
    pub(super) notes: Option<Box<super::notes::Notes>>,
}

impl Body {
    #[inline]
    pub(crate) fn list<'a>(&'a self, list: &'a BlockList) -> &'a [Block] {
        list.short.get(..list.code as usize).unwrap_or_else(|| self.long_list(list.code))
    }

    #[inline(never)]
    fn long_list(&self, code: u32) -> &[Block] {
        self.rare.as_ref().map_or(&[], |rare| &rare.long_lists[(code - LONG) as usize])
    }

    /// The list that replaces `list` once it has `block` too, and the block's position in it.
    #[inline]
    #[must_use]
    pub(crate) fn appended(&mut self, mut list: BlockList, block: Block) -> (BlockList, u32) {
        let Some(free) = list.short.get_mut(list.code as usize) else {
            return self.appended_to_long(list, block);
        };
        *free = block;
        (BlockList { code: list.code + 1, ..list }, list.code)
    }

    fn appended_to_long(&mut self, mut list: BlockList, block: Block) -> (BlockList, u32) {
        let lists = &mut self.rare.get_or_insert_default().long_lists;
        if list.code < LONG {
            list.code = LONG + lists.len() as u32;
            lists.push(SmallVec::from_slice(&list.short));
        }
        let long = &mut lists[(list.code - LONG) as usize];
        long.push(block);
        (list, long.len() as u32 - 1)
    }
}
