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
//! until the scope or the function ends.

use nacre_ir::{Build, Construct, ConstructKind, Flags, Source};

use super::control::Became;
use super::{Frame, Step, Walk};
use crate::survey::leaving_arm;

/// The constructs that stand for a scope or an inlined call. All close where it ends.
#[derive(Clone, Copy, Debug)]
pub(super) struct Exit {
    /// Nothing follows any of them, so leaving this one leaves all.
    pub(super) innermost: Construct,
    count: u8,
}

impl Exit {
    pub(super) fn inside(outer: Option<Self>, innermost: Construct) -> Self {
        Self { innermost, count: outer.map_or(1, |outer| outer.count + 1) }
    }
}

impl Walk<'_> {
    /// Opens an `if` if it is a guard, with the arm that leaves first.
    pub(super) fn open_guard(&mut self, construct: Construct, mut condition: Source) -> Option<Step> {
        let Frame { body, outline, .. } = self.frame;
        let parent = body.parent(body.header(construct));
        let around = parent.map_or(&outline.whole, |parent| outline.shape(parent));
        if around.guards == 0 || around.left_early || parent.is_none() && self.callers.is_empty() {
            return None;
        }
        let first = leaving_arm(body, construct)?;
        if first == 1 {
            self.out.set_flags(Flags::NONE);
            condition = self.out.inot(condition);
        }
        let new = self.out.open(ConstructKind::If, Some(condition), body.hint(construct));
        self.out.assume(condition, u64::MAX);
        *self.became(construct) = Became::Guard { condition, second: 1 - first as u32 };
        match parent.map(|parent| self.became(parent)) {
            Some(Became::Dropped(Some(exit))) => *exit = Exit::inside(Some(*exit), new),
            Some(scope) => *scope = Became::Dropped(Some(Exit::inside(None, new))),
            None => self.callers.last_mut()?.add_exit(new),
        }
        Some(Step::Block(body.arms(construct)[first]))
    }

    pub(super) fn close_exit(&mut self, exit: Exit) {
        (0..exit.count).for_each(|_| self.out.close());
    }
}
