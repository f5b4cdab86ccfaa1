//! The constructs that have been entered, and where a jump can go from inside them.

use std::collections::BTreeSet;

use nacre_ir::{Block, Body, Construct, SideTable, Terminator};

use super::plan::Form;
use crate::graph::Node;

/// The end of a jump.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    Merge(Construct),
    Repeat(Construct),
}

impl Target {
    /// That of the jump which ends `block`, unless it falls through.
    pub(super) fn of(body: &Body, block: Block) -> Option<Self> {
        match body.terminator(block) {
            Terminator::Break(construct) => Some(Self::Merge(construct)),
            Terminator::Continue(construct) => Some(Self::Repeat(construct)),
            _ => None,
        }
    }

    pub(super) fn construct(self) -> Construct {
        let (Self::Merge(construct) | Self::Repeat(construct)) = self;
        construct
    }

    /// Never 0, which stands for having arrived.
    pub(super) fn number(self) -> u32 {
        2 * self.construct().index() as u32 + if matches!(self, Self::Merge(_)) { 1 } else { 2 }
    }
}

/// What can be left without a detour from some place.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    /// The innermost loop or switch.
    pub(super) breakable: Option<Construct>,
    pub(super) looped: Option<Construct>,
    pub(super) depth: usize,
}

pub(super) struct Frame {
    pub(super) form: Form,
    pub(super) inside: Reach,
    /// The node that enters it, which for a loop is also the one that it repeats at.
    pub(super) header: Node,
    /// A form that writes no merge block has its header here.
    pub(super) merge: Node,
    /// A loop's continue target, or the merge block of a selection, which for one that is wrapped in
    /// a switch is not `merge`.
    pub(super) second: Node,
    /// The node of each arm; none for one that is only a branch from the header.
    pub(super) arms: Vec<Option<Node>>,
    /// The targets of the detours that pass through the merge block.
    pub(super) passing: BTreeSet<Target>,
}

/// Constructs are numbered in the order in which they open, so each is pushed as it is entered.
pub(super) type Frames = SideTable<Construct, Frame>;

pub(super) fn reach(frames: &Frames, body: &Body, block: Block) -> Reach {
    body.parent(block).map_or_else(Reach::default, |parent| frames[parent].inside)
}

/// The targets that a branch may name from a place, apart from the innermost selection's end.
pub(super) fn direct_targets(frames: &Frames, reach: Reach) -> impl Iterator<Item = Target> + use<> {
    let repeat = reach.looped.map(|looped| match frames[looped].form {
        Form::Loop(Some(scope)) => Target::Merge(scope),
        _ => Target::Repeat(looped),
    });
    [reach.breakable.map(Target::Merge), reach.looped.map(Target::Merge), repeat].into_iter().flatten()
}

/// The node that a jump to `target` branches to, and the block whose phis it feeds.
pub(super) fn destination(frames: &Frames, body: &Body, target: Target) -> (Node, Block) {
    let frame = &frames[target.construct()];
    match target {
        Target::Merge(construct) => (frame.merge, body.merge(construct)),
        Target::Repeat(construct) if frame.form == Form::Loop(None) => {
            (frame.second, body.arms(construct)[0])
        }
        Target::Repeat(construct) => (frame.header, body.arms(construct)[0]),
    }
}
