//! Building control flow.

use super::{Build, Builder};
use crate::body::control::{ConstructData, OPEN};
use crate::body::lists::BlockList;
use crate::{Block, Case, Construct, ConstructKind, Hint, Source, Terminator, Value};

/// A construct that is being built.
#[derive(Debug)]
pub(super) struct Frame {
    pub(super) construct: Construct,
    breaks: BlockList,
    /// The first block of the innermost loop, this construct included.
    pub(super) loop_start: Block,
    /// For a loop, the phis of slots that wait for its back edges.
    pub(super) waiting: Vec<(crate::Slot, Value)>,
}

/// Stands for a construct that was opened where nothing can run.
const SKIPPED: Construct = Construct::from_index(u32::MAX as usize);

impl Builder<'_> {
    /// Opens an `if`, and its first arm.
    pub fn open_if(&mut self, condition: impl Into<Source>) -> Construct {
        self.open(ConstructKind::If, Some(condition.into()), Hint::Unspecified)
    }

    /// Opens a `switch`. Each arm, the first too, starts with [`open_case`](Self::open_case).
    pub fn open_switch(&mut self, selector: impl Into<Source>) -> Construct {
        self.open(ConstructKind::Switch, Some(selector.into()), Hint::Unspecified)
    }

    /// Opens a `loop`, which repeats until something breaks out of it.
    pub fn open_loop(&mut self) -> Construct {
        self.open(ConstructKind::Loop, None, Hint::Unspecified)
    }

    /// Opens a `scope`.
    pub fn open_scope(&mut self) -> Construct {
        self.open(ConstructKind::Scope, None, Hint::Unspecified)
    }

    /// Opens a construct of any kind, with its condition or selector.
    pub fn open(&mut self, kind: ConstructKind, operand: Option<Source>, hint: Hint) -> Construct {
        let Some(header) = self.current else {
            self.skipped += 1;
            return SKIPPED;
        };
        let construct = Construct::from_index(self.body.constructs.len());
        self.terminate(Terminator::Enter(construct), operand);
        let (arms, cases) = (BlockList::EMPTY, None);
        self.body.constructs.push(ConstructData { kind, hint, header, merge: OPEN, arms, cases });
        let loop_start = if kind == ConstructKind::Loop { header.next() } else { self.loop_start() };
        self.open.push(Frame { construct, breaks: BlockList::EMPTY, loop_start, waiting: Vec::new() });
        if kind != ConstructKind::Switch {
            self.start_arm(construct);
        }
        construct
    }

    /// The first block of the innermost open loop, or else of the body.
    #[inline]
    pub(super) fn loop_start(&self) -> Block {
        self.open.last().map_or(Block::ENTRY, |frame| frame.loop_start)
    }

    pub(crate) fn innermost(&self) -> Construct {
        self.open.last().expect("an open construct").construct
    }

    fn start_arm(&mut self, construct: Construct) {
        let block = Block::from_index(self.body.blocks.len());
        let last = Block::from_index(block.index() - 1);
        let mut predecessors = BlockList::of(self.body.header(construct));
        if self.body.terminator(last) == Terminator::Fallthrough {
            (predecessors, _) = self.body.appended(predecessors, last);
        }
        let (arms, arm) = self.body.appended(self.body.constructs[construct.index()].arms, block);
        self.body.constructs[construct.index()].arms = arms;
        self.current = Some(self.body.add_block(arm, Some(construct), block, predecessors));
    }

    /// Ends the first arm of the innermost construct, an `if`, and opens its second.
    ///
    /// # Panics
    /// If the innermost construct is no `if`, or has both arms.
    pub fn open_else(&mut self) {
        if self.skipped == 0 {
            let construct = self.innermost();
            assert!(self.body.kind(construct) == ConstructKind::If && self.body.arms(construct).len() == 1);
            self.break_from(construct);
            self.start_arm(construct);
        }
    }

    /// Opens an arm of the innermost construct, a `switch`. The arm before it breaks out of the
    /// switch, unless it has ended with [`fall_through`](Self::fall_through) or another jump.
    ///
    /// # Panics
    /// If the innermost construct is no `switch`.
    pub fn open_case(&mut self, values: &[u64], default: bool) {
        if self.skipped == 0 {
            let construct = self.innermost();
            assert_eq!(self.body.kind(construct), ConstructKind::Switch);
            self.break_from(construct);
            self.body.add_case(construct, Case { values: values.into(), default });
            self.start_arm(construct);
        }
    }

    /// Closes the innermost construct. The end of a loop's arm repeats it, and that of any other
    /// leaves it. A missing `else` or default is added, empty.
    ///
    /// # Panics
    /// If no construct is open.
    pub fn close(&mut self) {
        if self.skipped > 0 {
            self.skipped -= 1;
            return;
        }
        let construct = self.innermost();
        match self.body.kind(construct) {
            ConstructKind::If if self.body.arms(construct).len() == 1 => self.open_else(),
            ConstructKind::Switch => {
                let falls =
                    self.body.blocks.last().is_some_and(|last| last.terminator == Terminator::Fallthrough);
                let lacks_default = !self.body.cases(construct).iter().any(Case::is_default);
                if lacks_default || falls {
                    self.open_case(&[], lacks_default);
                }
            }
            ConstructKind::Loop => self.continue_loop(construct),
            _ => {}
        }
        self.break_from(construct);
        let frame = self.open.pop().expect("an open construct");
        let header = &self.body.blocks[self.body.header(construct).index()];
        let (parent, list, reachable) = (header.parent, header.list, !frame.breaks.is_empty());
        let merge = self.body.add_block(construct.index() as u32, parent, list, frame.breaks);
        self.body.constructs[construct.index()].merge = merge;
        self.current = reachable.then_some(merge);
        if frame.loop_start != self.loop_start() {
            self.complete_loop(frame.loop_start, frame.waiting);
        }
    }

    /// Closes an `if` whose two arms both run to their ends, and gives `then` or `otherwise`
    /// according to which ran.
    ///
    /// # Panics
    /// Unless exactly those two ends lead out of it.
    pub fn close_with(&mut self, then: impl Into<Source>, otherwise: impl Into<Source>) -> Value {
        let sources = [then.into(), otherwise.into()];
        let ty = self.ty(sources[0]);
        self.close();
        let Some(merge) = self.current else { return self.undef(ty) };
        assert_eq!(self.body.predecessors(merge).len(), 2, "both arms run to their ends");
        let phi = self.body.add_phi(merge, None, ty);
        self.body.set_phi_sources(phi, &sources);
        phi
    }

    fn terminate(&mut self, terminator: Terminator, operand: Option<Source>) -> Option<Block> {
        let block = self.current?;
        if let Some(operand) = operand {
            let value = self.value(operand);
            self.body.set_block_operand(block, Some(value));
        }
        self.body.analyses.control_flow_changed();
        self.body.blocks[block.index()].terminator = terminator;
        self.current.take()
    }

    /// Where `construct` is among the open ones.
    pub(super) fn position(&self, construct: Construct) -> usize {
        match self.open.last() {
            Some(innermost) if innermost.construct == construct => self.open.len() - 1,
            _ => self
                .open
                .binary_search_by_key(&construct, |frame| frame.construct)
                .expect("an open construct"),
        }
    }

    /// Jumps to the block after `construct`.
    ///
    /// # Panics
    /// If it is not open.
    pub fn break_from(&mut self, construct: Construct) {
        if let Some(block) = self.terminate(Terminator::Break(construct), None) {
            let position = self.position(construct);
            let (breaks, edge) = self.body.appended(self.open[position].breaks, block);
            self.open[position].breaks = breaks;
            self.body.blocks[block.index()].edge = edge;
        }
    }

    /// Jumps to the start of a loop.
    ///
    /// # Panics
    /// If `construct` is no open loop.
    pub fn continue_loop(&mut self, construct: Construct) {
        if let Some(block) = self.terminate(Terminator::Continue(construct), None) {
            assert!(self.body.kind(construct) == ConstructKind::Loop && self.body.merge(construct) == OPEN);
            let start = self.body.header(construct).next();
            let (predecessors, edge) =
                self.body.appended(self.body.blocks[start.index()].predecessors, block);
            self.body.blocks[start.index()].predecessors = predecessors;
            self.body.blocks[block.index()].edge = edge;
        }
    }

    /// Goes on into the next arm of the innermost construct, a `switch`.
    ///
    /// # Panics
    /// If the innermost construct is no `switch`.
    pub fn fall_through(&mut self) {
        if let Some(block) = self.terminate(Terminator::Fallthrough, None) {
            assert_eq!(self.body.kind(self.innermost()), ConstructKind::Switch);
            self.body.blocks[block.index()].edge = 1;
        }
    }

    /// Returns nothing.
    pub fn return_void(&mut self) {
        self.terminate(Terminator::Return, None);
    }

    /// Returns a value.
    pub fn return_value(&mut self, value: impl Into<Source>) {
        self.terminate(Terminator::Return, Some(value.into()));
    }

    /// Says that control never gets past this point.
    pub fn unreachable(&mut self) {
        self.terminate(Terminator::Unreachable, None);
    }
}
