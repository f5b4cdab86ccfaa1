//! The control-flow tree.
//!
//! A body, and each arm of a construct, is a list that alternates blocks and constructs, and
//! starts and ends with a block. Blocks are numbered in program order, so a construct is the range
//! of blocks between its header and its merge, and a walk of the tree is a loop over the blocks.
//!
//! Every block is reachable, except that a merge block to which nothing jumps is empty and ends
//! its list as [`Terminator::Unreachable`]. The tree of a finished body never changes: a pass that
//! changes control flow builds a new body.

use smallvec::SmallVec;

use super::Body;
use super::lists::BlockList;
use crate::named::named_enum;
use crate::{Block, Construct, Value};

named_enum! {
    /// What a construct does. The invocations that leave it for its merge block reconverge there.
    ConstructKind {
        /// Runs its first arm if the condition is true, and otherwise its second.
        If "if",
        /// Runs the arm whose case matches the selector. Exactly one case is the default.
        Switch "switch",
        /// Runs its one arm, again at each `Continue`, where its invocations reconverge too.
        Loop "loop",
        /// Runs its one arm once. It is there to be left early.
        Scope "scope",
    }
}

named_enum! {
    /// What the source wishes for: a loop to be unrolled, a branch flattened, a function inlined.
    Hint {
        /// It does not say.
        Unspecified "unspecified",
        /// It asks for it.
        Always "always",
        /// It asks that it not be.
        Never "never",
    }
}

/// Where a block stands in the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It starts the body.
    Entry,
    /// It starts the arm of this index.
    Arm(Construct, u32),
    /// It follows the construct.
    Merge(Construct),
}

/// How a block ends. All but `Enter` end its list too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Terminator {
    /// The construct follows. The block's operand is its condition or selector.
    Enter(Construct),
    /// To the merge block of an enclosing construct. This is also how an arm ends normally.
    Break(Construct),
    /// To the start of an enclosing loop.
    Continue(Construct),
    /// From the end of a switch's arm to the start of the next.
    Fallthrough,
    /// To the caller, with the block's operand if it has one.
    Return,
    /// Nowhere: control never gets here, or an intrinsic has ended the invocation.
    Unreachable,
}

/// The selector values that lead to an arm of a switch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    pub(crate) values: SmallVec<[u64; 1]>,
    pub(crate) default: bool,
}

impl Case {
    /// The values, zero-extended.
    pub fn values(&self) -> &[u64] {
        &self.values
    }

    /// Whether values that no case lists lead here too.
    pub fn is_default(&self) -> bool {
        self.default
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockData {
    pub(crate) first: Option<Value>,
    pub(crate) last: Option<Value>,
    /// The number of the arm that it starts, or else of the construct that it follows.
    pub(crate) role: u32,
    pub(crate) parent: Option<Construct>,
    /// The first block of its list.
    pub(crate) list: Block,
    pub(crate) terminator: Terminator,
    pub(crate) operand: Option<Value>,
    /// Its position among the predecessors of the block that it jumps to.
    pub(crate) edge: u32,
    pub(crate) predecessors: BlockList,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ConstructData {
    pub(crate) kind: ConstructKind,
    pub(crate) hint: Hint,
    pub(crate) header: Block,
    /// [`OPEN`] while the construct is being built.
    pub(crate) merge: Block,
    pub(crate) arms: BlockList,
    /// For a switch with a case, its place among those.
    pub(crate) cases: Option<u32>,
}

const _: () = assert!(size_of::<BlockData>() <= 48 && size_of::<ConstructData>() <= 32);

/// Later than every block.
pub(crate) const OPEN: Block = Block::from_index(u32::MAX as usize);

impl Block {
    /// The block where a body starts.
    pub const ENTRY: Self = Self::from_index(0);

    /// The next block in program order, which a body's last block does not have.
    #[inline]
    #[must_use]
    pub const fn next(self) -> Self {
        Self::from_index(self.index() + 1)
    }
}

impl Body {
    /// Every block, in program order: each comes after those that dominate it.
    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        (0..self.blocks.len()).map(Block::from_index)
    }

    /// Every construct, each before those inside it.
    #[inline]
    pub fn constructs(&self) -> impl DoubleEndedIterator<Item = Construct> + ExactSizeIterator + use<> {
        (0..self.constructs.len()).map(Construct::from_index)
    }

    /// Where `block` stands in the tree.
    #[inline]
    pub fn role(&self, block: Block) -> Role {
        let data = &self.blocks[block.index()];
        if data.list != block {
            return Role::Merge(Construct::from_index(data.role as usize));
        }
        data.parent.map_or(Role::Entry, |parent| Role::Arm(parent, data.role))
    }

    /// The innermost construct around `block`.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Construct> {
        self.blocks[block.index()].parent
    }

    /// The first block of the list that `block` is in.
    #[inline]
    pub fn list_start(&self, block: Block) -> Block {
        self.blocks[block.index()].list
    }

    /// How `block` ends.
    #[inline]
    pub fn terminator(&self, block: Block) -> Terminator {
        self.blocks[block.index()].terminator
    }

    /// The condition, selector or returned value at the end of `block`.
    #[inline]
    pub fn block_operand(&self, block: Block) -> Option<Value> {
        self.blocks[block.index()].operand
    }

    /// The blocks that lead to `block`, in program order, which is that of its phis' operands.
    /// For the start of an arm, the first is the construct's header.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.list(&self.blocks[block.index()].predecessors)
    }

