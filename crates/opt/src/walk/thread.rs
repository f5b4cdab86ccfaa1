//! Threads jumps: where the way out of one construct decides the next, goes straight to that arm.
//!
//! ```text
//! if %a { %b = ilt %x, %y } else { }           if %a {
//! %both = phi %b, false                  =>        %b = ilt %x, %y
//! if %both { store @out, %x }                      if %b { store @out, %x }
//!                                              }
//! ```
//!
//! The second construct is walked at each jump out of the first, and the two merge blocks become
//! one. The survey allows that only where no instruction is then built twice.

use nacre_ir::{Block, Body, Construct, Terminator};

use super::frames::{Below, Stacked};
use super::{Step, Walk};
use crate::survey::threaded_arm;

#[derive(Clone, Copy, Debug)]
enum Part {
    None,
    First {
        second: Construct,
    },
    /// It is being walked in place of the jump that ends `from`, which may decide on an arm.
    Second {
        first: Construct,
        from: Block,
        arm: Option<usize>,
    },
}

/// The part that each construct has in a threaded pair. It has one only while it is being walked,
/// and the second of one pair is never the first of another.
#[derive(Debug, Default)]
pub(super) struct Threads(Stacked<Construct, Part>);

impl Threads {
    pub(super) fn reset(&mut self, body: &Body) {
        self.0.reset(body.constructs().len(), Part::None);
    }

    pub(super) fn enter(&mut self, callee: &Body) -> Below {
        self.0.enter(callee.constructs().len(), Part::None)
    }

    pub(super) fn leave(&mut self, below: Below) {
        self.0.leave(below);
    }

    #[inline]
    pub(super) fn is_second(&self, construct: Construct) -> bool {
        matches!(self.0[construct], Part::Second { .. })
    }

    #[inline]
    pub(super) fn decided_arm(&self, construct: Construct) -> Option<usize> {
        if let Part::Second { arm, .. } = self.0[construct] { arm } else { None }
    }

    /// Whether this pair can be threaded along with those that are. An empty arm of the second may
    /// be walked several times, so it must not be a jump that brings another construct with it.
    pub(super) fn admits(&self, body: &Body, first: Construct, second: Construct) -> bool {
        let brings_more = |&arm: &Block| matches!(body.terminator(arm), Terminator::Break(left) if matches!(self.0[left], Part::First { .. }));
        !self.is_second(first) && !body.arms(second).iter().any(brings_more)
    }
}

impl Walk<'_> {
    pub(super) fn start_threading(&mut self, first: Construct, second: Construct) {
        debug_assert!(matches!(self.threads.0[first], Part::None));
        self.phis.add(&mut self.out, self.body, self.body.merge(second));
        self.threads.0[first] = Part::First { second };
    }

    /// If `first` is threaded, walks the second construct in place of the jump that ends `from`.
    #[inline]
    pub(super) fn thread_jump(&mut self, from: Block, first: Construct) -> Option<Step> {
        let Part::First { second } = self.threads.0[first] else { return None };
        let arm = threaded_arm(self.body, first, second, from);
        self.threads.0[second] = Part::Second { first, from, arm };
        Some(Step::Block(self.body.merge(first)))
    }

    /// What comes after `construct`, if it is one of a threaded pair.
    #[inline]
    pub(super) fn after_threaded(&mut self, construct: Construct) -> Option<Step> {
        match std::mem::replace(&mut self.threads.0[construct], Part::None) {
            Part::None => None,
            Part::Second { first, from, .. } => Some(self.break_from(from, first)),
            Part::First { second } => {
                if self.out.is_reachable() {
                    // What follows may use these too.
                    self.read_phis(self.body.merge(construct));
                }
                Some(Step::After(second))
            }
        }
    }
}
