//! The one place that says whether an instruction may move, merge or go.

use crate::{Body, Effects, Globals, Instruction, Operation, Target};

/// What a pass may do with an instruction, from [`Globals::motion`].
///
/// A move has to be allowed in each of its aspects. To take an instruction from a loop to an arm
/// of a later `if`, ask [`may_leave_loop`](Self::may_leave_loop), and [`may_pass`](Self::may_pass)
/// for all that lies on the way.
///
/// ```
/// use nacre_ir::{Effects, Module};
///
/// let module: Module = "nacre 1
///     export fn @rank(%ballot: 32x4) -> 32 {
///       %rank: 32 = ballot_count %ballot [scope=Subgroup, group=ExclusiveScan]
///       return %rank
///     }"
/// .parse()?;
/// let body = module.functions().bodies().next().unwrap();
/// let rank = body.instructions(nacre_ir::Block::ENTRY).next().unwrap();
/// let motion = module.globals().motion(body, &body.instruction(rank));
/// assert!(motion.may_remove() && motion.may_pass(Effects::WRITES));
/// assert!(!motion.may_pass(Effects::REGROUPS), "a shader call changes the invocation's rank");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Motion {
    effects: Effects,
    /// It is an ALU operation, which is per invocation even where it has an undefined corner.
    is_arithmetic: bool,
}

impl Globals {
    /// Whether an instruction whose operands are in `body` may move, merge or go.
    #[inline]
    pub fn motion(&self, body: &Body, instruction: &Instruction<'_>) -> Motion {
        let is_arithmetic = matches!(instruction.operation, Operation::Alu(_));
        Motion { effects: self.effects(body, instruction), is_arithmetic }
    }

    /// Removes the instructions that have no use and may go, and then those that only they used.
    /// Returns whether there were any. Cycles of phis stay.
    #[doc(hidden)]
    pub fn remove_unused(&self, body: &mut Body) -> bool {
        let may_go = |body: &Body, value| self.motion(body, &body.instruction(value)).may_remove();
        let mut pending: Vec<_> = body.unused().filter(|&value| may_go(body, value)).collect();
        let has_any = !pending.is_empty();
        let mut operands = Vec::new();
        while let Some(value) = pending.pop() {
            // It may have been two operands of one user.
            if body.block(value).is_none() {
                continue;
            }
            operands.extend(body.operands(value).iter().map(|operand| operand.value));
            body.remove(value);
            let is_unused = |&operand: &_| body.use_count(operand) == 0 && body.block(operand).is_some();
            pending.extend(operands.drain(..).filter(is_unused).filter(|&operand| may_go(body, operand)));
        }
        has_any
    }
}

impl Motion {
    /// The facts behind the answers.
    #[inline]
    pub const fn effects(self) -> Effects {
        self.effects
    }

    /// Whether it may go when nothing uses its result.
    #[inline]
    pub const fn may_remove(self) -> bool {
        !self.effects.intersects(Effects::OBSERVABLE)
    }

    /// Whether it gives the same result, and does no harm, on the other side of code that has the
    /// effects `crossed`. An equal instruction on that side may then stand for it.
    ///
    /// A read is taken to see every write; a pass that knows better leaves that write out of `crossed`.
    #[inline]
    pub const fn may_pass(self, crossed: Effects) -> bool {
        let mut fatal = Effects::NONE;
        if self.effects.contains(Effects::READS) {
            fatal = fatal.with(Effects::OBSERVABLE);
        }
        if self.effects.contains(Effects::CONVERGENT) {
            fatal = fatal.with(Effects::TERMINATES).with(Effects::BARRIER);
        }
        if self.effects.contains(Effects::PLACED) {
            fatal = fatal.with(Effects::REGROUPS);
        }
        self.may_remove() && !crossed.intersects(fatal)
    }

    /// Whether it may run in a block that only some of its invocations reach, or be stood for by an
    /// equal instruction in a block that more of them do.
    #[inline]
    pub const fn may_change_block(self) -> bool {
        self.may_remove() && !self.effects.contains(Effects::CONVERGENT)
    }

    /// Whether it may run after its loop, where the invocations of all trips have met again.
    ///
    /// An operand that is uniform in each trip is no longer so there, and a descriptor's index or a
    /// push constant's has to be. So only what is harmless on any operands may leave.
    #[inline]
    pub const fn may_leave_loop(self) -> bool {
        self.may_change_block() && (self.is_arithmetic || self.effects.contains(Effects::SPECULATABLE))
    }

    /// Whether it may run where the source would not have run it, and for other invocations.
    #[inline]
    pub const fn may_speculate(self, target: &Target) -> bool {
        self.may_change_block()
            && (self.effects.contains(Effects::SPECULATABLE)
                || self.is_arithmetic && target.speculate_undefined)
    }

    /// Whether it depends on its operands alone, wherever they are at hand.
    #[inline]
    pub const fn is_pure(self) -> bool {
        self.effects.without(Effects::SPECULATABLE).is_empty()
    }
}