    /// Whether control can get to `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        block == Block::ENTRY || !self.blocks[block.index()].predecessors.is_empty()
    }

    /// Where a `Break`, `Continue` or `Fallthrough` leads, and which operand of the phis there
    /// belongs to it.
    #[inline]
    pub fn jump(&self, block: Block) -> Option<(Block, usize)> {
        let data = &self.blocks[block.index()];
        let target = match data.terminator {
            Terminator::Break(construct) => self.merge(construct),
            Terminator::Continue(construct) => self.header(construct).next(),
            Terminator::Fallthrough => block.next(),
            _ => return None,
        };
        Some((target, data.edge as usize))
    }

    /// The blocks that `block` leads to.
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        let arms = if let Terminator::Enter(construct) = self.terminator(block) {
            self.arms(construct)
        } else {
            &[]
        };
        arms.iter().copied().chain(self.jump(block).map(|(target, _)| target))
    }

    /// What `construct` does.
    #[inline]
    pub fn kind(&self, construct: Construct) -> ConstructKind {
        self.constructs[construct.index()].kind
    }

    /// Whether the source wishes `construct` to be unrolled or flattened.
    #[inline]
    pub fn hint(&self, construct: Construct) -> Hint {
        self.constructs[construct.index()].hint
    }

    /// Changes that wish.
    pub fn set_hint(&mut self, construct: Construct, hint: Hint) {
        self.analyses.stamp = None;
        self.constructs[construct.index()].hint = hint;
    }

    /// The block before `construct`, which enters it.
    #[inline]
    pub fn header(&self, construct: Construct) -> Block {
        self.constructs[construct.index()].header
    }

    /// The block after `construct`. While the construct is being built, this is no real block
    /// yet, but compares as later than all.
    #[inline]
    pub fn merge(&self, construct: Construct) -> Block {
        self.constructs[construct.index()].merge
    }

    /// The first block of each arm.
    #[inline]
    pub fn arms(&self, construct: Construct) -> &[Block] {
        self.list(&self.constructs[construct.index()].arms)
    }

    /// The block after the last one of an arm: the start of the next arm, or the merge block.
    #[inline]
    pub fn arm_end(&self, construct: Construct, arm: usize) -> Block {
        self.arms(construct).get(arm + 1).copied().unwrap_or(self.merge(construct))
    }

    /// The case of each arm of a switch.
    pub fn cases(&self, construct: Construct) -> &[Case] {
        let place = self.constructs[construct.index()].cases.zip(self.rare.as_ref());
        place.map_or(&[], |(place, rare)| &rare.cases[place as usize])
    }

    pub(crate) fn add_case(&mut self, construct: Construct, case: Case) {
        let switches = &mut self.rare.get_or_insert_default().cases;
        let place = *self.constructs[construct.index()].cases.get_or_insert_with(|| {
            switches.push(Vec::new());
            switches.len() as u32 - 1
        });
        switches[place as usize].push(case);
    }

    /// The arm that an `if` or a `switch` takes for a condition or selector.
    pub fn arm_for(&self, construct: Construct, selector: u64) -> usize {
        let cases = self.cases(construct);
        if self.kind(construct) == ConstructKind::If {
            return usize::from(selector == 0);
        }
        let listed = cases.iter().position(|case| case.values.contains(&selector));
        listed.or_else(|| cases.iter().position(Case::is_default)).unwrap_or(0)
    }

    /// Whether `block` is inside `construct`, at any depth.
    #[inline]
    pub fn contains(&self, construct: Construct, block: Block) -> bool {
        self.header(construct) < block && block < self.merge(construct)
    }

    /// The blocks inside `construct`, at any depth.
    #[inline]
    pub fn blocks_in(
        &self,
        construct: Construct,
    ) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        let end = self.merge(construct).index().min(self.blocks.len());
        (self.header(construct).index() + 1..end).map(Block::from_index)
    }
}
