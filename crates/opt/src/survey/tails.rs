//! Which exits of a scope or a function are at its tail: nothing that is around them has anything
//! left to do, or can be made so by moving it into the other arm of an `if`.
//!
//! ```text
//! ^s: scope {
//!     if %a {                    // A guard: its first arm never gets to what follows.
//!         if %b { break ^s }     // A guard too, in that arm.
//!         store @out, 1
//!         break ^s
//!     }
//!     switch %c {                // Whole: no arm gets to what follows.
//!         case 0 { break ^s }
//!         default { break ^s }
//!     }
//! }
//! ```
//!
//! If all its exits are such, the scope can go: each exit becomes the end of the arms around it.

use nacre_ir::{Block, Body, Construct, ConstructKind, Role, Terminator};

use super::falls_through;

/// What an exit leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Function,
    Scope(Construct),
}

/// Which arms of a construct end at the tail of a scope or function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tail {
    #[default]
    None,
    /// All do.
    Whole(Exit),
    /// This one does, and only the end of the other leads to what follows the `if`.
    Guard(Exit, u8),
}

impl Tail {
    /// The tail of `construct`, if the list that it is in ends at that of `exit`.
    pub(super) fn of(body: &Body, construct: Construct, exit: Exit) -> Self {
        let (kind, merge) = (body.kind(construct), body.merge(construct));
        match (kind, body.predecessors(merge)) {
            (ConstructKind::Loop, _) => Self::None,
            (ConstructKind::Switch, _) if falls_through(body, construct) => Self::None,
            (_, []) => Self::Whole(exit),
            // It has a tail of its own.
            (ConstructKind::Scope, _) => Self::None,
            _ if only_leaves(body, merge, exit) => Self::Whole(exit),
            (ConstructKind::If, &[only]) if body.parent(only) == Some(construct) => {
                Self::Guard(exit, (only < body.arms(construct)[1]).into())
            }
            _ => Self::None,
        }
    }
}

/// Whether `block` does nothing but take the exit, and hands on no value that could replace another's.
fn only_leaves(body: &Body, block: Block, exit: Exit) -> bool {
    body.first(block).is_none()
        && match (body.terminator(block), exit) {
            (Terminator::Return, Exit::Function) => body.block_operand(block).is_none(),
            (Terminator::Break(left), Exit::Scope(scope)) => {
                left == scope && body.phis(body.merge(scope)).next().is_none()
            }
            _ => false,
        }
}

/// The scope or function at whose tail the list of `block` ends. `tail` is asked about the construct around.
pub(super) fn exit_after(body: &Body, block: Block, tail: impl Fn(Construct) -> Tail) -> Option<Exit> {
    let Role::Arm(construct, arm) = body.role(body.list_start(block)) else { return Some(Exit::Function) };
    match tail(construct) {
        Tail::Whole(exit) => Some(exit),
        Tail::Guard(exit, leaving) => (arm == leaving.into()).then_some(exit),
        Tail::None => (body.kind(construct) == ConstructKind::Scope).then_some(Exit::Scope(construct)),
    }
}
