//! Moves what follows an early exit into the other arm, so that the exit needs no scope.
//!
//! ```text
//! ^s: scope {                               if %c {
//!     if %c { break ^s }           =>       } else {
//!     store @out, %x                            store @out, %x
//! }                                         }
//! ```
//!
//! The same goes for the returns of a function that is inlined. The second arm is simply left open
//! until the list that the guard is in ends. The survey's [`Tail`](crate::survey::Tail) says which
//! exits can do without a jump in this way.

use nacre_ir::{Block, Build, Construct, ConstructKind, Flags, Source};

use super::control::Became;
use super::{Step, Walk};

/// The guards that are open in the new body, the innermost last. Each is named by the depth of its
/// call, and the start of its list in the old body.
#[derive(Debug, Default)]
pub(super) struct Guards(Vec<(usize, Block)>);

impl Guards {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Walk<'_> {
    /// Opens a guard, with the arm that leaves first.
    pub(super) fn open_guard(&mut self, construct: Construct, mut condition: Source, leaving: usize) -> Step {
        let body = self.body;
        if leaving == 1 {
            self.out.set_flags(Flags::NONE);
            condition = self.out.inot(condition);
        }
        self.out.open(ConstructKind::If, Some(condition), body.hint(construct));
        self.out.assume(condition, u64::MAX);
        self.became[construct] = Became::Guard { condition, second: body.arms(construct)[1 - leaving] };
        self.guards.0.push((self.calls.depth(), body.list_start(body.header(construct))));
        Step::Block(body.arms(construct)[leaving])
    }

    /// Closes the guards of the list that starts at `list`.
    #[inline]
    pub(super) fn close_guards(&mut self, list: Block) {
        let here = (self.calls.depth(), list);
        while self.guards.0.pop_if(|guard| *guard == here).is_some() {
            self.out.close();
        }
    }
}
